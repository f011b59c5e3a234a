//! The leaf step of rays in flight, in two loops: all the arithmetic with no branch, then the few hits.

use core::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x8, f32x16, prelude::*, u32x8};

use super::{
    flight::Flight,
    queue::SLOTS,
    slot::Slot,
    stacks::{bottom, slot_of},
};
use crate::{
    kernel::{Crossing, triangle::Aim},
    mesh::{
        Triangles,
        leaf::{Answer, Meeting, load, used_lanes},
    },
    node::{Leaf, Link, MAX_LEAF},
    quads::bytes_of,
    vector::each,
};

/// What the first loop leaves for the second, by position in the queue.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Meetings {
    /// The rows of `t`, `u` and `v`.
    crossings: [[[f32; MAX_LEAF]; SLOTS + 2]; 3],
    /// Each entry with more to do: its position, its hits and its doubtful lanes.
    pending: [[u8; 4]; SLOTS + 16],
}

impl<I: Simd> Flight<'_, I> {
    #[inline(always)]
    pub(super) fn step_leaves<A: Answer>(&mut self, answers: &mut [A]) -> Option<()> {
        let len = core::mem::take(&mut self.room.at_leaf.len).min(SLOTS);
        self.room.stepped.len = len;
        // Matched once, so that each loop is compiled for one layout.
        self.simd.vectorize(
            #[inline(always)]
            || match self.view.triangles {
                Triangles::Packed(words) => {
                    let pending = self.meet(&Triangles::Packed(words), len, answers)?;
                    self.take_hits(&Triangles::Packed(words), pending, answers)
                }
                Triangles::Indexed(tags, mesh) => {
                    let pending = self.meet(&Triangles::Indexed(tags, mesh), len, answers)?;
                    self.take_hits(&Triangles::Indexed(tags, mesh), pending, answers)
                }
            },
        )
    }

    /// Tests every ray's leaf, two at a time where a register holds both, and counts those left pending.
    #[inline(always)]
    fn meet<A: Answer>(
        &mut self,
        triangles: &Triangles<'_, f32>,
        len: usize,
        answers: &mut [A],
    ) -> Option<usize> {
        let (simd, room) = (self.simd, &mut *self.room);
        let together = if I::f32s::LEN == 2 * MAX_LEAF { 2 } else { 1 };
        let mut pending = 0;
        for first in (0..len).step_by(together) {
            let positions = [first, (first + together - 1).min(len - 1)];
            let cursors = each!(which in [0, 1] => room.at_leaf.cursors[positions[which] % SLOTS]);
            let slots = each!(which in [0, 1] => &room.slots[slot_of(cursors[which])]);
            // A change of grid is tested as a leaf with no triangles, and left pending.
            let leaves = each!(which in [0, 1] => {
                Link(room.at_leaf.links[positions[which] % SLOTS]).as_leaf().unwrap_or(Leaf { first: 0, count: 0 })
            });
            let [t, u, v] = &mut room.meetings.crossings;
            let rows = each!(row in [t, u, v] => row.get_mut(first..first + together)?.as_flattened_mut());
            let [hits, doubtful] = if const { I::f32s::LEN == 2 * MAX_LEAF } {
                let [one, other] =
                    each!(which in [0, 1] => load(simd, triangles, leaves[which], slots[which].axes())?);
                let corners = each!(at in [0, 1, 2] => each!(along in [0, 1, 2] => one[at][along].combine(other[at][along])));
                let [one, other] =
                    each!(slot in [slots[0], slots[1]] => f32x8::from_slice(simd, slot.aim.as_flattened()));
                let both = one.combine(other);
                let values = each!(value in [0, 1, 2, 3, 4, 5, 6] => spread_in_halves(both, value));
                let tmax =
                    f32x8::splat(simd, slots[0].nearest.t).combine(f32x8::splat(simd, slots[1].nearest.t));
                let used = used_lanes(leaves[0]) | used_lanes(leaves[1]) << MAX_LEAF;
                meet::<I, _, A>(values, tmax, corners, used, rows)
            } else {
                let Slot { aim, nearest, .. } = slots[0];
                let values =
                    each!(value in [0, 1, 2, 3, 4, 5, 6] => f32x8::splat(simd, aim.as_flattened()[value]));
                let corners = load(simd, triangles, leaves[0], slots[0].axes())?;
                meet::<I, _, A>(values, f32x8::splat(simd, nearest.t), corners, used_lanes(leaves[0]), rows)
            };
            each!(which in [0, 1] => if which < together {
                let [hits, doubtful] = each!(lanes in [hits, doubtful] => (lanes >> (which * MAX_LEAF)) as u8);
                let (mut next, mut has_more) = (cursors[which] - 1, (doubtful != 0) | (leaves[which].count == 0));
                if A::ANY {
                    *answers.get_mut(slots[which].ray as usize)? = select_unpredictable(hits != 0, A::BLOCKED, A::MISS);
                    next = select_unpredictable(hits != 0, bottom(slot_of(cursors[which])), next);
                    has_more &= hits == 0;
                } else {
                    has_more |= hits != 0;
                }
                room.stepped.cursors[first % SLOTS + which] = next;
                *room.meetings.pending.get_mut(pending)? = [(first + which) as u8, hits, doubtful, 0];
                pending += usize::from(has_more & (first + which < len));
            });
        }
        Some(pending)
    }

    #[inline(always)]
    fn take_hits<A: Answer>(
        &mut self,
        triangles: &Triangles<'_, f32>,
        pending: usize,
        answers: &mut [A],
    ) -> Option<()> {
        for index in 0..pending.min(SLOTS) {
            let room = &mut *self.room;
            let [position, hits, doubtful, _] = room.meetings.pending[index];
            let position = usize::from(position) % SLOTS;
            let (cursor, link) = (room.at_leaf.cursors[position], Link(room.at_leaf.links[position]));
            let Some(leaf) = link.as_leaf() else {
                core::hint::cold_path();
                self.room.stepped.cursors[position] = self.change_grid(cursor, link)?;
                continue;
            };
            let slot = &mut room.slots[slot_of(cursor)];
            let answer = answers.get_mut(slot.ray as usize)?;
            let [t, u, v] = each!(row in [0, 1, 2] => &room.meetings.crossings[row][position]);
            if !A::ANY {
                slot.nearest.take(triangles, leaf, hits.into(), Crossing { t, u, v }, answer);
            }
            if doubtful != 0 {
                let ray = self.rays.get(slot.ray as usize)?;
                slot.nearest = slot.nearest.settle(&self.view.triangles, leaf, doubtful.into(), ray, answer);
            }
            if !A::ANY {
                room.stepped.cursors[position] = room.stacks.cull::<I, A>(self.simd, cursor, slot.shorten());
            } else if slot.nearest.is_found() {
                room.stepped.cursors[position] = bottom(slot_of(cursor));
            }
        }
        Some(())
    }
}

