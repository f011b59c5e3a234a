//! Checking a broad phase's state against its rules, and restoring a snapshot that keeps them.
//!
//! The rules are all that the other modules assert. Values, filters, tuning and most flags are not checked: if those are
//! damaged, events may be wrong, but nothing else follows.

use bvh_core::{Error, Flaw, Scalar, simd_aabb::SimdAabb, storage::copy};
use bytemuck::must_cast;

use crate::{
    arena::{Contents, OVERLAPPING, State, signature},
    record::flag,
};

/// Copies `snapshot` to `memory` if it is valid there. One that is not aligned can be checked only after that, and leaves
/// zeros if it is not.
#[cfg_attr(precompiled, inline(never))]
pub(crate) fn restore<S: Scalar>(memory: &mut [u8], capacity: usize, snapshot: &[u8]) -> Result<(), Error> {
    let is_aligned = snapshot.as_ptr().addr().is_multiple_of(8);
    let is_signed = |state: State| [0, signature::<S>(capacity)].contains(&state.signature);
    if snapshot.len() != memory.len()
        || !State::read(snapshot).is_some_and(is_signed)
        || (is_aligned && validate::<S>(snapshot, capacity).is_err())
    {
        return Err(Error::InvalidSnapshot);
    }
    copy(snapshot, memory);
    if !is_aligned && validate::<S>(memory, capacity).is_err() {
        memory.fill(0);
        return Err(Error::InvalidSnapshot);
    }
    Ok(())
}

/// Checks the broad phase in `bytes`, trusting none of them.
#[cfg_attr(precompiled, inline(never))]
pub(crate) fn validate<S: Scalar>(bytes: &[u8], capacity: usize) -> Result<(), Flaw> {
    let contents = Contents::<S>::from_bytes(bytes, capacity).ok_or(Flaw::BadLink)?;
    contents.validate_bodies()?;
    if contents.has_valid_lists() { Ok(()) } else { Err(Flaw::BadLink) }
}

/// Whether it may be a contact margin.
#[inline(always)]
pub(crate) fn is_margin<S: Scalar>(margin: S) -> bool {
    S::ZERO <= margin && margin <= S::MAX
}

impl<S: Scalar> Contents<'_, S> {
    fn validate_bodies(&self) -> Result<(), Flaw> {
        let (in_index, state) = (self.index.validate()?, self.state);
        let (mut placed, mut present, mut pending) = (0, 0, 0);
        for (slot, (record, fat_box)) in self.records.iter().zip(self.fat_boxes).enumerate() {
            let indexed = self.index.bounds(slot)?;
            let is_missing = !record.has(flag::CHANGED) && indexed.is_some() != fat_box.is_used();
            let is_stray = slot >= state.slots.end() as usize && record.flags != 0;
            if is_missing || is_stray || record.has(flag::PRESENT) != fat_box.is_used() {
                return Err(Flaw::ItemsDiffer);
            }
            let holds_body = |indexed: SimdAabb<S>| {
                (record.has(flag::ESCAPED) || indexed.contains(&record.now()))
                    && indexed.contains(&record.last(state.frame))
                    && indexed.is_identical(&fat_box.outer())
            };
            // A free slot has zeros, or the boxes of its last body.
            let are_valid =
                [record.now::<S>(), record.before(), fat_box.outer()].iter().all(SimdAabb::is_valid);
            if !(are_valid && indexed.is_none_or(holds_body)) {
                return Err(Flaw::ItemOutside);
            }
            placed += usize::from(indexed.is_some());
            present += u32::from(fat_box.is_used());
            pending += usize::from(record.has(flag::PENDING));
        }
        if !is_margin::<S>(must_cast(state.contact_margin)) {
            return Err(Flaw::ItemOutside);
        }
        let counts_agree = (placed, present, pending) == (in_index, state.slots.used(), self.pending.len());
        if counts_agree { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }

    /// The free list, the pending list, the cache and the count of vetoes.
    fn has_valid_lists(&self) -> bool {
        let (slots, Some((cache, vetoes))) = (self.state.slots, self.pairs()) else { return false };
        let free_value =
            |slot: usize| self.records.get(slot).filter(|it| !it.has(flag::PRESENT)).map(|it| it.value);
        let is_pending =
            |&slot: &u32| self.records.get(slot as usize).is_some_and(|it| it.has(flag::PENDING));
        slots.end() as usize <= self.records.len()
            && slots.is_valid(free_value)
            && self.pending.iter().all(is_pending)
            && cache.iter().all(|&[first, second]| (first & !OVERLAPPING).max(second) < slots.end())
            && vetoes.len() <= vetoes.capacity()
    }
}
