//! How a broad phase lies in its storage. All zeros are an empty one.

use bvh_core::{
    Number, Scalar,
    storage::{ALIGN, take, take_mut},
};
use bytemuck::{Pod, Zeroable};

use crate::{
    index::{self, Index, Point, Reader, packed_clusters},
    record::{Former, Guard, Record},
    veto::{self, Tally, Vetoes},
};

/// The most bodies in a [`BroadPhase`](crate::BroadPhase).
pub const MAX_BODIES: usize = 1 << 23;
/// The most pairs that a [`BroadPhase`](crate::BroadPhase) makes room for. More than this may overlap.
pub const MAX_PAIRS: usize = 1 << 26;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct State {
    /// Counts updates; see [`Record::moved_at`].
    pub(crate) frame: u16,
    /// Whether a body has moved since the last update.
    pub(crate) has_moved: u8,
    /// Whether boxes are stored as [`Pairing::Candidates`](crate::Pairing::Candidates).
    pub(crate) is_loose: u8,
    /// The bits of the contact margin.
    pub(crate) margin: u32,
    pub(crate) bodies: u32,
    /// The slots from here on are free, and not on the free list.
    pub(crate) slots: u32,
    /// One more than the first free slot, or zero.
    pub(crate) free: u32,
    /// The length of the pending list.
    pub(crate) pending: u32,
    /// The flags of all pending bodies together.
    pub(crate) pending_flags: u16,
    /// Zero while nothing of a scalar is stored, and else its [`signature`].
    pub(crate) signature: u16,
    /// The pending bodies that have changed.
    pub(crate) changed: u32,
    pub(crate) cached: u32,
    pub(crate) upkeep: Upkeep,
}

/// The counts that tuning rests on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Upkeep {
    /// The complement of the most bodies that one update's upkeep may handle.
    pub(crate) inverted_budget: u32,
    /// The next cached pair to review.
    pub(crate) cursor: u32,
    /// How many times margins are halved, because the cache has overflowed.
    pub(crate) thrift: u16,
    /// The bits in the most bodies that have been packed.
    pub(crate) packed_bits: u16,
    /// Sixteen times the tests for each body in the first search after packing.
    pub(crate) fresh_rate: u32,
    /// The tests that packing would have saved since then.
    pub(crate) waste: u32,
    /// The bodies that were too fast for a guard when all last searched.
    pub(crate) hasty: u32,
}

/// Takes a cache line, so that what follows is aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    state: State,
    vetoes: Tally,
}

const _: () = assert!(size_of::<Header>() == 64);

/// Tells a snapshot of another scalar, byte order or capacity. Its two bytes differ in their top bits.
#[inline(always)]
pub(crate) fn signature<S: Number>(capacity: usize) -> u16 {
    let [low, high, ..] = ((capacity as u32).wrapping_mul(0x9e37_79b9) >> 16).to_le_bytes();
    u16::from_le_bytes([low >> 1, 0x80 | u8::from(S::IS_FLOAT) << 6 | high >> 2])
}

/// Two slots. In the cache, the first has [`TOUCHING`] added while they overlap.
pub(crate) type Pair = [u32; 2];
pub(crate) const TOUCHING: u32 = 1 << 31;

/// A packed index, and room for clusters to split.
const fn clusters(bodies: usize) -> usize {
    packed_clusters(bodies) + bodies / 128
}

/// The bytes after the bodies' that make the index start a cache line.
const fn padding(bodies: usize) -> usize {
    (bodies * (size_of::<Guard>() + size_of::<Former>() + size_of::<u32>())).wrapping_neg() % 64
}

/// Everything but the caller's pairs. Packing borrows the cache, which therefore has room for a point a body.
const fn fixed_bytes(bodies: usize) -> usize {
    let a_body = size_of::<Record>()
        + size_of::<Guard>()
        + size_of::<Former>()
        + size_of::<u32>()
        + size_of::<Point>();
    let index = index::bytes(clusters(bodies), bodies);
    size_of::<Header>() + bodies * a_body + padding(bodies) + index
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

/// What an edit touches.
pub(crate) struct Bodies<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) records: &'a mut [Record],
    pub(crate) guards: &'a mut [Guard],
    pub(crate) formers: &'a mut [Former],
    pub(crate) pending: &'a mut [u32],
}

/// What an update touches.
pub(crate) struct Arena<'a, S> {
    pub(crate) bodies: Bodies<'a>,
    pub(crate) index: Index<'a, S>,
    pub(crate) cache: &'a mut [Pair],
}