/// Gives the hits and the doubtful lanes, and writes the crossings to `rows`. `values` are those of [`Slot::aim`].
#[inline(always)]
fn meet<I: Simd, V: SimdFloat<I, Element = f32>, A: Answer>(
    [x, y, z, tmin, slope_x, slope_y, speed]: [V; 7],
    tmax: V,
    corners: [[V; 3]; 3],
    used: u32,
    rows: [&mut [f32]; 3],
) -> [u32; 2] {
    let sighting = Aim { origin: [x, y, z], slope: [slope_x, slope_y], speed }.sight(corners);
    let Meeting { crossing, hits, doubtful } =
        Meeting::new(&sighting, sighting.inside() & used, speed, [tmin, tmax]);
    if !A::ANY {
        let [t, u, v] = rows;
        each!((row, values) in [(t, crossing.t), (u, crossing.u), (v, crossing.v)] => values.store_slice(row));
    }
    [hits, doubtful]
}

/// Fills each half of the vector with its own `lane`.
#[inline(always)]
fn spread_in_halves<I: Simd>(both: f32x16<I>, lane: u8) -> f32x16<I> {
    let [low, high] = each!(half in [0, 8] => u32x8::splat(both.simd, bytes_of(half + lane)));
    both.swizzle_dyn(low.combine(high).to_bytes())
}
