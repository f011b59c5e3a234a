//! Rays aimed at the seams between instances.

use std::f32::consts::{FRAC_PI_2, PI};

use bvh_core::{
    Error, Hit, Meter, Passage, Ray, Scene, SceneView, Vec3,
    build::{BuildOptions, Layout},
    query::Faces,
    scene::{self, Instance, Placed},
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::{Model, on_every_level};
use glam::{Affine3, Quat};

use crate::world::{GO_ON, with_view};

fn with_scene(model: &Model, places: &[Affine3], mut check: impl FnMut(&SceneView<'_>)) {
    let instances = Vec::from_iter(places.iter().map(|&place| Instance::new(0, place)));
    for layout in [Layout::Fast, Layout::Compact] {
        with_view(model, &BuildOptions::default().with_layout(layout), |view| {
            let meshes = [*view];
            check(&Scene::from_instances(&meshes, &instances).unwrap().view(&meshes).unwrap());
        });
    }
}

fn all_hits(scene: &SceneView<'_>, ray: &Ray) -> Vec<Placed<Hit>> {
    let mut hits = Vec::new();
    scene.all_hits(ray, Faces::Both, |hit| {
        hits.push(*hit);
        GO_ON
    });
    hits
}

fn crossings(scene: &SceneView<'_>, ray: &Ray) -> usize {
    all_hits(scene, ray).iter().filter(|hit| hit.passage == Some(Passage::Crossing)).count()
}

/// Each ray's closest hit, which every way of asking must agree on.
fn closest_hits(scene: &SceneView<'_>, rays: &[Ray]) -> Vec<Option<Placed<Hit>>> {
    let expected = Vec::from_iter(rays.iter().map(|ray| scene.closest_hit(ray)));
    let (mut hits, mut any) = (vec![None; rays.len()], vec![false; rays.len()]);
    let mut scratch = vec![0; scene::BATCH_SCRATCH_BYTES];
    on_every_level(|level| {
        scene.closest_hits(rays, &mut hits, &mut scratch).unwrap();
        scene.any_hits(rays, &mut any, &mut scratch).unwrap();
        for (at, (ray, &expected)) in rays.iter().zip(&expected).enumerate() {
            let metered = Meter::count(|meter| scene.metered(meter).closest_hit(ray)).0;
            let filtered = scene.closest_hit_where(ray, Faces::Both, |_| true);
            assert_eq!(
                [hits[at], scene.closest_hit(ray), metered, filtered],
                [expected; 4],
                "{ray:?} {level:?}"
            );
            assert_eq!([any[at], scene.any_hit(ray)], [expected.is_some(); 2], "{ray:?} {level:?}");
        }
    });
    expected
}

#[test]
fn a_ray_onto_the_seam_of_two_tiles_hits_once() {
    let tile = |x| Affine3::from_translation(Vec3::X * x) * Affine3::from_scale(Vec3::splat(3.0));
    with_scene(&Model::floor(1), &[tile(0.0), tile(3.0)], |scene| {
        let ray = Ray::new([2.6, 1.0, 1.0], [0.4, -1.0, 0.0]);
        let hit = closest_hits(scene, &[ray])[0].unwrap();
        assert!((hit.t - 1.0).abs() < 1e-6 && hit.normal() == Vec3::Y, "{hit:?}");
        assert_eq!((all_hits(scene, &ray).len(), crossings(scene, &ray)), (1, 1));
        assert_eq!(scene.closest_hit_where(&ray, Faces::Front, |_| true), Some(hit));
        assert_eq!(scene.closest_hit_where(&ray, Faces::Back, |_| true), None);
        assert_eq!(scene.closest_hit_where(&ray, Faces::Both, |_| false), None);
    });
}

/// The unit tiles of a cube around the origin, facing in, before it is put in its `place`.
fn room(side: u32, place: Affine3) -> Vec<Affine3> {
    let turns = [0.0, FRAC_PI_2, PI, -FRAC_PI_2].map(Quat::from_rotation_x);
    let walls = turns.into_iter().chain([FRAC_PI_2, -FRAC_PI_2].map(Quat::from_rotation_z));
    let corner = |at: u32| Vec3::new((at % side) as f32, 0.0, (at / side) as f32) - side as f32 / 2.0;
    // Quarter turns, with none of the rounding of their sines.
    let walls =
        walls.map(|turn| Affine3::from_cols_array(&Affine3::from_quat(turn).to_cols_array().map(f32::round)));
    walls
        .flat_map(|wall| {
            (0..side * side).map(move |at| place * (wall * Affine3::from_translation(corner(at))))
        })
        .collect()
}

/// From inside the room at the edges and the corners of its tiles: from anywhere, then in tight bundles.
fn rays_at_seams(tiles: &[Affine3], place: Affine3, side: u32) -> Vec<Ray> {
    let mut random = Random::new(side.into());
    let reach = Vec3::splat(side as f32 * 0.45);
    let mut rays = Vec::new();
    for round in 0..12 {
        let (mut eye, mut tile) = (Vec3::ZERO, Affine3::IDENTITY);
        for at in 0..64 {
            if at == 0 || round % 2 == 0 {
                eye = place.transform_point3(random.point(-reach, reach));
                tile = tiles[random.below(tiles.len() as u32) as usize];
            }
            let along = if at % 8 == 0 { 0.0 } else { random.between(0.0, 1.0) };
            let target = [Vec3::X * along, Vec3::new(1.0, 0.0, along)][at / 32];
            rays.push(Ray::new(eye, tile.transform_point3(target) - eye));
        }
    }
    rays
}

#[test]
fn no_ray_leaves_a_closed_room_of_tiles() {
    let tilted = Quat::from_axis_angle(Vec3::new(0.48, 0.6, 0.64), 2.0);
    for (side, scale, turn, shift) in [
        (4, 1.0, Quat::from_rotation_y(0.5), Vec3::ZERO),
        (4, 1.0, Quat::from_rotation_y(0.5), Vec3::new(1e3, 0.0, 1e3)),
        (20, 1.0, Quat::from_rotation_y(0.5), Vec3::new(3.0, 1.0, -7.0)),
        (6, 0.3, Quat::IDENTITY, Vec3::splat(0.1)),
        (6, 1.0, Quat::IDENTITY, Vec3::ZERO),
        (3, -1e-4, tilted, Vec3::ZERO),
        (5, 700.0, tilted, Vec3::splat(-5e4)),
        (5, 1.0, tilted, Vec3::new(2e5, 0.0, 3e4)),
    ] {
        let place = Affine3::from_scale_rotation_translation(Vec3::splat(scale), turn, shift);
        let tiles = room(side, place);
        let rays = rays_at_seams(&tiles, place, side);
        let blur = (shift.length() / scale.abs() + side as f32) * 4e-6;
        for model in [Model::floor(1), Model::floor(4).mapped(|point| point / 4.0)] {
            with_scene(&model, &tiles, |scene| {
                for (ray, hit) in rays.iter().zip(closest_hits(scene, &rays)) {
                    let what = format!("{ray:?} in {side} by {scale} at {shift}: {:?}", all_hits(scene, ray));
                    assert!(hit.is_some_and(|hit| (hit.t - 1.0).abs() < 20.0 * blur), "{what}");
                    assert!(scene.closest_hit_where(ray, Faces::Front, |_| true).is_some(), "{what}");
                    assert_eq!((all_hits(scene, ray).len(), crossings(scene, ray)), (1, 1), "{what}");
                }
            });
        }
    }
}

/// It compares no bits, so it holds with x87 arithmetic too.
#[test]
fn closed_surfaces_are_watertight_on_any_processor() {
    let ball = Model::generated(MeshKind::Sphere, 4000).mapped(|vertex| vertex * 1.7 + 0.3);
    let eye = Vec3::new(0.41, 0.23, 0.17);
    let targets = ball.corners().flat_map(|[a, b, _]| [a, a.midpoint(b)]);
    let at_the_ball = Vec::from_iter(targets.map(|target| Ray::new(eye, target - eye)));
    let place = Affine3::from_rotation_y(0.5);
    let tiles = room(4, place);
    for (model, places, rays) in [
        (ball, &[Affine3::IDENTITY][..], at_the_ball),
        (Model::floor(1), &tiles, rays_at_seams(&tiles, place, 4)),
    ] {
        with_scene(&model, places, |scene| {
            on_every_level(|level| {
                let is_held = |ray: &&Ray| {
                    scene.closest_hit(ray).is_some() && scene.any_hit(ray) && crossings(scene, ray) == 1
                };
                assert_eq!(rays.iter().find(|ray| !is_held(ray)), None, "{level}");
            });
        });
    }
}

#[test]
fn a_real_gap_and_an_outer_edge_stay_open() {
    let tile = |x| Affine3::from_translation(Vec3::X * x);
    let down = |x| Ray::new(Vec3::new(x, 1.0, 0.3), Vec3::NEG_Y);
    with_scene(&Model::floor(1), &[tile(0.0), tile(1.00001)], |scene| {
        let rays = [1.000005, -1e-7, 2.0000103, 1.0, 1.00001].map(down);
        let hits = closest_hits(scene, &rays);
        assert_eq!(Vec::from_iter(hits.iter().map(Option::is_some)), [false, false, false, true, true]);
    });
}

#[test]
fn a_gap_is_closed_on_request_and_stays_so() {
    with_view(&Model::floor(1), &BuildOptions::default(), |view| {
        let (meshes, mut scene) = ([*view], Scene::with_capacity(2));
        let places = [0.0, 1.01].map(|x| Affine3::from_translation(Vec3::X * x));
        let handles = places.map(|place| scene.insert(&meshes, &Instance::new(0, place)).unwrap());
        let ray = Ray::new(Vec3::new(1.005, 1.0, 0.3), Vec3::NEG_Y);
        for (width, hits) in [(0.009, 0), (0.011, 1), (0.0, 0)] {
            for (handle, place) in handles.into_iter().zip(places) {
                scene.close_gaps(&meshes, handle, width).unwrap();
                scene.set_transform(&meshes, handle, place).unwrap();
            }
            assert_eq!(crossings(&scene.view(&meshes).unwrap(), &ray), hits);
        }
        assert_eq!(scene.close_gaps(&meshes, handles[0], f32::NAN), Err(Error::InvalidShape));
    });
}

#[test]
fn low_rays_cross_a_floor_of_tiles_once_and_pass_its_real_gaps() {
    let mut random = Random::new(7);
    for (far, slope) in [(0.0, 0.001), (1e3, 0.003), (1e4, 0.01)] {
        let place = Affine3::from_rotation_translation(Quat::from_rotation_y(0.5), Vec3::new(far, 0.0, far));
        let tile =
            |at: u32| place * Affine3::from_translation(Vec3::new((at % 6) as f32, 0.0, (at / 6) as f32));
        with_scene(&Model::floor(1), &Vec::from_iter((0..36).map(tile)), |scene| {
            for at in 0..600 {
                let target = Vec3::new(
                    3.0 + random.between(-0.3, 0.3) * (at % 2) as f32,
                    0.0,
                    random.between(2.0, 4.0),
                );
                let way = random.direction().with_y(0.0).normalize().with_y(-slope) * 5.0;
                let ray = Ray::new(place.transform_point3(target) - way, way);
                assert_eq!((all_hits(scene, &ray).len(), crossings(scene, &ray)), (1, 1), "{ray:?}");
            }
        });
    }
    with_scene(
        &Model::floor(1),
        &[1000.0, 1001.01].map(|x| Affine3::from_translation(Vec3::X * x)),
        |scene| {
            assert_eq!(scene.closest_hit(&Ray::new([997.005, 0.12, 0.5], [4.0, -0.12, 0.0])), None);
        },
    );
}

#[test]
fn a_seam_between_a_small_and_a_huge_tile_counts_once() {
    let (place, mut random) = (Affine3::from_rotation_y(0.5), Random::new(8));
    let huge =
        Affine3::from_translation(Vec3::new(-1e3, 0.0, -700.0)) * Affine3::from_scale(Vec3::splat(1e3));
    for shift in [-1e-4, 0.0, 1e-4] {
        with_scene(
            &Model::floor(1),
            &[place * huge, place * Affine3::from_translation(Vec3::X * shift)],
            |scene| {
                for _ in 0..500 {
                    let target = place.transform_point3(Vec3::new(
                        random.between(-2e-4, 2e-4),
                        0.0,
                        random.between(0.1, 0.9),
                    ));
                    let way = random.direction() - Vec3::Y * 2.0;
                    assert_eq!(crossings(scene, &Ray::new(target - way, way)), 1, "{target} along {way}");
                }
            },
        );
    }
}

#[test]
fn floors_that_lie_close_above_each_other_each_count_at_their_seams() {
    let tiles = [[0.0, 0.0], [1.0, 0.0], [0.0, 0.001], [1.0, 0.001]]
        .map(|[x, y]| Affine3::from_translation(Vec3::new(x, y, 0.0)));
    with_scene(&Model::floor(1), &tiles, |scene| {
        assert_eq!(crossings(scene, &Ray::new([1.0, 1e3, 0.3], [0.0, -1.0, 0.0])), 2);
    });
}

#[test]
fn instances_that_lie_on_each_other_each_count() {
    with_scene(&Model::floor(2), &[Affine3::IDENTITY; 2], |scene| {
        for [x, z] in [[0.3, 0.4], [1.0, 0.4], [1.0, 1.0], [0.5, 0.5]] {
            assert_eq!(crossings(scene, &Ray::new(Vec3::new(x, 1.0, z), Vec3::NEG_Y)), 2);
        }
    });
}

#[test]
fn no_ray_passes_through_a_wall_of_closed_bricks() {
    let cube = Model::cube();
    for shift in [0.0, 1e3] {
        let place = Affine3::from_rotation_translation(Quat::from_rotation_y(0.5), Vec3::splat(shift));
        let brick =
            |at: u32| place * Affine3::from_translation(Vec3::new((at % 5) as f32, (at / 5) as f32, 0.0));
        let mut random = Random::new(4);
        let ray = |at: u32| {
            let joint = [(1 + at % 4) as f32, random.between(0.5, 4.5)];
            let target = Vec3::new(joint[at as usize / 4 % 2], joint[1 - at as usize / 4 % 2], 0.0);
            // Every other one runs along the joint.
            let way = Vec3::Z * 3.0 + random.direction() * (at / 8 % 2) as f32;
            Ray::new(place.transform_point3(target - way), place.transform_vector3(way))
        };
        let rays = Vec::from_iter((0..1000).map(ray));
        with_scene(&cube, &Vec::from_iter((0..25).map(brick)), |scene| {
            for (ray, hit) in rays.iter().zip(closest_hits(scene, &rays)) {
                assert!(hit.is_some_and(|hit| (hit.t - 1.0).abs() < 1e-3), "{ray:?}: {hit:?}");
                assert_eq!(crossings(scene, ray) % 2, 0, "{ray:?}");
            }
        });
    }
}
