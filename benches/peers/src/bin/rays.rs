//! Rays against one mesh, and the bytes that each tree takes.

use anyhow::Result;
use bvh_core::build::{BuildOptions, Layout};
use bvh_core::{MeshTree, MeshView};
use bvh_suite::RayKind;
use peers::contest::{Agreement, Contest};
use peers::options::{Options, installed};
use peers::our_rays::{batch, single};
use peers::scenes::{RaySet, scenes};
use peers::table::{Better, Ratio, Table};
use rivals::embree::{self, Call, Mode, Quality};
use rivals::{RayQuery, Tracer, native, obvhs, parry};

const OURS: [(Layout, [&str; 2]); 2] = [
    (Layout::Fast, ["ours/batch", "ours/single"]),
    (Layout::Compact, ["ours-compact/batch", "ours-compact/single"]),
];

const EMBREE: [(Mode, &[&str]); 3] = [
    (Mode::Default, &["embree/single", "embree/packet", "embree/coherent"]),
    (Mode::Robust, &["embree-robust/single"]),
    (Mode::Compact, &["embree-compact/single", "embree-compact/packet", "embree-compact/coherent"]),
];

const RATIOS: [Ratio; 8] = [
    Ratio { ours: "ours/batch", versus: "embree", best_of: &["embree"] },
    Ratio { ours: "ours/single", versus: "embree/single", best_of: &["embree/single"] },
    Ratio { ours: "ours/single", versus: "embree-robust", best_of: &["embree-robust"] },
    Ratio { ours: "ours/single", versus: "obvhs", best_of: &["obvhs"] },
    Ratio { ours: "ours/single", versus: "parry", best_of: &["parry"] },
    Ratio { ours: "ours/single", versus: "tinybvh", best_of: &["tinybvh"] },
    Ratio { ours: "ours-compact/batch", versus: "embree-compact", best_of: &["embree-compact"] },
    Ratio {
        ours: "ours-compact/single",
        versus: "embree-compact/single",
        best_of: &["embree-compact/single"],
    },
];

fn main() -> Result<()> {
    let options = Options::start("Rays, one thread")?;
    let device = options.embree(1);
    let tinybvh = installed("tinybvh", native::TINYBVH);
    let mut speed = Table::new("Million rays a second", Better::Higher);
    let mut bytes = Table::new("Bytes a triangle, besides the mesh", Better::Lower);
    let mut agreement = Agreement::default();
    let any_wanted = |names: &[&str]| names.iter().any(|name| options.wants(name));

    for scene in scenes(&options)? {
        let scene = scene?;
        let (mesh, points) = (scene.ours()?, scene.surface_points(&options)?);
        let mut trees = Vec::new();
        for (layout, names) in OURS.into_iter().filter(|(_, names)| any_wanted(names)) {
            trees.push((names, MeshTree::from_mesh(&mesh, &BuildOptions::default().with_layout(layout))?));
        }
        let views =
            trees.iter().map(|(names, tree)| Ok((*names, tree.view(&mesh)?))).collect::<Result<Vec<_>>>()?;
        let embrees: Vec<_> = (EMBREE.into_iter().filter(|(_, names)| any_wanted(names)))
            .filter_map(|(mode, names)| {
                Some((names, embree::Scene::new(device.as_ref()?, &scene.mesh, mode, Quality::Medium)))
            })
            .collect();
        let others = other_peers(&options, &scene.mesh, tinybvh);

        let sizes = (views.iter().map(|(names, view)| (family(names[0]), view.bytes())))
            .chain(embrees.iter().map(|(names, embree)| (family(names[0]), embree.bytes())))
            .chain(others.iter().map(|(name, peer)| (*name, peer.bytes())));
        bytes.push(
            &scene.name,
            "",
            sizes.map(|(name, size)| (name, size as f64 / mesh.len() as f64)).collect(),
        );

        for kind in RayKind::ALL.into_iter().filter(|kind| options.wants_case(kind.name())) {
            let rays = RaySet::new(scene.stage, kind, &points, &options);
            let mut contest = Contest::new(&options);
            for (names, view) in &views {
                enter_ours(&mut contest, *names, view, &rays);
            }
            // The coherent flag only slows rays that are not.
            let calls = if matches!(kind, RayKind::Camera | RayKind::Shadow) { 2 } else { 1 };
            for (names, embree) in &embrees {
                contest.enter(names[0], || embree.trace(&rays.theirs, rays.query));
                for (name, call) in names[1..].iter().zip([Call::Incoherent, Call::Coherent]).take(calls) {
                    contest.enter(name, || embree.trace_packets(&rays.theirs, rays.query, call));
                }
            }
            for (name, peer) in &others {
                contest.enter(name, || peer.trace(&rays.theirs, rays.query));
            }
            let row = format!("{} {}", scene.name, kind.name());
            speed.push(
                &scene.name,
                kind.name(),
                contest.run(&row, 1e-5 * scene.stage.size(), &mut agreement),
            );
        }
    }
    bytes.print(&[], &[]);
    speed.print(&RATIOS, &[RayKind::Shadow.name()]);
    agreement.finish()
}

fn family(name: &str) -> &str {
    name.split_once('/').map_or(name, |(family, _)| family)
}

fn enter_ours<'a>(contest: &mut Contest<'a>, names: [&'static str; 2], view: &'a MeshView, rays: &'a RaySet) {
    let [batched, singly] = names;
    if rays.query == RayQuery::Any {
        contest
            .enter(batched, || batch(&rays.ours, |rays, hits, scratch| view.any_hits(rays, hits, scratch)));
        contest.enter(singly, || single(&rays.ours, |ray| view.any_hit(ray)));
    } else {
        contest.enter(batched, || {
            batch(&rays.ours, |rays, hits, scratch| view.closest_hits(rays, hits, scratch))
        });
        contest.enter(singly, || single(&rays.ours, |ray| view.closest_hit(ray)));
    }
}

fn other_peers<'a>(
    options: &Options,
    mesh: &'a rivals::Mesh,
    tinybvh: Option<native::NewTracer>,
) -> Vec<(&'static str, Box<dyn Tracer + 'a>)> {
    type Build<'b, 'a> = &'b dyn Fn() -> Option<Box<dyn Tracer + 'a>>;
    let builds: [(_, Build<'_, 'a>); 4] = [
        ("obvhs/wide", &|| Some(obvhs::wide(mesh))),
        ("obvhs/binary", &|| Some(obvhs::binary(mesh))),
        ("parry", &|| Some(Box::new(parry::Shape::new(mesh)))),
        ("tinybvh", &|| Some(tinybvh?(mesh))),
    ];
    let wanted = builds.into_iter().filter(|(name, _)| options.wants(name));
    wanted.filter_map(|(name, build)| Some((name, build()?))).collect()
}
