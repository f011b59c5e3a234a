//! The stream: 64 rays at a time, each with a stack of its own, that wait in queues for a node step or a leaf step.
//!
//! A round takes one step for every ray in a queue, with no branch on the data. It then pops each ray's next link, and routes the
//! ray to the queue for that kind of link.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::{
    entry_points::EntryPoints,
    near_misses::BatchRecorder,
    queue::{Cursor, SLOTS},
    scratch::Scratch,
    slot::{Slot, enter, prepare},
    stacks::{bottom, first_lanes, slot_of},
};
use crate::{
    invariant::Checked,
    math::Ray,
    mesh::{
        query::{answer::Answer, simd_leaf::BestHit},
        triangles::{PACKED_WORDS, Triangles},
        view::MeshView,
    },
    node::{Link, Target},
    simd::{MAX_QUADS, each, prefetch, quad, quads, transpose_lines, vectorize},
};

/// The cursor that fills up a vector when the rays run out. Its slot and stack belong to no ray.
const IDLE: Cursor = bottom(SLOTS);
/// A tree of more bytes than this is taken not to stay in the second-level cache.
const CACHED_BYTES: usize = 1 << 19;

pub(super) struct Stream<'a, I, const RECORDS: bool> {
    pub(super) simd: I,
    pub(super) view: &'a MeshView<'a>,
    pub(super) rays: &'a [Ray],
    pub(super) near_misses: BatchRecorder<'a, RECORDS>,
    pub(super) buffers: &'a mut Scratch,
    prefetches: bool,
}

impl<'a, I: Simd, const RECORDS: bool> Stream<'a, I, RECORDS> {
    #[inline(always)]
    pub(super) fn new(
        simd: I,
        view: &'a MeshView<'a>,
        rays: &'a [Ray],
        near_misses: BatchRecorder<'a, RECORDS>,
        buffers: &'a mut Scratch,
    ) -> Self {
        (buffers.at_node.len, buffers.at_leaf.len, buffers.free.len) = (0, 0, SLOTS.min(rays.len()));
        for slot in 0..buffers.free.len {
            buffers.free.cursors[slot] = bottom(slot);
            buffers.stacks.put(bottom(slot), Link::EMPTY);
        }
        buffers.slots[SLOTS] = Slot::zeroed();
        Self { simd, view, rays, near_misses, buffers, prefetches: view.bytes() > CACHED_BYTES }
    }

    /// Takes steps until all the rays of the tile that begins at `start` have a slot.
    #[inline(always)]
    pub(super) fn admit<A: Answer>(
        &mut self,
        start: usize,
        entry_points: &EntryPoints,
        answers: &mut [A],
    ) -> Checked {
        let mut waiting = entry_points.rays;
        loop {
            vectorize!(self.simd, self.start_rays::<A>(start, entry_points, &mut waiting))?;
            if waiting == 0 {
                return Some(());
            }
            while self.buffers.free.len < SLOTS / 4 {
                self.round(answers)?;
            }
        }
    }

    /// Takes steps until every ray has its answer.
    #[inline(always)]
    pub(super) fn drain<A: Answer>(&mut self, answers: &mut [A]) -> Checked {
        while self.buffers.at_node.len + self.buffers.at_leaf.len > 0 {
            self.round(answers)?;
        }
        Some(())
    }

    /// Steps the longer queue, since the end of every loop is a mispredicted branch.
    #[inline(always)]
    fn round<A: Answer>(&mut self, answers: &mut [A]) -> Checked {
        if self.buffers.at_node.len > self.buffers.at_leaf.len {
            vectorize!(self.simd, self.step_nodes::<A>())?;
        } else {
            self.step_leaves(answers)?;
        }
        vectorize!(self.simd, self.route())
    }

    /// Gives as many `waiting` rays a slot as there are free ones.
    #[inline(always)]
    fn start_rays<A: Answer>(
        &mut self,
        start: usize,
        entry_points: &EntryPoints,
        waiting: &mut u64,
    ) -> Checked {
        let Scratch { slots, stacks, stepped, free, .. } = &mut *self.buffers;
        let count = free.len.min(waiting.count_ones() as usize);
        free.len -= count;
        let cursors = free.cursors.get_mut(free.len..)?;
        cursors.get_mut(count..count + MAX_QUADS)?.fill(IDLE);
        let mut members = [0_u8; SLOTS + MAX_QUADS];
        for member in members.iter_mut().take(count) {
            (*member, *waiting) = (waiting.trailing_zeros() as u8, *waiting & waiting.wrapping_sub(1));
        }
        let grid = *self.view.hierarchy.grid;
        for first in (0..count).step_by(quads::<I>()) {
            let members = members.get(first..)?.first_chunk::<MAX_QUADS>()?;
            let cursors = cursors.get(first..)?.first_chunk::<MAX_QUADS>()?;
            let rays =
                each!(at in [0, 1, 2, 3] => self.rays.get(start + usize::from(members[at % quads::<I>()]))?);
            let prepared = prepare(self.simd, rays, &grid, self.near_misses.reach());
            each!(at in [0, 1, 2, 3] => if at < quads::<I>() {
                let (slot, member) = (&mut slots[slot_of(cursors[at])], usize::from(members[at]));
                prepared.write(at, slot);
                (slot.ray, slot.subgrid) = ((start + member) as u32, Link::EMPTY);
                slot.nearest = BestHit::within(rays[at].tmax);
                stepped.cursors[first % SLOTS + at] = stacks.seed::<I, A>(self.simd, cursors[at], entry_points, member);
            });
        }
        stepped.len = count;
        self.route()
    }

