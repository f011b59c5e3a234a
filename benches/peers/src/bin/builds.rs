//! Building and refitting a mesh's tree, and what a second thread gains for builds and rays.

use anyhow::Result;
use bvh_core::build::{BuildOptions, Rayon};
use bvh_core::{MeshTree, mesh};
use bvh_suite::RayKind;
use peers::contest::{Agreement, Contest, best_times, rates, seconds};
use peers::options::Options;
use peers::our_rays::batch;
use peers::scenes::{RaySet, scenes};
use peers::table::{Better, Ratio, Table};
use rivals::Tracer;
use rivals::embree::{self, Mode, Quality};

const CASES: [(&str, BuildOptions, Quality); 3] = [
    ("binned", BuildOptions::FAST_TRACE, Quality::Medium),
    ("lbvh", BuildOptions::FAST_BUILD, Quality::Low),
    ("refit", BuildOptions::FAST_TRACE, Quality::Refit),
];

const EMBREE: [(&str, Mode); 2] = [("embree/static", Mode::Default), ("embree/dynamic", Mode::Dynamic)];

const RATIOS: [Ratio; 2] = [
    Ratio { ours: "ours/1", versus: "embree", best_of: &["embree"] },
    Ratio { ours: "ours/2", versus: "ours/1", best_of: &["ours/1"] },
];

type Work<'a> = Box<dyn FnMut() + 'a>;

fn main() -> Result<()> {
    let options = Options::start("Builds, on one thread and two")?;
    let device = options.embree(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
    let mut builds = Table::new("Million triangles a second", Better::Higher);
    let mut traces = Table::new("Million bounce rays a second through the result", Better::Higher);
    let mut agreement = Agreement::default();
    for scene in scenes(&options)? {
        let scene = scene?;
        let rays = RaySet::new(scene.stage, RayKind::Bounce, &scene.surface_points(&options)?, &options);
        let (mesh, rivals::Mesh { vertices, triangles }) = (scene.ours()?, &scene.mesh);
        for (case, settings, quality) in CASES.into_iter().filter(|case| options.wants_case(case.0)) {
            let mut trees = [MeshTree::from_mesh(&mesh, &settings)?, MeshTree::from_mesh(&mesh, &settings)?];
            let mut embrees: Vec<_> = (EMBREE.into_iter().filter(|(name, _)| options.wants(name)))
                .filter_map(|(name, mode)| {
                    Some((name, embree::Scene::new(device.as_ref()?, &scene.mesh, mode, quality)))
                })
                .collect();

            let mut contestants: Vec<(_, Work)> = Vec::new();
            for (tree, (name, pool)) in trees.iter_mut().zip([("ours/1", None), ("ours/2", Some(&pool))]) {
                let mut scratch = vec![1; mesh::scratch_bytes(mesh.len(), &settings)];
                let work = move || {
                    let mesh = mesh.with_vertices(vertices).expect("the vertices are valid");
                    let done = match (quality == Quality::Refit, pool) {
                        (false, None) => tree.build(&mesh, &settings, &mut scratch),
                        (true, None) => tree.refit(&mesh),
                        (false, Some(pool)) => {
                            pool.install(|| tree.build_on(&mesh, &settings, &mut scratch, &Rayon))
                        }
                        (true, Some(pool)) => pool.install(|| tree.refit_on(&mesh, &Rayon)),
                    };
                    done.expect("the memory is sized for the mesh");
                };
                contestants.push((name, Box::new(work)));
            }
            for (name, embree) in &mut embrees {
                contestants.push((name, Box::new(|| embree.update(vertices))));
            }
            contestants.retain(|(name, _)| options.wants(name));
            let times = best_times(&options, &mut contestants, |work| seconds(work));
            builds.push(&scene.name, case, rates(times, triangles.len()));
            drop(contestants);

            let [alone, shared] = [trees[0].view(&mesh)?, trees[1].view(&mesh)?];
            let mut contest = Contest::new(&options);
            contest.enter("ours/1", || {
                batch(&rays.ours, |rays, hits, room| alone.closest_hits(rays, hits, room))
            });
            contest.enter("ours/2", || {
                batch(&rays.ours, |rays, hits, _| pool.install(|| shared.par_closest_hits(rays, hits)))
            });
            for (name, embree) in &embrees {
                contest.enter(name, || embree.trace(&rays.theirs, rays.query));
            }
            let row = format!("{} {case}", scene.name);
            traces.push(&scene.name, case, contest.run(&row, 1e-5 * scene.stage.size(), &mut agreement));
        }
    }
    builds.print(&RATIOS, &[]);
    traces.print(&RATIOS, &[]);
    agreement.finish()
}
