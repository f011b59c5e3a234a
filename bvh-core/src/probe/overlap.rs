//! A box or a node against a node: integer comparisons only.

use fearless_simd::{i16x8, i32x4, prelude::*, u64x2};

use super::{Key, Lanes, Probe};
use crate::{
    config::HAS_SIMD,
    math::{Aabb, Number},
    node::{Grid, GridBox, LANES, Link, Node},
    simd::{baseline, each, is_plain},
};

/// An [inverted](GridBox::inverted) box, in every lane of a node's rows.
type Limits = [[[i16; LANES]; 2]; 3];

#[inline(always)]
fn limits(bounds: &GridBox) -> Limits {
    let GridBox([min, negated_max]) = bounds.inverted();
    core::array::from_fn(|axis| [[min[axis]; LANES], [negated_max[axis]; LANES]])
}

/// Bit `i` is set if lane `i` overlaps the box that `limits` were made from, which is not empty.
#[inline(always)]
fn overlapping_lanes(node: &Node, limits: &Limits) -> u32 {
    let simd = baseline();
    if is_plain(simd) {
        let within = |axis: usize, lane: usize| {
            (0..2).all(|half| node.rows[axis][half][lane] <= limits[axis][half][0])
        };
        let overlaps = |lane| within(0, lane) && within(2, lane) && within(1, lane);
        return (0..LANES).fold(0, |mask, lane| mask | u32::from(overlaps(lane)) << lane);
    }
    let row = |row: [[i16; LANES]; 2]| i16x8::load_array(simd, bytemuck::must_cast(row));
    let beyond = |axis: usize| row(node.rows[axis]).simd_gt(row(limits[axis]));
    let halves = (beyond(0) | beyond(1) | beyond(2)).to_bitmask() as u32;
    !(halves | halves >> LANES) & 0xf
}

/// [`overlapping_pairs`], one lane of `first` at a time. `bounds_of` gives that lane's box on `second`'s grid.
#[inline(always)]
pub(crate) fn overlapping_pairs_by_lane(
    first: &Node,
    second: &Node,
    wanted: u16,
    bounds_of: impl Fn(usize) -> GridBox,
) -> u16 {
    let mut pairs = 0;
    for lane in 0..LANES {
        if wanted >> (LANES * lane) & 0xf != 0 && first.links[lane] != Link::EMPTY {
            pairs |= overlapping_lanes(second, &limits(&bounds_of(lane))) << (LANES * lane);
        }
    }
    pairs as u16
}

/// Bit `4 * i + j` is set if lane `i` of `first` overlaps lane `j` of `second`, on the same grid. Bits that are not
/// `wanted` may be left clear.
#[inline(always)]
pub(crate) fn overlapping_pairs(first: &Node, second: &Node, wanted: u16) -> u16 {
    if !HAS_SIMD {
        return overlapping_pairs_by_lane(first, second, wanted, |lane| first.bounds(lane));
    }
    let simd = baseline();
    let row = |row: [[i16; LANES]; 2]| i16x8::load_array(simd, bytemuck::must_cast(row));
    // A minimum plus the other's negated maximum is the gap between them.
    let [x, y, z] = each!(axis in [0, 1, 2] => {
        let (ours, theirs) = (row(first.rows[axis]), row(second.rows[axis]).bitcast::<u64x2<_>>());
        let ((min, negated_max), (their_min, their_negated_max)) = (ours.interleave(ours), theirs.interleave(theirs));
        let [min, negated_max] = each!(twice in [min, negated_max] => {
            let twice = twice.bitcast::<i32x4<_>>();
            <[_; 2]>::from(twice.interleave(twice))
        });
        each!(half in [0, 1] => {
            let below = min[half].bitcast::<i16x8<_>>().saturating_add(their_negated_max.bitcast::<i16x8<_>>());
            below.max(negated_max[half].bitcast::<i16x8<_>>().saturating_add(their_min.bitcast::<i16x8<_>>()))
        })
    });
    let [low, high] = each!(half in [0, 1] => x[half].max(y[half]).max(z[half]));
    !low.saturating_narrow(high).simd_gt(0).to_bitmask() as u16
}

/// Wants the children whose boxes overlap a box.
#[derive(Clone)]
pub(crate) struct BoxProbe<S: Number> {
    aabb: Aabb<S>,
    limits: Limits,
}

impl<S: Number> BoxProbe<S> {
    #[inline(always)]
    pub(crate) fn new(aabb: &Aabb<S>) -> Self {
        Self { aabb: *aabb, limits: [[[0; LANES]; 2]; 3] }
    }
}

impl<S: Number> Probe for BoxProbe<S> {
    const ORDERED: bool = false;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        self.limits = limits(&grid.quantize(&self.aabb));
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        Lanes { mask: overlapping_lanes(node, &self.limits), keys: [0; LANES] }
    }
}
