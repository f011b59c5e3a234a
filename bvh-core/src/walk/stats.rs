//! A tree's size and quality in a few figures.

use super::{hierarchy::Hierarchy, inspect::Content};
use crate::math::Aabb;

/// A tree's size and quality.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Nodes in use.
    pub nodes: usize,
    /// Leaves.
    pub leaves: usize,
    /// The most nodes on a path from the root, a subgrid counting as one.
    pub depth: usize,
    /// The surface-area heuristic with both costs 1: the nodes and items that a random ray through the tree's box
    /// is expected to test.
    pub sah_cost: f64,
}

fn area(aabb: &Aabb) -> f64 {
    let side = (aabb.max.as_dvec3() - aabb.min.as_dvec3()).max(glam::DVec3::ZERO);
    side.x * side.y + side.y * side.z + side.z * side.x
}

impl Hierarchy<'_> {
    /// Measures the tree, in linear time.
    pub fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        let Some(root_area) = self.bounds().as_ref().map(area) else { return stats };
        let hit_probability = |aabb: &Aabb| if root_area > 0.0 { area(aabb) / root_area } else { 1.0 };
        self.for_each_node(|node| {
            stats.nodes += 1;
            stats.depth = stats.depth.max(node.depth + 1);
            stats.sah_cost += hit_probability(&node.bounds());
            for child in node.children() {
                if let Content::Leaf(items) = child.content {
                    stats.leaves += 1;
                    stats.sah_cost += hit_probability(&child.bounds) * items.len() as f64;
                }
            }
        });
        stats
    }
}
