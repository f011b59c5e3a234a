//! The point of a triangle that is closest to another.

use fixed::types::I16F16;

use crate::{
    geometry::Corners,
    kernel::fixed::{
        Rough,
        wide::{cross, difference, dot, each_axis, long_dot, narrowed, wide_dot},
    },
    vector::apart,
};

/// A triangle and a point, which are less than 2²⁸ bits apart on each axis.
pub(super) struct Seen {
    /// From each corner to the next.
    pub(super) edges: [[i32; 3]; 3],
    /// From each corner to the point.
    pub(super) offsets: [[i32; 3]; 3],
    /// As long as twice the area.
    pub(super) normal: [i64; 3],
}

/// The way from a triangle to a point.
#[derive(Clone, Copy)]
pub(super) struct Closest {
    /// The exact squared distance, rounded up.
    pub(super) squared: u64,
    /// The way itself, to within two bits.
    pub(super) offset: [i32; 3],
    /// Its direction, more finely if that is the normal's. It is zero for a point on the triangle.
    pub(super) direction: [i32; 3],
}

impl Seen {
    #[inline]
    pub(super) fn new(point: [I16F16; 3], corners: &Corners<I16F16>) -> Self {
        let edges = each_axis(|corner| difference(corners[(corner + 1) % 3], corners[corner]));
        Self {
            edges,
            offsets: each_axis(|corner| difference(point, corners[corner])),
            normal: cross(edges[0], edges[1]),
        }
    }

    /// How far `vector` leads inward from `edge`, seen along the normal, in some unit of that edge's.
    #[inline(never)]
    pub(super) fn inward(&self, edge: &[i32; 3], vector: &[i32; 3]) -> i128 {
        wide_dot(&cross(*edge, *vector), &self.normal)
    }

    /// The normal, held within 2³⁰, reversed if `side` is negative and zero if it is zero.
    pub(super) fn facing(&self, side: i128) -> [i32; 3] {
        narrowed(self.normal).map(|component| component * side.signum() as i32)
    }

    /// A point right over an edge counts as outside it, as all points do if the triangle has no area.
    pub(super) fn closest(&self) -> Closest {
        let (mut squared, mut nearest) = (u64::MAX, None);
        for (edge, offset) in self.edges.iter().zip(&self.offsets) {
            if self.inward(edge, offset) <= 0
                && let rival = squared_to_edge(edge, offset)
                && rival < squared
            {
                (squared, nearest) = (rival, Some((edge, offset)));
            }
        }
        let Some((edge, offset)) = nearest else { return self.closest_on_plane() };
        let offset = way_from_edge(edge, offset);
        Closest { squared, offset, direction: offset }
    }

    #[inline(never)]
    fn closest_on_plane(&self) -> Closest {
        let (height, area) = (long_dot(self.normal, self.offsets[0]), wide_dot(&self.normal, &self.normal));
        let share = Rough::of(height).over(Rough::of(area));
        Closest {
            squared: quotient_above([height, height], area),
            offset: self.normal.map(|component| share.multiple((component * height.signum() as i64).into())),
            direction: self.facing(height),
        }
    }
}

/// The part of an edge that is closest to a point.
enum Beside {
    /// With the way from that end.
    End([i32; 3]),
    /// At the share `along / length` of it.
    Middle { along: i64, length: i64 },
}

#[inline(never)]
fn beside_edge(&edge: &[i32; 3], &offset: &[i32; 3]) -> Beside {
    match (dot(edge, offset), dot(edge, edge)) {
        (..=0, _) => Beside::End(offset),
        (along, length) if along >= length => Beside::End(each_axis(|axis| offset[axis] - edge[axis])),
        (along, length) => Beside::Middle { along, length },
    }
}

#[inline(never)]
fn squared_to_edge(edge: &[i32; 3], offset: &[i32; 3]) -> u64 {
    let squared_moment = || {
        let moment = cross(*edge, *offset);
        wide_dot(&moment, &moment)
    };
    match beside_edge(edge, offset) {
        Beside::End(way) => dot(way, way) as u64,
        Beside::Middle { length, .. } => quotient_above([apart(squared_moment), 1], length.into()),
    }
}

#[inline(never)]
fn way_from_edge(edge: &[i32; 3], offset: &[i32; 3]) -> [i32; 3] {
    match beside_edge(edge, offset) {
        Beside::End(way) => way,
        Beside::Middle { along, length } => {
            let share = Rough::of(along.into()).over(Rough::of(length.into()));
            each_axis(|axis| offset[axis] - share.multiple(edge[axis].into()))
        }
    }
}

/// The product of `factors` over a positive `divisor`, exactly, rounded up. Each step stays below the quotient and
/// gains 27 bits.
#[inline(never)]
fn quotient_above(factors: [i128; 2], divisor: i128) -> u64 {
    let (reciprocal, mut quotient) = (Rough::of(divisor).reciprocal(), 0_u64);
    while let Some(rest) = Rough::excess(factors, [quotient.into(), divisor]).filter(|rest| !rest.is_zero()) {
        let step = rest.times(reciprocal).floor();
        quotient += (step - (step >> 30)).max(1);
    }
    quotient
}
