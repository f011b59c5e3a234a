//! What only `f32` has: more shapes, two meshes, and scenes of instances.

use core::hint::black_box;

use bvh_core::{
    Aabb, Mesh, MeshTree, MeshView, Ray, Scene, Vec3,
    build::BuildOptions,
    glam::{Affine3, Mat4, Quat},
    query::Faces,
    scene::{self, Instance},
    shape::{Capsule, ClipDepth, DOP_14, Dop, Frustum, OrientedBox, Sphere},
};

use super::{cube, go_on, measure, meshes::sheet, ray};
use crate::{arena, machine::Machine};

/// Calls it all.
pub fn run(machine: &mut Machine) -> Option<()> {
    let (vertices, triangles) = sheet::<f32>();
    let mesh = Mesh::new(black_box(&vertices[..]), black_box(&triangles[..])).ok()?;
    let mut tree = MeshTree::lent(arena!([u8; 16 << 10] = [0; _]));
    tree.build(&mesh, &BuildOptions::SMALL_CHIP, arena!([u8; 32 << 10] = [0; _])).ok()?;
    let view = black_box(tree.view(&mesh).ok()?);
    shapes(machine, &view)?;
    instances(machine, &[view])?;
    seams(machine, &[view])
}

/// Two sheets with a gap of one bit between them, and rays through it and beside it.
fn seams(machine: &mut Machine, meshes: &[MeshView<'_>]) -> Option<()> {
    let mut scene = Scene::lent(arena!([u8; scene::bytes(2)] = [0; _]), black_box(2)).ok()?;
    for (side, z) in [(-1.0, 1.0 - f32::EPSILON), (1.0, 1.0 + f32::EPSILON)] {
        let place = Affine3::from_translation(Vec3::Z * z) * Affine3::from_scale(Vec3::new(1.0, 1.0, side));
        scene.insert(meshes, &Instance::new(0, place)).ok()?;
    }
    let view = scene.view(meshes).ok()?;
    for z in [1.0, 1.0 + f32::EPSILON] {
        let ray = black_box(Ray::new(Vec3::new(1.5, 9.0, z), Vec3::NEG_Y));
        measure(machine, "scene closest hit at a seam", || view.closest_hit(&ray))??;
        measure(machine, "scene filtered hit at a seam", || {
            view.closest_hit_where(&ray, Faces::Both, |_| black_box(true))
        })??;
        measure(machine, "scene closest hits at a seam", || {
            view.closest_hits(black_box(&[ray]), &mut [None], &mut [])
        })?
        .ok()?;
        measure(machine, "scene all hits at a seam", || view.all_hits(&ray, Faces::Both, |hit| go_on(hit)))?;
    }
    let resting = black_box(Aabb::new(Vec3::new(1.2, 1.0, 0.5), Vec3::new(1.8, 3.0, 1.5)));
    measure(machine, "scene sweep from a contact", || {
        view.sweep_where(&resting, Vec3::X, 1.0, |_| black_box(true))
    })?
    .ok()?
    .map(drop)
}

fn shapes(machine: &mut Machine, view: &MeshView<'_>) -> Option<()> {
    let (at, down) = black_box((Vec3::splat(3.0), Vec3::NEG_Y));
    let turned = OrientedBox::new(at, Vec3::ONE, black_box(Quat::IDENTITY));
    let frustum = Frustum::from_matrix(black_box(&Mat4::IDENTITY), ClipDepth::ZeroToOne);
    let (dop, capsule) = (Dop::around(&DOP_14, &[at, down]), Capsule::new(at, at - down, 0.5));
    measure(machine, "heavy oriented box overlap", || view.overlapping(&turned, |found| go_on(found)))?;
    measure(machine, "query frustum", || view.overlapping(&frustum, |found| go_on(found)))?;
    measure(machine, "query k-DOP", || view.overlapping(&dop, |found| go_on(found)))?;
    measure(machine, "heavy capsule sweep", || view.sweep(&capsule, down, 9.0))?.ok()??;
    measure(machine, "heavy upright box sweep", || view.sweep(&cube::<f32>(46), down, 9.0))?.ok()??;
    measure(machine, "heavy oriented box sweep", || view.sweep(&turned, down, 9.0))?.ok()??;
    let (sunk, yes) = (black_box(Vec3::new(3.3, 2.0, 3.1)), |_: &_| black_box(true));
    let (capsule, turned) = (Capsule::new(sunk, at, 0.5), OrientedBox { centre: sunk, ..turned });
    measure(machine, "heavy capsule sweep from a contact", || view.sweep_where(&capsule, down, 9.0, yes))?
        .ok()??;
    measure(machine, "heavy box sweep from a contact", || view.sweep_where(&turned, down, 9.0, yes))?
        .ok()??;
    let transform = Affine3::from_translation(down);
    measure(machine, "heavy two meshes", || view.overlapping_mesh(view, &transform, |a, b| go_on((a, b))))?
        .ok()
        .map(drop)
}

fn instances(machine: &mut Machine, meshes: &[MeshView<'_>]) -> Option<()> {
    let mut scene = Scene::lent(arena!([u8; scene::bytes(8)] = [0; _]), black_box(8)).ok()?;
    let instance = black_box(Instance::new(0, Affine3::from_scale(Vec3::new(1.0, 1.5, 1.0))));
    let handle = measure(machine, "edit insert instance", || scene.insert(meshes, &instance))?.ok()?;
    measure(machine, "edit transform", || scene.set_transform(meshes, handle, instance.transform))?.ok()?;
    scene.set_mask(handle, black_box(1)).ok()?;
    measure(machine, "edit scene refit", || scene.refit(meshes))?.ok()?;
    measure(machine, "edit scene rebuild", || scene.rebuild())?;
    measure(machine, "edit scene validate", || scene.validate())?.ok()?;

    let (view, ray, bounds) = (scene.view(meshes).ok()?.masked(black_box(1)), ray(), cube::<f32>(21));
    let sphere = Sphere::new(black_box(Vec3::new(3.0, 7.0, 3.0)), 1.0);
    measure(machine, "scene closest hit", || view.closest_hit(&ray))??;
    measure(machine, "scene any hit", || view.any_hit(&ray))?;
    measure(machine, "scene closest hits", || view.closest_hits(black_box(&[ray]), &mut [None], &mut []))?
        .ok()?;
    measure(machine, "scene all hits", || view.all_hits(&ray, Faces::Both, |hit| go_on(hit)))?;
    measure(machine, "scene overlap", || view.overlapping(&bounds, |found| go_on(found)))?;
    measure(machine, "scene nearest", || view.nearest(sphere.centre, ray.tmax))??;
    measure(machine, "scene sweep", || view.sweep(&sphere, Vec3::NEG_Y, 9.0))?.ok()??;
    measure(machine, "edit remove instance", || scene.remove(handle))?.ok().map(drop)
}
