//! Whole frames of the city, under each strategy for updating a deforming mesh's tree.

use anyhow::{Result, ensure};
use bvh_core::build::{BuildOptions, Rayon};
use bvh_core::mesh::{self, Policy};
use bvh_core::scene::{Instance, Scene, SceneView};
use bvh_core::storage::Heap;
use bvh_core::{Mesh, MeshTree, Meter, Ray, Vec3};
use bvh_suite::{City, CityPart, RayKind, SurfacePoint};

use super::rays::steps;
use super::{Plan, Row, Timing};
use crate::output;
use crate::report::{Figure, Stats, Unit};
use crate::scene::{Timed, answer_batches};

/// One ray in this many has its steps counted.
const SAMPLE_STRIDE: usize = 7;
/// The frames whose steps are shown.
const SHOWN_FRAMES: usize = 5;

/// How the character's tree follows it.
#[derive(Clone, Copy)]
enum Strategy {
    /// A rebuild every this many frames, and a refit in the others.
    BuildEvery(u32),
    Policy,
}

const STRATEGIES: [(&str, Strategy); 4] = [
    ("refit only", Strategy::BuildEvery(u32::MAX)),
    ("rebuild every fifth", Strategy::BuildEvery(5)),
    ("rebuild always", Strategy::BuildEvery(1)),
    ("policy", Strategy::Policy),
];

struct Geometry {
    city: City,
    part: CityPart,
    rest: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
}

impl Geometry {
    fn new(city: City, part: CityPart) -> Self {
        Self {
            city,
            part,
            rest: city.mesh(part).vertices().collect(),
            triangles: city.mesh(part).triangles().collect(),
        }
    }

    fn mesh(&self) -> Result<Mesh<'_>> {
        Ok(Mesh::new(&self.rest, &self.triangles)?)
    }

    fn posed(&self, frame: u32) -> Vec<Vec3> {
        let pose = self.city.pose(self.part, frame);
        (0..).zip(&self.rest).map(|(number, &rest)| pose(number, rest)).collect()
    }
}

/// The trees and measurements of one strategy.
struct Variant {
    strategy: Strategy,
    character: MeshTree<Heap>,
    debris: MeshTree<Heap>,
    scene: Scene<Heap>,
    update_seconds: Vec<f64>,
    trace_seconds: Vec<f64>,
    steps: Vec<f64>,
}

