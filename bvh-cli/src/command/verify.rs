//! `bvh verify`: a tree and its answers against brute force.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bvh_suite::RayKind;

use super::access::Access;
use crate::analysis::{affordable, check_nearest, check_rays, ray_sets};
use crate::files::limits;
use crate::output;
use crate::report::{Stats, Unit};
use crate::scene::{Device, Purpose, Scene, Settings, parse_count};

/// The triangle tests that brute force gets for each kind of query, unless told otherwise.
const TESTS: u64 = 20_000_000;
/// The queries of each kind, unless brute force is to check more.
const QUERIES: u64 = 1 << 14;
/// The steps that they get, which makes them fewer where each takes many.
const STEPS: u64 = 4_000_000;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 on a mismatch, and prints the query.

Examples:
  bvh verify level.bvh
  bvh verify level.obj --builder spatial --scalar fixed --samples 10k")]
pub(super) struct Verify {
    #[arg(help = super::SCENE)]
    pub scene: PathBuf,
    /// The queries of each kind that brute force checks [default: what takes a few seconds]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    samples: Option<u64>,
    /// Chooses the random queries
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    settings: Settings,
}

impl Verify {
    pub fn run(self, access: &Access, stats: &mut Stats) -> Result<()> {
        let samples = self.samples.map(|samples| limits::BENCH_RAYS.check(samples)).transpose()?;
        let source = access.scene(&self.scene)?.centred(&self.settings, Purpose::Trees)?;
        let lines = source.build(&self.settings, |scene| {
            stats.build_seconds = scene.trees.build_seconds;
            let queries = (STEPS / scene.steps_per_ray()).clamp(1, QUERIES) as usize;
            let samples = samples.unwrap_or(affordable(scene, TESTS).min(queries));
            self.check(scene, samples.max(queries), samples)
        })?;
        output::print(lines)
    }

    /// What was checked. It is printed only at the end, so that a closed pipe cannot hide a mismatch.
    fn check(&self, scene: Scene, queries: usize, samples: usize) -> Result<String> {
        let count = |count: usize| Unit::Count.format(count as f64);
        scene.trees.validate().with_context(|| format!("{}: the tree is not valid", scene.source.name))?;
        let mut lines = "ok  the tree is valid\n".to_owned();
        let progress = output::progress("verifying", RayKind::ALL.len() + 2);
        let stage = scene.stage(1.0, |camera| camera);
        scene.on_device(&self.settings, |scene| {
            for (name, _, rays) in ray_sets(scene, stage, queries, self.seed) {
                let (checked, all) = (count(check_rays(scene, &rays, samples)?), count(rays.len()));
                lines +=
                    &format!("ok  {all} {name} rays agree in every call, and {checked} with brute force\n");
                progress.inc(1);
            }
            Ok(())
        })?;
        let scattered: Vec<_> = stage.rays(RayKind::Random, samples, &[], self.seed).collect();
        let checked = count(check_nearest(scene, &scattered, samples)?);
        let place = if self.settings.device == Device::Gpu { ", found on the CPU," } else { "" };
        Ok(lines + &format!("ok  {checked} closest points{place} agree with brute force\n"))
    }
}
