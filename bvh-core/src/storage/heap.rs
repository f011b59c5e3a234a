//! Storage on the heap.

use super::{ALIGN, Growth, Storage, misalignment};
use crate::debug::summary;

/// Storage that owns one heap allocation.
pub struct Heap {
    // Aligned by hand: the allocator hands out untouched zero pages only for small alignments.
    memory: alloc::vec::Vec<u8>,
    start: usize,
    capacity: usize,
    grows: bool,
}

impl Heap {
    /// Allocates `bytes` zeroed bytes for `capacity` items.
    pub fn new(bytes: usize, capacity: usize) -> Self {
        let mut memory = alloc::vec![0; bytes.saturating_add(ALIGN)];
        let start = misalignment(&memory);
        memory.truncate(start + bytes);
        #[cfg(all(feature = "std", target_os = "linux"))]
        ask_for_huge_pages(&mut memory);
        Self { memory, start, capacity, grows: false }
    }

    /// The same, for an owner that grows by itself when it is full.
    #[must_use]
    pub fn growing(self) -> Self {
        Self { grows: true, ..self }
    }
}

/// Large trees otherwise spend much of a build on page faults, and of a query on TLB misses.
#[cfg(all(feature = "std", target_os = "linux"))]
#[allow(unsafe_code, reason = "the standard library has no such call")]
fn ask_for_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = memory.get_mut(start..).filter(|pages| pages.len() >= HUGE_PAGE) {
        // SAFETY: the range is ours, and this advice changes no byte of it. It may be refused.
        _ = unsafe {
            libc::madvise(
                pages.as_mut_ptr().cast(),
                pages.len() - pages.len() % HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

impl Clone for Heap {
    fn clone(&self) -> Self {
        let mut copy = Self { grows: self.grows, ..Self::new(self.bytes().len(), self.capacity) };
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

impl Storage for Heap {
    #[inline]
    fn may_grow(&self, growth: Growth) -> bool {
        self.grows || growth == Growth::Requested
    }

    fn enlarge(&mut self, bytes: usize, capacity: usize) -> Option<Self> {
        Some(core::mem::replace(self, Self { grows: self.grows, ..Self::new(bytes, capacity) }))
    }

    #[cfg_attr(not(precompiled), inline)]
    fn capacity(&self) -> usize {
        self.capacity
    }

    #[cfg_attr(not(precompiled), inline)]
    fn bytes(&self) -> &[u8] {
        self.memory.get(self.start..).unwrap_or_default()
    }

    #[cfg_attr(not(precompiled), inline)]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.get_mut(self.start..).unwrap_or_default()
    }
}

summary!([] Heap, self => capacity = self.capacity, bytes = self.bytes().len(), grows = self.grows);
