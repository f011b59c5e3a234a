//! Rays where instances meet.

use std::f32::consts::{FRAC_PI_2, PI};

use bvh_core::{
    Ray, Scene, Vec3,
    glam::{Affine3, Quat},
    scene::Instance,
};
use bvh_gpu::{Gpu, GpuScene, Hit, Tracer};
use bvh_suite::Random;
use bvh_tests::Model;

use crate::scenes::{turn, with_meshes};

crate::tests![
    no_ray_leaves_a_room_of_tiles,
    rays_from_far_away_stop_at_seams,
    a_seam_between_stretched_tiles_hides_what_is_behind,
    a_seam_yields_to_a_true_hit,
    a_real_gap_and_an_outer_edge_stay_open,
    a_seam_is_as_wide_for_slanting_rays,
    a_stretched_tile_is_no_wider_for_grazing_rays,
    a_ray_that_leaves_a_tiled_floor_does_not_hit_it,
];

/// The closest hits on unit tiles, once they have been checked against the answers for any hit.
fn hits_on_tiles(gpu: &Gpu, tracer: &Tracer, tiles: &[Affine3], rays: &[Ray]) -> Vec<Option<Hit>> {
    let mut hits = Vec::new();
    with_meshes(&[Model::floor(1), Model::floor(1)], |meshes| {
        let instances: Vec<_> = (0..).zip(tiles).map(|(at, &tile)| Instance::new(at % 2, tile)).collect();
        let scene = Scene::from_instances(meshes, &instances).unwrap();
        let uploaded = GpuScene::from_scene(gpu, &scene.view(meshes).unwrap()).unwrap();
        hits = tracer.closest_hits(&uploaded, rays, !0).unwrap();
        assert!(
            tracer.any_hits(&uploaded, rays, !0).unwrap().into_iter().eq(hits.iter().map(Option::is_some))
        );
    });
    hits
}

fn any_hits_on_tiles(gpu: &Gpu, tracer: &Tracer, tiles: &[Affine3], rays: &[Ray]) -> Vec<bool> {
    hits_on_tiles(gpu, tracer, tiles, rays).iter().map(Option::is_some).collect()
}

fn no_ray_leaves_a_room_of_tiles(gpu: &Gpu) {
    let (tracer, mut random) = (Tracer::new(gpu).unwrap(), Random::new(4));
    let walls = [0.0, FRAC_PI_2, PI, -FRAC_PI_2]
        .map(Quat::from_rotation_x)
        .into_iter()
        .chain([FRAC_PI_2, -FRAC_PI_2].map(Quat::from_rotation_z));
    let walls: Vec<_> = walls
        .map(|wall| Affine3::from_cols_array(&Affine3::from_quat(wall).to_cols_array().map(f32::round)))
        .collect();
    for (scale, distance) in
        [(Vec3::ONE, 0.0), (Vec3::ONE, 8000.0), (Vec3::new(0.1, 3.0, 20.0), 50.0), (Vec3::splat(-1e-3), 1.0)]
    {
        let place =
            Affine3::from_scale_rotation_translation(scale, turn(&mut random), random.direction() * distance);
        let corner =
            |at: u32| Affine3::from_translation(Vec3::new((at % 4) as f32, 0.0, (at / 4) as f32) - 2.0);
        let tiles: Vec<_> =
            walls.iter().flat_map(|&wall| (0..16).map(move |at| place * (wall * corner(at)))).collect();
        let at_seam = |(at, tile): (usize, &Affine3)| {
            // Every other eye is close to the floor, for rays that graze it.
            let eye = random.point(Vec3::splat(-1.9), Vec3::new(1.9, [1.9, -1.9][at / 96 % 2], 1.9));
            let along = if at % 7 == 0 { 0.0 } else { random.unit() };
            let target = [Vec3::X * along, Vec3::new(1.0, 0.0, along)][random.below(2) as usize];
            Ray::new(place.transform_point3(eye), tile.transform_point3(target) - place.transform_point3(eye))
        };
        let rays: Vec<_> = tiles.iter().cycle().take(10_000).enumerate().map(at_seam).collect();
        let leaks = any_hits_on_tiles(gpu, &tracer, &tiles, &rays).into_iter().filter(|hit| !hit).count();
        assert_eq!(leaks, 0, "{scale} at {distance}");
    }
}

