//! Rays in flight: each has a stack of its own, and waits in a queue for its next step.
//!
//! A round takes one step for every ray in a queue, with no branch on the data, then routes the rays to the queues
//! that their popped links call for.

use core::{array::from_fn, hint::select_unpredictable, ops::Range};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use super::{
    queue::{Cursor, Queue, SLOTS},
    slot::{Slot, enter, prepare},
};
use crate::{
    geometry::Ray,
    mesh::{
        MeshView, Triangles,
        leaf::{Answer, Nearest},
        triangles::PACKED_WORDS,
    },
    node::{LANES, Link, Target},
    quads::{MAX_QUADS, deal, quad, quads},
    vector::prefetch,
    walk::STACK_ENTRIES,
};

/// A stack's places: an odd number of cache lines, so that the stacks' bottoms spread over the cache's sets.
const STACK: usize = 7 * 16;
const _: () = assert!(STACK > (STACK_ENTRIES + 1).next_multiple_of(16) - 1);
/// The places of all stacks, as a power of two so that a mask bounds them.
const PLACES: usize = ((SLOTS + 1) * STACK).next_power_of_two();
/// The cursor that fills up a vector when the rays run out. Its slot and stack belong to no ray.
const IDLE: Cursor = bottom(SLOTS) + 1;
/// A tree of more bytes than this is taken not to stay in the second-level cache.
const CACHED_BYTES: usize = 1 << 19;

/// The cursor of a slot whose ray has popped the [`Link::EMPTY`] at the bottom of its stack.
const fn bottom(slot: usize) -> Cursor {
    (slot << 16 | (slot * STACK)) as Cursor
}

#[inline(always)]
fn slot_of(cursor: Cursor) -> usize {
    (cursor >> 16) as usize % (2 * SLOTS)
}

#[inline(always)]
fn place_of(cursor: Cursor) -> usize {
    cursor as usize % PLACES
}

/// The caller's scratch. Nothing in it is read before this call has written it, but for lanes that are ignored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Room {
    slots: [Slot; 2 * SLOTS],
    links: [u32; PLACES + 16],
    keys: [i32; PLACES + 16],
    /// The rays that have just taken a step.
    stepped: Queue,
    at_node: Queue,
    /// Those at a leaf, or at a change of grid.
    at_leaf: Queue,
    finished: Queue,
    free: Queue,
}

pub(super) struct Flight<'a, I> {
    simd: I,
    view: &'a MeshView<'a>,
    rays: &'a [Ray],
    room: &'a mut Room,
    prefetches: bool,
}

impl<'a, I: Simd> Flight<'a, I> {
    #[inline(always)]
    pub(super) fn new(simd: I, view: &'a MeshView<'a>, rays: &'a [Ray], room: &'a mut Room) -> Self {
        for queue in [&mut room.stepped, &mut room.at_node, &mut room.at_leaf, &mut room.finished] {
            queue.len = 0;
        }
        room.free.len = SLOTS.min(rays.len());
        for slot in 0..room.free.len {
            room.free.cursors[slot] = bottom(slot);
            (room.links[slot * STACK], room.keys[slot * STACK]) = (Link::EMPTY.0, i32::MIN);
        }
        room.slots[SLOTS] = Slot::zeroed();
        Self { simd, view, rays, room, prefetches: view.bytes() > CACHED_BYTES }
    }

