//! Holding a scene's answers against each other and against brute force.

use anyhow::{Result, bail};
use bvh_core::Ray;
use bvh_suite::{RayKind, Stage, SurfacePoint};
use glam::DVec3;
use rayon::prelude::*;

use super::brute_force;
use super::candidates::{Candidates, max_tests};
use crate::scene::{Mode, Scene, show_point};

/// How many queries brute force can check with this many triangle tests; at least one.
pub(crate) fn affordable(scene: Scene, tests: u64) -> usize {
    (tests / max_tests(scene.source.model()).max(1)).clamp(1, 1 << 20) as usize
}

/// `count` rays of each kind that the stage has rays for, with the kind's name. Reflections follow the shadows.
pub(crate) fn ray_sets(
    scene: Scene,
    stage: Stage,
    count: usize,
    seed: u64,
) -> impl Iterator<Item = (&'static str, RayKind, Vec<Ray>)> {
    let camera: Vec<Ray> = stage.rays(RayKind::Camera, count, &[], seed).collect();
    let hits = scene.queries.closest_hits(&camera, Mode::Batch).value;
    let seen = camera
        .iter()
        .zip(&hits)
        .filter_map(|(ray, hit)| Some((scene.surface_point(ray, hit.as_ref()?), ray)));
    let (points, mirrored): (Vec<SurfacePoint>, Vec<Ray>) = seen
        .map(|(point, ray)| (point, Ray::new(stage.lifted(&point), ray.direction.reflect(point.normal))))
        .unzip();
    let mut kinds: Vec<_> = RayKind::ALL.map(Some).into();
    kinds.insert(2, None);
    let set = move |kind: Option<RayKind>| match kind {
        Some(kind) => (kind.name(), kind, stage.rays(kind, count, &points, seed).collect::<Vec<_>>()),
        None => ("reflection", RayKind::Bounce, mirrored.iter().cycle().take(count).copied().collect()),
    };
    kinds.into_iter().map(set).filter(|(.., rays)| !rays.is_empty())
}

/// Checks that all ways to trace `rays` agree, and `samples` of them against brute force. Returns how many that is.
pub(crate) fn check_rays(scene: Scene, rays: &[Ray], samples: usize) -> Result<usize> {
    let (queries, name, candidates) = (scene.queries, subject(scene), Candidates::new(scene.source));
    let hits = queries.closest_hits(rays, Mode::Batch).value;
    let single = queries.closest_hits(rays, Mode::Single).value;
    let [any, any_single] = [Mode::Batch, Mode::Single].map(|mode| queries.any_hits(rays, mode).value);
    let differs = |&n: &usize| hits[n] != single[n] || any[n] != hits[n].is_some() || any[n] != any_single[n];
    if let Some(n) = (0..rays.len()).find(differs) {
        bail!("{name}: the single, batch and any-hit calls disagree on {:?}", rays[n]);
    }
    sample(rays.len(), samples, &|n| {
        let ray = scene.trees.can_start(&rays[n]).then(|| scene.trees.rounded(&rays[n]))?;
        let fault = brute_force::judge_hit(&candidates, scene.trees.resolution().into(), &ray, hits[n])?;
        Some(format!("{name}: brute force disagrees on {ray:?}: {fault}"))
    })
}

/// Checks the closest points to `samples` of the rays' origins against brute force. Returns how many that is.
pub(crate) fn check_nearest(scene: Scene, rays: &[Ray], samples: usize) -> Result<usize> {
    let candidates = Candidates::new(scene.source);
    let found = scene.queries.nearest(&rays.iter().map(|ray| ray.origin.into()).collect::<Vec<_>>()).value;
    sample(rays.len(), samples, &|n| {
        let point = scene.trees.can_start(&rays[n]).then_some(rays[n].origin)?;
        let fault = match found[n] {
            Some(found) => {
                brute_force::judge_nearest(&candidates, scene.trees.resolution().into(), point.into(), found)?
            }
            None => "none was found".to_owned(),
        };
        Some(format!("{}: brute force disagrees on the closest point to {point}: {fault}", subject(scene)))
    })
}

/// The scene's name, with what the coordinates in a message count from.
fn subject(Scene { source, .. }: Scene) -> String {
    if source.origin == DVec3::ZERO {
        return source.name.clone();
    }
    format!("{}, about the origin {}", source.name, show_point(source.origin))
}

/// Fails with the first fault among `samples` of `count` positions.
fn sample(count: usize, samples: usize, fault: &(dyn Fn(usize) -> Option<String> + Sync)) -> Result<usize> {
    // A prime stride, so that the samples do not line up in the picture.
    let position = |sample: usize| (sample as u64 * 1_000_003 % count as u64) as usize;
    match (0..samples.min(count)).into_par_iter().find_map_first(|sample| fault(position(sample))) {
        Some(fault) => bail!(fault),
        None => Ok(samples.min(count)),
    }
}
