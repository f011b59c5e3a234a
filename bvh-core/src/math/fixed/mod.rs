//! Geometry in Q16.16, in integers alone. Whether two things touch is decided exactly; only the points, normals and
//! times that are reported get rounded.
//!
//! Everything counts in *bits*, the units of 2⁻¹⁶ that a Q16.16 number is stored in. Vertices are within 2²⁶ bits of zero,
//! so their differences are within 2²⁷; an origin or a direction may be any three `i32`s.

mod aabb;
mod algebra;
mod closest;
mod number;
mod ray_triangle;
mod soft_float;
mod sweep_sphere;

use core::cmp::Ordering;

use fixed::types::I16F16;

use self::{
    aabb::{box_entry, box_touches},
    algebra::{cross, difference, narrowed},
    closest::closest_point,
    ray_triangle::Line,
    soft_float::unit,
};
use super::{
    aabb::Aabb,
    contact::Contact,
    geometry::Geometry,
    number::each_axis,
    ray::Ray,
    shape::Sphere,
    triangle::{Corners, Crossing, Incidence},
};
pub(crate) use algebra::{bits, product, stretched};

impl Geometry for I16F16 {
    type Line = Line;
    /// In square bits, rounded up, so that comparing it with a length's square is exact.
    type Squared = u64;

    const FLAT: Self = Self::from_bits(16);

    #[inline(always)]
    fn line(ray: &Ray<Self>) -> Self::Line {
        Line::new(ray)
    }

    #[inline(always)]
    fn cross(line: &Self::Line, corners: &Corners<Self>, tmin: Self, tmax: Self) -> Option<Crossing<Self>> {
        line.cross(corners).filter(|crossing| tmin <= crossing.t && crossing.t <= tmax)
    }

    #[inline]
    fn break_tie(line: &Self::Line, first: &Corners<Self>, second: &Corners<Self>) -> Ordering {
        line.order(first, second)
    }

    #[inline]
    fn perpendicular(&[a, b, c]: &Corners<Self>) -> [Self; 3] {
        let normal = narrowed(cross(difference(b, a), difference(c, a)));
        each_axis(|axis| Self::from_bits(normal[axis]))
    }

    fn normalize(vector: [Self; 3]) -> [Self; 3] {
        unit(bits(vector))
    }

    #[inline]
    fn square(length: Self) -> u64 {
        if length == Self::MAX { u64::MAX } else { u64::from(length.to_bits().unsigned_abs()).pow(2) }
    }

    fn from_squared(squared: u64) -> Self {
        let below = squared.isqrt();
        let nearest = below + u64::from(squared - below * below > below);
        Self::from_bits(nearest.try_into().unwrap_or(i32::MAX))
    }

    #[inline]
    fn squared_distance(a: [Self; 3], b: [Self; 3]) -> u64 {
        let [x, y, z] = each_axis(|axis| u64::from(a[axis].to_bits().abs_diff(b[axis].to_bits())).pow(2));
        x.saturating_add(y).saturating_add(z)
    }

    #[inline]
    fn middle(a: Self, b: Self) -> Self {
        a.mean(b)
    }

    #[inline]
    fn sort_key(self) -> i32 {
        self.to_bits()
    }

    #[inline]
    fn product(a: Self, b: Self) -> Self {
        a.saturating_mul(b)
    }

    #[inline]
    fn rounding(_: Self) -> Self {
        Self::from_bits(8)
    }

    fn closest_point(point: [Self; 3], corners: &Corners<Self>) -> (u64, [Self; 3]) {
        closest_point(point, corners)
    }

    #[inline]
    fn box_touches(bounds: &Aabb<Self>, corners: &Corners<Self>) -> bool {
        box_touches(bounds, corners)
    }

    #[inline]
    fn box_entry(moving: &Aabb<Self>, path: &Ray<Self>, target: &Aabb<Self>) -> Option<Self> {
        box_entry(moving, path, target)
    }

    #[inline]
    fn sweep_sphere(
        sphere: &Sphere<Self>,
        direction: [Self; 3],
        tmax: Self,
        corners: &Corners<Self>,
    ) -> Option<Contact<Self>> {
        sweep_sphere::first_contact(sphere, bits(direction), tmax, corners)
    }

    fn incidence(line: &Self::Line, corners: &Corners<Self>) -> Incidence {
        line.incidence(corners)
    }

    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<Self>) -> bool {
        line.is_hit_when_nudged(corners)
    }
}
