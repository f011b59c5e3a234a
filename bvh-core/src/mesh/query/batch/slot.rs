//! A ray of the stream, and the vector arithmetic on it: each ray has a quad, so one instruction serves up to four.
//!
//! This is the slab test of `probe/float/slab.rs`, arranged to need no choice by the signs of the ray's direction.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::{
    math::{Ray, float::power_of_two},
    mesh::query::simd_leaf::{BestHit, ShearQuads, shear_quads},
    node::{Grid, Link},
    probe::{RayOnGrid, inverse_slopes},
    simd::{MAX_QUADS, each, join, lanes_where, quad, repeat, shuffle, shuffle_bytes, spread, widening},
};

/// The low byte of a key names the child's lane.
pub(super) const LANE_BITS: i32 = 0xff;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    /// What a node step reads. Three quads, each x, y, z and one more: the z for each unit of a code; the z
    /// of a minimum of zero, then that of `tmin`; the z of a maximum of zero, then that of the nearest hit.
    pub(super) slab: [[f32; 4]; 3],
    /// The ray's position in the batch.
    pub(super) ray: u32,
    /// The subgrid that `slab` is for, or [`Link::EMPTY`].
    pub(super) subgrid: Link,
    pub(super) nearest: BestHit,
    /// What a leaf step reads.
    pub(super) sheared: ShearQuads,
    unused: [u32; 4],
}

impl Slot {
    /// `slab`, and the quad after it.
    #[inline(always)]
    pub(super) fn first_quads(&self) -> &[[f32; 4]; 4] {
        &bytemuck::must_cast_ref::<_, [_; 2]>(self)[0]
    }

    /// Ends the ray at its nearest hit, and gives the greatest key that is still of interest.
    #[inline(always)]
    pub(super) fn shorten(&mut self) -> i32 {
        self.slab[2][3] = self.nearest.t * self.sheared[1][2].abs();
        (self.slab[2][3].to_bits() as i32).max(0) | LANE_BITS
    }
}

/// A few valid rays, ready to be written to slots.
pub(super) struct Prepared<I: Simd> {
    slab: [I::f32s; 3],
    sheared: [I::f32s; 2],
}

impl<I: Simd> Prepared<I> {
    #[inline(always)]
    pub(super) fn write(&self, at: usize, slot: &mut Slot) {
        slot.slab = each!(part in [0, 1, 2] => quad(self.slab[part], at));
        slot.sheared = each!(part in [0, 1] => quad(self.sheared[part], at));
    }
}

#[inline(always)]
pub(super) fn prepare<I: Simd>(simd: I, rays: [&Ray; MAX_QUADS], grid: &Grid, reach: f32) -> Prepared<I> {
    let [origin, direction] =
        each!(half in [0, 1] => join(simd, each!(at in [0, 1, 2, 3] => rays[at].quads()[half])));
    let last = lanes_where::<I, I::f32s>(simd, [false, false, false, true]);

    let sheared = shear_quads(origin, direction);
    let speed = spread(sheared[1], 2).abs();

    let on_grid = RayOnGrid::new(origin, grid);
    let (pad, inverse) = (on_grid.padding(I::f32s::splat(simd, reach)), inverse_slopes(speed, direction));
    let RayOnGrid { cell, to_centre } = on_grid;
    let slab = [
        // Codes arrive in the high half of a lane.
        cell * power_of_two(-16) * inverse,
        last.select(origin * speed, (to_centre - pad) * inverse),
        last.select(direction * speed, (to_centre + pad) * inverse),
    ];
    Prepared { slab, sheared }
}

/// The children of a few nodes that their rays enter, farthest first.
pub(super) struct Entered<I: Simd> {
    pub(super) links: I::u32s,
    pub(super) keys: I::i32s,
    /// Four bits for each ray, with one set for each child entered.
    pub(super) mask: u64,
}

/// Tests each ray's node. `nodes` and `slabs` have been [transposed](crate::simd::transpose_lines).
#[inline(always)]
pub(super) fn enter<I: Simd>(
    simd: I,
    nodes: [I::f32s; 4],
    [steps, low, high, _]: [I::f32s; 4],
) -> Entered<I> {
    let [x, y, z] = each!(axis in [0, 1, 2] => {
        let (row, step) = (nodes[usize::from(axis)].bitcast(), spread(steps, axis));
        let at_min = widen::<I>(row, 0).mul_add(step, spread(low, axis));
        let at_max = (-widen::<I>(row, 1)).mul_add(step, spread(high, axis));
        [at_min.min(at_max), at_min.max(at_max)]
    });
    let entry = x[0].max(y[0]).max(z[0].max(spread(low, 3)));
    let exit = x[1].min(y[1]).min(z[1].min(spread(high, 3)));
    let links: I::u32s = nodes[3].bitcast();
    // With no choice by sign, an empty lane's inverted box looks like a full one.
    let entered = entry.simd_le(exit) & links.simd_ne(Link::EMPTY.0);
    let keys = entry.bitcast::<I::i32s>().max(0) & !LANE_BITS | repeat::<I, I::i32s>(simd, [0, 4, 8, 12]);
    let keys = entered.select(keys, I::i32s::splat(simd, i32::MIN));
    let keys = exchange::<I>(keys, [1, 0, 3, 2]);
    let keys = exchange::<I>(keys, [2, 3, 0, 1]);
    let keys = exchange::<I>(keys, [0, 2, 1, 3]);
    let order = shuffle_bytes(keys, [0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c]) | 0x0302_0100;
    Entered { links: links.swizzle_dyn_within_blocks(order.to_bytes()), keys, mask: entered.to_bitmask() }
}

/// The four codes in one `half` of each row, times 2¹⁶.
#[inline(always)]
fn widen<I: Simd>(rows: I::i32s, half: u32) -> I::f32s {
    shuffle_bytes(rows, widening(half)).to_float()
}

/// One step of a sorting network: of each lane and its partner, the earlier gets the greater.
#[inline(always)]
fn exchange<I: Simd>(keys: I::i32s, partners: [u8; 4]) -> I::i32s {
    let other = shuffle(keys, partners);
    let earlier = [0 < partners[0], 1 < partners[1], 2 < partners[2], false];
    lanes_where::<I, I::i32s>(keys.token(), earlier).select(keys.max(other), keys.min(other))
}
