//! parry3d.

use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::math::{Pose, Vector};
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};
use parry3d::query::{PointQuery, RayCast, ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, TriMesh};

use crate::{
    Action, Bounds, BoxTree, BroadPhase, Edit, Job, MISS, Mesh, Moves, Pair, Ray, RayQuery, Tracer,
    one_by_one, pair, triangle,
};

/// parry has a `glam` of its own.
pub(crate) fn vector(from: Vec3) -> Vector {
    from.to_array().into()
}

fn aabb(bounds: &Bounds) -> Aabb {
    Aabb::new(vector(bounds.min), vector(bounds.max))
}

/// A `TriMesh`.
pub struct Shape<'a> {
    shape: TriMesh,
    mesh: &'a Mesh,
}

impl<'a> Shape<'a> {
    /// Builds over a mesh of at least one triangle.
    pub fn new(mesh: &'a Mesh) -> Self {
        let shape = TriMesh::new(mesh.vertices.iter().copied().map(vector).collect(), mesh.triangles.clone());
        Self { shape: shape.expect("a mesh with triangles"), mesh }
    }

    /// The distance from each point to the mesh.
    pub fn nearest(&self, points: &[Vec3]) -> Box<dyn Job + '_> {
        one_by_one(points.iter().copied().map(vector).collect(), |&point| {
            self.shape.project_local_point(point, true).point.distance(point)
        })
    }

    /// The number of triangles that overlap each box. parry's own triangle test is slower than the one used here.
    pub fn overlaps(&self, boxes: &[Bounds]) -> Box<dyn Job + '_> {
        one_by_one(boxes.to_vec(), |bounds| {
            let overlaps = |&number: &u32| triangle::overlaps(self.mesh.corners(number as usize), bounds);
            self.shape.bvh().intersect_aabb(&aabb(bounds)).filter(overlaps).count() as f32
        })
    }

    /// When a sphere whose centre follows each ray first touches the mesh.
    pub fn sweep(&self, paths: &[Ray], radius: f32) -> Box<dyn Job + '_> {
        one_by_one(paths.to_vec(), move |path| {
            let (start, velocity) = (Pose::from_translation(vector(path.origin)), vector(path.direction));
            let options = ShapeCastOptions::with_max_time_of_impact(path.t_max);
            cast_shapes(
                &Pose::IDENTITY,
                Vector::ZERO,
                &self.shape,
                &start,
                velocity,
                &Ball::new(radius),
                options,
            )
            .expect("parry can cast a ball at a mesh")
            .map_or(MISS, |hit| hit.time_of_impact)
        })
    }

    /// [`Self::sweep`] by stepping as far as the nearest point allows, for directions of length one. It is slower,
    /// but has none of the fixed tolerances that make a shape cast miss small triangles.
    pub fn march(&self, paths: &[Ray], radius: f32) -> Box<dyn Job + '_> {
        one_by_one(paths.to_vec(), move |path| {
            let mut t = 0.0;
            while t <= path.t_max {
                let centre = vector(path.origin + path.direction * t);
                let gap = self.shape.project_local_point(centre, true).point.distance(centre) - radius;
                if gap <= radius * 1e-4 || t + gap == t {
                    return t;
                }
                t += gap;
            }
            MISS
        })
    }
}

impl Tracer for Shape<'_> {
    fn bytes(&self) -> usize {
        self.shape.bvh().total_memory_size()
    }

    fn trace(&self, rays: &[Ray], query: RayQuery) -> Box<dyn Job + '_> {
        let convert = |ray: &Ray| {
            (parry3d::query::Ray::new(vector(ray.origin), vector(ray.direction)), ray.t_max.min(f32::MAX))
        };
        let rays = rays.iter().map(convert).collect();
        match query {
            RayQuery::Closest => {
                one_by_one(rays, |(ray, t_max)| self.shape.cast_local_ray(ray, *t_max, true).unwrap_or(MISS))
            }
            // parry has no any-hit query, but a hit at zero ends its search.
            RayQuery::Any => one_by_one(rays, |(ray, t_max)| {
                let hit =
                    |number, _| self.shape.triangle(number).cast_local_ray(ray, *t_max, true).map(|_| 0.0);
                self.shape.bvh().cast_ray(ray, *t_max, hit).map_or(MISS, |_| 0.0)
            }),
        }
    }
}

/// A `Bvh` edited box by box.
pub struct Edited {
    tree: Bvh,
    moves: Moves,
}

impl Edited {
    /// An empty tree.
    pub fn new(moves: Moves) -> Self {
        Self { tree: Bvh::new(), moves }
    }
}

impl BoxTree for Edited {
    fn apply(&mut self, edits: &[Edit]) {
        for &Edit { action, id, ref bounds } in edits {
            match (action, self.moves) {
                (Action::Remove, _) => self.tree.remove(id),
                (Action::Move, Moves::Reinsert) => {
                    self.tree.reinsert_or_update_with_change_detection(aabb(bounds), id, 0.0);
                }
                _ => self.tree.insert(aabb(bounds), id),
            }
        }
    }

    fn overlaps(&self, queries: &[Bounds]) -> Box<dyn Job + '_> {
        one_by_one(queries.iter().map(aabb).collect(), |query| self.tree.intersect_aabb(query).count() as f32)
    }
}

/// A `Bvh` at its fastest as a broad phase: no margin, a refit each frame and now and then a binned rebuild.
/// It lists the exact pairs, and is not charged for turning them into events.
pub struct Tuned {
    tree: Bvh,
    workspace: BvhWorkspace,
    is_static: Vec<bool>,
    pairs: Vec<Pair>,
    frame: u32,
    rebuild_period: u32,
}

impl Tuned {
    /// Rebuilds every `rebuild_period` frames.
    pub fn new(bodies: u32, rebuild_period: u32) -> Self {
        let is_static = vec![false; bodies as usize];
        Self {
            tree: Bvh::new(),
            workspace: Default::default(),
            is_static,
            pairs: Vec::new(),
            frame: 0,
            rebuild_period,
        }
    }
}

impl BroadPhase for Tuned {
    fn step(&mut self, edits: &[Edit]) {
        let Self { tree, workspace, is_static, pairs, .. } = self;
        if self.frame == 0 {
            edits.iter().for_each(|edit| is_static[edit.id as usize] = edit.action == Action::InsertStatic);
            let leaves = edits.iter().map(|edit| (edit.id as usize, aabb(&edit.bounds)));
            *tree = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
        } else {
            for &Edit { action, id, ref bounds } in edits {
                match action {
                    Action::Remove => tree.remove(id),
                    Action::Move => _ = tree.update_partially_if_present(aabb(bounds), id, 0.0),
                    Action::InsertStatic | Action::InsertDynamic => {
                        is_static[id as usize] = action == Action::InsertStatic;
                        tree.insert_or_update_partially(aabb(bounds), id, 0.0);
                    }
                }
            }
            // The refit also drops removed leaves, which a rebuild would bring back.
            tree.refit(workspace);
            if self.frame.is_multiple_of(self.rebuild_period) {
                tree.rebuild(workspace, BvhBuildStrategy::Binned);
            }
        }
        self.frame += 1;
        pairs.clear();
        tree.traverse_bvtt_single_tree::<false>(workspace, &mut |a, b| {
            if !(is_static[a as usize] && is_static[b as usize]) {
                pairs.push(pair(a, b));
            }
        });
    }

    fn pairs(&mut self) -> Vec<Pair> {
        self.pairs.clone()
    }
}
