//! obvhs.

use std::time::Duration;

use obvhs::BvhBuildParams;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::builder::build_bvh2_from_tris;
use obvhs::cwbvh::CwBvh;
use obvhs::cwbvh::builder::build_cwbvh_from_tris;
use obvhs::ray::RayHit;
use obvhs::rt_triangle::RtTriangle;
use obvhs::triangle::Triangle;

use crate::{Action, Bounds, BoxTree, Edit, Job, MISS, Mesh, Moves, Ray, RayQuery, Tracer, one_by_one};

/// A tree, and the triangles in its order and in the form that obvhs tests fastest.
struct Traced<Tree> {
    tree: Tree,
    triangles: Vec<RtTriangle>,
}

/// The two trees have the same methods but no common trait.
macro_rules! tracer {
    ($(#[$doc:meta])* $name:ident, $tree:ty, $build:ident) => {
        $(#[$doc])*
        pub fn $name(mesh: &Mesh) -> Box<dyn Tracer> {
            let corners = |triangle: usize| mesh.corners(triangle).map(glam::Vec3A::from);
            let all = (0..mesh.triangles.len()).map(corners).map(|[v0, v1, v2]| Triangle { v0, v1, v2 });
            let tree = $build(&all.collect::<Vec<_>>(), BvhBuildParams::medium_build(), &mut Duration::default());
            let ordered = tree.primitive_indices.iter().map(|&triangle| corners(triangle as usize));
            Box::new(Traced { triangles: ordered.map(|[a, b, c]| RtTriangle::new(a, b, c)).collect(), tree })
        }

        impl Tracer for Traced<$tree> {
            /// Without the copied triangles, which obvhs does not require.
            fn bytes(&self) -> usize {
                size_of_val(&self.tree.nodes[..]) + size_of_val(&self.tree.primitive_indices[..])
            }

            fn trace(&self, rays: &[Ray], query: RayQuery) -> Box<dyn Job + '_> {
                let convert = |ray: &Ray| obvhs::ray::Ray::new(ray.origin.into(), ray.direction.into(), 0.0, ray.t_max);
                let test = |ray: &obvhs::ray::Ray, triangle: usize| self.triangles[triangle].intersect(ray);
                match query {
                    RayQuery::Closest => one_by_one(rays.to_vec(), move |ray| {
                        let mut hit = RayHit::none();
                        if self.tree.ray_traverse(convert(ray), &mut hit, test) { hit.t } else { MISS }
                    }),
                    RayQuery::Any => one_by_one(rays.to_vec(), move |ray| {
                        if self.tree.ray_traverse_miss(convert(ray), test) { MISS } else { 0.0 }
                    }),
                }
            }
        }
    };
}

tracer! {
    /// The compressed 8-wide tree.
    wide, CwBvh, build_cwbvh_from_tris
}
tracer! {
    /// The binary tree.
    binary, Bvh2, build_bvh2_from_tris
}

/// The binary tree, edited box by box.
pub struct Edited {
    tree: Bvh2,
    moves: Moves,
}

impl Edited {
    /// An empty tree.
    pub fn new(moves: Moves) -> Self {
        Self { tree: Bvh2::default(), moves }
    }
}

fn aabb(bounds: &Bounds) -> Aabb {
    Aabb::new(bounds.min.into(), bounds.max.into())
}

impl BoxTree for Edited {
    fn apply(&mut self, edits: &[Edit]) {
        for &Edit { action, id, ref bounds } in edits {
            match (action, self.moves) {
                (Action::InsertStatic | Action::InsertDynamic, _) => {
                    _ = self.tree.insert_primitive(aabb(bounds), id)
                }
                (Action::Move, Moves::Reinsert) => _ = self.tree.move_primitive(aabb(bounds), id),
                (Action::Move, Moves::Refit) => {
                    self.tree.resize_node(self.tree.primitives_to_nodes[id as usize] as usize, aabb(bounds));
                }
                (Action::Remove, _) => self.tree.remove_primitive(id),
            }
        }
    }

    fn overlaps(&self, queries: &[Bounds]) -> Box<dyn Job + '_> {
        one_by_one(queries.iter().map(aabb).collect(), |query| {
            let mut count = 0;
            self.tree.aabb_traverse(*query, |_, _| {
                count += 1;
                true
            });
            count as f32
        })
    }
}