fn a_real_gap_and_an_outer_edge_stay_open(gpu: &Gpu) {
    let tiles = [0.0, 1.0001].map(|x| Affine3::from_translation(Vec3::X * x));
    let rays = [-5e-5, 0.5, 1.000_05, 1.5].map(|x| Ray::new([x, 1.0, 0.5], [0.0, -1.0, 0.0]));
    assert_eq!(any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays), [false, true, false, true]);
}

/// Out there a seam is wider than the ray's lift.
fn a_ray_that_leaves_a_tiled_floor_does_not_hit_it(gpu: &Gpu) {
    let (tiles, mut random) =
        ([8000.0, 8001.0].map(|x| Affine3::from_translation(Vec3::X * x)), Random::new(5));
    let leave = |_| {
        let direction = random.direction();
        Ray::new(
            Vec3::new(8001.0 + random.between(-0.01, 0.01), 1e-4, random.unit()),
            direction.with_y(direction.y.abs()),
        )
    };
    let rays: Vec<_> = (0..4000).map(leave).collect();
    assert!(!any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays).contains(&true));
}

fn rays_from_far_away_stop_at_seams(gpu: &Gpu) {
    let (mut random, place) = (Random::new(6), Affine3::from_quat(turn(&mut Random::new(7))));
    // Each is turned in its own way, so each rounds the ray in its own way.
    let tiles = [0.0, FRAC_PI_2, PI, -FRAC_PI_2].map(|angle| {
        place * Affine3::from_rotation_y(angle) * Affine3::from_scale(Vec3::splat(1.0 + angle.abs()))
    });
    let aim = |_| {
        let eye = place.transform_point3((random.direction() + Vec3::Y * 2.0) * 1e4);
        Ray::new(eye, place.transform_point3(Vec3::X * random.between(-0.5, 0.5)) - eye)
    };
    let rays: Vec<_> = (0..10_000).map(aim).collect();
    assert!(!any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays).contains(&false));
}

fn a_seam_between_stretched_tiles_hides_what_is_behind(gpu: &Gpu) {
    let (mut random, plank) = (Random::new(8), Affine3::from_scale(Vec3::new(0.1, 100.0, 100.0)));
    let mut tiles: Vec<_> =
        (0..100).map(|at| Affine3::from_translation(Vec3::X * (1000.0 + 0.1 * at as f32)) * plank).collect();
    tiles.push(
        Affine3::from_translation(Vec3::new(990.0, -0.1, 0.0)) * Affine3::from_scale(Vec3::splat(100.0)),
    );
    let aim = |_| {
        let x = 1000.0 + 0.1 * (1 + random.below(99)) as f32;
        Ray::new([x, 1.0, 50.0], [random.between(-1e-4, 1e-4), -1.0, 1e-3])
    };
    let rays: Vec<_> = (0..5000).map(aim).collect();
    assert!(
        hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays)
            .iter()
            .all(|hit| hit.unwrap().instance < 100)
    );
}

/// Beside the diagonal, both of a tile's triangles are within a seam's width.
fn a_seam_yields_to_a_true_hit(gpu: &Gpu) {
    let tile = Affine3::from_translation(Vec3::X * 8000.0);
    let rays = [0.499, 0.501].map(|z| Ray::new([8000.5, 1.0, z], [0.0, -1.0, 0.0]));
    let hits = hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &[tile], &rays);
    assert!(hits.iter().map(|hit| hit.unwrap().triangle).eq([0, 1]));
}

/// The tile is so flat that in its own space, all of its seam's width lies along y, the ray's longest axis there.
fn a_seam_is_as_wide_for_slanting_rays(gpu: &Gpu) {
    let tile =
        Affine3::from_translation(Vec3::Y * 8000.0) * Affine3::from_scale(Vec3::new(1000.0, 1.0, 1000.0));
    let direction = Vec3::new(500.0, -1.0, 0.0);
    let rays = [-50.0, -0.1].map(|x| Ray::new(Vec3::new(x, 8000.0, 500.0) - direction, direction));
    assert_eq!(any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &[tile], &rays), [false, true]);
}

fn a_stretched_tile_is_no_wider_for_grazing_rays(gpu: &Gpu) {
    let (tile, direction) =
        (Affine3::from_scale(Vec3::new(1000.0, 0.1, 1000.0)), Vec3::new(1.0, -2e-4, -1.0));
    let rays =
        [-0.05, 0.05].map(|inside| Ray::new(Vec3::new(inside, 0.0, inside) - direction * 100.0, direction));
    assert_eq!(any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &[tile], &rays), [false, true]);
}
