//! What is stored of each body.

use bvh_core::Number;
use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref};

use crate::{
    body::{Body, Filter, Kind},
    bounds::{Bounds, Packed, all_in_order},
};

/// The bits of [`Record::flags`].
pub(crate) mod flag {
    pub(crate) const PRESENT: u16 = 1 << 0;
    pub(crate) const STATIC: u16 = 1 << 1;
    pub(crate) const ASLEEP: u16 = 1 << 2;
    /// On the pending list: the next update gives it a new guard, and searches for its pairs.
    pub(crate) const PENDING: u16 = 1 << 3;
    /// Pending, and not within its box in the index.
    pub(crate) const ESCAPED: u16 = 1 << 4;
    /// Pending after more than a move. Its [`Former`](super::Former) is valid.
    pub(crate) const CHANGED: u16 = 1 << 5;
    /// Changed, and not the body that was in this slot at the last update.
    pub(crate) const NEW: u16 = 1 << 6;
    /// Changed, and static at the last update.
    pub(crate) const WAS_STATIC: u16 = 1 << 7;
    /// Its guard has no play.
    pub(crate) const PARKED: u16 = 1 << 8;
    /// Its guard's inner box is nearly the whole body, so it is worth testing.
    pub(crate) const STEADY: u16 = 1 << 9;
    /// Its guard will soon be used up, so it is renewed whenever all bodies search.
    pub(crate) const LEADING: u16 = 1 << 10;
    /// The cache may lack some of its pairs, so once it is pending it searches for those that end.
    pub(crate) const UNCACHED: u16 = 1 << 11;
    /// From this bit up are the low bits of the frame in which it got its guard.
    pub(crate) const GUARDED_AT: u32 = 12;
}

/// All that a pair test reads, in one cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    pub(crate) now: Packed,
    /// The box before the frame of its last move.
    pub(crate) before: Packed,
    /// [`Filter::NONE`] in a free slot.
    pub(crate) filter: Filter,
    /// In a free slot, one more than the index of the next free one.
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

    #[inline(always)]
    fn words(&self, start: usize) -> &[u32; 7] {
        must_cast_ref::<_, [u32; 16]>(self)[start.min(6)..].first_chunk().unwrap_or(&[0; 7])
    }

    #[inline(always)]
    pub(crate) fn now<S: Number>(&self) -> Bounds<S> {
        Bounds::from_words(self.words(0))
    }

    #[inline(always)]
    pub(crate) fn before<S: Number>(&self) -> Bounds<S> {
        Bounds::from_words(self.words(6))
    }

    /// The box at the last update.
    #[inline(always)]
    pub(crate) fn last<S: Number>(&self, frame: u16) -> Bounds<S> {
        Bounds::from_words(self.words(core::hint::select_unpredictable(self.moved_at == frame, 6, 0)))
    }

    #[inline(always)]
    pub(crate) fn move_to<S: Number>(&mut self, bounds: &Bounds<S>, frame: u16) {
        if self.moved_at != frame {
            (self.before, self.moved_at) = (self.now, frame);
        }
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
/// most `play` from it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Guard {
    /// The body's box in the index.
    pub(crate) outer: Packed,
    /// A scalar's bits; zero for a parked body.
    pub(crate) play: u32,
    /// Odd while the slot holds a body.
    pub(crate) generation: u32,
}

impl Guard {
    #[inline(always)]
    pub(crate) fn is_used(&self) -> bool {
        self.generation % 2 == 1
    }

    #[inline(always)]
    pub(crate) fn outer<S: Number>(&self) -> Bounds<S> {
        let [words @ .., _]: &[u32; 8] = must_cast_ref(self);
        Bounds::from_words(words)
    }

    /// What the body always covers. Two bodies whose inner boxes overlap do so themselves, even if those are
    /// inverted.
    #[inline(always)]
    pub(crate) fn inner<S: Number>(&self) -> Bounds<S> {
        self.outer().shrunk(must_cast(self.play))
    }

    /// False for NaN.
    #[inline(always)]
    pub(crate) fn holds<S: Number>(&self, bounds: &Bounds<S>) -> bool {
        let (outer, inner) = (self.outer(), self.inner());
        all_in_order([
            [outer.min, bounds.min],
            [bounds.max, outer.max],
            [bounds.min, inner.min],
            [inner.max, bounds.max],
        ])
    }
}

/// What a changed body was at the last update.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Former {
    pub(crate) filter: Filter,
    pub(crate) value: u32,
}

/// The bodies' records and formers, by slot.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub(crate) records: &'a [Record],
    pub(crate) formers: &'a [Former],
    pub(crate) frame: u16,
}

impl Past<'_> {
    /// What the body in `slot`, whose record this is, was at the last update, and whether it was static.
    #[inline(always)]
    pub(crate) fn body(&self, slot: u32, record: &Record) -> (Former, bool) {
        match self.formers.get(slot as usize).filter(|_| record.has(flag::CHANGED)) {
            Some(former) => (*former, record.has(flag::WAS_STATIC)),
            None => (Former { filter: record.filter, value: record.value }, record.has(flag::STATIC)),
        }
    }

    /// The slots' values at the last update, if their boxes, filters and kinds made them a pair then.
    #[inline]
    pub(crate) fn pair<S: Number>(&self, first: u32, second: u32) -> Option<[u32; 2]> {
        let (a, b) = (self.records.get(first as usize)?, self.records.get(second as usize)?);
        let touched = a.last::<S>(self.frame).overlaps(&b.last(self.frame));
        let (a, b) = (self.body(first, a), self.body(second, b));
        (a.0.filter.meets(b.0.filter) & !(a.1 & b.1) & touched).then_some([a.0.value, b.0.value])
    }
}
