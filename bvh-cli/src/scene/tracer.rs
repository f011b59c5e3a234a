//! Rays through a scene, with the totals that `--stats` reports.

use bvh_core::{Number, Ray};

use super::{Mode, RayQuery, Scene, SceneHit, SceneNearest};
use crate::report::Stats;

pub(crate) struct Tracer<'a, S: Number = f32> {
    pub scene: Scene<'a, S>,
    mode: Mode,
    stats: &'a mut Stats,
}

impl<'a, S: Number> Tracer<'a, S> {
    pub fn new(scene: Scene<'a, S>, mode: Mode, stats: &'a mut Stats) -> Self {
        stats.build_seconds += scene.trees.build_seconds;
        Self { scene, mode, stats }
    }

    pub fn closest_hits(&mut self, rays: &[Ray<S>]) -> Vec<Option<SceneHit>> {
        if rays.is_empty() {
            return Vec::new();
        }
        let hits = self.scene.queries.closest_hits(rays, self.mode);
        self.record(rays, RayQuery::Closest, hits.seconds);
        hits.value
    }

    pub fn any_hits(&mut self, rays: &[Ray<S>]) -> Vec<bool> {
        if rays.is_empty() {
            return Vec::new();
        }
        let hits = self.scene.queries.any_hits(rays, self.mode);
        self.record(rays, RayQuery::Any, hits.seconds);
        hits.value
    }

    pub fn nearest(&mut self, points: &[[S; 3]]) -> Vec<Option<SceneNearest>> {
        let found = self.scene.queries.nearest(points);
        let visits = self.stats.is_wanted.then(|| self.scene.queries.nearest_visits(points));
        self.stats.add_queries(found.seconds, &visits.unwrap_or_default());
        found.value
    }

    fn record(&mut self, rays: &[Ray<S>], query: RayQuery, seconds: f64) {
        let visits = self.stats.is_wanted.then(|| self.scene.queries.visits(rays, query));
        self.stats.add_queries(seconds, &visits.unwrap_or_default());
    }
}
