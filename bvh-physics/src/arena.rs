//! How a broad phase lies in its storage. All zeros are an empty one.
//!
//! In order: the [`State`]; for each slot a record, a fat box, old attributes and an entry of the pending list; the index; the
//! cache of pairs; and, from the first `update_with` on, the table of vetoes, which takes the end of the cache's room.

use bvh_core::{
    Number, Scalar,
    storage::{ALIGN, SlotMap, take, take_mut},
};
use bytemuck::{Pod, Zeroable};

use crate::{
    body::Handle,
    index::{self, Centroid, Index, IndexView, packed_clusters},
    invariant::Checked,
    record::{Attributes, FatBox, Record, flag},
    veto::{self, VetoCount, Vetoes},
};

/// The most bodies in a [`BroadPhase`](crate::BroadPhase).
pub const MAX_BODIES: usize = 1 << 23;
/// The most pairs that a [`BroadPhase`](crate::BroadPhase) makes room for. More than this may overlap.
pub const MAX_PAIRS: usize = 1 << 26;

/// Takes a cache line, so that what follows is aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct State {
    /// Counts updates; see [`Record::moved_at`].
    pub(crate) frame: u16,
    /// Whether a body has moved since the last update.
    pub(crate) has_moved: u8,
    /// Whether boxes are stored as [`Pairing::Candidates`](crate::Pairing::Candidates).
    pub(crate) stores_candidates: u8,
    /// A scalar's bits.
    pub(crate) contact_margin: u32,
    pub(crate) slots: SlotMap,
    /// The length of the pending list.
    pub(crate) pending: u32,
    /// The pending bodies that have changed.
    pub(crate) changed: u32,
    /// The pairs in the cache.
    pub(crate) cached: u32,
    pub(crate) vetoes: VetoCount,
    /// Zero while nothing of a scalar is stored, and else the [`signature`].
    pub(crate) signature: u32,
    /// The flags of all pending bodies together.
    pub(crate) pending_flags: u16,

    // The rest only tunes the update.
    /// How many times fat margins are halved, because the cache has overflowed.
    pub(crate) margin_halvings: u8,
    /// The bits in the greatest number of bodies that have been packed.
    pub(crate) packed_bits: u8,
    /// The complement of the most bodies that one update's upkeep may handle, so that zero is no limit.
    pub(crate) inverted_budget: u32,
    /// The next cached pair to review.
    pub(crate) review_cursor: u32,
    /// Sixteen times the box tests for each body in the first search after packing.
    pub(crate) packed_test_rate: u32,
    /// The box tests that packing again would have saved since then.
    pub(crate) excess_tests: u32,
    /// The bodies that were too fast for a fat box when all last searched.
    pub(crate) fast_bodies: u32,
}

const _: () = assert!(size_of::<State>() == 64);

impl State {
    /// `memory` may be at any address.
    #[cfg_attr(not(precompiled), inline(always))]
    pub(crate) fn read(memory: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(memory.get(..size_of::<Self>())?).ok()
    }
}

/// Names a snapshot's scalar and capacity. The top bit is set and bit 7 is not, which tells another byte order.
#[inline(always)]
pub(crate) fn signature<S: Number>(capacity: usize) -> u32 {
    let capacity = capacity as u32;
    1 << 31 | u32::from(S::IS_FLOAT) << 30 | (capacity & !0x7f) << 1 | capacity & 0x7f
}

/// The capacity that a [`signature`] names.
#[cfg(feature = "alloc")]
#[inline]
pub(crate) fn signed_capacity(signature: u32) -> usize {
    (signature >> 1 & 0xff_ff80 | signature & 0x7f) as usize
}

/// Two slots. In the cache, the first has [`OVERLAPPING`] added while the bodies' own boxes overlap.
pub(crate) type Pair = [u32; 2];
pub(crate) const OVERLAPPING: u32 = 1 << 31;

