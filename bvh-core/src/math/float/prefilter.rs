//! Quick `f32` tests that rule triangles out before the exact ones see them. None rules out too much: each
//! looks for a gap along some axis, and any axis will do, however it was rounded.

use glam::Vec3;

use super::{
    algebra::{Float, Triple, edges, triple},
    closest::closest_on_rim,
    number::power_of_two,
};
use crate::{config::HAS_SIMD, math::contact::Path};

/// `radius` plus the rounding of products with `corners`. It is infinite where those might overflow.
#[inline(always)]
fn padded<T: Float>(radius: T, &[a, b, c]: &[Triple<T>; 3]) -> T {
    let size = a.extent().fast_max(b.extent()).fast_max(c.extent() + radius);
    radius + size * size.constant(power_of_two(68)) * size.constant(power_of_two(-87))
}

/// Whether `gap` is more than `radius` times the length of `axis`, even if squares underflow.
#[inline(always)]
fn exceeds<T: Float>(gap: T, radius: T, axis: Triple<T>) -> T::Flags {
    let tiny = gap.constant(f32::MIN_POSITIVE);
    (radius * (axis.square() + tiny).sqrt() + tiny).below(gap)
}

/// Whether a triangle is surely more than `radius` from `point`. The axis points at its first corner, which is
/// the sharper the smaller the triangle looks from there.
#[inline(always)]
pub(crate) fn is_beyond<T: Float>(point: [f32; 3], radius: T, corners: &[Triple<T>; 3]) -> T::Flags {
    let corners = triple!(at => corners[at] - Triple::all(radius, point)).0;
    exceeds(corners[0].shadow(&corners)[0], padded(radius, &corners), corners[0])
}

/// What a ball around a moving shape passes through.
pub(crate) struct SweptBall {
    origin: [f32; 3],
    heading: [f32; 3],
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
        let (origin, heading) = (path.ray.origin.into(), (scaled / length).into());
        let speed = (longest * length * (1.0 + power_of_two(-20)) + f32::MIN_POSITIVE).fast_min(f32::MAX);
        Self { origin, heading, speed, length: path.ray.tmax * speed, radius: path.radius }
    }

    /// Says whether it got shorter.
    #[inline(always)]
    pub(crate) fn shorten(&mut self, tmax: f32) -> bool {
        let length = tmax * self.speed;
        length < core::mem::replace(&mut self.length, length)
    }

    /// Whether it surely misses a triangle: along the triangle's normal, or along the way to it.
    #[inline(always)]
    pub(crate) fn misses<T: Float>(&self, corners: &[Triple<T>; 3]) -> T::Flags {
        let zero = corners[0].0[0].constant(0.0);
        let corners = triple!(at => corners[at] - Triple::all(zero, self.origin)).0;
        let (heading, radius) =
            (Triple::all(zero, self.heading), padded(zero.constant(self.radius), &corners));
        // Only this stretch of the swept_ball comes alongside the triangle.
        let [behind, ahead] = heading.shadow(&corners);
        let last = (ahead + radius).fast_max(zero).fast_min(zero.constant(self.length));
        let first = (behind - radius).fast_max(zero).fast_min(last);
        let mut target = (corners[0] + corners[1] + corners[2]) * zero.constant(1.0 / 3.0);
        let [ab, bc, ca] = edges(&corners);
        if HAS_SIMD {
            // The rim gives a sharper axis than the middle, and a whole leaf shares the cost.
            let from = heading * heading.dot(target).fast_max(first).fast_min(last);
            target = from + closest_on_rim(triple!(at => corners[at] - from).0, [ab, bc, ca]).1;
        }
        let aside = target - heading * heading.dot(target).fast_max(first).fast_min(last);
        let stretch = [heading * first, heading * last];
        Self::is_gap(aside, &stretch, radius, &corners)
            | Self::is_gap(ab.cross(bc), &stretch, radius, &corners)
    }

    #[inline(always)]
    fn is_gap<T: Float>(
        axis: Triple<T>,
        stretch: &[Triple<T>; 2],
        radius: T,
        corners: &[Triple<T>; 3],
    ) -> T::Flags {
        let ([least, most], first, last) = (axis.shadow(corners), axis.dot(stretch[0]), axis.dot(stretch[1]));
        exceeds((least - first.fast_max(last)).fast_max(first.fast_min(last) - most), radius, axis)
    }
}
