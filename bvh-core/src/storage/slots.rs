//! The allocator of a slot map: a free list, and generations that make old handles stale.

use bytemuck::{Pod, Zeroable};

/// Which of an owner's slots are free. All zeros are a map with no slot in use.
///
/// The owner stores two words for each slot, wherever suits it: a *generation*, which is odd while the slot is in use and
/// makes old handles stale; and a *value*, which in a free slot is a link in the free list.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SlotMap {
    len: u32,
    end: u32,
    /// A link: one more than the index of a free slot, or zero at the end of the list.
    free: u32,
}

impl SlotMap {
    /// The number of slots in use.
    #[inline(always)]
    pub fn used(&self) -> u32 {
        self.len
    }

    /// One more than the highest index that has been in use.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        self.end
    }

    /// Whether a slot with this `generation` is in use.
    #[inline(always)]
    pub fn is_used(generation: u32) -> bool {
        generation % 2 == 1
    }

    /// The index of the slot to [`take`](Self::take) next. The owner is full if it has no such slot.
    #[inline(always)]
    pub fn vacant(&self) -> u32 {
        self.free.checked_sub(1).unwrap_or(self.end)
    }

    /// Takes the [`vacant`](Self::vacant) slot, given its generation and its old value. The owner then writes the new value.
    #[inline(always)]
    pub fn take(&mut self, generation: &mut u32, value: u32) {
        match self.free {
            0 => self.end += 1,
            _ => self.free = value,
        }
        (self.len, *generation) = (self.len.wrapping_add(1), generation.wrapping_add(1));
    }

    /// Frees the slot at `index`, given its two words, and gives the value that it had.
    #[inline(always)]
    pub fn release(&mut self, index: u32, generation: &mut u32, value: &mut u32) -> u32 {
        (self.len, *generation) = (self.len.wrapping_sub(1), generation.wrapping_add(1));
        core::mem::replace(value, core::mem::replace(&mut self.free, index + 1))
    }

    /// Whether the free list holds just the free slots. `free_value` gives a slot's value, unless it is in use.
    pub fn is_valid(&self, free_value: impl Fn(usize) -> Option<u32>) -> bool {
        // A list that ends after the right number of steps has no cycle.
        let step = |link: u32, _| free_value(link.checked_sub(1).filter(|&index| index < self.end)? as usize);
        (self.len..self.end).try_fold(self.free, step) == Some(0)
    }
}
