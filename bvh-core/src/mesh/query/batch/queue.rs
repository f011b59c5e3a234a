//! The rays of the stream that want the same kind of step.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use crate::simd::compress;

/// The rays in the stream at once. Their slots and the tops of their stacks fit in a first-level cache.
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
    /// Writes the lanes that `chosen` has after `len` entries, and gives the new length.
    #[inline(always)]
    pub(super) fn extend<I: Simd>(
        &mut self,
        len: usize,
        cursors: I::u32s,
        links: I::u32s,
        chosen: I::mask32s,
    ) -> usize {
        let end = len.min(SLOTS)..len.min(SLOTS) + I::u32s::LEN;
        let [cursors, links] = compress::<I, 2>([cursors, links], chosen);
        cursors.store_slice(&mut self.cursors[end.clone()]);
        links.store_slice(&mut self.links[end]);
        len + chosen.to_bitmask().count_ones() as usize
    }
}
