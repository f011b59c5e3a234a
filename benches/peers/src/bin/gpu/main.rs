//! Rays, builds and refits on a GPU.

mod shaders;
mod timer;
mod trees;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use bvh_core::MeshTree;
use bvh_core::build::{BuildOptions, Layout};
use bvh_gpu::wgpu::{ComputePass, IndexFormat};
use bvh_gpu::{BUILD_OPTIONS, Batch, GpuScene, Hit, Lbvh, MeshBuffers, Query, Tracer};
use bvh_suite::RayKind;
use clap::{CommandFactory, FromArgMatches};
use peers::contest::{Agreement, best_times, rates};
use peers::options::Options;
use peers::scenes::{RaySet, Scene, scenes};
use peers::table::{Better, Cells, Ratio, Table};
use rayon::prelude::*;

use self::shaders::Rival;
use self::timer::{Timer, buffer};
use self::trees::Shape;

const OURS: [(&str, BuildOptions); 3] = [
    ("ours", BUILD_OPTIONS),
    ("ours-compact", BUILD_OPTIONS.with_layout(Layout::Compact)),
    ("ours-cpu-tree", BuildOptions::FAST_TRACE),
];

const PEERS: [(&str, Shape); 2] = [("binary", Shape::Binary), ("wide", Shape::Wide)];

const RATIOS: [Ratio; 2] = [
    Ratio { ours: "ours", versus: "binary", best_of: &["binary"] },
    Ratio { ours: "ours", versus: "wide", best_of: &["wide"] },
];

type Record<'a> = Box<dyn Fn(&mut ComputePass<'_>) -> Result<(), bvh_gpu::Error> + 'a>;

fn main() -> Result<()> {
    // A GPU needs more rays than a core to be busy.
    let command = Options::command().mut_arg("rays", |rays| rays.default_value("2097152"));
    let (options, timer) = (Options::from_arg_matches(&command.get_matches())?, Timer::new()?);
    ensure!(options.rays <= 1 << 21, "at most 2097152 rays fit one dispatch");
    let (gpu, adapter) = (&timer.gpu, timer.gpu.device().adapter_info());
    let caveat = if gpu.is_software() { "; a software device, whose speed means nothing" } else { "" };
    println!(
        "\n# GPU ({}, {} {}, best of {}{caveat})\n",
        adapter.name, adapter.backend, adapter.driver_info, options.repeats
    );

    let peers: Vec<_> = PEERS.into_iter().filter(|(name, _)| options.wants(name)).collect();
    let mut rivals = HashMap::new();
    let tracer = Tracer::new(gpu)?;
    let mut speed = Table::new("Million rays a second", Better::Higher);
    let mut builds = Table::new("Milliseconds, from buffers on the GPU", Better::Lower);
    let mut agreement = Agreement::default();

    for scene in scenes(&options)? {
        let scene = scene?;
        let (mesh, points) = (scene.ours()?, scene.surface_points(&options)?);
        let upload = |(name, settings): (_, BuildOptions)| {
            Ok((name, GpuScene::from_mesh(gpu, &MeshTree::from_mesh(&mesh, &settings)?.view(&mesh)?)?))
        };
        let (ours, trees) = rayon::join(
            || OURS.into_par_iter().map(upload).collect::<Result<Vec<_>>>(),
            || peers.par_iter().map(|&(_, shape)| trees::build(gpu, shape, &scene.mesh)).collect::<Vec<_>>(),
        );
        let (ours, lbvh) = (ours?, lbvh(&timer, &scene)?);
        let jobs: Vec<(_, Record<'_>)> =
            vec![("build", Box::new(|pass| lbvh.build(pass))), ("refit", Box::new(|pass| lbvh.refit(pass)))];
        let milliseconds =
            times(&options, &timer, jobs).into_iter().map(|(name, seconds)| (name, seconds * 1e3));
        builds.push(&scene.name, &mesh.len().to_string(), milliseconds.collect());
        lbvh.check()?;

        for kind in [RayKind::Camera, RayKind::Bounce, RayKind::Random] {
            if !options.wants_case(kind.name()) {
                continue;
            }
            let rays = RaySet::new(scene.stage, kind, &points, &options).ours;
            let (len, row) = (rays.len(), format!("{} {}", scene.name, kind.name()));
            let (rays, answers) = (&buffer(gpu, &rays), &buffer(gpu, &vec![[0_u32; 6]; len]));
            let batch = &Batch { rays, answers, len: len as u64, query: Query::Closest, mask: u32::MAX };
            let mut jobs: Vec<(_, Record<'_>)> = Vec::new();
            for (name, scene) in
                ours.iter().map(|(name, scene)| (*name, scene)).chain([("ours-lbvh", lbvh.scene())])
            {
                let tracer = &tracer;
                jobs.extend(options.wants(name).then(|| {
                    (name, Box::new(move |pass: &mut ComputePass<'_>| tracer.record(pass, scene, batch)) as _)
                }));
            }
            for (&(name, shape), trees) in peers.iter().zip(&trees) {
                let depth = trees.iter().map(|tree| tree.depth).max().unwrap_or(1).next_multiple_of(4);
                let rival = rivals
                    .entry((shape, depth))
                    .or_insert_with(|| Rival::new(gpu, shape, options.rays, depth));
                let entry = rival.best(&timer, trees, batch)?;
                println!("{row}, {name}: {}", entry.settings);
                jobs.push((name, Box::new(move |pass| entry.record(pass))));
            }
            let found = jobs.iter().map(|(name, job)| Ok((*name, distances(&timer, job, batch)?)));
            agreement.compare(&row, &found.collect::<Result<Vec<_>>>()?, 1e-5 * scene.stage.size());
            speed.push(&scene.name, kind.name(), rates(times(&options, &timer, jobs), len));
        }
    }
    builds.print(&[], &[]);
    speed.print(&RATIOS, &[]);
    agreement.finish()
}

fn lbvh(timer: &Timer, scene: &Scene) -> Result<Lbvh> {
    let (gpu, mesh) = (&timer.gpu, &scene.mesh);
    let buffers = MeshBuffers {
        vertices: &buffer(gpu, &mesh.vertices),
        vertex_count: mesh.vertices.len() as u32,
        vertex_stride: 3,
        indices: &buffer(gpu, &mesh.triangles),
        index_format: IndexFormat::Uint32,
        triangle_count: mesh.triangles.len() as u32,
    };
    Ok(Lbvh::new(gpu, &buffers)?)
}

fn times(options: &Options, timer: &Timer, mut jobs: Vec<(&'static str, Record<'_>)>) -> Cells {
    best_times(options, &mut jobs, |job| timer.seconds(&*job).expect("the device has run this before"))
}

/// Each ray's `t`. The answers are cleared first, so that none is left from another contestant.
fn distances(timer: &Timer, job: &Record<'_>, batch: &Batch<'_>) -> Result<Vec<f32>> {
    let mut encoder = timer.gpu.device().create_command_encoder(&Default::default());
    encoder.clear_buffer(batch.answers, 0, None);
    timer.gpu.queue().submit([encoder.finish()]);
    timer.seconds(job)?;
    let hits = timer.gpu.read_buffer::<Hit>(batch.answers, batch.len as usize)?;
    Ok(hits.iter().map(|hit| if hit.triangle == Hit::MISS { rivals::MISS } else { hit.t }).collect())
}
