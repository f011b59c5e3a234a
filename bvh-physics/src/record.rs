//! What is stored of each body.
//!
//! Edits only set [`flag`]s. A body that the next update has to look at is *pending*, and its slot is on the pending list.
//! Between updates a slot is in one of these states, or in several of the last four at once:
//!
//! | State | Flags | Entered by | The next update |
//! | --- | --- | --- | --- |
//! | free | no `PRESENT` | an update after `remove` | passes it over |
//! | settled | `PRESENT` | an update; kept by moves within the fat box | tests its cached pairs |
//! | due | also `PENDING` | falling asleep; a fat box that is too large; a full cache | refits its fat box, and searches |
//! | escaped | also `PENDING`, `ESCAPED` | a move out of the fat box; `shift_origin` | the same |
//! | changed | also `PENDING`, `CHANGED` | `set_filter`; `set_kind` to or from static | the same, and asks the veto again |
//! | new | escaped and changed, `NEW` | `insert` | also ends the pairs of the slot's last body |
//! | removed | escaped and changed, no `PRESENT` | `remove` | ends its pairs, and takes it out of the index |
//!
//! An update leaves each slot free or settled, or due if the cache had no room for its pairs. `STATIC` and `ASLEEP` are the
//! body's [`Kind`]. `TIGHT`, `HAS_INNER` and `PREDICTED` describe its fat box, and change only when that is refitted.

use bvh_core::{
    Number,
    simd_aabb::{AabbBits, SimdAabb},
    storage::SlotMap,
};
use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref};

use crate::{
    body::{Body, Filter, Kind},
    invariant::asserted,
};

/// The bits of [`Record::flags`].
pub(crate) mod flag {
    /// The slot holds a body.
    pub(crate) const PRESENT: u16 = 1 << 0;
    pub(crate) const STATIC: u16 = 1 << 1;
    pub(crate) const ASLEEP: u16 = 1 << 2;
    /// On the pending list.
    pub(crate) const PENDING: u16 = 1 << 3;
    /// Its box in the index may not hold it, so queries test it by itself.
    pub(crate) const ESCAPED: u16 = 1 << 4;
    /// Edited by more than a move. Its old [`Attributes`](super::Attributes) have been saved.
    pub(crate) const CHANGED: u16 = 1 << 5;
    /// Changed, and not the body that was in this slot at the last update.
    pub(crate) const NEW: u16 = 1 << 6;
    /// Changed, and static at the last update.
    pub(crate) const WAS_STATIC: u16 = 1 << 7;
    /// Its fat box is its own box, with no margin, because it was at rest.
    pub(crate) const TIGHT: u16 = 1 << 8;
    /// Its fat box's inner box is nearly the whole body, so it is worth testing.
    pub(crate) const HAS_INNER: u16 = 1 << 9;
    /// Its fat box lasts only for a few predicted steps, so it is refitted whenever all bodies search.
    pub(crate) const PREDICTED: u16 = 1 << 10;
    /// The cache may lack some of its pairs, so once it is pending it searches for those that end. Its next search for
    /// new pairs clears this, and may set it again.
    pub(crate) const UNCACHED: u16 = 1 << 11;
    /// A shift: from this bit up are the low bits of the frame in which its fat box was fitted.
    pub(crate) const FITTED_AT: u32 = 12;
}

/// All that a pair test reads, in one cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    pub(crate) now: AabbBits,
    /// The box before the frame of its last move.
    pub(crate) before: AabbBits,
    /// [`Filter::NONE`] in a free slot.
    pub(crate) filter: Filter,
    /// In a free slot, a link in the [`SlotMap`]'s list.
    pub(crate) value: u32,
    pub(crate) flags: u16,
    /// The frame of its last move.
    pub(crate) moved_at: u16,
}

impl Record {
    #[inline(always)]
    pub(crate) fn has(&self, any: u16) -> bool {
        self.flags & any != 0
    }

    /// Whether it searches from its old place in this update.
    #[inline(always)]
    pub(crate) fn seeks_ends(&self) -> bool {
        !self.flags & (flag::PENDING | flag::UNCACHED) == 0
    }

    /// The box that starts at word 0 or 6.
    #[inline(always)]
    fn box_at<S: Number>(&self, start: usize) -> SimdAabb<S> {
        let words = must_cast_ref::<_, [u32; 16]>(self)[start.min(6)..].first_chunk();
        SimdAabb::load_padded(asserted(words).unwrap_or(&[0; 7]))
    }

    #[inline(always)]
    pub(crate) fn now<S: Number>(&self) -> SimdAabb<S> {
        self.box_at(0)
    }

