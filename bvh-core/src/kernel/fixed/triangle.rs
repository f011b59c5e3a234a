//! A Q16.16 ray against a triangle: the volumes of Möller and Trumbore's test, in 96 bits, where they are exact.
//! Nothing is rounded until the hit is known, so no ray slips between neighbours, whatever their size.

use core::cmp::Ordering;

use fixed::types::I16F16;

use super::Rough;
use super::wide::{bits, cross, difference, full_product, long_dot, product, stretched};
use crate::{
    geometry::{Corners, Ray},
    kernel::Crossing,
};

/// A ray made ready for triangles.
pub struct Line {
    origin: [I16F16; 3],
    direction: [i32; 3],
    /// The direction at full length, which puts the sign of a product with it in the high word.
    heading: [i32; 3],
    tmax: I16F16,
}

/// `t` at a triangle's plane, as a fraction. The denominator is not negative.
struct Plane {
    numerator: i128,
    denominator: i128,
    /// The two edges from the first corner, both reversed if the ray meets the triangle's back.
    edges: [[i32; 3]; 2],
    /// From the first corner to the origin.
    offset: [i32; 3],
}

impl Line {
    #[inline(always)]
    pub(super) fn new(ray: &Ray<I16F16>) -> Self {
        let direction = bits(ray.direction);
        Self { origin: ray.origin, direction, heading: stretched(direction), tmax: ray.tmax }
    }

    /// Where the line crosses a triangle, up to exactly the ray's `tmax`. `t` is rounded down, and held to
    /// [`I16F16::MAX`].
    #[inline(always)]
    pub(super) fn cross(&self, corners: &Corners<I16F16>) -> Option<Crossing<I16F16>> {
        if self.passes_by(corners, 0, 2) || self.passes_by(corners, 0, 1) || self.passes_by(corners, 2, 1) {
            return None;
        }
        self.cross_exactly(corners)
    }

    /// Whether, seen along the third axis, all corners are clearly on one side of the line.
    #[inline(always)]
    fn passes_by(&self, [a, b, c]: &Corners<I16F16>, i: usize, j: usize) -> bool {
        let side = |corner: &[I16F16; 3]| {
            let along = corner[i].to_bits() - self.origin[i].to_bits();
            let against = self.origin[j].to_bits() - corner[j].to_bits();
            ((product(along, self.heading[j]) + product(against, self.heading[i])) >> 32) as i32
        };
        let (a, b, c) = (side(a), side(b), side(c));
        (a & b & c) < 0 || ((a - 1) | (b - 1) | (c - 1)) >= 0
    }

    #[inline(always)]
    fn plane(&self, &[a, b, c]: &Corners<I16F16>) -> Plane {
        let (edges, offset) = ([difference(b, a), difference(c, a)], difference(self.origin, a));
        let normal = cross(edges[0], edges[1]);
        let (height, climb) = (long_dot(normal, offset), long_dot(normal, self.direction));
        if climb < 0 {
            Plane { numerator: height, denominator: -climb, edges, offset }
        } else {
            let edges = [difference(a, b), difference(a, c)];
            Plane { numerator: -height, denominator: climb, edges, offset }
        }
    }

    #[inline(never)]
    fn cross_exactly(&self, corners: &Corners<I16F16>) -> Option<Crossing<I16F16>> {
        let Plane { numerator, denominator, edges, offset } = self.plane(corners);
        let moment = cross(offset, self.direction);
        let u = long_dot(moment, edges[1]);
        if u < 0 || u > denominator {
            return None;
        }
        let v = -long_dot(moment, edges[0]);
        if v < 0 || u + v > denominator || denominator == 0 {
            return None;
        }
        let reciprocal = Rough::of(denominator).reciprocal().shifted(16);
        let mut t = reciprocal.multiple(numerator);
        // The estimate is a few bits out at most, or at the end of the range.
        let mut remainder = (numerator << 16) - i128::from(t) * denominator;
        while remainder < 0 {
            (t, remainder) = (t.checked_sub(1)?, remainder + denominator);
        }
        while remainder >= denominator && t < i32::MAX {
            (t, remainder) = (t + 1, remainder - denominator);
        }
        let t = I16F16::from_bits(t);
        if t >= self.tmax && remainder > 0 && self.tmax < I16F16::MAX {
            return None;
        }
        let u = I16F16::from_bits(reciprocal.multiple(u));
        let v = I16F16::from_bits(reciprocal.multiple(v));
        Some(Crossing { t, u, v: v.min(I16F16::ONE - u) })
    }

    /// The exact order along the line of two triangles that it crosses with the same rounded `t`, and so on the
    /// same side of its origin.
    #[cold]
    pub(super) fn order(&self, first: &Corners<I16F16>, second: &Corners<I16F16>) -> Ordering {
        let (first, second) = (self.fraction(first), self.fraction(second));
        let order = full_product(first.0, second.1).cmp(&full_product(second.0, first.1));
        if first.0 < 0 { order.reverse() } else { order }
    }

    #[inline(never)]
    fn fraction(&self, corners: &Corners<I16F16>) -> (i128, i128) {
        let Plane { numerator, denominator, .. } = self.plane(corners);
        (numerator, denominator)
    }
}
