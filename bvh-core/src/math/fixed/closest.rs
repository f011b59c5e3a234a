//! The closest point of a triangle to a point.

use fixed::types::I16F16;

use super::{
    algebra::{
        bits, cross, difference, dot, edge_cross, edge_dot, full_product, narrowed, wide_dot, widened,
    },
    soft_float::SoftFloat,
};
use crate::{
    config::out_of_line,
    math::{number::each_axis, triangle::Corners},
};

/// A triangle and a point, which are less than 2³³ bits apart on each axis.
pub(super) struct PointTriangle {
    /// From each corner to the next.
    pub(super) edges: [[i32; 3]; 3],
    /// From the first corner to the point.
    offset: [i64; 3],
    /// As long as twice the area.
    pub(super) normal: [i64; 3],
}

/// The vector from a triangle's closest point to a point.
#[derive(Clone, Copy)]
pub(super) struct Closest {
    /// The exact squared distance, rounded up and held to `u64::MAX`.
    pub(super) squared: u64,
    /// The vector itself, to within two bits or one part in 2²⁸.
    pub(super) offset: [i64; 3],
    /// Whether that is along the triangle's normal.
    pub(super) is_over_face: bool,
}

#[inline]
pub(super) fn closest_point(point: [I16F16; 3], corners: &Corners<I16F16>) -> (u64, [I16F16; 3]) {
    let point = widened(bits(point));
    let closest = PointTriangle::new(point, corners).closest();
    (closest.squared, point_before(point, closest.offset))
}

impl PointTriangle {
    #[inline]
    pub(super) fn new(point: [i64; 3], corners: &Corners<I16F16>) -> Self {
        let edges = each_axis(|corner| difference(corners[(corner + 1) % 3], corners[corner]));
        let offset = each_axis(|axis| point[axis] - i64::from(corners[0][axis].to_bits()));
        Self { edges, offset, normal: cross(edges[0], edges[1]) }
    }

    /// Each edge, with the vector from its start to the point.
    #[inline(always)]
    pub(super) fn sides(&self) -> impl Iterator<Item = (&[i32; 3], [i64; 3])> {
        self.edges
            .iter()
            .scan(self.offset, |offset, edge| Some((edge, core::mem::replace(offset, past(edge, offset)))))
    }

    /// How far the point is from the plane, times the normal's length.
    #[inline(always)]
    pub(super) fn height(&self) -> i128 {
        wide_dot(&self.normal, &self.offset)
    }

    /// How far `vector` leads from `edge` into the triangle, within its plane. The unit depends on the edge.
    #[inline(never)]
    pub(super) fn inward(&self, edge: &[i32; 3], vector: &[i64; 3]) -> i128 {
        wide_dot(&edge_cross(edge, vector), &self.normal)
    }

    /// The normal, held within 2³⁰, reversed if `side` is negative and zero if it is zero.
    pub(super) fn facing(&self, side: i128) -> [i32; 3] {
        narrowed(self.normal).map(|component| component * side.signum() as i32)
    }

    /// A point right over an edge counts as outside it, as all points do if the triangle has no area.
    pub(super) fn closest(&self) -> Closest {
        let (mut squared, mut nearest) = (u64::MAX, None);
        for (edge, offset) in self.sides() {
            if self.inward(edge, &offset) <= 0
                && let rival = squared_to_edge(edge, &offset)
                && (rival < squared || nearest.is_none())
            {
                (squared, nearest) = (rival, Some((edge, offset)));
            }
        }
        let Some((edge, offset)) = nearest else { return self.closest_on_plane() };
        Closest { squared, offset: offset_from_edge(edge, &offset), is_over_face: false }
    }

    #[inline(never)]
    fn closest_on_plane(&self) -> Closest {
        let (height, area) = (self.height(), wide_dot(&self.normal, &self.normal));
        let squared = quotient_above(&full_product(height, height), area);
        let offset = out_of_line(|| {
            let fraction = SoftFloat::of(height).over(SoftFloat::of(area));
            self.normal.map(|component| fraction.long_multiple((component * height.signum() as i64).into()))
        });
        Closest { squared, offset, is_over_face: true }
    }
}

/// An `offset` from the start of `edge`, as one from its end.
#[inline(always)]
fn past(edge: &[i32; 3], offset: &[i64; 3]) -> [i64; 3] {
    each_axis(|axis| offset[axis] - i64::from(edge[axis]))
}

/// The part of an edge that is closest to a point: its Voronoi region.
enum EdgeRegion {
    /// With the vector from that end to the point.
    End([i64; 3]),
    /// At the fraction `along / length` of the edge.
    Middle { along: i64, length: i64 },
}

#[inline(never)]
fn edge_region(edge: &[i32; 3], offset: &[i64; 3]) -> EdgeRegion {
    match (edge_dot(*edge, *offset), dot(*edge, *edge)) {
        (..=0, _) => EdgeRegion::End(*offset),
        (along, length) if along >= length => EdgeRegion::End(past(edge, offset)),
        (along, length) => EdgeRegion::Middle { along, length },
    }
}

#[inline(never)]
fn squared_to_edge(edge: &[i32; 3], offset: &[i64; 3]) -> u64 {
    let squared_moment = || {
        let moment = edge_cross(edge, offset);
        wide_dot(&moment, &moment)
    };
    match edge_region(edge, offset) {
        EdgeRegion::End(vector) => wide_dot(&vector, &vector).try_into().unwrap_or(u64::MAX),
        EdgeRegion::Middle { length, .. } => {
            quotient_above(&(0, out_of_line(squared_moment).unsigned_abs()), length.into())
        }
    }
}

#[inline(never)]
fn offset_from_edge(edge: &[i32; 3], offset: &[i64; 3]) -> [i64; 3] {
    match edge_region(edge, offset) {
        EdgeRegion::End(vector) => vector,
        EdgeRegion::Middle { along, length } => {
            let fraction = SoftFloat::of(along.into()).over(SoftFloat::of(length.into()));
            each_axis(|axis| offset[axis] - i64::from(fraction.multiple(edge[axis].into())))
        }
    }
}

/// A [`full_product`] over a positive `divisor`, exactly, rounded up. Each step stays below the quotient and gains 27 bits.
#[inline(never)]
fn quotient_above(dividend: &(u128, u128), divisor: i128) -> u64 {
    let (reciprocal, mut quotient) = (SoftFloat::of(divisor).reciprocal(), 0_u64);
    while let Some(rest) = SoftFloat::difference(dividend, &full_product(quotient.into(), divisor))
        .filter(|rest| !rest.is_zero())
    {
        let step = rest.times(reciprocal).floor();
        let Some(sum) = quotient.checked_add((step - (step >> 30)).max(1)) else { return u64::MAX };
        quotient = sum;
    }
    quotient
}

/// The point of a triangle from which `offset` leads to `point`.
#[inline(always)]
pub(super) fn point_before(point: [i64; 3], offset: [i64; 3]) -> [I16F16; 3] {
    each_axis(|axis| I16F16::from_bits((point[axis] - offset[axis]) as i32))
}
