//! A ray in flight, and the vector arithmetic on it: each ray has a quad, so one instruction serves up to four.
//!
//! This is the test of `kernel::slab`, with the same padding, arranged to need no choice by the ray's signs.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::{
    geometry::Ray,
    grid::Grid,
    kernel::{
        slab::{LONGEST_RUN, PAD_PER_CELL, PAD_PER_DISTANCE},
        triangle::{Aim, Shear},
    },
    mesh::leaf::Nearest,
    node::Link,
    number::{Number, power_of_two},
    quads::{MAX_QUADS, join, lanes_where, repeat, shuffle, shuffle_bytes, spread},
};

/// The low byte of a key names the child's lane.
pub(super) const LANE_BITS: i32 = 0xff;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    /// What a node step reads. Three quads, each x, y, z and one more: the depth for each unit of a code, then the
    /// ray's longest axis; the depth of a minimum of zero, then of `tmin`; that of a maximum of zero, then of the
    /// nearest hit. The fourth quad is the ray's slopes and speed.
    pub(super) line: [[f32; 4]; 4],
    /// Along the ray's own axes, then `tmin`.
    pub(super) origin: [f32; 4],
    pub(super) nearest: Nearest,
    /// The ray's position in the batch.
    pub(super) ray: u32,
    /// The subgrid that `line` is for, or [`Link::EMPTY`].
    pub(super) subgrid: Link,
    unused: [u32; 4],
}

impl Slot {
    #[inline(always)]
    pub(super) fn shear(&self) -> Shear {
        let ([x, y, z, _], [slope_x, slope_y, speed, _]) = (self.origin, self.line[3]);
        let aim = Aim { origin: [x, y, z], slope: [slope_x, slope_y], speed };
        Shear { axes: Shear::AXES[self.line[0][3].to_bits() as usize % 4], aim }
    }

    /// Ends the ray at its nearest hit, and gives the greatest key that is still of interest.
    #[inline(always)]
    pub(super) fn shorten(&mut self) -> i32 {
        self.line[2][3] = self.nearest.t * self.line[3][2].abs();
        (self.line[2][3].to_bits() as i32).max(0) | LANE_BITS
    }
}

/// A few rays, ready to be dealt into slots.
pub(super) struct Prepared<I: Simd> {
    pub(super) line: [I::f32s; 4],
    pub(super) origin: I::f32s,
    /// Four bits for each ray, all set if it is valid.
    pub(super) valid: u64,
}

#[inline(always)]
pub(super) fn prepare<I: Simd>(simd: I, rays: [&Ray; MAX_QUADS], grid: &Grid) -> Prepared<I> {
    let origin = join(
        simd,
        core::array::from_fn(
            #[inline(always)]
            |at| rays[at].origin.extend(rays[at].tmin).to_array(),
        ),
    );
    let direction = join(
        simd,
        core::array::from_fn(
            #[inline(always)]
            |at| rays[at].direction.extend(rays[at].tmax).to_array(),
        ),
    );
    let last = lanes_where::<I, I::f32s>(simd, [false, false, false, true]);

    let (x, y, z) = (spread(direction, 0), spread(direction, 1), spread(direction, 2));
    let y_leads = y.abs().simd_gt(x.abs());
    let lead = y_leads.select(y, x);
    let z_leads = z.abs().simd_gt(lead.abs());
    let lead = z_leads.select(z, lead);
    let speed = lead.abs();
    let axis = z_leads
        .select(I::u32s::splat(simd, 2), y_leads.select(I::u32s::splat(simd, 1), I::u32s::splat(simd, 0)));
    let [own_origin, own_direction] = core::array::from_fn(
        #[inline(always)]
        |which| {
            let world = [origin, direction][which];
            z_leads.select(world, y_leads.select(shuffle(world, [2, 0, 1, 3]), shuffle(world, [1, 2, 0, 3])))
        },
    );
    let slopes =
        lanes_where::<I, I::f32s>(simd, [true, true, false, false]).select(own_direction / lead, lead);

    let cell: I::f32s = repeat(simd, grid.exponent.map(power_of_two));
    let centre = repeat::<I, I::i32s>(simd, grid.base).to_float::<I::f32s>() * cell;
    let to_centre = centre - origin;
    let distance = spread(to_centre, 0).abs().max(spread(to_centre, 1).abs()).max(spread(to_centre, 2).abs());
    let pad = distance * PAD_PER_DISTANCE + power_of_two(grid.coarsest_exponent()) * PAD_PER_CELL;
    let run = (speed / direction).min(LONGEST_RUN).max(-LONGEST_RUN);
    let line = [
        // Codes arrive in the high half of a lane.
        last.select(axis.bitcast(), cell * power_of_two(-16) * run),
        last.select(origin * speed, (to_centre - pad) * run),
        last.select(direction * speed, (to_centre + pad) * run),
        slopes,
    ];
    let in_range = origin.abs().simd_le(f32::LIMIT) & direction.abs().simd_le(f32::MAX);
    let valid = last.select(origin.simd_le(direction) & speed.simd_gt(0.0), in_range).to_bitmask();
    Prepared { line, origin: own_origin, valid }
}

