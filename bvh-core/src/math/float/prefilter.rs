//! Quick, conservative `f32` tests that rule triangles out before the exact ones see them. Each looks for a separating
//! axis. A gap along any axis proves a miss, so it does not matter how the axis was rounded.

use glam::Vec3;

use super::{
    algebra::{Float, Triple, edges, triple},
    closest::closest_on_edges,
    number::power_of_two,
};
use crate::{config::HAS_SIMD, math::contact::Path};

/// `radius` plus the rounding error of products with `corners`. It is infinite where those might overflow.
#[inline(always)]
fn padded<T: Float>(radius: T, &[a, b, c]: &[Triple<T>; 3]) -> T {
    let size = a.max_abs().fast_max(b.max_abs()).fast_max(c.max_abs() + radius);
    radius + size * size.constant(power_of_two(68)) * size.constant(power_of_two(-87))
}

/// Whether `gap` is more than `radius` times the length of `axis`, even if squares underflow.
#[inline(always)]
fn exceeds<T: Float>(gap: T, radius: T, axis: Triple<T>) -> T::Mask {
    let tiny = gap.constant(f32::MIN_POSITIVE);
    (radius * (axis.square() + tiny).sqrt() + tiny).below(gap)
}

/// Whether a triangle is surely more than `radius` from `point`. The axis points at its first corner, which works best for
/// a triangle that is small and far away.
#[inline(always)]
pub(crate) fn is_beyond<T: Float>(point: [f32; 3], radius: T, corners: &[Triple<T>; 3]) -> T::Mask {
    let corners = triple!(at => corners[at] - Triple::splat(radius, point)).0;
    exceeds(corners[0].dot_range(&corners)[0], padded(radius, &corners), corners[0])
}

/// The capsule that a moving shape's bounding ball passes through. `forward` has length one.
pub(crate) struct SweptBall {
    origin: [f32; 3],
    forward: [f32; 3],
    speed: f32,
    length: f32,
    radius: f32,
}

impl SweptBall {
    #[inline]
    pub(crate) fn new(path: &Path<f32>) -> Self {
        let longest = path.ray.direction.abs().max_element();
        let scaled: Vec3 = path.ray.direction / longest;
        let length = scaled.length_squared().sqrt();
        let (origin, forward) = (path.ray.origin.into(), (scaled / length).into());
        let speed = (longest * length * (1.0 + power_of_two(-20)) + f32::MIN_POSITIVE).fast_min(f32::MAX);
        Self { origin, forward, speed, length: path.ray.tmax * speed, radius: path.radius }
    }

    /// Ends it at `tmax`, and says whether that made it shorter.
    #[inline(always)]
    pub(crate) fn shorten(&mut self, tmax: f32) -> bool {
        let length = tmax * self.speed;
        length < core::mem::replace(&mut self.length, length)
    }

    /// Whether it surely misses a triangle. The axes are the triangle's normal and the direction from the path to the
    /// triangle.
    #[inline(always)]
    pub(crate) fn misses<T: Float>(&self, corners: &[Triple<T>; 3]) -> T::Mask {
        let zero = corners[0].0[0].constant(0.0);
        let corners = triple!(at => corners[at] - Triple::splat(zero, self.origin)).0;
        let (forward, radius) =
            (Triple::splat(zero, self.forward), padded(zero.constant(self.radius), &corners));
        // Only the part of the path from `first` to `last` comes alongside the triangle.
        let [behind, ahead] = forward.dot_range(&corners);
        let last = (ahead + radius).fast_max(zero).fast_min(zero.constant(self.length));
        let first = (behind - radius).fast_max(zero).fast_min(last);
        let mut target = (corners[0] + corners[1] + corners[2]) * zero.constant(1.0 / 3.0);
        let [ab, bc, ca] = edges(&corners);
        if HAS_SIMD {
            // The closest point of the edges gives a better axis than the centroid, and a whole leaf shares the cost.
            let from = forward * forward.dot(target).fast_max(first).fast_min(last);
            target = from + closest_on_edges(triple!(at => corners[at] - from).0, [ab, bc, ca]).1;
        }
        let aside = target - forward * forward.dot(target).fast_max(first).fast_min(last);
        let segment = [forward * first, forward * last];
        Self::separates(aside, &segment, radius, &corners)
            | Self::separates(ab.cross(bc), &segment, radius, &corners)
    }

    #[inline(always)]
    fn separates<T: Float>(
        axis: Triple<T>,
        segment: &[Triple<T>; 2],
        radius: T,
        corners: &[Triple<T>; 3],
    ) -> T::Mask {
        let ([min, max], first, last) = (axis.dot_range(corners), axis.dot(segment[0]), axis.dot(segment[1]));
        exceeds((min - first.fast_max(last)).fast_max(first.fast_min(last) - max), radius, axis)
    }
}
