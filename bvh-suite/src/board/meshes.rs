//! Building the terrain's tree, and querying it.

use core::ops::ControlFlow;

use bvh_core::{
    Aabb, Mesh, MeshTree, MeshView, Scalar,
    build::{BuildOptions, Layout},
    mesh,
    shape::Sphere,
    storage::aligned,
};

use super::{Board, Failure, Row, Scale, Terrain, input::scalar};

/// How the suite builds a mesh's tree.
pub const OPTIONS: BuildOptions = BuildOptions::SMALL_CHIP;

pub(super) fn run<S: Scalar>(
    board: &mut dyn Board,
    label: &str,
    scale: Scale,
    memory: &mut [u8],
) -> Result<(), Failure> {
    let mut memory = aligned(memory);
    let terrain = Terrain::<S>::new(scale, &mut memory)?;
    for (name, layout) in [("compact", Layout::Compact), ("fast", Layout::Fast)] {
        let options = OPTIONS.with_layout(layout);
        let case = format_args!("{label} {name}");
        let triangles = terrain.triangles.len();
        let (bytes, scratch_bytes) =
            (mesh::bytes(triangles, &options), mesh::scratch_bytes(triangles, &options));
        let (storage, rest) = memory.split_at_mut_checked(bytes).ok_or(Failure::TooLittleMemory)?;
        let scratch = rest.get_mut(..scratch_bytes).ok_or(Failure::TooLittleMemory)?;
        let mut tree = MeshTree::lent(storage);

        let mut row = Row::new(board);
        row.time(|| tree.build(&Mesh::new(terrain.vertices, terrain.triangles)?, &options, scratch))?;
        let view = tree.view(&terrain.mesh)?;
        view.for_each_triangle(|triangle, _| row.answer(&[triangle]));
        row.finish("build", case, bytes, scratch_bytes);

        let queries: [(_, Queries<S>); _] = [
            ("closest hit", closest_hits),
            ("any hit", any_hits),
            ("overlapping triangles", overlaps),
            ("nearest point", nearest_points),
            ("sphere sweep", sweeps),
        ];
        // The layout makes little difference to a chip, so one query shows it.
        for (benchmark, measure) in
            queries.into_iter().take(if layout == Layout::Fast { 1 } else { usize::MAX })
        {
            let mut row = Row::new(board);
            measure(&mut row, &view, &terrain);
            row.finish(benchmark, case, view.bytes(), 0);
        }
    }
    Ok(())
}

type Queries<S> = fn(&mut Row<'_>, &MeshView<'_, S>, &Terrain<'_, S>);

fn closest_hits<S: Scalar>(row: &mut Row<'_>, view: &MeshView<'_, S>, terrain: &Terrain<'_, S>) {
    for ray in terrain.rays() {
        if let Some(hit) = row.time(|| view.closest_hit(&ray)) {
            row.found(1);
            row.answer(&[hit.triangle]);
            row.answer(&[hit.t, hit.u, hit.v]);
            row.answer(&[hit.normal()]);
        }
    }
}

fn any_hits<S: Scalar>(row: &mut Row<'_>, view: &MeshView<'_, S>, terrain: &Terrain<'_, S>) {
    for ray in terrain.rays() {
        let hit = row.time(|| view.any_hit(&ray)).into();
        row.found(hit);
        row.answer(&[hit]);
    }
}

fn overlaps<S: Scalar>(row: &mut Row<'_>, view: &MeshView<'_, S>, terrain: &Terrain<'_, S>) {
    for (place, _) in terrain.walkers() {
        let (bounds, mut sum): (Aabb<S>, _) = (Sphere::new(place, S::ONE).bounds(), [0_u32; 2]);
        row.time(|| {
            view.overlapping(&bounds, |triangle| {
                sum = [sum[0] + 1, sum[1] + triangle.number];
                ControlFlow::<()>::Continue(())
            })
        });
        row.found(sum[0]);
        row.answer(&sum);
    }
}

fn nearest_points<S: Scalar>(row: &mut Row<'_>, view: &MeshView<'_, S>, terrain: &Terrain<'_, S>) {
    for (place, _) in terrain.walkers() {
        if let Some(nearest) = row.time(|| view.nearest(place, S::UNLIMITED)) {
            row.found(1);
            row.answer(&[nearest.triangle]);
            row.answer(&[nearest.distance]);
            row.answer(&[nearest.point]);
        }
    }
}

fn sweeps<S: Scalar>(row: &mut Row<'_>, view: &MeshView<'_, S>, terrain: &Terrain<'_, S>) {
    for (place, step) in terrain.walkers() {
        let sphere = Sphere::new(place, scalar(0.4));
        if let Ok(Some(contact)) = row.time(|| view.sweep(&sphere, step, S::ONE)) {
            row.found(1);
            row.answer(&[contact.triangle]);
            row.answer(&[contact.t, contact.depth]);
            row.answer(&[contact.point, contact.normal]);
        }
    }
}
