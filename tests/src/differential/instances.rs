//! Rays at the seams of closed surfaces that have been cut into instances, and may lie far apart.

use std::ops::ControlFlow;

use bvh_core::{
    Hit, MeshTree, Passage, Ray, Scene, Vec3,
    glam::{Affine3, DVec3, Mat3, Quat},
    query::Faces,
    scene::{BATCH_SCRATCH_BYTES, Instance, Placed},
};
use bvh_suite::{MeshKind, Random};

use super::{Tally, options, power_of_two};
use crate::{Model, on_every_level, oracle::distance_to_triangle};

/// A closed surface, all of which can be seen from near its centre.
struct Ball {
    centre: Vec3,
    radius: f32,
    model: Model,
}

/// A part of one, in a space of its own.
struct Patch {
    model: Model,
    transform: Affine3,
}

/// Traces `runs` runs of 64 rays on each level. No ray passes through a ball, and each gets the first of the instances'
/// own hits, or an earlier one on a rim.
pub fn instanced_round(seed: u64, runs: usize, tally: &mut Tally) {
    let mut random = Random::keyed(seed, 3);
    let balls = balls(&mut random);
    let patches: Vec<_> = balls.iter().flat_map(|ball| cut(ball, &mut random)).collect();
    let meshes: Vec<_> = patches.iter().map(|patch| patch.model.mesh()).collect();
    let trees: Vec<_> =
        meshes.iter().map(|mesh| MeshTree::from_mesh(mesh, &options(&mut random)).unwrap()).collect();
    let views: Vec<_> = trees.iter().zip(&meshes).map(|(tree, mesh)| tree.view(mesh).unwrap()).collect();
    let instances: Vec<_> =
        (0..).zip(&patches).map(|(at, patch)| Instance::new(at, patch.transform).with_value(at)).collect();
    let whole = Scene::from_instances(&views, &instances).unwrap();
    let apart: Vec<_> = instances.chunks(1).map(|one| Scene::from_instances(&views, one).unwrap()).collect();
    let apart: Vec<_> = apart.iter().map(|scene| scene.view(&views).unwrap()).collect();
    let (scene, mut scratch) = (whole.view(&views).unwrap(), vec![0xa5; BATCH_SCRATCH_BYTES]);
    assert_eq!(whole.validate(), Ok(()));

    on_every_level(|_| {
        let aimed: Vec<_> = (0..runs).flat_map(|run| aim(&balls[run % balls.len()], &mut random)).collect();
        let rays: Vec<_> = aimed.iter().map(|it| it.0).collect();
        let (mut closest, mut any) = (vec![None; rays.len()], vec![false; rays.len()]);
        if random.chance(0.5) {
            scene.closest_hits(&rays, &mut closest, &mut scratch).unwrap();
            scene.any_hits(&rays, &mut any, &mut scratch).unwrap();
        } else {
            (closest, any) = rays.iter().map(|ray| (scene.closest_hit(ray), scene.any_hit(ray))).unzip();
        }
        for (((ray, has_crossings), hit), any) in aimed.iter().zip(closest).zip(any) {
            let hit = hit.filter(|_| any).unwrap_or_else(|| panic!("{ray:?} gets through"));
            let own = apart.iter().filter_map(|scene| scene.closest_hit(ray));
            let own = own.reduce(|best, hit| if hit.t < best.t { hit } else { best });
            let is_in_gap = own.is_none_or(|own| (own.value, own.found) != (hit.value, hit.found));
            assert!(!is_in_gap || own.is_none_or(|own| hit.t < own.t), "{ray:?} gives {hit:?}, not {own:?}");
            assert!(is_on_triangle(ray, &hit, &patches[hit.value as usize]), "{ray:?} cannot give {hit:?}");
            assert_eq!(scene.closest_hit_where(ray, Faces::Both, |_| true), Some(hit), "{ray:?}");
            if *has_crossings {
                let mut passages = Vec::new();
                scene.all_hits(ray, Faces::Both, |hit| {
                    passages.extend(hit.passage);
                    ControlFlow::<()>::Continue(())
                });
                assert_eq!(passages, [Passage::Crossing], "{ray:?}");
            }
            (tally.rays, tally.hits) = (tally.rays + 1, tally.hits + 1);
            tally.near_ties += u64::from(is_in_gap);
        }
    });
}

