//! The stacks of all the stream's rays.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use super::{
    entry_points::{EntryPoints, MAX_ENTRY_POINTS},
    queue::{Cursor, SLOTS},
};
use crate::{
    mesh::query::answer::Answer,
    node::{LANES, Link},
    simd::compress,
    walk::STACK_ENTRIES,
};

/// A stack's places: an odd number of cache lines, so that the stacks' bottoms spread over the cache's sets.
const STACK: usize = 9 * 16;
// The end marker, the entry points, a whole walk below it, and a vector that is written past the top.
const _: () = assert!(STACK >= 1 + MAX_ENTRY_POINTS + STACK_ENTRIES + 16);
/// The places of all stacks, as a power of two so that a mask bounds them.
const PLACES: usize = ((SLOTS + 1) * STACK).next_power_of_two();

/// The cursor of a slot whose ray has popped the [`Link::EMPTY`] at the bottom of its stack.
#[inline(always)]
pub(super) const fn bottom(slot: usize) -> Cursor {
    (slot << 16 | (slot * STACK)) as Cursor
}

#[inline(always)]
pub(super) fn slot_of(cursor: Cursor) -> usize {
    (cursor >> 16) as usize % (2 * SLOTS)
}

#[inline(always)]
fn place_of(cursor: Cursor) -> usize {
    cursor as usize % PLACES
}

/// Any-hit rays keep no keys.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stacks {
    links: [u32; PLACES + 16],
    keys: [i32; PLACES + 16],
}

impl Stacks {
    #[inline(always)]
    pub(super) fn link(&self, cursor: Cursor) -> Link {
        Link(self.links[place_of(cursor)])
    }

    /// Writes a link that is never culled.
    #[inline(always)]
    pub(super) fn put(&mut self, cursor: Cursor, link: Link) {
        (self.links[place_of(cursor)], self.keys[place_of(cursor)]) = (link.0, i32::MIN);
    }

    /// Writes all four children from `cursor` up; the caller steps over only those entered.
    #[inline(always)]
    pub(super) fn put_children<A: Answer>(
        &mut self,
        cursor: Cursor,
        links: [u32; LANES],
        keys: [i32; LANES],
    ) {
        let place = place_of(cursor);
        self.links[place..place + LANES].copy_from_slice(&links);
        if !A::ANY {
            self.keys[place..place + LANES].copy_from_slice(&keys);
        }
    }

    /// Writes the `kept` lanes from `cursor` up, and gives the cursor above them.
    #[inline(always)]
    fn put_kept<I: Simd, A: Answer>(
        &mut self,
        cursor: Cursor,
        links: I::u32s,
        keys: I::i32s,
        kept: I::mask32s,
    ) -> Cursor {
        let places = place_of(cursor)..place_of(cursor) + I::u32s::LEN;
        let [links, keys] = compress::<I, 2>([links, keys.bitcast()], kept);
        links.store_slice(&mut self.links[places.clone()]);
        if !A::ANY {
            keys.bitcast::<I::i32s>().store_slice(&mut self.keys[places]);
        }
        cursor + kept.to_bitmask().count_ones()
    }

    /// Fills an empty stack with the `entry_points` that its `ray` enters, and gives the cursor of the nearest.
    #[inline(always)]
    pub(super) fn seed<I: Simd, A: Answer>(
        &mut self,
        simd: I,
        bottom: Cursor,
        entry_points: &EntryPoints,
        ray: usize,
    ) -> Cursor {
        let mut top = bottom + 1;
        for first in (0..MAX_ENTRY_POINTS).step_by(I::u32s::LEN).take_while(|&first| first < entry_points.len)
        {
            let lanes = first..first + I::u32s::LEN;
            let entering = I::u32s::from_slice(simd, &entry_points.entering[ray / 32 % 2][lanes.clone()]);
            let links = I::u32s::from_slice(simd, &entry_points.links[lanes.clone()]);
            let keys = I::i32s::from_slice(simd, &entry_points.keys[lanes]);
            top = self.put_kept::<I, A>(top, links, keys, (entering & (1 << (ray % 32))).simd_ne(0));
        }
        top - 1
    }

    /// Drops the entries below `cursor` whose keys are beyond `limit`, and gives the cursor of the topmost left.
    #[inline(always)]
    pub(super) fn cull<I: Simd, A: Answer>(&mut self, simd: I, cursor: Cursor, limit: i32) -> Cursor {
        let (mut from, mut to) = (bottom(slot_of(cursor)), bottom(slot_of(cursor)));
        loop {
            let places = place_of(from)..place_of(from) + I::u32s::LEN;
            let keys = I::i32s::from_slice(simd, &self.keys[places.clone()]);
            let links = I::u32s::from_slice(simd, &self.links[places]);
            let kept = keys.simd_le(limit) & first_lanes(simd, cursor.wrapping_sub(from) as usize);
            to = self.put_kept::<I, A>(to, links, keys, kept);
            from += I::u32s::LEN as Cursor;
            if from >= cursor {
                return to - 1;
            }
        }
    }
}

#[inline(always)]
pub(super) fn first_lanes<I: Simd>(simd: I, count: usize) -> I::mask32s {
    I::i32s::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15][..I::i32s::LEN])
        .simd_lt(count as i32)
}
