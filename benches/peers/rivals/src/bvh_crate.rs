//! The `bvh` crate.

use bvh::aabb::{Aabb, Bounded};
use bvh::bounding_hierarchy::BHShape;
use bvh::bvh::Bvh;
use bvh::point_query::PointDistance;
use glam::Vec3;
use nalgebra::Point3;

use crate::{Bounds, Job, MISS, Mesh, one_by_one, triangle};

struct Triangle {
    corners: [Vec3; 3],
    node: usize,
}

fn aabb(min: Vec3, max: Vec3) -> Aabb<f32, 3> {
    Aabb::with_bounds(min.to_array().into(), max.to_array().into())
}

impl Bounded<f32, 3> for Triangle {
    fn aabb(&self) -> Aabb<f32, 3> {
        let [a, b, c] = self.corners;
        aabb(a.min(b).min(c), a.max(b).max(c))
    }
}

impl BHShape<f32, 3> for Triangle {
    fn set_bh_node_index(&mut self, node: usize) {
        self.node = node;
    }

    fn bh_node_index(&self) -> usize {
        self.node
    }
}

impl PointDistance<f32, 3> for Triangle {
    fn distance_squared(&self, point: Point3<f32>) -> f32 {
        triangle::distance_squared(self.corners, Vec3::new(point.x, point.y, point.z))
    }
}

/// A tree over copies of a mesh's triangles.
pub struct Tree {
    tree: Bvh<f32, 3>,
    triangles: Vec<Triangle>,
}

impl Tree {
    /// Builds on one thread.
    pub fn new(mesh: &Mesh) -> Self {
        let copy = |number| Triangle { corners: mesh.corners(number), node: 0 };
        let mut triangles: Vec<_> = (0..mesh.triangles.len()).map(copy).collect();
        Self { tree: Bvh::build(&mut triangles), triangles }
    }

    /// The distance from each point to the mesh.
    pub fn nearest(&self, points: &[Vec3]) -> Box<dyn Job + '_> {
        one_by_one(points.to_vec(), |point| {
            self.tree
                .nearest_to(point.to_array().into(), &self.triangles)
                .map_or(MISS, |(_, distance)| distance)
        })
    }

    /// The number of triangles that overlap each box.
    pub fn overlaps(&self, boxes: &[Bounds]) -> Box<dyn Job + '_> {
        one_by_one(boxes.to_vec(), |bounds| {
            let query = aabb(bounds.min, bounds.max);
            let candidates = self.tree.traverse_iterator(&query, &self.triangles);
            candidates.filter(|found| triangle::overlaps(found.corners, bounds)).count() as f32
        })
    }
}
