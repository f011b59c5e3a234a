//! Counting what a scene's trees are made of.

use bvh_core::{Aabb, Content, Hierarchy, NodeInfo};
use glam::{DVec3, Vec3};

use crate::scene::{MeshPart, Trees};

/// The figures of all trees of a scene. A mesh that instances share counts once.
#[derive(Default)]
pub(crate) struct Census {
    pub nodes: u64,
    pub leaves: u64,
    /// Through both levels.
    pub depth: usize,
    /// Through both levels.
    pub sah_cost: f64,
    /// A histogram of the meshes' leaves by depth, from 0.
    pub leaves_by_depth: Vec<u64>,
    /// A histogram of the meshes' leaves by triangle count, from 0.
    pub leaves_by_size: Vec<u64>,
    /// The triangles of all meshes.
    pub stored_triangles: u64,
    /// Those with no area.
    pub degenerate_triangles: u64,
    /// Those that fill under a hundredth of a side of their box.
    pub slivers: u64,
    children: u64,
    overlap_sum: f64,
    rounding_sum: f64,
}

impl Census {
    pub fn take(trees: &Trees) -> Self {
        let mut census = Self::default();
        trees.meshes.iter().for_each(|mesh| census.count_mesh(*mesh));
        trees.top.iter().for_each(|top| top.hierarchy.for_each_node(|node| census.count_node(node)));
        (census.depth, census.sah_cost) = Self::depth_and_cost(trees);
        census
    }

    /// A ray that reaches an instance's box pays for its mesh's tree.
    pub fn depth_and_cost(trees: &Trees) -> (usize, f64) {
        let meshes: Vec<Hierarchy> = trees.meshes.iter().map(|mesh| mesh.hierarchy()).collect();
        let stats: Vec<_> = meshes.iter().map(Hierarchy::stats).collect();
        let Some(top) = &trees.top else { return (stats[0].depth, stats[0].sah_cost) };
        let (top, whole) = (top.hierarchy.stats(), area(&trees.bounds()).max(f64::MIN_POSITIVE));
        let below = trees.placements.iter().filter_map(|placement| {
            let bounds = placement.bounds(&meshes[placement.mesh].bounds()?);
            Some(area(&bounds) / whole * stats[placement.mesh].sah_cost)
        });
        (
            top.depth + stats.iter().map(|stats| stats.depth).max().unwrap_or(0),
            top.sah_cost + below.sum::<f64>(),
        )
    }

    /// The share of the nodes' four lanes that hold a child.
    pub fn lane_occupancy(&self) -> f64 {
        self.children as f64 / (4 * self.nodes.max(1)) as f64
    }

    /// The mean of [`sibling_overlap`] over the nodes.
    pub fn sibling_overlap(&self) -> f64 {
        self.overlap_sum / self.nodes.max(1) as f64
    }

    /// The mean share of a leaf's box's area that comes from rounding it to the grid.
    pub fn quantization_cost(&self) -> f64 {
        self.rounding_sum / self.leaves.max(1) as f64
    }

    fn count_node(&mut self, node: &NodeInfo) {
        self.nodes += 1;
        self.children += node.children::<f32>().count() as u64;
        self.overlap_sum += f64::from(sibling_overlap(node));
    }

    fn count_mesh(&mut self, mesh: &dyn MeshPart) {
        self.stored_triangles += mesh.triangles() as u64;
        // Spatial splits put a triangle in several leaves.
        let mut seen = vec![false; mesh.triangles()];
        mesh.hierarchy().for_each_node(|node| {
            self.count_node(node);
            for child in node.children::<f32>() {
                let Content::Leaf(positions) = child.content else { continue };
                self.leaves += 1;
                tally(&mut self.leaves_by_depth, node.depth + 1);
                tally(&mut self.leaves_by_size, positions.len());
                let mut exact = Aabb::empty();
                mesh.leaf(positions, &mut |triangle, corners| {
                    exact = exact.union(&Aabb::around(corners));
                    if !std::mem::replace(&mut seen[triangle as usize], true) {
                        self.count_triangle(corners);
                    }
                });
                self.rounding_sum += (1.0 - area(&exact) / area(&child.bounds)).max(0.0);
            }
        });
    }

    fn count_triangle(&mut self, corners: [Vec3; 3]) {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3());
        let twice_area = (b - a).cross(c - a).length();
        if twice_area == 0.0 {
            self.degenerate_triangles += 1;
        } else if twice_area < area(&Aabb::around(corners)) / 50.0 {
            self.slivers += 1;
        }
    }
}

fn tally(histogram: &mut Vec<u64>, value: usize) {
    histogram.resize(histogram.len().max(value + 1), 0);
    histogram[value] += 1;
}

/// Half the area of a box's surface.
fn area(aabb: &Aabb) -> f64 {
    let side = aabb.max.as_dvec3() - aabb.min.as_dvec3();
    side.x * side.y + side.y * side.z + side.z * side.x
}

/// The volume that a node's children share in pairs, over their whole volume, from 0 to 1. Each box is first made a
/// hundredth of the node thicker, so that flat ones count.
pub(crate) fn sibling_overlap(node: &NodeInfo) -> f32 {
    let whole: Aabb = node.bounds();
    let (size, mut boxes, mut count) = (f64::from((whole.max - whole.min).max_element()), [whole; 4], 0);
    for child in node.children() {
        boxes[count] = child.bounds;
        count += 1;
    }
    let shared = |a: &Aabb, b: &Aabb| {
        let side = (a.max.min(b.max) - a.min.max(b.min)).as_dvec3() / size.max(f64::MIN_POSITIVE);
        (side + 0.01).max(DVec3::ZERO).element_product()
    };
    let pairs = (0..count).flat_map(|a| (0..a).map(move |b| (a, b)));
    let twice: f64 = pairs.map(|(a, b)| shared(&boxes[a], &boxes[b])).sum();
    (twice / boxes[..count].iter().map(|child| shared(child, child)).sum::<f64>()).min(1.0) as f32
}
