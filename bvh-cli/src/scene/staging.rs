//! A camera and a light for a scene that brings none, found by looking around with a few rays.

use bvh_core::image::ScalarKind;
use bvh_core::{Aabb, I16F16, Number, Ray};
use bvh_suite::{Camera, Random, Stage, SurfacePoint};
use glam::{Vec3, vec3};

use super::{Coordinate, Mode, Scene, SceneHit, corners};

/// How many triangles are sampled.
const SAMPLES: u64 = 2048;
/// The resolution at which a candidate camera is tried.
const PREVIEW: (u32, u32) = (32, 24);
/// A scene is an interior if under this share of random rays from its triangles escape. From an object, nearly half do.
const ENCLOSED: f32 = 0.2;
const INTERIOR_FIELD_OF_VIEW: f32 = 60.0;

/// A camera that just sees all of `bounds` from outside, in a picture `aspect` times as wide as high.
fn framing(bounds: &Aabb, aspect: f32) -> Camera {
    let (target, back) = (bounds.min.midpoint(bounds.max), vec3(0.45, 0.45, 0.77).normalize());
    let camera = Camera { eye: target + back, target, field_of_view: 36.0 };
    let (right, slope) = (Vec3::Y.cross(back).normalize(), (camera.field_of_view.to_radians() / 2.0).tan());
    let needed = corners(bounds).map(|corner| {
        let offset = corner - target;
        offset.dot(back) + (offset.dot(right).abs() / aspect).max(offset.dot(back.cross(right)).abs()) / slope
    });
    Camera { eye: target + back * needed.into_iter().fold(f32::MIN_POSITIVE, f32::max), ..camera }
}