    #[inline(always)]
    fn step_nodes<A: Answer>(&mut self) -> Checked {
        let Scratch { slots, stacks, stepped, at_node, .. } = &mut *self.buffers;
        let nodes = self.view.hierarchy.nodes;
        let len = core::mem::take(&mut at_node.len).min(SLOTS);
        at_node.cursors[len..len + MAX_QUADS].fill(IDLE + 1);
        at_node.links[len..len + MAX_QUADS].fill(self.view.hierarchy.root.0);
        for first in (0..len).step_by(quads::<I>()) {
            let positions = each!(at in [0, 1, 2, 3] => first % SLOTS + at % quads::<I>());
            let cursors = each!(at in [0, 1, 2, 3] => at_node.cursors[positions[at]]);
            let rows = each!(at in [0, 1, 2, 3] => {
                bytemuck::must_cast_ref(nodes.get(Link(at_node.links[positions[at]]).index())?)
            });
            let slabs = each!(at in [0, 1, 2, 3] => slots[slot_of(cursors[at])].first_quads());
            let entered =
                enter(self.simd, transpose_lines(self.simd, rows), transpose_lines(self.simd, slabs));
            each!(at in [0, 1, 2, 3] => if at < quads::<I>() {
                stacks.put_children::<A>(cursors[at], quad(entered.links, at), quad(entered.keys, at));
                stepped.cursors[positions[at]] = cursors[at] + (entered.mask >> (4 * at) & 0xf).count_ones() - 1;
            });
        }
        stepped.len = len;
        Some(())
    }

    /// Takes a ray into a subgrid or out of one, and gives its next cursor.
    #[inline(always)]
    pub(super) fn change_grid(&mut self, cursor: Cursor, link: Link) -> Checked<Cursor> {
        let (slot, stacks) = (&mut self.buffers.slots[slot_of(cursor)], &mut self.buffers.stacks);
        let next = if let Target::Leave(outer) = link.target() {
            slot.subgrid = outer;
            cursor - 1
        } else {
            stacks.put(cursor, Link::leave(slot.subgrid));
            stacks.put(cursor + 1, self.view.hierarchy.subtree(link).1);
            slot.subgrid = link;
            cursor + 1
        };
        let ray = self.rays.get(slot.ray as usize)?;
        prepare(
            self.simd,
            [ray; MAX_QUADS],
            self.view.hierarchy.subtree(slot.subgrid).0,
            self.near_misses.reach(),
        )
        .write(0, slot);
        _ = slot.shorten();
        Some(next)
    }

    /// Sends each ray that has just stepped to the queue for the link at its cursor.
    #[inline(always)]
    fn route(&mut self) -> Checked {
        let Scratch { stacks, stepped, at_node, at_leaf, free, .. } = &mut *self.buffers;
        let (simd, width, len) = (self.simd, I::u32s::LEN, stepped.len.min(SLOTS));
        let (old_nodes, old_leaves) = (at_node.len, at_leaf.len);
        let (mut nodes, mut leaves, mut finished) = (old_nodes, old_leaves, free.len);
        for first in (0..len).step_by(width) {
            let places = stepped.cursors.get(first..first + width)?;
            let popped = I::u32s::from_fn(
                simd,
                #[inline(always)]
                |lane| stacks.link(places[lane]).0,
            );
            let cursors = I::u32s::from_slice(simd, places);
            let used = first_lanes(simd, len - first);
            let (is_node, is_end) =
                ((popped & Link::node(0).0).simd_eq(Link::node(0).0), popped.simd_eq(Link::EMPTY.0));
            nodes = at_node.extend::<I>(nodes, cursors, popped, used & is_node);
            leaves = at_leaf.extend::<I>(leaves, cursors, popped, used & !(is_node | is_end));
            finished = free.extend::<I>(finished, cursors, popped, used & is_end);
        }
        (at_node.len, at_leaf.len, free.len) = (nodes, leaves, finished);
        if self.prefetches {
            for &link in at_node.links.get(old_nodes..at_node.len)? {
                prefetch(self.view.hierarchy.nodes.as_ptr().wrapping_add(Link(link).index()));
            }
            if let Triangles::Packed(words, _) = self.view.triangles {
                for &link in at_leaf.links.get(old_leaves..at_leaf.len)? {
                    for line in 0..6 {
                        prefetch(words.as_ptr().wrapping_add(Link(link).index() * PACKED_WORDS + 16 * line));
                    }
                }
            }
        }
        Some(())
    }
}