/// One or two, of which the second may be far smaller, and thousands of its sizes from the origin.
fn balls(random: &mut Random) -> Vec<Ball> {
    let size = power_of_two(random, -20, 20);
    let far = random.direction() * power_of_two(random, 0, 10);
    let places =
        [(size * power_of_two(random, 0, 20), Vec3::X * 4096.0), (size, far * f32::from(random.chance(0.7)))];
    let ball = |&(radius, place): &(f32, Vec3)| {
        let (turn, centre) = (turn(random), place * radius);
        let model = Model::generated(MeshKind::Sphere, 80 + random.below(200));
        Ball { centre, radius, model: model.mapped(|vertex| centre + turn * vertex.normalize() * radius) }
    };
    places[(far.x > 0.0).into()..].iter().map(ball).collect()
}

fn turn(random: &mut Random) -> Quat {
    Quat::from_axis_angle(random.direction(), random.between(0.0, 6.0) * f32::from(random.chance(0.8)))
}

/// Gives each triangle to the nearest of a few poles.
fn cut(ball: &Ball, random: &mut Random) -> Vec<Patch> {
    let poles: Vec<_> =
        (0..2 + random.below(14)).map(|_| ball.centre + random.direction() * ball.radius).collect();
    let nearest = |[a, b, c]: &[Vec3; 3]| {
        let distance = |at: &usize| (poles[*at].distance((a + b + c) / 3.0) / ball.radius).to_bits();
        (0..poles.len()).min_by_key(distance)
    };
    let patch = |at: usize| {
        let scales = [Vec3::ONE, Vec3::new(-1.0, 1.0, 1.0), Vec3::new(3.0, 0.05, 0.7), Vec3::splat(0.3)];
        let scale = Mat3::from_diagonal(scales[random.below(4) as usize] * power_of_two(random, -8, 8));
        let transform = Affine3::from_mat3_translation(Mat3::from_quat(turn(random)) * scale, poles[at]);
        let inverse = transform.as_daffine3().inverse();
        let local = |corner: Vec3| inverse.transform_point3(corner.as_dvec3()).as_vec3().into();
        let own = ball.model.corners().filter(|corners| nearest(corners) == Some(at));
        Patch { model: Model::from_corners(own.map(|corners| corners.map(local))), transform }
    };
    (0..poles.len()).map(patch).collect()
}

/// 64 rays at edges and corners, from inside or from up to 256 radii away. Each ends after it has crossed once, and says
/// whether its rounding is small enough to count on that.
fn aim(ball: &Ball, random: &mut Random) -> Vec<(Ray, bool)> {
    let triangles: Vec<_> = ball.model.corners().collect();
    let (is_bundle, mut eye, mut edge) = (random.chance(0.5), Vec3::ZERO, [Vec3::ZERO; 2]);
    let mut is_inside = true;
    let ray = |at: u32| {
        if at == 0 || !is_bundle {
            let (corners, first) =
                (triangles[random.below(triangles.len() as u32) as usize], random.below(3) as usize);
            (edge, is_inside) = ([corners[first], corners[(first + 1) % 3]], random.chance(0.5));
            let aside = ball.centre + random.direction() * ball.radius * 0.2;
            eye = if is_inside { aside } else { edge[0] + (edge[0] - aside) * power_of_two(random, 2, 8) };
        }
        let target = edge[0].lerp(edge[1], if at.is_multiple_of(8) { 0.0 } else { random.between(0.0, 1.0) });
        let length = target.distance(eye);
        (Ray::new(eye, target - eye).between(0.0, 1.0 + 0.05 * ball.radius / length), is_inside)
    };
    (0..64).map(ray).collect()
}

/// Whether the hit is on its placed triangle, but for the rounding of the world's coordinates and of the ray.
fn is_on_triangle(ray: &Ray, hit: &Placed<Hit>, patch: &Patch) -> bool {
    let corners = patch.model.corners().nth(hit.triangle as usize).unwrap();
    let corners = corners.map(|corner| patch.transform.as_daffine3().transform_point3(corner.as_dvec3()));
    let (origin, way) = (ray.origin.as_dvec3(), ray.direction.as_dvec3() * f64::from(hit.t));
    let size = corners.map(DVec3::length).into_iter().fold(0.0, f64::max) + way.length() * 4.0;
    // The rounding of its weights moves it too, as in one mesh.
    let slip = (corners[0].distance(corners[1]) + corners[0].distance(corners[2])) / 65536.0;
    distance_to_triangle(origin + way, corners) <= size * 2e-6 + slip
}
