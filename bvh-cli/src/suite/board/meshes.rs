//! Building the terrain's tree, and querying it.

use bvh_core::{
    Mesh, MeshTree, MeshView, Scalar,
    build::{BuildOptions, Layout},
    mesh,
    storage::aligned,
};

use super::{Board, Failure, Row, Scale, Terrain};

/// How the suite builds a mesh's tree.
pub const OPTIONS: BuildOptions = {
    let mut options = BuildOptions::FAST_TRACE.with_layout(Layout::Compact);
    options.leaf_size = 4;
    options
};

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

        for (benchmark, measure) in [("closest hit", closest_hits as Queries<S>), ("any hit", any_hits)] {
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
