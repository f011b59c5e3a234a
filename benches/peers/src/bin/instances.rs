//! Rays through two levels: many turned and stretched copies of one mesh.

use anyhow::{Result, ensure};
use bvh_core::glam::{Affine3, Affine3A, Quat, vec3};
use bvh_core::scene::{Instance, Scene};
use bvh_core::{Aabb, MeshTree, Vec3};
use bvh_suite::{Camera, Random, RayKind, Stage, SurfacePoint};
use peers::contest::{Agreement, Contest};
use peers::options::Options;
use peers::our_rays::{batch, single};
use peers::scenes::{RaySet, scenes};
use peers::table::{Better, Ratio, Table};
use rivals::embree::{self, Call, Mode, Quality};
use rivals::{RayQuery, Tracer};

/// Embree's modes, with the names of one ray a call and of packets.
const EMBREE: [(Mode, [&str; 2]); 2] = [
    (Mode::Robust, ["embree-robust/single", "embree-robust/packet"]),
    (Mode::Default, ["embree/single", "embree/packet"]),
];

const RATIOS: [Ratio; 3] = [
    Ratio { ours: "ours/single", versus: "embree-robust/single", best_of: &["embree-robust/single"] },
    Ratio { ours: "ours/batch", versus: "embree-robust", best_of: &["embree-robust"] },
    Ratio { ours: "ours/batch", versus: "embree", best_of: &["embree"] },
];

const COPIES: u32 = 1_000;
/// The space that the copies' centres fill. Each is one to two units across, so neighbours overlap.
const FIELD: Vec3 = vec3(24.0, 3.0, 24.0);

fn main() -> Result<()> {
    let mut options = Options::start("Rays through 1,000 instances, one thread")?;
    options.rays = options.rays.div_ceil(8);
    let device = options.embree(1);
    let mut table = Table::new("Million rays a second", Better::Higher);
    let mut agreement = Agreement::default();
    let mut stage = Stage::framing(Aabb::new(Vec3::ZERO, FIELD));
    stage.camera = Camera::new(vec3(-1.0, 9.0, -2.0), FIELD * 0.35);

    for shared in scenes(&options)? {
        let shared = shared?;
        let mesh = shared.ours()?;
        let transforms = scatter(mesh.bounds(), options.seed);
        let tree = MeshTree::from_mesh(&mesh, &Default::default())?;
        let meshes = [tree.view(&mesh)?];
        let mut scene = Scene::with_capacity(transforms.len());
        for transform in &transforms {
            scene.insert(&meshes, &Instance::new(0, *transform))?;
        }
        scene.rebuild();
        let view = scene.view(&meshes)?;

        let modes = EMBREE.into_iter().filter(|(_, names)| names.iter().any(|name| options.wants(name)));
        let lower: Vec<_> = modes
            .filter_map(|(mode, names)| {
                Some((mode, names, embree::Scene::new(device.as_ref()?, &shared.mesh, mode, Quality::Medium)))
            })
            .collect();
        let upper: Vec<_> = (lower.iter())
            .filter_map(|(mode, names, lower)| {
                let placed =
                    transforms.iter().map(|it| (lower, Affine3A::from_cols_array(&it.to_cols_array())));
                Some((
                    names,
                    embree::Scene::of_instances(device.as_ref()?, &placed.collect::<Vec<_>>(), *mode),
                ))
            })
            .collect();

        let point = |ray| view.closest_hit(&ray).map(|hit| SurfacePoint::new(&ray, hit.t, hit.normal()));
        let points: Vec<_> =
            stage.rays(RayKind::Camera, options.rays as usize, &[], options.seed).filter_map(point).collect();
        ensure!(!points.is_empty(), "the camera sees nothing of {}", shared.name);
        for kind in RayKind::ALL.into_iter().filter(|kind| options.wants_case(kind.name())) {
            let RaySet { ours, theirs, query } = &RaySet::new(stage, kind, &points, &options);
            let mut contest = Contest::new(&options);
            if *query == RayQuery::Any {
                contest.enter("ours/batch", || {
                    batch(ours, |rays, hits, scratch| view.any_hits(rays, hits, scratch))
                });
                contest.enter("ours/single", || single(ours, |ray| view.any_hit(ray)));
            } else {
                contest.enter("ours/batch", || {
                    batch(ours, |rays, hits, scratch| view.closest_hits(rays, hits, scratch))
                });
                contest.enter("ours/single", || single(ours, |ray| view.closest_hit(ray)));
            }
            let call = if kind == RayKind::Camera { Call::Coherent } else { Call::Incoherent };
            for (names, embree) in &upper {
                contest.enter(names[0], || embree.trace(theirs, *query));
                contest.enter(names[1], || embree.trace_packets(theirs, *query, call));
            }
            let row = format!("{} {}", shared.name, kind.name());
            table.push(&shared.name, kind.name(), contest.run(&row, 1e-5 * stage.size(), &mut agreement));
        }
    }
    table.print(&RATIOS, &[RayKind::Shadow.name()]);
    agreement.finish()
}

/// Where the copies of a mesh within `bounds` stand.
fn scatter(bounds: Aabb, seed: u64) -> Vec<Affine3> {
    let mut random = Random::new(seed);
    let (centre, width) = ((bounds.min + bounds.max) / 2.0, (bounds.max - bounds.min).max_element());
    let place = |_| {
        let scale = random.point(Vec3::ONE, Vec3::splat(2.0)) / width;
        let turn = Quat::from_axis_angle(random.direction(), random.between(0.0, std::f32::consts::TAU));
        Affine3::from_scale_rotation_translation(scale, turn, random.point(Vec3::ZERO, FIELD))
            * Affine3::from_translation(-centre)
    };
    (0..COPIES).map(place).collect()
}
