//! Checking a broad phase's state against its rules.

use core::mem::offset_of;

use bvh_core::{Flaw, Scalar};

use crate::{
    arena::{Contents, State, signature},
    bounds::Packed,
    record::flag,
};

/// Whether the broad phase in `bytes`, which may be at any address, is of this scalar, byte order and capacity.
pub(crate) fn is_signed<S: Scalar>(bytes: &[u8], capacity: usize) -> bool {
    let stored = bytes.get(offset_of!(State, signature)..).and_then(<[u8]>::first_chunk);
    stored.is_some_and(|&stored| [0, signature::<S>(capacity)].contains(&u16::from_ne_bytes(stored)))
}

/// Checks the broad phase in `bytes`, trusting none of them.
pub(crate) fn validate<S: Scalar>(bytes: &[u8], capacity: usize) -> Result<(), Flaw> {
    Contents::<S>::cut(bytes, capacity).ok_or(Flaw::BadLink)?.validate()
}

impl<S: Scalar> Contents<'_, S> {
    fn validate(&self) -> Result<(), Flaw> {
        let in_index = self.index.validate()?;
        let (mut placed, mut present, mut pending) = (0, 0, 0);
        for (slot, (record, guard)) in self.records.iter().zip(self.guards).enumerate() {
            let bounds = self.index.bounds(slot);
            let is_missing = !record.has(flag::CHANGED) && bounds.is_some() != guard.is_used();
            if is_missing || record.has(flag::PRESENT) != guard.is_used() {
                return Err(Flaw::ItemsDiffer);
            }
            if let Some(bounds) = bounds.as_ref().map(Packed::get::<S>) {
                let holds_now = record.has(flag::ESCAPED) || bounds.contains(&record.now());
                if !(holds_now
                    && bounds.contains(&record.last(self.state.frame))
                    && bounds.equals(&guard.outer()))
                {
                    return Err(Flaw::ItemOutside);
                }
            }
            placed += usize::from(bounds.is_some());
            present += u32::from(guard.is_used());
            pending += usize::from(record.has(flag::PENDING));
        }
        let is_pending =
            |&slot: &u32| self.records.get(slot as usize).is_some_and(|record| record.has(flag::PENDING));
        let counts_agree = (placed, present, pending) == (in_index, self.state.bodies, self.pending.len());
        if counts_agree && self.pending.iter().all(is_pending) { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }
}
