//! The speed and the work of each kind of ray.

use anyhow::Result;
use bvh_core::build::Layout;
use bvh_core::{Ray, Visits};
use bvh_suite::RayKind;

use super::{Plan, Row, Timing};
use crate::analysis::{affordable, check_rays, ray_sets};
use crate::report::{Figure, Stats, Unit};
use crate::scene::{RayQuery, Scene};

/// The triangle tests that brute force gets for each set of rays.
pub(super) const CHECK_TESTS: u64 = 3_000_000;
const NODE_BYTES: u64 = 64;

/// A row for each kind of ray.
pub(crate) fn rays(scene: Scene, plan: &Plan, stats: &mut Stats) -> Result<Vec<Row>> {
    plan.check_step_budget(scene)?;
    let stage = scene.stage(1.0, |camera| camera);
    let row = |(name, kind, rays): (_, RayKind, Vec<Ray>)| {
        let query = if kind.is_any_hit() { RayQuery::Any } else { RayQuery::Closest };
        let timing = time(scene, plan, &rays, query)?;
        let visits = scene.queries.visits(&rays, query);
        stats.add_queries(timing.median, &visits);
        let checked = check_rays(scene, &rays, affordable(scene, CHECK_TESTS))?;
        let mut row = vec![
            Figure::label("scene", &scene.source.name),
            Figure::label("kind", name),
            timing.rate(rays.len()),
            timing.spread(),
        ];
        row.extend(work(
            &visits,
            &scene.queries.any_hits(&rays, plan.settings.mode).value,
            scene.trees.layout,
        ));
        row.push(Figure::new("checked", "checked", Unit::Count, checked));
        Ok(row)
    };
    ray_sets(scene, stage, plan.rays, plan.seed).map(row).collect()
}

pub(super) fn time(scene: Scene, plan: &Plan, rays: &[Ray], query: RayQuery) -> Result<Timing> {
    plan.measure(&mut scene.queries.stopwatch(rays, query, plan.settings.mode)?)
}

/// A step is a visit to a node or a leaf.
pub(super) fn steps(visits: &Visits) -> u64 {
    visits.nodes + visits.leaves
}

fn work(visits: &[Visits], hits: &[bool], layout: Layout) -> [Figure; 7] {
    // A number and three corners; the compact layout reads three indices on the way.
    let triangle_bytes = if layout == Layout::Fast { 40 } else { 52 };
    let mean = |of: &dyn Fn(&Visits) -> u64| visits.iter().map(of).sum::<u64>() as f64 / visits.len() as f64;
    let mut sorted: Vec<u64> = visits.iter().map(steps).collect();
    sorted.sort_unstable();
    let on_misses: u64 =
        visits.iter().zip(hits).filter(|(_, hit)| !**hit).map(|(visits, _)| steps(visits)).sum();
    let on_misses = on_misses as f64 / sorted.iter().sum::<u64>().max(1) as f64;
    let hit_ratio = hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64;
    let bytes = mean(&|visits| visits.nodes * NODE_BYTES + visits.items * triangle_bytes);
    [
        Figure::new("mean_steps", "steps", Unit::Number, mean(&steps)),
        Figure::new("p95_steps", "p95", Unit::Count, sorted[(sorted.len() - 1) * 95 / 100]),
        Figure::new("max_steps", "most", Unit::Count, sorted[sorted.len() - 1]),
        Figure::new("triangle_tests", "triangles", Unit::Number, mean(&|visits| visits.items)),
        Figure::new("bytes_read", "read", Unit::Bytes, bytes),
        Figure::new("hit_ratio", "hits", Unit::Share, hit_ratio),
        Figure::new("miss_steps_share", "steps on misses", Unit::Share, on_misses),
    ]
}
