//! Volume, distance and sweep queries on Q16.16, in integers alone.
//!
//! As in the ray kernels, everything counts in bits. Whether two things touch is decided exactly. Only the points,
//! normals and times that are reported get rounded.

mod boxes;
mod closest;
mod probe;
mod sweep;

use fixed::types::I16F16;

use super::{Contact, Incidence, QueryMath};
use crate::{
    geometry::{Aabb, Corners, Ray},
    kernel::fixed::wide::{bits, each_axis, widened},
    shape::Sphere,
};

impl QueryMath for I16F16 {
    /// In square bits, rounded up, so that comparing it with a length's square is exact.
    type Squared = u64;
    type DistanceProbe = probe::Ball;

    const FLAT: Self = Self::from_bits(16);

    #[inline]
    fn square(length: Self) -> u64 {
        if length == Self::MAX { u64::MAX } else { u64::from(length.to_bits().unsigned_abs()).pow(2) }
    }

    fn root(squared: u64) -> Self {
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
        let point = widened(bits(point));
        let closest = closest::Seen::new(point, corners).closest();
        (closest.squared, back_from(point, closest.offset))
    }

    #[inline]
    fn box_touches(bounds: &Aabb<Self>, corners: &Corners<Self>) -> bool {
        boxes::touches(bounds, corners)
    }

    #[inline]
    fn box_entry(moving: &Aabb<Self>, path: &Ray<Self>, target: &Aabb<Self>) -> Option<Self> {
        boxes::entry(moving, path, target)
    }

    #[inline]
    fn sweep_sphere(
        sphere: &Sphere<Self>,
        direction: [Self; 3],
        tmax: Self,
        corners: &Corners<Self>,
    ) -> Option<Contact<Self>> {
        sweep::first_contact(sphere, bits(direction), tmax, corners)
    }

    fn incidence(line: &Self::Line, corners: &Corners<Self>) -> Incidence {
        let (front, weights) = line.weights(corners);
        Incidence { front, weighted: weights.map(|weight| weight != 0) }
    }

    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<Self>) -> bool {
        line.is_hit_when_nudged(corners)
    }
}

/// The point of a triangle from which `offset` leads to `point`.
#[inline(always)]
fn back_from(point: [i64; 3], offset: [i64; 3]) -> [I16F16; 3] {
    each_axis(|axis| I16F16::from_bits((point[axis] - offset[axis]) as i32))
}