/// The children of a few nodes that their rays enter, farthest first.
pub(super) struct Entered<I: Simd> {
    pub(super) links: I::u32s,
    pub(super) keys: I::i32s,
    /// Four bits for each ray, with one set for each child entered.
    pub(super) mask: u64,
}

/// Tests each ray's node. `nodes` and `lines` have been dealt.
#[inline(always)]
pub(super) fn enter<I: Simd>(
    simd: I,
    nodes: [I::f32s; 4],
    [steps, low, high, _]: [I::f32s; 4],
) -> Entered<I> {
    let (mut entry, mut exit) = (spread(low, 3), spread(high, 3));
    for axis in 0..3 {
        let row: I::i32s = nodes[usize::from(axis)].bitcast();
        let step = spread(steps, axis);
        let at_min = widen::<I>(row, 0).mul_add(step, spread(low, axis));
        let at_max = (-widen::<I>(row, 1)).mul_add(step, spread(high, axis));
        (entry, exit) = (entry.max(at_min.min(at_max)), exit.min(at_min.max(at_max)));
    }
    let links: I::u32s = nodes[3].bitcast();
    // With no choice by sign, an empty lane's inverted box looks like a full one.
    let entered = entry.simd_le(exit) & links.simd_ne(Link::EMPTY.0);
    let keys = entry.bitcast::<I::i32s>().max(0) & !LANE_BITS | repeat::<I, I::i32s>(simd, [0, 4, 8, 12]);
    let keys = entered.select(keys, I::i32s::splat(simd, i32::MIN));
    let keys = exchange::<I>(keys, [1, 0, 3, 2]);
    let keys = exchange::<I>(keys, [2, 3, 0, 1]);
    let keys = exchange::<I>(keys, [0, 2, 1, 3]);
    let order = shuffle_bytes(
        keys,
        #[inline(always)]
        |byte| byte & !3,
    ) | 0x0302_0100;
    Entered { links: links.swizzle_dyn_within_blocks(order.to_bytes()), keys, mask: entered.to_bitmask() }
}

/// The four codes in one `half` of each row, times 2¹⁶.
#[inline(always)]
fn widen<I: Simd>(rows: I::i32s, half: u8) -> I::f32s {
    (shuffle_bytes(
        rows,
        #[inline(always)]
        |byte| 8 * half + byte / 4 * 2 + byte % 2,
    ) & !0xffff)
        .to_float()
}

/// One step of a sorting network: of each lane and its partner, the earlier gets the greater.
#[inline(always)]
fn exchange<I: Simd>(keys: I::i32s, partners: [u8; 4]) -> I::i32s {
    let other = shuffle(keys, partners);
    let earlier = [0 < partners[0], 1 < partners[1], 2 < partners[2], false];
    lanes_where::<I, I::i32s>(keys.token(), earlier).select(keys.max(other), keys.min(other))
}