/// All that a short move touches.
pub(crate) struct Front<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) record: &'a mut Record,
    pub(crate) guard: &'a Guard,
    pub(crate) pending: Pending<'a>,
}

/// The pending list, which is cut out only if it is needed.
pub(crate) struct Pending<'a> {
    /// The formers, and all after them.
    rest: &'a mut [u8],
    capacity: usize,
}

impl<'a> Pending<'a> {
    #[inline(always)]
    pub(crate) fn list(mut self) -> Option<&'a mut [u32]> {
        take_mut::<Former>(&mut self.rest, self.capacity)?;
        take_mut(&mut self.rest, self.capacity)
    }
}

impl<'a> Front<'a> {
    #[inline(always)]
    pub(crate) fn cut(memory: &'a mut [u8], capacity: usize, slot: usize) -> Option<Self> {
        // No product can wrap, so one comparison with the length covers all three parts.
        let capacity = capacity % (2 * MAX_BODIES);
        let len = size_of::<Header>() + capacity * (size_of::<Record>() + size_of::<Guard>());
        let (mut memory, rest) = memory.split_at_mut_checked(len)?;
        let header: &mut Header = take_mut(&mut memory, 1)?.first_mut()?;
        let (records, guards) = (take_mut(&mut memory, capacity)?, take_mut::<Guard>(&mut memory, capacity)?);
        let pending = Pending { rest, capacity };
        Some(Self {
            state: &mut header.state,
            record: records.get_mut(slot)?,
            guard: guards.get(slot)?,
            pending,
        })
    }
}

#[inline(always)]
fn cut_bodies<'a>(memory: &mut &'a mut [u8], capacity: usize) -> Option<(Bodies<'a>, &'a mut Tally)> {
    let Header { state, vetoes, .. } = take_mut(memory, 1)?.first_mut()?;
    let (records, guards) = (take_mut(memory, capacity)?, take_mut(memory, capacity)?);
    let (formers, pending) = (take_mut(memory, capacity)?, take_mut(memory, capacity)?);
    Some((Bodies { state, records, guards, formers, pending }, vetoes))
}

impl<'a> Bodies<'a> {
    #[inline(always)]
    pub(crate) fn cut(mut memory: &'a mut [u8], capacity: usize) -> Option<Self> {
        Some(cut_bodies(&mut memory, capacity.min(MAX_BODIES))?.0)
    }
}

impl<'a, S: Scalar> Arena<'a, S> {
    /// The cache has all the room for pairs until there is a veto. From then on it has what the vetoes leave.
    pub(crate) fn cut(mut memory: &'a mut [u8], capacity: usize) -> Option<(Self, Vetoes<'a>)> {
        let capacity = capacity.min(MAX_BODIES);
        let (bodies, tally) = cut_bodies(&mut memory, capacity)?;
        take_mut::<u8>(&mut memory, padding(capacity))?;
        let index = Index::cut(&mut memory, clusters(capacity), capacity)?;
        let pairs = memory.len().checked_sub(capacity * size_of::<Point>())? / size_of::<Pair>();
        let blocks = if tally.has_table() { pairs / veto::BLOCK } else { 0 };
        let cached = (memory.len() - blocks * veto::block_bytes(capacity)) / size_of::<Pair>();
        let (cache, vetoes) = (take_mut(&mut memory, cached)?, Vetoes::cut(memory, tally, capacity, blocks)?);
        Some((Self { bodies, index, cache }, vetoes))
    }
}

/// What a query reads.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a, S: Scalar> {
    pub(crate) state: &'a State,
    pub(crate) records: &'a [Record],
    pub(crate) guards: &'a [Guard],
    pub(crate) pending: &'a [u32],
    pub(crate) index: Reader<'a, S>,
}

impl<'a, S: Scalar> Contents<'a, S> {
    #[inline]
    pub(crate) fn cut(mut memory: &'a [u8], capacity: usize) -> Option<Self> {
        let (capacity, memory) = (capacity.min(MAX_BODIES), &mut memory);
        let Header { state, .. } = take(memory, 1)?.first()?;
        let (records, guards) = (take(memory, capacity)?, take(memory, capacity)?);
        take::<Former>(memory, capacity)?;
        let pending = take(memory, capacity)?.get(..state.pending as usize)?;
        take::<u8>(memory, padding(capacity))?;
        Some(Self {
            state,
            records,
            guards,
            pending,
            index: Reader::cut(memory, clusters(capacity), capacity)?,
        })
    }
}