/// A packed index, and room for clusters to split.
const fn clusters(bodies: usize) -> usize {
    packed_clusters(bodies) + bodies / 128
}

const SLOT_BYTES: usize =
    size_of::<Record>() + size_of::<FatBox>() + size_of::<Attributes>() + size_of::<u32>();

/// The bytes after the slots' that make the index start a cache line.
const fn padding(bodies: usize) -> usize {
    (bodies * SLOT_BYTES).wrapping_neg() % 64
}

const fn cache_start(bodies: usize) -> usize {
    size_of::<State>() + bodies * SLOT_BYTES + padding(bodies) + index::bytes(clusters(bodies), bodies)
}

/// Everything but the caller's pairs. Packing borrows the cache, which therefore has room for a centroid a body.
const fn fixed_bytes(bodies: usize) -> usize {
    cache_start(bodies) + bodies * size_of::<Centroid>()
}

/// The memory that a [`BroadPhase`](crate::BroadPhase) needs, in the worst case and scratch included.
///
/// `pairs` is about how many pairs overlap or nearly do. Too few make updates slower, never wrong; it is also the most
/// that can be [vetoed](crate::BroadPhase::update_with) at a time.
pub const fn bytes(bodies: usize, pairs: usize) -> usize {
    let bodies = if bodies < MAX_BODIES { bodies } else { MAX_BODIES };
    let pairs = if pairs < MAX_PAIRS { pairs } else { MAX_PAIRS };
    fixed_bytes(bodies) + pairs.next_multiple_of(veto::BLOCK) * size_of::<Pair>() + ALIGN
}

/// The pairs that `len` aligned bytes have room for beside so many `bodies`.
#[inline(always)]
pub(crate) fn pair_capacity(len: usize, bodies: usize) -> usize {
    len.saturating_sub(fixed_bytes(bodies)) / size_of::<Pair>()
}

/// What an edit touches.
pub(crate) struct Bodies<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) records: &'a mut [Record],
    pub(crate) fat_boxes: &'a mut [FatBox],
    pub(crate) old_attributes: &'a mut [Attributes],
    pub(crate) pending: &'a mut [u32],
}

impl<'a> Bodies<'a> {
    /// Takes them off the front of `memory`.
    #[inline(always)]
    pub(crate) fn from_bytes(memory: &mut &'a mut [u8], capacity: usize) -> Checked<Self> {
        let capacity = capacity.min(MAX_BODIES);
        Some(Self {
            state: take_mut(memory, 1)?.first_mut()?,
            records: take_mut(memory, capacity)?,
            fat_boxes: take_mut(memory, capacity)?,
            old_attributes: take_mut(memory, capacity)?,
            pending: take_mut(memory, capacity)?,
        })
    }
}

/// What a move within a fat box touches. It takes fewer bounds checks than [`Bodies`].
pub(crate) struct OneBody<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) record: &'a mut Record,
    pub(crate) fat_box: &'a FatBox,
    /// The bytes after the fat boxes, for [`pending_list`].
    pub(crate) rest: &'a mut [u8],
}

impl<'a> OneBody<'a> {
    /// `None` unless `handle` names a body that is awake.
    #[inline(always)]
    pub(crate) fn awake(memory: &'a mut [u8], capacity: usize, handle: Handle) -> Option<Self> {
        // No product can wrap, so one comparison with the length covers all three parts.
        let capacity = capacity % (2 * MAX_BODIES);
        let len = size_of::<State>() + capacity * (size_of::<Record>() + size_of::<FatBox>());
        let (mut memory, rest) = memory.split_at_mut_checked(len)?;
        let (state, records) = (take_mut(&mut memory, 1)?.first_mut()?, take_mut(&mut memory, capacity)?);
        let fat_boxes = take_mut::<FatBox>(&mut memory, capacity)?;
        let (record, fat_box): (&mut Record, _) =
            (records.get_mut(handle.index())?, fat_boxes.get(handle.index())?);
        let is_awake = record.flags & (flag::PRESENT | flag::ASLEEP) == flag::PRESENT;
        (fat_box.generation == handle.generation && is_awake).then_some(Self { state, record, fat_box, rest })
    }
}