impl Scene<'_> {
    /// A built-in scene's own stage. For any other, one that shows an object from outside and an interior from
    /// inside. `aim` may change the camera before the light is placed.
    pub fn stage(&self, aspect: f32, aim: impl FnOnce(Camera) -> Camera) -> Stage {
        if let Some(stage) = self.source.stage {
            return Stage { camera: aim(self.within_range(stage.camera)), ..stage };
        }
        let samples = self.source.samples(SAMPLES).into_iter();
        let samples: Vec<[Vec3; 3]> = samples.map(|corners| corners.map(|corner| corner.as_vec3())).collect();
        let region = self.source.region.map(|region| Aabb::new(region.min.as_vec3(), region.max.as_vec3()));
        let bounds = region.unwrap_or_else(|| region_of_interest(self.trees.bounds(), &samples));
        let mut stage =
            Stage { camera: self.within_range(framing(&bounds, aspect)), ..Stage::framing(bounds) };
        if self.is_pile() {
            // Looking around would take minutes.
            return Stage { camera: aim(stage.camera), ..stage };
        }
        if self.source.region.is_none() && self.escaping_share(&stage, &samples) < ENCLOSED {
            let (inside, detail) = self.best_inside(&bounds);
            if detail > self.detail(stage.camera) {
                stage.camera = inside;
            }
        }
        stage.camera = aim(stage.camera);
        Stage { light: self.light(&stage), ..stage }
    }

    /// Where rays hit, ready to start others from.
    pub fn surface_point(&self, ray: &Ray, hit: &SceneHit) -> SurfacePoint {
        let point = SurfacePoint::new(ray, hit.t as f32, hit.normal);
        // The error from rounding the direction grows with `t`.
        let error = self.trees.resolution() * (3.0 + hit.t as f32);
        SurfacePoint { position: point.position + point.normal * error, ..point }
    }

    /// Fixed-point rays must start in range, so a camera beyond it comes closer and widens its view.
    fn within_range(&self, camera: Camera) -> Camera {
        let limit = Vec3::splat(I16F16::REACH.to_f32() - 1.0);
        let eye = camera.eye.clamp(-limit, limit);
        if self.trees.scalar == ScalarKind::Float || eye == camera.eye {
            return camera;
        }
        let widening = camera.eye.distance(camera.target) / eye.distance(camera.target);
        Camera { eye, field_of_view: (camera.field_of_view * widening).min(100.0), ..camera }
    }

    fn escaping_share(&self, stage: &Stage, samples: &[[Vec3; 3]]) -> f32 {
        let mut random = Random::new(1);
        let leaving = samples.iter().map(|&[a, b, c]| {
            let (position, direction) = ((a + b + c) / 3.0, random.direction());
            let normal = (b - a).cross(c - a).normalize_or(direction);
            let normal = normal * normal.dot(direction).signum();
            let position = position + normal * 3.0 * self.trees.resolution();
            Ray::new(stage.lifted(&SurfacePoint { position, normal }), direction)
        });
        1.0 - self.blocked_share(&leaving.collect::<Vec<_>>())
    }

    fn blocked_share(&self, rays: &[Ray]) -> f32 {
        let hits = self.queries.any_hits(rays, Mode::Batch).value;
        hits.iter().filter(|&&hit| hit).count() as f32 / rays.len().max(1) as f32
    }

    fn preview(&self, camera: Camera) -> Vec<(Ray, SceneHit)> {
        let rays: Vec<Ray> = camera.rays(PREVIEW.0, PREVIEW.1).collect();
        let hits = self.queries.closest_hits(&rays, Mode::Batch).value;
        rays.into_iter().zip(hits).filter_map(|(ray, hit)| Some((ray, hit?))).collect()
    }

    /// How many different triangles a camera sees. Those right before it count for less.
    fn detail(&self, camera: Camera) -> f64 {
        let mut hits: Vec<SceneHit> = self.preview(camera).into_iter().map(|(_, hit)| hit).collect();
        hits.sort_by_key(|hit| hit.triangle);
        hits.dedup_by_key(|hit| hit.triangle);
        let near = f64::from(camera.eye.distance(camera.target));
        hits.iter().map(|hit| (hit.t / near).min(1.0)).sum()
    }

    /// Of nearly horizontal cameras on a grid inside `bounds` that face its middle, the one with the most detail.
    fn best_inside(&self, bounds: &Aabb) -> (Camera, f64) {
        let at = |x: f32, y: f32, z: f32| bounds.min + (bounds.max - bounds.min) * vec3(x, y, z);
        let steps = [0.08, 0.25, 0.5, 0.75, 0.92];
        let places =
            steps.into_iter().flat_map(|x| steps.map(|z| (x, z))).filter(|&place| place != (0.5, 0.5));
        let looks = places.flat_map(|(x, z)| {
            [0.2, 0.5].map(|y| {
                let (eye, middle) = (at(x, y, z), at(0.5, y * 0.9, 0.5));
                let target = eye + (middle - eye).normalize_or_zero() * bounds.min.distance(bounds.max) / 3.0;
                Camera { eye, target, field_of_view: INTERIOR_FIELD_OF_VIEW }
            })
        });
        let best = looks.map(|camera| (camera, self.detail(camera))).max_by(|a, b| a.1.total_cmp(&b.1));
        best.expect("there are places")
    }

    /// The stage's light, unless that reaches little of what the camera sees and one near the camera does better.
    fn light(&self, stage: &Stage) -> Vec3 {
        let seen = self.preview(stage.camera);
        let points: Vec<_> = seen.iter().map(|(ray, hit)| self.surface_point(ray, hit)).collect();
        let shadowed = |light: Vec3| {
            let rays: Vec<Ray> =
                points.iter().map(|point| Stage { light, ..*stage }.shadow_ray(point)).collect();
            self.blocked_share(&rays)
        };
        if shadowed(stage.light) < 0.7 {
            return stage.light;
        }
        let Camera { eye, target, .. } = stage.camera;
        let depth = seen.iter().map(|(_, hit)| hit.t as f32).sum::<f32>() / seen.len() as f32;
        let forward = (target - eye).normalize_or_zero();
        let offsets =
            [0.3, 0.2, 0.1, 0.03].map(|rise| (forward + forward.cross(Vec3::Y) / 2.0 + Vec3::Y) * rise);
        offsets
            .into_iter()
            .map(|offset| eye + offset * depth)
            .find(|&light| shadowed(light) < 0.4)
            .unwrap_or(eye)
    }
}

/// `whole`, unless nearly all triangles are in a small part of it, as with an object on a huge ground.
fn region_of_interest(whole: Aabb, samples: &[[Vec3; 3]]) -> Aabb {
    let mut core = whole;
    for axis in 0..3 {
        let mut values: Vec<f32> = samples.as_flattened().iter().map(|corner| corner[axis]).collect();
        values.sort_by(f32::total_cmp);
        let stray = values.len() / 50;
        let (low, high) = (values[stray], values[values.len() - 1 - stray]);
        core.min[axis] = (low - (high - low) / 8.0).max(whole.min[axis]);
        core.max[axis] = (high + (high - low) / 8.0).min(whole.max[axis]);
    }
    let size = |aabb: &Aabb| (aabb.max - aabb.min).max_element();
    if size(&core) > 0.0 && size(&whole) > 10.0 * size(&core) { core } else { whole }
}