/// A row for each strategy. They take turns within each frame, and must all give the same hits.
pub(crate) fn city(city: City, frames: u32, plan: &Plan, stats: &mut Stats) -> Result<Vec<Row>> {
    let [streets, lamp, character, debris] = CityPart::ALL.map(|part| Geometry::new(city, part));
    let [streets, lamp, character_at_rest, debris_at_rest] =
        [&streets, &lamp, &character, &debris].map(Geometry::mesh);
    let (streets, lamp, character_at_rest, debris_at_rest) =
        (streets?, lamp?, character_at_rest?, debris_at_rest?);
    let still = plan.settings.build_options(None);
    let [deforming, rebuilt] =
        [BuildOptions::FREQUENT_UPDATE, BuildOptions::FAST_BUILD].map(|it| it.with_layout(still.layout()));
    let built = Timed::run(|| [&streets, &lamp].map(|mesh| MeshTree::from_mesh_on(mesh, &still, &Rayon)));
    stats.build_seconds += built.seconds;
    let [streets_tree, lamp_tree] = built.value;
    let (streets_tree, lamp_tree) = (streets_tree?, lamp_tree?);
    let still_views = [streets_tree.view(&streets)?, lamp_tree.view(&lamp)?];
    let instances: Vec<_> =
        city.instances().map(|(part, transform)| Instance::new(part as u32, transform)).collect();

    let mut variants = Vec::new();
    for (_, strategy) in STRATEGIES {
        let character = MeshTree::from_mesh(&character_at_rest, &deforming)?;
        let debris = MeshTree::from_mesh(&debris_at_rest, &rebuilt)?;
        let views = [
            still_views[0],
            still_views[1],
            character.view(&character_at_rest)?,
            debris.view(&debris_at_rest)?,
        ];
        let scene = Scene::from_instances(&views, &instances)?;
        variants.push(Variant {
            strategy,
            character,
            debris,
            scene,
            update_seconds: vec![],
            trace_seconds: vec![],
            steps: vec![],
        });
    }
    let mut scratch =
        vec![1; mesh::scratch_bytes(character_at_rest.len().max(debris_at_rest.len()), &deforming)];
    let (progress, mut policy) = (output::progress("playing", frames as usize), Policy::new(0));
    for frame in 0..frames {
        let (character_now, debris_now) = (character.posed(frame), debris.posed(frame));
        let (mut rays, mut expected) = (Vec::new(), None);
        for (variant, (name, _)) in variants.iter_mut().zip(STRATEGIES) {
            let start = std::time::Instant::now();
            let (character, debris) = (
                character_at_rest.with_vertices(&character_now)?,
                debris_at_rest.with_vertices(&debris_now)?,
            );
            match variant.strategy {
                Strategy::BuildEvery(period) if (frame + 1) % period == 0 => {
                    variant.character.build_on(&character, &deforming, &mut scratch, &Rayon)?;
                }
                Strategy::BuildEvery(_) => variant.character.refit_on(&character, &Rayon)?,
                Strategy::Policy => {
                    _ = variant.character.update_on(&character, &deforming, &policy, &mut scratch, &Rayon)?
                }
            }
            variant.debris.build_on(&debris, &rebuilt, &mut scratch, &Rayon)?;
            let views = [
                still_views[0],
                still_views[1],
                variant.character.view(&character)?,
                variant.debris.view(&debris)?,
            ];
            variant.scene.refit(&views)?;
            let view = variant.scene.view(&views)?;
            variant.update_seconds.push(start.elapsed().as_secs_f64());

            if rays.is_empty() {
                rays = frame_rays(city, &view, plan);
            }
            let hits =
                answer_batches(&rays, None, |rays, hits, scratch| view.closest_hits(rays, hits, scratch));
            let hits = hits.map(|hit| hit.as_ref().map(|hit| (hit.t, hit.instance.index(), hit.triangle)));
            let expected = expected.get_or_insert_with(|| hits.value.clone());
            ensure!(
                hits.value == *expected,
                "city: frame {frame}: the hits of `{name}` differ from the first's"
            );
            variant.trace_seconds.push(hits.seconds);
            variant.steps.push(mean_steps(&view, &rays));
            policy.queries = rays.iter().filter(|ray| character.bounds().entry(ray).is_some()).count() as u32;
        }
        progress.inc(1);
    }
    stats.seconds += variants.iter().flat_map(|variant| &variant.trace_seconds).sum::<f64>();
    Ok(variants.iter().zip(STRATEGIES).map(|(variant, (name, _))| variant.row(name)).collect())
}

/// Camera rays, and one bounce from each hit.
fn frame_rays(city: City, view: &SceneView<'_>, plan: &Plan) -> Vec<Ray> {
    let camera = Vec::from_iter(city.stage().rays(RayKind::Camera, plan.rays.div_ceil(2), &[], plan.seed));
    let point = |ray| view.closest_hit(ray).map(|hit| SurfacePoint::new(ray, hit.t, hit.normal()));
    let points: Vec<_> = camera.iter().filter_map(point).collect();
    camera
        .iter()
        .copied()
        .chain(city.stage().rays(RayKind::Bounce, points.len(), &points, plan.seed))
        .collect()
}

fn mean_steps(view: &SceneView<'_>, rays: &[Ray]) -> f64 {
    let sample = rays.iter().step_by(SAMPLE_STRIDE);
    let count = sample.len() as f64;
    sample.map(|ray| steps(&Meter::count(|meter| view.metered(meter).closest_hit(ray)).1)).sum::<u64>() as f64
        / count
}

impl Variant {
    fn row(&self, name: &str) -> Row {
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let (update, trace) = (mean(&self.update_seconds), mean(&self.trace_seconds));
        let shown =
            (0..SHOWN_FRAMES).map(|turn| self.steps[turn * (self.steps.len() - 1) / (SHOWN_FRAMES - 1)]);
        let frames =
            self.update_seconds.iter().zip(&self.trace_seconds).map(|(update, trace)| update + trace);
        vec![
            Figure::label("keeping", name),
            Figure::new("update_seconds", "update", Unit::Seconds, update),
            Figure::new("trace_seconds", "trace", Unit::Seconds, trace),
            Figure::new("frame_seconds", "frame", Unit::Seconds, update + trace),
            Timing::of(frames.collect()).spread(),
            Figure::new("steps_over_time", "steps, first frame to last", Unit::Number, Vec::from_iter(shown)),
        ]
    }
}
