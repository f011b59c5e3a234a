//! A Q16.16 ray against a triangle: the volumes of Möller and Trumbore's test, in 96 bits, where they are exact.
//! Nothing is rounded until the hit is known, so no ray slips between neighbours, whatever their size.

use core::cmp::Ordering;

use fixed::types::I16F16;

use super::{
    algebra::{bits, cross, difference, full_product, long_dot, product, stretched},
    soft_float::SoftFloat,
};
use crate::math::{
    number::each_axis,
    ray::Ray,
    triangle::{Corners, Crossing, Incidence},
};

/// An origin is split into a point within this many bits of zero, and the remainder.
const NEAR: i32 = 1 << 27;

/// A ray with what the triangle test precomputes.
#[derive(Debug)]
pub struct Line {
    /// The origin is the sum of these two. Each volume is linear in it, and the second is nearly always zero.
    near: [I16F16; 3],
    far: [i32; 3],
    direction: [i32; 3],
    /// The direction, [`stretched`] so that the sign of a product with it shows in the high word. It is zero for an origin
    /// that is far out, so that [`Self::passes_by`] rules nothing out.
    scaled: [i32; 3],
    tmax: I16F16,
}

/// `t` at a triangle's plane, as a fraction. The denominator is not negative.
struct PlaneHit {
    numerator: i128,
    denominator: i128,
    /// The two edges from the first corner, both reversed if the ray meets the triangle's back.
    edges: [[i32; 3]; 2],
    /// From the first corner to the near part of the origin.
    offset: [i32; 3],
    is_front: bool,
}

impl Line {
    #[inline(always)]
    pub(super) fn new(ray: &Ray<I16F16>) -> Self {
        let (origin, direction) = (bits(ray.origin), bits(ray.direction));
        let near = each_axis(|axis| origin[axis].clamp(-NEAR, NEAR));
        let far = each_axis(|axis| origin[axis] - near[axis]);
        let scaled = if is_zero(&far) { stretched(direction) } else { [0; 3] };
        Self { near: each_axis(|axis| I16F16::from_bits(near[axis])), far, direction, scaled, tmax: ray.tmax }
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
            let along = corner[i].to_bits() - self.near[i].to_bits();
            let against = self.near[j].to_bits() - corner[j].to_bits();
            ((product(along, self.scaled[j]) + product(against, self.scaled[i])) >> 32) as i32
        };
        let (a, b, c) = (side(a), side(b), side(c));
        (a & b & c) < 0 || ((a - 1) | (b - 1) | (c - 1)) >= 0
    }

    #[inline(always)]
    fn plane(&self, &[a, b, c]: &Corners<I16F16>) -> PlaneHit {
        let (edges, offset) = ([difference(b, a), difference(c, a)], difference(self.near, a));
        let normal = cross(edges[0], edges[1]);
        let (mut height, speed) = (long_dot(normal, offset), long_dot(normal, self.direction));
        if !is_zero(&self.far) {
            height += volume(&edges[0], &edges[1], &self.far);
        }
        if speed < 0 {
            PlaneHit { numerator: height, denominator: -speed, edges, offset, is_front: true }
        } else {
            let edges = [difference(a, b), difference(a, c)];
            PlaneHit { numerator: -height, denominator: speed, edges, offset, is_front: false }
        }
    }

    /// The signed volume between an edge and the line, which has this Plücker `moment` about the edge's start.
    #[inline(always)]
    fn weight(&self, moment: [i64; 3], edge: &[i32; 3]) -> i128 {
        long_dot(moment, *edge)
            - if is_zero(&self.far) { 0 } else { volume(edge, &self.direction, &self.far) }
    }

    /// Whether the line meets a triangle's front, and its corners' weights, whose sum is not negative.
    fn weights(&self, corners: &Corners<I16F16>) -> (bool, [i128; 3]) {
        let PlaneHit { denominator, edges, offset, is_front, .. } = self.plane(corners);
        let moment = cross(offset, self.direction);
        let (u, v) = (self.weight(moment, &edges[1]), -self.weight(moment, &edges[0]));
        (is_front, [denominator - u - v, u, v])
    }

    pub(super) fn incidence(&self, corners: &Corners<I16F16>) -> Incidence {
        let (front, weights) = self.weights(corners);
        Incidence { front, weighted: weights.map(|weight| weight != 0) }
    }

    /// Whether the line would pass through a triangle if its origin moved by ε along x, ε² along y and ε³ along z.
    pub(crate) fn is_hit_when_nudged(&self, corners: &Corners<I16F16>) -> bool {
        let (is_front, weights) = self.weights(corners);
        (0..3).all(|corner| {
            let edge = difference(corners[(corner + 2) % 3], corners[(corner + 1) % 3]);
            let rate = cross(edge, self.direction).into_iter().find(|&rate| rate != 0);
            weights[corner] > 0 || (weights[corner] == 0 && rate.is_some_and(|rate| (rate > 0) == is_front))
        })
    }

    #[inline(never)]
    fn cross_exactly(&self, corners: &Corners<I16F16>) -> Option<Crossing<I16F16>> {
        let PlaneHit { numerator, denominator, edges, offset, .. } = self.plane(corners);
        let moment = cross(offset, self.direction);
        let u = self.weight(moment, &edges[1]);
        if u < 0 || u > denominator {
            return None;
        }
        let v = -self.weight(moment, &edges[0]);
        if v < 0 || u + v > denominator || denominator == 0 {
            return None;
        }
        let reciprocal = SoftFloat::of(denominator).reciprocal().shifted(16);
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
        let PlaneHit { numerator, denominator, .. } = self.plane(corners);
        (numerator, denominator)
    }
}

#[inline(always)]
fn is_zero([x, y, z]: &[i32; 3]) -> bool {
    x | y | z == 0
}

/// `(edge × b) · c`.
#[cold]
#[inline(never)]
fn volume(edge: &[i32; 3], b: &[i32; 3], c: &[i32; 3]) -> i128 {
    long_dot(cross(*edge, *b), *c)
}
