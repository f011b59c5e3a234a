//! The speed of the queries that are not a closest or any hit.

use anyhow::{Result, ensure};
use bvh_core::Ray;
use bvh_suite::RayKind;

use super::rays::CHECK_TESTS;
use super::{Plan, Row};
use crate::analysis::{affordable, check_nearest};
use crate::report::{Figure, Stats, Unit};
use crate::scene::{CountedQuery, Mode, Scene};

const COUNTED: [(&str, CountedQuery); 5] = [
    ("8 nearest", CountedQuery::EightNearest),
    ("box overlap", CountedQuery::BoxOverlap),
    ("sphere overlap", CountedQuery::SphereOverlap),
    ("sphere sweep", CountedQuery::SphereSweep),
    ("all hits", CountedQuery::AllHits),
];

/// A row for each query, asked from random places. Closest points are checked against brute force, and the other
/// answers against those and the rays' hits.
pub(crate) fn queries(scene: Scene, plan: &Plan, stats: &mut Stats) -> Result<Vec<Row>> {
    let (stage, queries) = (scene.stage(1.0, |camera| camera), scene.queries);
    let rays: Vec<Ray> = stage.rays(RayKind::Random, plan.rays.div_ceil(8), &[], plan.seed).collect();
    let points: Vec<[f32; 3]> = rays.iter().map(|ray| ray.origin.into()).collect();
    let radius = stage.size() / 100.0;
    check_nearest(scene, &rays, affordable(scene, CHECK_TESTS))?;
    let (nearest, hits) = (queries.nearest(&points).value, queries.any_hits(&rays, Mode::Batch).value);
    let is_plausible = |query, n: usize, found: usize| {
        let radii = nearest[n].map_or(f64::INFINITY, |nearest| nearest.distance) / f64::from(radius);
        match query {
            CountedQuery::EightNearest => found as u64 == scene.source.triangle_count().min(8),
            CountedQuery::BoxOverlap => {
                if found > 0 {
                    radii < 1.9
                } else {
                    radii > 0.9
                }
            }
            CountedQuery::SphereOverlap => {
                if found > 0 {
                    radii < 1.1
                } else {
                    radii > 0.9
                }
            }
            CountedQuery::SphereSweep => found > 0 || (!hits[n] && radii > 0.9),
            CountedQuery::AllHits => hits[n] == (found > 0),
        }
    };
    let mut row = |name, found: usize, work: &dyn Fn() -> f64| {
        let timing = plan.measure(&mut || Ok(work()))?;
        stats.seconds += timing.median;
        anyhow::Ok(vec![
            Figure::label("scene", &scene.source.name),
            Figure::label("query", name),
            Figure::new(
                "mqueries_per_second",
                "Mqueries/s",
                Unit::Number,
                rays.len() as f64 / timing.median / 1e6,
            ),
            timing.spread(),
            Figure::new("found", "triangles found", Unit::Number, found as f64 / rays.len() as f64),
        ])
    };
    let mut rows =
        vec![row("nearest", nearest.iter().flatten().count(), &|| queries.nearest(&points).seconds)?];
    for (name, query) in COUNTED {
        let found = queries.count(query, &rays, radius).value;
        for (n, ray) in rays.iter().enumerate().filter(|(_, ray)| scene.trees.can_start(ray)) {
            ensure!(is_plausible(query, n, found[n]), "{}: {name} is wrong from {ray:?}", scene.source.name);
        }
        rows.push(row(name, found.iter().sum(), &|| queries.count(query, &rays, radius).seconds)?);
    }
    Ok(rows)
}
