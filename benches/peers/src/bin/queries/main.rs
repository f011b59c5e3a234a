//! Nearest points, box overlaps and sphere sweeps against one mesh.

mod ours;

use anyhow::Result;
use bvh_core::{MeshTree, Vec3, build::BuildOptions, build::Layout};
use bvh_suite::Random;
use peers::contest::{Agreement, Contest};
use peers::options::Options;
use peers::scenes::{Scene, scenes};
use peers::table::{Better, Ratio, Table};
use rivals::embree::{self, Mode, Quality};
use rivals::{Bounds, Ray, bvh_crate, parry};

const OURS: [(&str, Layout); 2] = [("ours", Layout::Fast), ("ours-compact", Layout::Compact)];

const PEERS: [&str; 4] = ["parry", "bvh", "embree", "parry-march"];

const RATIOS: [Ratio; 2] = [
    Ratio { ours: "ours", versus: "fastest peer", best_of: &PEERS },
    Ratio { ours: "ours-compact", versus: "fastest peer", best_of: &PEERS },
];

/// One row's queries.
enum Queries {
    /// The answer is the distance to the mesh.
    Nearest(Vec<Vec3>),
    /// The answer is the number of triangles that overlap the box, exactly tested.
    Overlap(Vec<Bounds>),
    /// Paths of a sphere's centre, and its radius. The answer is the time of first contact.
    Sweep(Vec<Ray>, f32),
}

fn main() -> Result<()> {
    let options = Options::start("Queries against a mesh, one thread")?;
    let device = options.embree(1);
    let mut table = Table::new("Million queries a second", Better::Higher);
    let mut agreement = Agreement::default();
    for scene in scenes(&options)? {
        let scene = scene?;
        let mesh = scene.ours()?;
        let mut trees = Vec::new();
        for (name, layout) in OURS.into_iter().filter(|(name, _)| options.wants(name)) {
            trees.push((name, MeshTree::from_mesh(&mesh, &BuildOptions::default().with_layout(layout))?));
        }
        let parry = options.wants("parry").then(|| parry::Shape::new(&scene.mesh));
        let bvh = options.wants("bvh").then(|| bvh_crate::Tree::new(&scene.mesh));
        let embree = (device.as_ref().filter(|_| options.wants("embree")))
            .map(|device| embree::Scene::new(device, &scene.mesh, Mode::Default, Quality::Medium));

        for (case, queries) in cases(&scene, &options).iter().filter(|case| options.wants_case(case.0)) {
            let mut contest = Contest::new(&options);
            for (name, tree) in &trees {
                let view = tree.view(&mesh)?;
                contest.enter(name, || ours::job(view, queries));
            }
            let (parry, bvh, embree) = (parry.as_ref(), bvh.as_ref(), embree.as_ref());
            // Peers work in `f32`, so on a huge ground they are only as fine as its corners.
            let distance =
                (1e-5 * scene.stage.size()).max(1e-6 * mesh.bounds().max.distance(mesh.bounds().min));
            let (jobs, tolerance) = match queries {
                Queries::Nearest(points) => {
                    let embree = embree.map(|peer| peer.nearest(points));
                    (
                        [
                            parry.map(|peer| peer.nearest(points)),
                            bvh.map(|peer| peer.nearest(points)),
                            embree,
                            None,
                        ],
                        distance,
                    )
                }
                Queries::Overlap(boxes) => (
                    [
                        parry.map(|peer| peer.overlaps(boxes)),
                        bvh.map(|peer| peer.overlaps(boxes)),
                        None,
                        None,
                    ],
                    0.0,
                ),
                // parry finds a contact by iteration, to about a hundredth of the radius.
                Queries::Sweep(paths, radius) => {
                    let march = parry.map(|peer| peer.march(paths, *radius));
                    (
                        [parry.map(|peer| peer.sweep(paths, *radius)), None, None, march],
                        distance.max(radius / 100.0),
                    )
                }
            };
            for (name, job) in PEERS.into_iter().zip(jobs) {
                job.into_iter().for_each(|job| contest.enter(name, || job));
            }
            table.push(
                &scene.name,
                case,
                contest.run(&format!("{} {case}", scene.name), tolerance, &mut agreement),
            );
        }
    }
    table.print(&RATIOS, &[]);
    agreement.finish()
}

/// Sizes are in typical edges of the mesh, so that a query's work is alike on coarse and fine ones.
fn cases(scene: &Scene, options: &Options) -> [(&'static str, Queries); 6] {
    let mut random = Random::new(options.seed);
    let many = options.rays.div_ceil(32) as usize;
    let few = many.div_ceil(4);
    let triangles = scene.mesh.triangles.len() as u32;
    let samples: Vec<_> = (0..many).map(|_| scene.mesh.corners(random.below(triangles) as usize)).collect();
    let mut edges: Vec<f32> =
        samples.iter().map(|&[a, b, c]| (a.distance(b) + b.distance(c) + c.distance(a)) / 3.0).collect();
    let edge = *edges.select_nth_unstable_by(many / 2, f32::total_cmp).1;

    let mut near_surface = |count, edges: f32| -> Vec<Vec3> {
        let centres = samples.iter().take(count).map(|&[a, b, c]| (a + b + c) / 3.0);
        centres.map(|centre| centre + random.direction() * random.unit() * edges * edge).collect()
    };
    let boxes = |centres: Vec<Vec3>, edges: f32| {
        Queries::Overlap(
            centres.iter().map(|at| Bounds { min: at - edges * edge, max: at + edges * edge }).collect(),
        )
    };
    let (close, small, large, starts) =
        (near_surface(many, 2.0), near_surface(many, 1.0), near_surface(few, 1.0), near_surface(few, 12.0));
    let anywhere: Vec<_> =
        (0..few).map(|_| random.point(scene.stage.bounds.min, scene.stage.bounds.max)).collect();
    let mut sweeps = |starts: &[Vec3], t_max| {
        let paths = starts.iter().map(|&origin| Ray { origin, direction: random.direction(), t_max });
        Queries::Sweep(paths.collect(), edge)
    };
    [
        ("nearest-close", Queries::Nearest(close)),
        ("nearest-far", Queries::Nearest(anywhere.clone())),
        ("overlap-small", boxes(small, 1.0)),
        ("overlap-large", boxes(large, 4.0)),
        ("sweep-short", sweeps(&starts, 8.0 * edge)),
        ("sweep-long", sweeps(&anywhere, scene.stage.size())),
    ]
}
