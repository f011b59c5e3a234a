//! The views that follow light: shading and ambient occlusion.

use bvh_core::Ray;
use bvh_suite::{Random, Stage, SurfacePoint};
use glam::{Vec3, vec3};
use rayon::prelude::*;

use super::canvas::{Canvas, encode};
use super::film::{Band, Film};
use crate::scene::Tracer;

const SUNLIGHT: Vec3 = vec3(1.0, 0.88, 0.7);
const SKYLIGHT: Vec3 = vec3(0.42, 0.48, 0.6);
/// Occlusion rays for each sample of a pixel.
const OCCLUSION_RAYS: u32 = 4;

/// The colour of a triangle, given the normal on the side that is seen.
pub(super) type Paint<'a> = dyn Fn(u64, Vec3) -> Vec3 + Sync + 'a;

/// Pale stone, warmer on one side and cooler on the other, so that faces stand apart in shadow too.
pub(super) fn paint_by_facing(_triangle: u64, normal: Vec3) -> Vec3 {
    vec3(0.72, 0.66, 0.6) + vec3(0.14, 0.0, -0.12) * normal.x - vec3(0.16, 0.12, 0.06) * normal.y.max(0.0)
}

/// What one of a list of rays hit.
struct Surface {
    /// The ray's position in its list.
    ray: usize,
    point: SurfacePoint,
    triangle: u64,
}

fn surfaces(tracer: &mut Tracer, rays: &[Ray]) -> Vec<Surface> {
    let (hits, scene) = (tracer.closest_hits(rays), tracer.scene);
    let surface = |ray: usize| {
        hits[ray].map(|hit| Surface {
            ray,
            point: scene.surface_point(&rays[ray], &hit),
            triangle: hit.triangle,
        })
    };
    (0..rays.len()).into_par_iter().filter_map(surface).collect()
}

/// One ray from each surface.
fn rays_from(surfaces: &[Surface], ray: &(dyn Fn(&Surface) -> Ray + Sync)) -> Vec<Ray> {
    surfaces.par_iter().map(ray).collect()
}

/// How squarely the light falls on each surface; 0 in shadow.
fn sunshine(tracer: &mut Tracer, stage: &Stage, surfaces: &[Surface]) -> Vec<f32> {
    let shadowed = tracer.any_hits(&rays_from(surfaces, &|surface| stage.shadow_ray(&surface.point)));
    let cosine = |point: &SurfacePoint| point.normal.dot((stage.light - point.position).normalize_or_zero());
    let lit =
        |(surface, shadowed): (&Surface, bool)| if shadowed { 0.0 } else { cosine(&surface.point).max(0.0) };
    surfaces.iter().zip(shadowed).map(lit).collect()
}

/// The share of short rays from each surface that hit nothing.
fn openness(tracer: &mut Tracer, stage: &Stage, surfaces: &[Surface], band: &Band, sample: u32) -> Vec<f32> {
    let mut open = vec![0.0; surfaces.len()];
    for round in 0..OCCLUSION_RAYS {
        let blocked = tracer.any_hits(&rays_from(surfaces, &|surface| {
            stage.occlusion_ray(
                &surface.point,
                &mut Random::keyed(round.into(), band.key(surface.ray, sample)),
            )
        }));
        for (open, blocked) in open.iter_mut().zip(blocked) {
            *open += f32::from(!blocked) / OCCLUSION_RAYS as f32;
        }
    }
    open
}

fn sky(ray: &Ray) -> Vec3 {
    vec3(0.62, 0.7, 0.8).lerp(vec3(0.16, 0.3, 0.62), ray.direction.y.abs().sqrt())
}

/// Gives the light along the rays of a band's sample.
type Light<'a> = dyn FnMut(&Band, u32, &[Ray]) -> Vec<Vec3> + 'a;

/// The mean over the film's samples of the light that comes along each ray.
fn average(film: &Film, light: &mut Light<'_>) -> Canvas {
    film.canvas(film.develop(|band| {
        let mut sums = vec![Vec3::ZERO; band.len()];
        for sample in 0..film.samples {
            sums.iter_mut()
                .zip(light(band, sample, &band.rays(sample)))
                .for_each(|(sum, light)| *sum += light);
        }
        sums.par_iter().map(|&sum| encode(sum / film.samples as f32)).collect()
    }))
}

pub(super) fn shaded(film: &Film, tracer: &mut Tracer, paint: &Paint) -> Canvas {
    let stage = &film.stage;
    let diffuse = |surface: &Surface, sun: f32, open: f32| {
        let ambient = SKYLIGHT * (0.15 + 0.85 * open * open) * (0.8 + 0.2 * surface.point.normal.y);
        paint(surface.triangle, surface.point.normal) * (SUNLIGHT * sun + ambient)
    };
    average(film, &mut |band, sample, rays| {
        let seen = surfaces(tracer, rays);
        let (sun, open) = (sunshine(tracer, stage, &seen), openness(tracer, stage, &seen, band, sample));
        let mirrored = rays_from(&seen, &|Surface { ray, point, .. }| {
            Ray::new(stage.lifted(point), rays[*ray].direction.reflect(point.normal))
        });
        let mut reflections: Vec<Vec3> = mirrored.iter().map(sky).collect();
        let reflected = surfaces(tracer, &mirrored);
        for (surface, sun) in reflected.iter().zip(sunshine(tracer, stage, &reflected)) {
            reflections[surface.ray] = diffuse(surface, sun, 0.8);
        }
        let mut light: Vec<Vec3> = rays.iter().map(sky).collect();
        for (n, surface) in seen.iter().enumerate() {
            // Schlick's approximation, for a polished surface.
            let gloss = 0.1 + 0.6 * (1.0 - mirrored[n].direction.dot(surface.point.normal)).powi(4);
            light[surface.ray] = diffuse(surface, sun[n], open[n]).lerp(reflections[n], gloss);
        }
        light
    })
}

pub(super) fn ambient_occlusion(film: &Film, tracer: &mut Tracer) -> Canvas {
    average(film, &mut |band, sample, rays| {
        let (seen, mut light) = (surfaces(tracer, rays), rays.iter().map(sky).collect::<Vec<_>>());
        for (surface, open) in seen.iter().zip(openness(tracer, &film.stage, &seen, band, sample)) {
            light[surface.ray] = Vec3::splat(0.9 * open * open);
        }
        light
    })
}
