//! Bounds on a tree's size and depth. The CPU never learns its real shape, so they size every buffer and dispatch.

use bvh_core::MAX_DEPTH;

/// The most triangles in a leaf; the same as in `hierarchy.wgsl`.
const LEAF_SIZE: u32 = 2;
/// How much deeper than a balanced tree one may be before its ranges are halved. Each level costs a refit one dispatch.
const SPARE_LEVELS: u32 = 12;

/// A node below the root has at least three triangles, and one that has a node below it has four children. So there are
/// at most a third as many of the lowest nodes as triangles, and a third as many again above them.
pub(super) fn most_nodes(triangles: u32) -> u64 {
    1 + u64::from(triangles) * 4 / 9
}

/// The most nodes on one level, the root's being 0.
pub(super) fn most_nodes_on(level: u32, triangles: u32) -> u32 {
    4_u32.saturating_pow(level).min(triangles.div_ceil(LEAF_SIZE + 1))
}

/// The most levels of nodes. They always hold a balanced tree.
pub(super) fn most_levels(triangles: u32) -> u32 {
    let balanced = triangles.div_ceil(LEAF_SIZE).next_power_of_two().ilog2().div_ceil(2);
    (balanced + SPARE_LEVELS).min(triangles).min(MAX_DEPTH as u32)
}
