//! What each builder costs, and what its tree is worth.

use anyhow::{Context, Result};
use bvh_core::Ray;
use bvh_core::build::Builder;
use bvh_suite::RayKind;

use super::rays::{CHECK_TESTS, steps, time};
use super::{Plan, Row};
use crate::analysis::{Census, affordable, check_rays, ray_sets};
use crate::output;
use crate::report::{Figure, Stats, Unit};
use crate::scene::{Device, GpuJob, RayQuery, Scene, Source};

/// A row for each of `builders`. All trace the same rays, half from the camera and half bounced.
pub(crate) fn builders(
    source: &Source,
    builders: &[Builder],
    plan: &Plan,
    stats: &mut Stats,
) -> Result<Vec<Row>> {
    let progress = output::progress(format!("building {}", source.name), builders.len());
    let mut rays: Option<Vec<Ray>> = None;
    let row = |&builder: &Builder| {
        let mut settings = plan.settings;
        settings.builder = Some(builder);
        let mut quality = None;
        let mut appraise = |scene: Scene| {
            plan.check_step_budget(scene)?;
            let rays = rays.get_or_insert_with(|| mixed_rays(scene, plan));
            judge(scene, plan, rays).with_context(|| format!("--builder {}", builder.name()))
        };
        let (timing, refit) = if source.is_built_on_gpu(&settings) {
            source.trace(&settings, |scene| {
                quality = Some(appraise(scene)?);
                let time =
                    |job| plan.measure(&mut || scene.trees.on_gpu.iter().map(|tree| tree.time(job)).sum());
                Ok((time(GpuJob::Build)?, Some(time(GpuJob::Refit)?)))
            })?
        } else {
            let mut build = || match quality {
                Some(_) => source.build(&settings, |scene| Ok(scene.trees.build_seconds)),
                None => source.trace(&settings, |scene| {
                    quality = Some(appraise(scene)?);
                    Ok(scene.trees.build_seconds)
                }),
            };
            (plan.measure(&mut build)?, None)
        };
        stats.build_seconds += timing.median;
        progress.inc(1);
        let mut row = vec![
            Figure::label("scene", &source.name),
            Figure::new("triangles", "triangles", Unit::Count, source.triangle_count()),
            Figure::label("builder", builder.name()),
            Figure::new("build_seconds", "build", Unit::Seconds, timing.median),
            timing.spread(),
        ];
        if settings.device == Device::Gpu {
            row.extend([
                Figure::new("built_on", "on", Unit::Text, if refit.is_some() { "gpu" } else { "cpu" }),
                Figure::new("refit_seconds", "refit", Unit::Seconds, refit.map(|refit| refit.median)),
                Figure::new("refit_seconds_spread", "spread", Unit::Share, refit.map(|refit| refit.spread)),
            ]);
        }
        row.extend(quality.into_iter().flatten());
        Ok(row)
    };
    builders.iter().map(row).collect()
}

fn mixed_rays(scene: Scene, plan: &Plan) -> Vec<Ray> {
    let sets = ray_sets(scene, scene.stage(1.0, |camera| camera), plan.rays.div_ceil(4), plan.seed);
    let wanted = [RayKind::Camera.name(), RayKind::Bounce.name()];
    sets.filter(|(name, ..)| wanted.contains(name)).flat_map(|(.., rays)| rays).collect()
}

fn judge(scene: Scene, plan: &Plan, rays: &[Ray]) -> Result<Row> {
    let (trees, triangles) = (scene.trees, scene.source.triangle_count() as f64);
    trees.validate().with_context(|| format!("{}: the tree is not valid", scene.source.name))?;
    check_rays(scene, rays, affordable(scene, CHECK_TESTS))?;
    let steps: u64 = scene.queries.visits(rays, RayQuery::Closest).iter().map(steps).sum();
    let timing = time(scene, plan, rays, RayQuery::Closest)?;
    Ok(vec![
        Figure::new("bytes", "memory", Unit::Bytes, trees.bytes()),
        Figure::new("bytes_per_triangle", "B/triangle", Unit::Number, trees.bytes() as f64 / triangles),
        Figure::new("sah_cost", "SAH cost", Unit::Number, Census::depth_and_cost(trees).1),
        Figure::new("mean_steps", "steps", Unit::Number, steps as f64 / rays.len() as f64),
        timing.rate(rays.len()),
        Figure::new("mrays_per_second_spread", "spread", Unit::Share, timing.spread),
    ])
}
