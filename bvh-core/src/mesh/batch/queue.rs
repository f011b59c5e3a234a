//! The rays in flight that want the same kind of step.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

/// The rays in flight at once. Their slots and the tops of their stacks fit in a first-level cache.
pub(super) const SLOTS: usize = 64;
/// A queue's rows have room for a whole vector after the last entry.
const ROW: usize = SLOTS + 32;

/// A ray's slot in the high half; in the low half, the place in the stacks that its link was popped from.
pub(super) type Cursor = u32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub(super) struct Queue {
    pub(super) cursors: [Cursor; ROW],
    /// Where each ray goes next.
    pub(super) links: [u32; ROW],
    pub(super) len: usize,
    unused: [usize; 64 / size_of::<usize>() - 1],
}

impl Queue {
    /// Appends the lanes that `chosen` has.
    #[inline(always)]
    pub(super) fn extend<I: Simd>(
        &mut self,
        cursors: I::u32s,
        links: I::u32s,
        chosen: I::mask32s,
    ) -> Option<()> {
        let end = self.len..self.len + I::u32s::LEN;
        cursors.compress(chosen).store_slice(self.cursors.get_mut(end.clone())?);
        links.compress(chosen).store_slice(self.links.get_mut(end)?);
        self.len += chosen.to_bitmask().count_ones() as usize;
        Some(())
    }
}
