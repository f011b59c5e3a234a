//! The manual's tolerance: when a GPU's answer may differ from the CPU's.

use bvh_core::{Ray, Vec3, glam::DVec3};
use bvh_gpu::Hit;

/// A share of the distance from a ray's origin to a triangle's farthest corner.
const TOLERANCE: f64 = 1.0 / (1 << 19) as f64;

/// A triangle in the world, and how far a seam or a rounded vertex may have moved it.
#[derive(Clone, Copy, Debug)]
pub struct Face {
    pub corners: [DVec3; 3],
    pub slack: f64,
}

impl Face {
    pub fn exact(corners: [Vec3; 3]) -> Self {
        Self { corners: corners.map(|corner| corner.as_dvec3()), slack: 0.0 }
    }

    fn tolerance(&self, ray: &Ray) -> f64 {
        let distances = self.corners.map(|corner| corner.distance(ray.origin.as_dvec3()));
        TOLERANCE * distances.into_iter().fold(0.0, f64::max) + self.slack
    }

    fn is_grazed_by(&self, ray: &Ray) -> bool {
        let along = ray.direction.as_dvec3().normalize();
        let across =
            self.corners.map(|corner| (corner - ray.origin.as_dvec3()).reject_from_normalized(along));
        (0..3).any(|from| {
            let (start, edge) = (across[from], across[(from + 1) % 3] - across[from]);
            let share = (-start.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            (start + edge * share).length() <= self.tolerance(ray)
        })
    }

    fn plane_is_near(&self, ray: &Ray, t: f32) -> bool {
        let [a, b, c] = self.corners;
        (point(ray, t) - a).dot((b - a).cross(c - a).normalize()).abs() <= self.tolerance(ray)
    }
}

fn point(ray: &Ray, t: f32) -> DVec3 {
    ray.origin.as_dvec3() + ray.direction.as_dvec3() * f64::from(t)
}

/// Asserts that the GPU's hit is a real one, and that it passes over the CPU's only at a near-tie.
pub fn check(ray: &Ray, gpu: Option<(Hit, Face)>, cpu: Option<(f32, Face)>) {
    if let Some((hit, face)) = gpu {
        let [a, b, c] = face.corners;
        let on_face = a + (b - a) * f64::from(hit.u) + (c - a) * f64::from(hit.v);
        let is_inside = hit.u >= 0.0 && hit.v >= 0.0 && hit.u + hit.v <= 1.0 + 1e-6;
        let is_on_ray = on_face.distance(point(ray, hit.t)) <= face.tolerance(ray);
        assert!(
            is_inside && is_on_ray && (ray.tmin..=ray.tmax).contains(&hit.t),
            "{ray:?}: {hit:?} on {face:?}"
        );
    }
    if let Some((t, face)) = cpu.filter(|&(t, _)| gpu.is_none_or(|(hit, _)| hit.t > t)) {
        let end = gpu.map_or(ray.tmax, |(hit, _)| hit.t);
        let is_tie = face.is_grazed_by(ray)
            || face.plane_is_near(ray, ray.tmin)
            || face.plane_is_near(ray, end)
            || gpu.is_some_and(|(_, other)| other.plane_is_near(ray, t));
        assert!(is_tie, "{ray:?} gives {gpu:?}, and misses {face:?} at {t}");
    }
}
