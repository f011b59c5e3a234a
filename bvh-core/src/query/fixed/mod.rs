//! Volume, distance and sweep queries on Q16.16, in integers alone.
//!
//! As in the ray kernels, everything counts in bits. Whether two things touch is decided exactly. Only the points,
//! normals and times that are reported get rounded.

mod boxes;
mod closest;
mod probe;
mod sweep;

use fixed::types::I16F16;

use super::{Contact, Passage, QueryMath};
use crate::{
    geometry::{Aabb, Corners, Ray},
    kernel::fixed::wide::{bits, cross, difference, each_axis, long_dot},
    shape::Sphere,
};

impl QueryMath for I16F16 {
    /// In square bits, rounded up, so that comparing it with a length's square is exact.
    type Squared = u64;
    type DistanceProbe = probe::Ball;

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

    fn closest_point(point: [Self; 3], corners: &Corners<Self>) -> (u64, [Self; 3]) {
        let closest = closest::Seen::new(point, corners).closest();
        (closest.squared, moved(point, closest.offset.map(i32::wrapping_neg)))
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

    fn passage(ray: &Ray<Self>, corners: &Corners<Self>) -> Passage {
        let seen = each_axis(|corner| difference(corners[corner], ray.origin));
        let weights = each_axis(|corner| {
            long_dot(cross(seen[(corner + 1) % 3], seen[(corner + 2) % 3]), bits(ray.direction))
        });
        Passage { front: weights.iter().sum::<i128>() < 0, weighted: weights.map(|weight| weight != 0) }
    }
}

#[inline(always)]
fn moved(point: [I16F16; 3], step: [i32; 3]) -> [I16F16; 3] {
    each_axis(|axis| point[axis] + I16F16::from_bits(step[axis]))
}