    #[inline(always)]
    pub(crate) fn before<S: Number>(&self) -> SimdAabb<S> {
        self.box_at(6)
    }

    /// The box at the last update.
    #[inline(always)]
    pub(crate) fn last<S: Number>(&self, frame: u16) -> SimdAabb<S> {
        self.box_at(core::hint::select_unpredictable(self.moved_at == frame, 6, 0))
    }

    /// Keeps the box that it had before this `frame`.
    #[inline(always)]
    pub(crate) fn start_move(&mut self, frame: u16) {
        if self.moved_at != frame {
            (self.before, self.moved_at) = (self.now, frame);
        }
    }

    #[inline(always)]
    pub(crate) fn move_to<S: Number>(&mut self, bounds: &SimdAabb<S>, frame: u16) {
        self.start_move(frame);
        bounds.store(&mut self.now);
    }

    /// Whether filters and kinds let the two pair.
    #[inline(always)]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.filter.meets(other.filter) & (self.flags & other.flags & flag::STATIC == 0)
    }

    #[inline(always)]
    pub(crate) fn set_kind(&mut self, kind: Kind) {
        self.flags &= !(flag::STATIC | flag::ASLEEP);
        self.flags |= match kind {
            Kind::Dynamic => 0,
            Kind::Static => flag::STATIC,
            Kind::Asleep => flag::ASLEEP,
        };
    }

    #[inline(always)]
    pub(crate) fn body<S: Number>(&self) -> Body<S> {
        let kind = match (self.has(flag::STATIC), self.has(flag::ASLEEP)) {
            (true, _) => Kind::Static,
            (_, true) => Kind::Asleep,
            _ => Kind::Dynamic,
        };
        Body { bounds: self.now().to_aabb(), value: self.value, kind, filter: self.filter }
    }
}

/// The limits within which a body may move without a new search: each face stays inside the outer box, and at
/// most `margin` from it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FatBox {
    /// The body's box in the index.
    pub(crate) outer: AabbBits,
    /// The fat margin, as a scalar's bits. Zero just if the body is [`TIGHT`](flag::TIGHT).
    pub(crate) margin: u32,
    /// The slot's generation in the [`SlotMap`]. It is here because a move reads both.
    pub(crate) generation: u32,
}

impl FatBox {
    #[inline(always)]
    pub(crate) fn is_used(&self) -> bool {
        SlotMap::is_used(self.generation)
    }

    #[inline(always)]
    pub(crate) fn outer<S: Number>(&self) -> SimdAabb<S> {
        let [words @ .., _]: &[u32; 8] = must_cast_ref(self);
        SimdAabb::load_padded(words)
    }

    /// What the body always covers. Two bodies whose inner boxes overlap do so themselves, even if those are
    /// inverted.
    #[inline(always)]
    pub(crate) fn inner<S: Number>(&self) -> SimdAabb<S> {
        self.outer().shrunk(must_cast(self.margin))
    }

    /// False for NaN.
    #[inline(always)]
    pub(crate) fn holds<S: Number>(&self, bounds: &SimdAabb<S>) -> bool {
        bounds.is_between(&self.inner(), &self.outer())
    }
}

/// A body's filter and value. They are saved before an edit changes them, to tell which pairs it was in.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Attributes {
    pub(crate) filter: Filter,
    pub(crate) value: u32,
}

/// The bodies as they were at the last update.
#[derive(Clone, Copy)]
pub(crate) struct LastUpdate<'a> {
    pub(crate) records: &'a [Record],
    pub(crate) old_attributes: &'a [Attributes],
    /// The current frame.
    pub(crate) frame: u16,
}

impl LastUpdate<'_> {
    /// The attributes of the body in `slot`, whose record this is, and whether it was static.
    #[inline(always)]
    pub(crate) fn body(&self, slot: u32, record: &Record) -> (Attributes, bool) {
        match asserted(self.old_attributes.get(slot as usize)).filter(|_| record.has(flag::CHANGED)) {
            Some(old) => (*old, record.has(flag::WAS_STATIC)),
            None => (Attributes { filter: record.filter, value: record.value }, record.has(flag::STATIC)),
        }
    }

    /// The slots' values, if their boxes, filters and kinds made them a pair.
    #[inline]
    pub(crate) fn pair<S: Number>(&self, first: u32, second: u32) -> Option<[u32; 2]> {
        let (a, b) = asserted(self.records.get(first as usize).zip(self.records.get(second as usize)))?;
        let overlapped = a.last::<S>(self.frame).overlaps(&b.last(self.frame));
        let (a, b) = (self.body(first, a), self.body(second, b));
        (a.0.filter.meets(b.0.filter) & !(a.1 & b.1) & overlapped).then_some([a.0.value, b.0.value])
    }
}
