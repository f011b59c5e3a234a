//! Bounds on a tree's size and depth. The CPU never learns its real shape, so they size every buffer and dispatch.

use bvh_core::MAX_DEPTH;

/// The most triangles in a leaf; the same as in `hierarchy.wgsl`.
const LEAF_SIZE: u32 = 2;
/// How much deeper than a balanced tree one may be before its ranges are halved. Each level costs a refit one dispatch.
const SPARE_LEVELS: u32 = 12;
/// The same as in `subgrids.wgsl`: the fewest triangles below a subgrid, and the most subgrids on one path.
const SUBGRID_TRIANGLES: u32 = 32;
const MOST_NESTED: u32 = 6;
/// The most keys that a thread of the sort moves; the same as in `sort.wgsl`.
const MERGE_SHARE: u32 = 8;

/// A node below the root has at least three triangles, and one that has a node below it has four children. So there are
/// at most a third as many of the lowest nodes as triangles, and a third as many again above them.
pub(super) fn most_nodes(triangles: u32) -> u64 {
    1 + u64::from(triangles) * 4 / 9
}

/// The nodes and the subgrids. Subgrids that are nested equally deep share no triangle.
pub(super) fn most_slots(triangles: u32) -> u64 {
    most_nodes(triangles) + u64::from(triangles / SUBGRID_TRIANGLES * MOST_NESTED)
}

/// The most nodes on one level, the root's being 0.
pub(super) fn most_nodes_on(level: u32, triangles: u32) -> u32 {
    4_u32.saturating_pow(level).min(triangles.div_ceil(LEAF_SIZE + 1))
}

/// The most levels of nodes. They always hold a balanced tree, and leave room on every path for its subgrids.
pub(super) fn most_levels(triangles: u32) -> u32 {
    let balanced = triangles.div_ceil(LEAF_SIZE).next_power_of_two().ilog2().div_ceil(2);
    (balanced + SPARE_LEVELS).min(triangles).min(MAX_DEPTH as u32 - MOST_NESTED)
}

/// The most nodes and subgrids on a path.
pub(super) fn most_depth(triangles: u32) -> usize {
    (most_levels(triangles) + MOST_NESTED) as usize
}

/// Each pass doubles the length of the sorted runs.
pub(super) fn sort_passes(triangles: u32) -> u32 {
    triangles.next_power_of_two().ilog2()
}

/// The threads of one pass. None works on more than one pair of runs.
pub(super) fn sort_threads(pass: u32, triangles: u32) -> u32 {
    triangles.div_ceil(MERGE_SHARE.min(2 << pass))
}
