//! Rays along faces, through corners and from far away.

use bvh_core::{Ray, Vec3};
use bvh_suite::Random;

use crate::Model;

/// Runs of 64 rays of the kinds that have broken other libraries, from up to `distance` scene widths away.
pub fn hard_rays(model: &Model, random: &mut Random, distance: f32, runs: usize) -> Vec<Ray> {
    let bounds = model.mesh().bounds();
    let width = (bounds.max - bounds.min).length();
    let corners: Vec<_> = model.corners().collect();
    let mut rays = Vec::new();
    for run in 0..runs {
        let mut pick = || corners[random.below(corners.len() as u32) as usize];
        let ([a, b, c], [light, ..]) = (pick(), pick());
        let eye = a + random.direction() * width * distance * random.unit();
        let length = 2_f32.powi(random.below(81) as i32 - 40);
        for _ in 0..64 {
            let [p, q, r] = corners[random.below(corners.len() as u32) as usize];
            let nearby = a + (b - a) * random.below(5) as f32 / 2.0 + (c - a) * random.below(3) as f32 / 2.0;
            let axis = [Vec3::X, Vec3::NEG_Y, Vec3::Z][run / 8 % 3];
            let ray = match run % 8 {
                0 => Ray::new(eye, nearby - eye),
                1 => Ray::new(nearby, light - nearby).between(0.0, 1.0),
                2 => Ray::new(nearby - axis * width * distance, axis * width),
                3 => Ray::new(eye, p - eye).between(0.0, 1.0),
                4 => Ray::new(eye, (p + q) / 2.0 - eye).between(1.0, f32::INFINITY),
                5 => Ray::new(p - (q - p) * distance, q - p + (r - p) * random.below(2) as f32 * 1e-6),
                6 => Ray::new(nearby, eye - a).between(f32::NEG_INFINITY, random.between(-0.1, 0.1)),
                _ => Ray::new(random.point(bounds.min, bounds.max), random.direction() * width),
            };
            rays.push(
                Ray::new(ray.origin, ray.direction * length).between(ray.tmin / length, ray.tmax / length),
            );
        }
    }
    rays
}