/// Finds it in [`OneBody::rest`].
#[inline(always)]
pub(crate) fn pending_list(rest: &mut [u8], capacity: usize) -> Checked<&mut [u32]> {
    let capacity = capacity % (2 * MAX_BODIES);
    take_mut(&mut rest.get_mut(capacity * size_of::<Attributes>()..)?, capacity)
}

/// What an update touches.
pub(crate) struct Arena<'a, S> {
    pub(crate) bodies: Bodies<'a>,
    pub(crate) index: Index<'a, S>,
    pub(crate) cache: &'a mut [Pair],
}

impl<'a, S: Scalar> Arena<'a, S> {
    /// Whoever changes the vetoes writes their count back to the state.
    pub(crate) fn from_bytes(
        mut memory: &'a mut [u8],
        capacity: usize,
    ) -> Checked<(Self, Vetoes<&'a mut [u16]>)> {
        let (capacity, memory) = (capacity.min(MAX_BODIES), &mut memory);
        let (pairs, bodies) = (pair_capacity(memory.len(), capacity), Bodies::from_bytes(memory, capacity)?);
        _ = take_mut::<u8>(memory, padding(capacity))?;
        let index = Index::from_bytes(memory, clusters(capacity), capacity)?;
        let table_len = bodies.state.vetoes.table_len(capacity, pairs);
        let cache = take_mut(memory, cache_len(memory.len(), table_len))?;
        let vetoes = Vetoes::new(bodies.state.vetoes, take_mut(memory, table_len)?, capacity, pairs);
        Some((Self { bodies, index, cache }, vetoes))
    }
}

/// The cache has all of its `bytes` that the table of vetoes leaves.
#[inline(always)]
fn cache_len(bytes: usize, table_len: usize) -> usize {
    (bytes - table_len * size_of::<u16>()) / size_of::<Pair>()
}

/// All of it, for reading.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a, S: Scalar> {
    pub(crate) state: &'a State,
    pub(crate) records: &'a [Record],
    pub(crate) fat_boxes: &'a [FatBox],
    pub(crate) old_attributes: &'a [Attributes],
    /// Only the entries in use.
    pub(crate) pending: &'a [u32],
    pub(crate) index: IndexView<'a, S>,
    whole: &'a [u8],
}

impl<'a, S: Scalar> Contents<'a, S> {
    #[inline]
    pub(crate) fn from_bytes(whole: &'a [u8], capacity: usize) -> Checked<Self> {
        let (capacity, memory) = (capacity.min(MAX_BODIES), &mut { whole });
        let state: &State = take(memory, 1)?.first()?;
        let (records, fat_boxes) = (take(memory, capacity)?, take(memory, capacity)?);
        let old_attributes = take(memory, capacity)?;
        let pending = take(memory, capacity)?.get(..state.pending as usize)?;
        _ = take::<u8>(memory, padding(capacity))?;
        let index = IndexView::from_bytes(memory, clusters(capacity), capacity)?;
        Some(Self { state, records, fat_boxes, old_attributes, pending, index, whole })
    }

    /// The cached pairs, and the vetoes. Queries need neither.
    #[inline]
    pub(crate) fn pairs(&self) -> Checked<(&'a [Pair], Vetoes<&'a [u16]>)> {
        let (capacity, count) = (self.records.len(), self.state.vetoes);
        let (pairs, memory) =
            (pair_capacity(self.whole.len(), capacity), &mut self.whole.get(cache_start(capacity)..)?);
        let table_len = count.table_len(capacity, pairs);
        let cache = take(memory, cache_len(memory.len(), table_len))?.get(..self.state.cached as usize)?;
        Some((cache, Vetoes::new(count, take(memory, table_len)?, capacity, pairs)))
    }
}
