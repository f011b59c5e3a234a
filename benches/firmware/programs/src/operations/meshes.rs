//! Building, deforming, baking and querying a mesh.

use core::{array::from_fn, hint::black_box};

use bvh_core::{
    I16F16, Mesh, MeshTree, MeshView, Meter, Scalar,
    build::{BuildOptions, Builder},
    heapless::Vec,
    image::{self, Aligned, ByteOrder},
    mesh::{self, Policy},
    query::Faces,
    shape::Sphere,
};

use super::{cube, go_on, measure, point, ray};
use crate::{arena, machine::Machine};

/// The vertices along a side of the mesh.
const SIDE: usize = 9;
const TRIANGLES: usize = 2 * (SIDE - 1) * (SIDE - 1);

/// A ridged sheet.
pub(super) fn sheet<S: Scalar>() -> ([[S; 3]; SIDE * SIDE], [[u16; 3]; TRIANGLES]) {
    let triangles = from_fn(|at| {
        let corner = at / 2 + at / 2 / (SIDE - 1);
        [corner + 1, corner + SIDE, corner + at % 2 * (SIDE + 1)].map(|index| index as u16)
    });
    (from_fn(|at| point([at % SIDE, at % 4, at / SIDE])), triangles)
}

pub(super) fn run<S: Scalar>(machine: &mut Machine) -> Option<()> {
    let (vertices, triangles) = sheet::<S>();
    let mesh = Mesh::new(black_box(&vertices[..]), black_box(&triangles[..])).ok()?;
    let (storage, scratch) = (arena!([u8; 64 << 10] = [0; _]), arena!([u8; 128 << 10] = [0; _]));
    let (mut tree, scratch) = (MeshTree::lent(black_box(storage)), black_box(&mut scratch[..]));
    for builder in Builder::ALL {
        let options = black_box(BuildOptions::SMALL_CHIP.with_builder(builder));
        black_box((mesh::bytes(mesh.len(), &options), mesh::scratch_bytes(mesh.len(), &options)));
        measure(machine, "edit mesh build", || tree.build(&mesh, &options, scratch))?.ok()?;
    }
    let (options, policy) = black_box((BuildOptions::FAST_TRACE, Policy::new(1000)));
    measure(machine, "edit mesh build", || tree.build(&mesh, &options, scratch))?.ok()?;
    measure(machine, "edit optimize", || tree.optimize(&mesh, &options.with_reinsertion(1), scratch))?
        .ok()?;
    measure(machine, "edit mesh refit", || tree.refit(&mesh))?.ok()?;
    measure(machine, "edit mesh refit moved", || tree.refit_moved(&mesh, black_box(3..9)))?.ok()?;
    measure(machine, "edit rebuild decayed", || {
        tree.rebuild_decayed(&mesh, &options, I16F16::ZERO, scratch)
    })?
    .ok()?;
    measure(machine, "edit mesh update", || tree.update(&mesh, &options, &policy, scratch))?.ok()?;
    black_box(tree.decay());
    let view = tree.view(&mesh).ok()?;
    measure(machine, "edit mesh validate", || view.validate())?.ok()?;

    let flash = &mut arena!(Aligned<[u8; 32 << 10]> = Aligned([0; _])).0;
    let len = measure(machine, "edit bake", || image::bake(&view, black_box(ByteOrder::Big), flash))?.ok()?;
    let flash = flash.get_mut(..len)?;
    image::set_byte_order(flash, black_box(ByteOrder::NATIVE)).ok()?;
    let view = measure(machine, "edit load", || image::load::<S>(flash))?.ok()?;
    queries(machine, &view)?;
    measure(machine, "edit reorder", || tree.reorder(|a, b| _ = go_on((a, b)))).map(drop)
}

fn queries<S: Scalar>(machine: &mut Machine, view: &MeshView<'_, S>) -> Option<()> {
    let (ray, bounds, sphere) = (ray(), cube(21), black_box(Sphere::new(point([3, 4, 3]), S::ONE)));
    let (faces, yes) = (black_box(Faces::Both), || black_box(true));
    black_box(measure(machine, "query closest hit", || view.closest_hit(&ray))??.normal());
    measure(machine, "query any hit", || view.any_hit(&ray))?;
    measure(machine, "query closest hits", || view.closest_hits(black_box(&[ray]), &mut [None], &mut []))?
        .ok()?;
    measure(machine, "query any hits", || view.any_hits(black_box(&[ray]), &mut [false], &mut []))?.ok()?;
    let metered = |meter: &Meter| (view.metered(meter).closest_hit(&ray), view.metered(meter).any_hit(&ray));
    measure(machine, "query with a budget", || Meter::limit(black_box(99), metered))?.ok()?;
    measure(machine, "query vetoed hit", || view.closest_hit_where(&ray, faces, |_| yes()))?;
    measure(machine, "heavy all hits", || view.all_hits(&ray, faces, |hit| go_on(hit)))?;
    measure(machine, "query box overlap", || view.overlapping(&bounds, |found| go_on(found)))?;
    measure(machine, "query sphere overlap", || view.overlapping(&sphere, |found| go_on(found)))?;
    measure(machine, "query nearest", || view.nearest(sphere.centre, ray.tmax))??;
    let mut found = Vec::<_, 4>::new();
    measure(machine, "heavy k nearest", || view.k_nearest(sphere.centre, ray.tmax, &mut found, |_| yes()))?;
    measure(machine, "heavy sphere sweep", || view.sweep(&sphere, ray.direction, ray.tmax))?.ok()?;
    let sunk = black_box(Sphere::new(point([3, 2, 3]), S::ONE));
    measure(machine, "heavy sweep from a contact", || {
        view.sweep_where(&sunk, ray.direction, ray.tmax, |_| yes())
    })?
    .ok()??;
    measure(machine, "query steered", || view.traverse(|_| yes(), |found| go_on(found)))?;
    measure(machine, "query every triangle", || view.for_each_triangle(|_, corners| _ = go_on(corners)))
}
