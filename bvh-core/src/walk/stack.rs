//! A fixed stack whose slots start uninitialised and whose length stays in a register.
//!
//! Zeroing the slots would cost a microcontroller a sixth of a ray.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

pub(crate) struct Stack<'a, T, const N: usize> {
    /// Those below `len` have been written.
    slots: &'a mut [MaybeUninit<T>; N],
    len: usize,
}

impl<'a, T: Copy, const N: usize> Stack<'a, T, N> {
    #[inline(always)]
    pub(crate) const fn slots() -> [MaybeUninit<T>; N] {
        [const { MaybeUninit::uninit() }; N]
    }

    #[inline(always)]
    pub(crate) fn new(slots: &'a mut [MaybeUninit<T>; N]) -> Self {
        Self { slots, len: 0 }
    }

    /// Callers size the stack from the depth bound, so there is always room.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) {
        self.push_if(true, value);
    }

    /// [`Self::push`], with no branch on whether it is `wanted`.
    #[inline(always)]
    pub(crate) fn push_if(&mut self, wanted: bool, value: T) {
        debug_assert!(!wanted || self.len < N, "the tree is deeper than its bound");
        if let Some(slot) = self.slots.get_mut(self.len) {
            *slot = MaybeUninit::new(value);
            self.len += usize::from(wanted);
        }
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let slot = self.slots.get(self.len.wrapping_sub(1))?;
        self.len -= 1;
        // SAFETY: the slot was below `len`, and only `push_if` raises `len`, after writing.
        Some(unsafe { slot.assume_init() })
    }
}
