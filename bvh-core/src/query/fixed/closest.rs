//! The point of a triangle that is closest to another.

use fixed::types::I16F16;

use crate::{
    geometry::Corners,
    kernel::fixed::{
        Rough,
        wide::{cross, difference, dot, each_axis, long_dot, narrowed, wide_dot},
    },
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
        let mut best = None::<Closest>;
        for (edge, offset) in self.edges.iter().zip(&self.offsets) {
            if self.inward(edge, offset) <= 0 {
                let rival = closest_on_edge(edge, offset);
                best = best.filter(|best| best.squared <= rival.squared).or(Some(rival));
            }
        }
        best.unwrap_or_else(|| self.closest_on_plane())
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

#[inline(never)]
fn closest_on_edge(&edge: &[i32; 3], &offset: &[i32; 3]) -> Closest {
    let (along, length) = (dot(edge, offset), dot(edge, edge));
    if along <= 0 || along >= length {
        let offset = if along <= 0 { offset } else { each_axis(|axis| offset[axis] - edge[axis]) };
        return Closest { squared: dot(offset, offset) as u64, offset, direction: offset };
    }
    let (moment, share) = (cross(edge, offset), Rough::of(along.into()).over(Rough::of(length.into())));
    let offset = each_axis(|axis| offset[axis] - share.multiple(edge[axis].into()));
    Closest {
        squared: quotient_above([wide_dot(&moment, &moment), 1], length.into()),
        offset,
        direction: offset,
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
