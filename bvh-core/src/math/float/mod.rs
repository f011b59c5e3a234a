//! Geometry in `f32`. Rays are tested in `f32`, and again in `f64` where rounding could change the answer. All other tests
//! are in `f64`, relative to the query's own position and with no absolute tolerance.

mod aabb;
mod algebra;
mod closest;
mod cuboid;
mod near_miss;
mod number;
mod placement;
mod planes;
mod prefilter;
mod ray_triangle;
mod sweep;
mod sweep_sphere;
mod triangle_triangle;

use self::{aabb::box_entry, closest::round_to_40_bits};
use super::{
    aabb::Aabb,
    contact::Contact,
    geometry::Geometry,
    ray::Ray,
    shape::{Capsule, Sphere},
    triangle::{Corners, Crossing, Incidence},
};
pub(crate) use aabb::{AabbTriangle, box_touches};
pub(crate) use algebra::{Float, Triple, Triple64, triple};
pub(crate) use closest::{closest, closest_fraction};
pub(crate) use cuboid::Cuboid;
pub(crate) use near_miss::{MissRecorder, NearMisses};
pub(crate) use number::{float_cells_below, power_of_two};
pub(crate) use placement::Placement;
pub(crate) use planes::{planes_may_touch_box, planes_touch_triangle};
pub(crate) use prefilter::{SweptBall, is_beyond};
pub(crate) use ray_triangle::{Axis, Real, Shear, ShearedRay, Weights, perpendicular};
pub(crate) use sweep::SweepTest;
pub(crate) use sweep_sphere::CapsuleTriangle;
pub(crate) use triangle_triangle::triangles_touch;

/// Beyond the square of any distance between two `f32` points.
const MAX_SQUARED: f64 = 1e100;

impl Geometry for f32 {
    type Line = Shear;
    type Squared = f64;

    const FLAT: f32 = power_of_two(-12);

    #[inline(always)]
    fn line(ray: &Ray) -> Self::Line {
        Shear::new(ray)
    }

    #[inline(always)]
    fn shear(line: &Shear) -> Option<&Shear> {
        Some(line)
    }

    #[inline(always)]
    fn cross(line: &Self::Line, corners: &Corners<f32>, tmin: f32, tmax: f32) -> Option<Crossing<f32>> {
        line.cross(corners).filter(|crossing| tmin <= crossing.t && crossing.t <= tmax)
    }

    #[inline(always)]
    fn perpendicular(corners: &Corners<f32>) -> [f32; 3] {
        perpendicular(corners)
    }

    #[inline]
    fn normalize(vector: [f32; 3]) -> [f32; 3] {
        // Scaled first, so that the squares neither overflow nor vanish.
        let vector = glam::Vec3::from(vector);
        let scaled = vector / vector.abs().max_element().max(f32::MIN_POSITIVE);
        (scaled / libm::sqrtf(scaled.length_squared()).max(f32::MIN_POSITIVE)).into()
    }

    #[inline]
    fn square(length: f32) -> f64 {
        round_to_40_bits((f64::from(length) * f64::from(length)).fast_min(MAX_SQUARED))
    }

    #[inline]
    fn from_squared(squared: f64) -> f32 {
        Float::sqrt(squared) as f32
    }

    #[inline]
    fn squared_distance(a: [f32; 3], b: [f32; 3]) -> f64 {
        round_to_40_bits((Triple64::new(a) - Triple64::new(b)).square())
    }

    #[inline]
    fn middle(a: f32, b: f32) -> f32 {
        a * 0.5 + b * 0.5
    }

    #[inline]
    fn sort_key(self) -> i32 {
        let magnitude = self.abs().to_bits() as i32;
        if self < 0.0 { -magnitude } else { magnitude }
    }

    #[inline]
    fn product(a: f32, b: f32) -> f32 {
        a * b
    }

    #[inline]
    fn rounding(magnitude: f32) -> f32 {
        magnitude * power_of_two(-21)
    }

    #[inline]
    fn closest_point(point: [f32; 3], corners: &Corners<f32>) -> (f64, [f32; 3]) {
        let origin = Triple64::new(point);
        let (squared, offset) = closest(&origin.relative(corners));
        // From very far away the sum has rounding of its own, which must not take it off the triangle's box.
        (squared, Aabb::around(*corners).clamp((origin + offset).narrow()))
    }

    #[inline]
    fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
        box_touches(bounds, corners)
    }

    #[inline]
    fn box_entry(moving: &Aabb, path: &Ray, target: &Aabb) -> Option<f32> {
        box_entry(moving, path, target)
    }

    fn sweep_sphere(
        sphere: &Sphere,
        direction: [f32; 3],
        tmax: f32,
        corners: &Corners<f32>,
    ) -> Option<Contact> {
        let capsule = Capsule::new(sphere.centre, sphere.centre, sphere.radius);
        CapsuleTriangle::new(&capsule, corners).contact(direction, tmax)
    }

    fn incidence(line: &Self::Line, corners: &Corners<f32>) -> Incidence {
        line.incidence(corners)
    }

    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<f32>) -> bool {
        line.project_triangle(corners).is_hit_when_nudged()
    }
}