    /// Flies until all of `waiting` have taken off or, if there are none, until every ray has landed.
    #[inline(always)]
    pub(super) fn advance<A: Answer>(&mut self, mut waiting: Range<usize>, answers: &mut [A]) -> Option<()> {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let landing = waiting.is_empty();
                loop {
                    self.admit(&mut waiting)?;
                    let room = &*self.room;
                    if waiting.is_empty()
                        && (!landing || room.at_node.len + room.at_leaf.len + room.finished.len == 0)
                    {
                        return Some(());
                    }
                    // Short queues wait while there is other work: every loop's end is a wrong guess.
                    while self.room.at_node.len > 0 {
                        self.step_nodes::<A>()?;
                        self.route()?;
                        if self.room.at_node.len < SLOTS / 2
                            && self.room.at_node.len < self.room.at_leaf.len + self.room.finished.len
                        {
                            break;
                        }
                    }
                    self.step_leaves::<A>()?;
                    self.route()?;
                    self.land(answers)?;
                }
            },
        )
    }

    #[inline(always)]
    fn admit(&mut self, waiting: &mut Range<usize>) -> Option<()> {
        let room = &mut *self.room;
        let count = waiting.len().min(room.free.len);
        let rays = self.rays.get(waiting.start..waiting.start + count)?;
        room.free.len -= count;
        let free = room.free.cursors.get_mut(room.free.len..)?;
        free.get_mut(count..count + MAX_QUADS)?.fill(bottom(SLOTS));
        for first in (0..count).step_by(quads::<I>()) {
            let group: [&Ray; MAX_QUADS] = from_fn(
                #[inline(always)]
                |at| &rays[(first + at).min(count - 1)],
            );
            let prepared = prepare(self.simd, group, self.view.hierarchy.grid);
            let cursors = free.get(first..)?.first_chunk::<MAX_QUADS>()?;
            for at in 0..quads::<I>() {
                let slot = &mut room.slots[slot_of(cursors[at])];
                slot.line = from_fn(
                    #[inline(always)]
                    |part| quad(&prepared.line[part], at),
                );
                slot.origin = quad(&prepared.origin, at);
                slot.nearest = Nearest::within(group[at].tmax);
                (slot.ray, slot.subgrid) = ((waiting.start + first + at) as u32, Link::EMPTY);
                if first + at >= count {
                } else if prepared.valid >> (4 * at) & 0xf == 0xf {
                    room.at_node.push(cursors[at] + 1, self.view.hierarchy.root)?;
                } else {
                    room.finished.push(cursors[at], Link::EMPTY)?;
                }
            }
        }
        waiting.start += count;
        Some(())
    }

    #[inline(always)]
    fn step_nodes<A: Answer>(&mut self) -> Option<()> {
        let Room { slots, links, keys, stepped, at_node, .. } = &mut *self.room;
        let nodes = self.view.hierarchy.nodes;
        let len = core::mem::take(&mut at_node.len).min(SLOTS);
        at_node.cursors[len..len + MAX_QUADS].fill(IDLE);
        at_node.links[len..len + MAX_QUADS].fill(self.view.hierarchy.root.0);
        for first in (0..len).step_by(quads::<I>()) {
            let cursors = *at_node.cursors.get(first..)?.first_chunk::<MAX_QUADS>()?;
            let targets = at_node.links.get(first..)?.first_chunk::<MAX_QUADS>()?;
            let [mut rows, mut lines] = [[&slots[SLOTS].line; MAX_QUADS]; 2];
            for at in 0..quads::<I>() {
                rows[at] = bytemuck::must_cast_ref(nodes.get(Link(targets[at]).index())?);
                lines[at] = &slots[slot_of(cursors[at])].line;
            }
            let entered = enter(self.simd, deal(self.simd, rows), deal(self.simd, lines));
            for (at, cursor) in cursors.into_iter().enumerate().take(quads::<I>()) {
                let place = place_of(cursor);
                links[place..place + LANES].copy_from_slice(&quad(&entered.links, at));
                if !A::ANY {
                    keys[place..place + LANES].copy_from_slice(&quad(&entered.keys, at));
                }
                stepped.cursors[first + at] = cursor + (entered.mask >> (4 * at) & 0xf).count_ones() - 1;
            }
        }
        stepped.len = len;
        Some(())
    }

    #[inline(always)]
    fn step_leaves<A: Answer>(&mut self) -> Option<()> {
        let len = core::mem::take(&mut self.room.at_leaf.len).min(SLOTS);
        // Matched once, so that each loop is compiled for one layout.
        match self.view.triangles {
            Triangles::Packed(words) => self.step_leaves_in::<A>(&Triangles::Packed(words), len),
            Triangles::Indexed(tags, mesh) => self.step_leaves_in::<A>(&Triangles::Indexed(tags, mesh), len),
        }?;
        self.room.stepped.len = len;
        Some(())
    }

    #[inline(always)]
    fn step_leaves_in<A: Answer>(&mut self, triangles: &Triangles<'_, f32>, len: usize) -> Option<()> {
        for at in 0..len {
            let (cursor, link) = (self.room.at_leaf.cursors[at], Link(self.room.at_leaf.links[at]));
            let Some(leaf) = link.as_leaf() else {
                core::hint::cold_path();
                self.room.stepped.cursors[at] = self.change_grid(cursor, link)?;
                continue;
            };
            let slot = &mut self.room.slots[slot_of(cursor)];
            let shear = slot.shear();
            slot.nearest.test_leaf::<I, A, true>(self.simd, triangles, leaf, &shear, slot.origin[3])?;
            self.room.stepped.cursors[at] = if A::ANY {
                select_unpredictable(slot.nearest.is_found(), bottom(slot_of(cursor)), cursor - 1)
            } else {
                let limit = slot.shorten();
                self.cull(cursor, limit)? - 1
            };
        }
        Some(())
    }

    /// Drops the entries below `cursor` whose keys are beyond `limit`, and gives the cursor above the rest.
    #[inline(always)]
    fn cull(&mut self, cursor: Cursor, limit: i32) -> Option<Cursor> {
        let Room { links, keys, .. } = &mut *self.room;
        let (simd, width) = (self.simd, I::i32s::LEN);
        let (mut from, mut to) = (bottom(slot_of(cursor)), bottom(slot_of(cursor)));
        loop {
            let (source, target) = (place_of(from), place_of(to));
            let old_keys = I::i32s::from_slice(simd, &keys[source..source + width]);
            let old_links = I::u32s::from_slice(simd, &links[source..source + width]);
            let kept = old_keys.simd_le(limit) & first_lanes(simd, cursor.wrapping_sub(from) as usize);
            old_keys.compress(kept).store_slice(&mut keys[target..target + width]);
            old_links.compress(kept).store_slice(&mut links[target..target + width]);
            (from, to) = (from + width as Cursor, to + kept.to_bitmask().count_ones());
            if from >= cursor {
                return Some(to);
            }
        }
    }

    /// Takes a ray into a subgrid or out of one, and gives its next cursor.
    #[inline(always)]
    fn change_grid(&mut self, cursor: Cursor, link: Link) -> Option<Cursor> {
        let Room { slots, links, keys, .. } = &mut *self.room;
        let (slot, place) = (&mut slots[slot_of(cursor)], place_of(cursor));
        let next = if let Target::Leave(outer) = link.target() {
            slot.subgrid = outer;
            cursor - 1
        } else {
            (links[place], keys[place]) = (Link::leave(slot.subgrid).0, i32::MIN);
            links[place + 1] = self.view.hierarchy.subtree(link).1.0;
            slot.subgrid = link;
            cursor + 1
        };
        let ray = self.rays.get(slot.ray as usize)?;
        let prepared = prepare(self.simd, [ray; MAX_QUADS], self.view.hierarchy.subtree(slot.subgrid).0);
        slot.line = from_fn(
            #[inline(always)]
            |part| quad(&prepared.line[part], 0),
        );
        slot.shorten();
        Some(next)
    }

    /// Sends each ray that has just stepped to the queue for the link at its cursor.
    #[inline(always)]
    fn route(&mut self) -> Option<()> {
        let Room { links, stepped, at_node, at_leaf, finished, .. } = &mut *self.room;
        let (simd, width, len) = (self.simd, I::u32s::LEN, stepped.len.min(SLOTS));
        let (old_nodes, old_leaves) = (at_node.len, at_leaf.len);
        for first in (0..len).step_by(width) {
            let places = stepped.cursors.get(first..first + width)?;
            let popped = I::u32s::from_fn(
                simd,
                #[inline(always)]
                |lane| links[place_of(places[lane])],
            );
            let cursors = I::u32s::from_slice(simd, places);
            let used = first_lanes(simd, len - first);
            let (is_node, is_end) =
                ((popped & Link::node(0).0).simd_eq(Link::node(0).0), popped.simd_eq(Link::EMPTY.0));
            at_node.extend::<I>(cursors, popped, used & is_node)?;
            at_leaf.extend::<I>(cursors, popped, used & !(is_node | is_end))?;
            finished.extend::<I>(cursors, popped, used & is_end)?;
        }
        if self.prefetches {
            for &link in at_node.links.get(old_nodes..at_node.len)? {
                prefetch(self.view.hierarchy.nodes.as_ptr().wrapping_add(Link(link).index()));
            }
            if let Triangles::Packed(words) = self.view.triangles {
                for &link in at_leaf.links.get(old_leaves..at_leaf.len)? {
                    for line in 0..6 {
                        prefetch(words.as_ptr().wrapping_add(Link(link).index() * PACKED_WORDS + 16 * line));
                    }
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn land<A: Answer>(&mut self, answers: &mut [A]) -> Option<()> {
        let Room { slots, finished, free, .. } = &mut *self.room;
        for &cursor in finished.cursors.get(..core::mem::take(&mut finished.len))? {
            let slot = &slots[slot_of(cursor)];
            *answers.get_mut(slot.ray as usize)? = slot.nearest.answer(&self.view.triangles);
            free.push(cursor, Link::EMPTY)?;
        }
        Some(())
    }
}

#[inline(always)]
fn first_lanes<I: Simd>(simd: I, count: usize) -> I::mask32s {
    I::i32s::from_fn(
        simd,
        #[inline(always)]
        |lane| lane as i32,
    )
    .simd_lt(count as i32)
}
