//! A box against a node: integer comparisons only.

use fearless_simd::{i16x8, i32x4, prelude::*, u64x2};

use super::{Key, Lanes, Probe};
use crate::{
    math::{Aabb, Number},
    node::{Grid, GridBox, LANES, Node},
    simd::{baseline, each, is_plain},
};

/// For each axis: the greatest minimum and the greatest negated maximum that still overlap a box.
type Ceilings = [[[i16; LANES]; 2]; 3];

#[inline(always)]
fn ceilings(GridBox([min, negated_max]): &GridBox) -> Ceilings {
    core::array::from_fn(|axis| {
        [[negated_max[axis].wrapping_neg(); LANES], [min[axis].wrapping_neg(); LANES]]
    })
}

#[inline(always)]
fn lanes_under(node: &Node, ceilings: &Ceilings) -> u32 {
    let simd = baseline();
    if is_plain(simd) {
        let within = |axis: usize, lane: usize| {
            (0..2).all(|half| node.rows[axis][half][lane] <= ceilings[axis][half][0])
        };
        let overlaps = |lane| within(0, lane) && within(2, lane) && within(1, lane);
        return (0..LANES).fold(0, |mask, lane| mask | u32::from(overlaps(lane)) << lane);
    }
    let row = |row: [[i16; LANES]; 2]| i16x8::load_array(simd, bytemuck::must_cast(row));
    let beyond = |axis: usize| row(node.rows[axis]).simd_gt(row(ceilings[axis]));
    let halves = (beyond(0) | beyond(1) | beyond(2)).to_bitmask() as u32;
    !(halves | halves >> LANES) & 0xf
}

/// Bit `i` is set if lane `i` overlaps `bounds`, which is not empty.
#[inline(always)]
pub(crate) fn overlapping_lanes(node: &Node, bounds: &GridBox) -> u32 {
    lanes_under(node, &ceilings(bounds))
}

/// Bit `4 * i + j` is set if lane `i` of `first` overlaps lane `j` of `second`, on the same grid.
#[inline(always)]
pub(crate) fn overlapping_pairs(first: &Node, second: &Node) -> u16 {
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
    ceilings: Ceilings,
}

impl<S: Number> BoxProbe<S> {
    #[inline(always)]
    pub(crate) fn new(aabb: &Aabb<S>) -> Self {
        Self { aabb: *aabb, ceilings: [[[0; LANES]; 2]; 3] }
    }
}

impl<S: Number> Probe for BoxProbe<S> {
    const ORDERED: bool = false;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        self.ceilings = ceilings(&grid.quantize(&self.aabb));
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        Lanes { mask: lanes_under(node, &self.ceilings), keys: [0; LANES] }
    }
}
