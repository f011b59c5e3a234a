//! Geometry in `f32`. Rays stay in `f32` unless that is in doubt. All other answers are worked out in `f64`, from the
//! query's own position and with no absolute tolerance.

mod algebra;
mod closest;
mod cuboid;
mod motion;
mod near_miss;
mod number;
mod placement;
mod prefilter;
mod ray_triangle;
mod round;
mod touch;

use self::closest::coarsened;
use super::{
    aabb::Aabb,
    contact::Contact,
    geometry::Geometry,
    ray::Ray,
    shape::{Capsule, Sphere},
    triangle::{Corners, Crossing, Incidence},
};
pub(crate) use algebra::{Float, Triple, Wide, triple};
pub(crate) use closest::closest;
pub(crate) use cuboid::Cuboid;
pub(crate) use motion::Motion;
pub(crate) use near_miss::{MissRecorder, NearMisses};
pub(crate) use number::{float_cells_below, power_of_two};
pub(crate) use placement::Placement;
pub(crate) use prefilter::{SweptBall, is_beyond};
pub(crate) use ray_triangle::{Axis, Real, Shear, ShearedRay, Weights, perpendicular};
pub(crate) use round::Round;
pub(crate) use touch::{Cropped, box_touches, hold_triangle, may_hold_box, triangles_touch};

/// Beyond the square of any distance between two `f32` points.
const ENDLESS: f64 = 1e100;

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
        coarsened((f64::from(length) * f64::from(length)).fast_min(ENDLESS))
    }

    #[inline]
    fn from_squared(squared: f64) -> f32 {
        Float::sqrt(squared) as f32
    }

    #[inline]
    fn squared_distance(a: [f32; 3], b: [f32; 3]) -> f64 {
        coarsened((Wide::new(a) - Wide::new(b)).square())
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
        let origin = Wide::new(point);
        let (squared, offset) = closest(&origin.relative(corners));
        // From very far away the sum has rounding of its own, which must not take it off the triangle's box.
        (squared, Aabb::around(*corners).clamp((origin + offset).narrow()))
    }

    #[inline]
    fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
        touch::box_touches(bounds, corners)
    }

    #[inline]
    fn box_entry(moving: &Aabb, path: &Ray, target: &Aabb) -> Option<f32> {
        let least = Wide::new(target.min) - Wide::new(moving.max);
        let most = Wide::new(target.max) - Wide::new(moving.min);
        let (mut first, mut last) = (f64::NEG_INFINITY, f64::INFINITY);
        for ((least, most), speed) in least.0.into_iter().zip(most.0).zip(Wide::new(path.direction).0) {
            if speed == 0.0 {
                (least <= 0.0 && 0.0 <= most).then_some(())?;
            } else {
                let (a, b) = (least / speed, most / speed);
                (first, last) = (a.fast_min(b).fast_max(first), a.fast_max(b).fast_min(last));
            }
        }
        let t = (first as f32).fast_max(path.tmin);
        (first <= last && t <= (last as f32).fast_min(path.tmax)).then_some(t)
    }

    fn sweep_sphere(
        sphere: &Sphere,
        direction: [f32; 3],
        tmax: f32,
        corners: &Corners<f32>,
    ) -> Option<Contact> {
        Round::new(&Capsule::new(sphere.centre, sphere.centre, sphere.radius), corners)
            .contact(direction, tmax)
    }

    fn incidence(line: &Self::Line, corners: &Corners<f32>) -> Incidence {
        let weights = line.project_triangle(corners).exact().edges;
        let sign = 1_f64.copysign(weights[0] + weights[1] + weights[2]);
        // The rounded test may have let in a ray that passes just outside an edge, which counts as on it.
        Incidence {
            front: (sign > 0.0) == (line.sheared.direction_z > 0.0),
            weighted: weights.map(|weight| weight * sign > 0.0),
        }
    }

    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<f32>) -> bool {
        line.project_triangle(corners).is_hit_when_nudged()
    }
}
