//! Where a tree lives: inline, in lent memory, or on the heap.
//!
//! A storage is only a run of bytes and an item capacity. Every algorithm works on slices cut from those
//! bytes, so its machine code depends on neither. All-zero bytes are an empty tree.

use bytemuck::Pod;

/// What storage and scratch are aligned to: a cache line, or a word on chips that have no cache.
pub const ALIGN: usize = align_of::<Inline<0, 0>>();

/// The bytes that a tree lives in. They start at a multiple of [`ALIGN`].
pub trait Storage {
    /// The most items that the bytes are laid out for.
    fn capacity(&self) -> usize;
    /// The bytes.
    fn bytes(&self) -> &[u8];
    /// The bytes, to write.
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// Storage for `ITEMS` items inside the value itself. It starts as zeros, so a `static` lands in `.bss`.
#[derive(Clone)]
#[cfg_attr(all(target_os = "none", target_pointer_width = "32"), repr(C, align(8)))]
#[cfg_attr(not(all(target_os = "none", target_pointer_width = "32")), repr(C, align(64)))]
pub struct Inline<const ITEMS: usize, const BYTES: usize>([u8; BYTES]);

impl<const ITEMS: usize, const BYTES: usize> Inline<ITEMS, BYTES> {
    /// Storage that holds nothing yet.
    pub const EMPTY: Self = Self([0; BYTES]);
}

impl<const ITEMS: usize, const BYTES: usize> Storage for Inline<ITEMS, BYTES> {
    fn capacity(&self) -> usize {
        ITEMS
    }

    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// Storage in the caller's memory, with a capacity chosen at run time.
pub struct Lent<'a> {
    bytes: &'a mut [u8],
    capacity: usize,
}

impl<'a> Lent<'a> {
    /// Zeroes `memory` and lays it out for `capacity` items. Up to [`ALIGN`] bytes go to alignment, which the
    /// `const fn`s that give sizes allow for.
    pub fn new(memory: &'a mut [u8], capacity: usize) -> Self {
        let bytes = aligned(memory);
        bytes.fill(0);
        Self { bytes, capacity }
    }

    /// Takes up `memory` again as it was left, at the same address and for the same `capacity`.
    #[inline]
    pub fn resume(memory: &'a mut [u8], capacity: usize) -> Self {
        Self { bytes: aligned(memory), capacity }
    }
}

impl Storage for Lent<'_> {
    #[inline]
    fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.bytes
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self.bytes
    }
}

/// Storage that owns one heap allocation, made once.
#[cfg(feature = "alloc")]
pub struct Heap {
    // Aligned by hand: the allocator hands out untouched zero pages only for small alignments.
    memory: alloc::vec::Vec<u8>,
    start: usize,
    capacity: usize,
}

#[cfg(feature = "alloc")]
impl Heap {
    /// Allocates `bytes` zeroed bytes for `capacity` items.
    pub fn new(bytes: usize, capacity: usize) -> Self {
        let mut memory = alloc::vec![0; bytes.saturating_add(ALIGN)];
        let start = misalignment(&memory);
        memory.truncate(start + bytes);
        #[cfg(all(feature = "std", target_os = "linux"))]
        ask_for_huge_pages(&mut memory);
        Self { memory, start, capacity }
    }
}

/// Large trees otherwise spend much of a build on page faults, and of a query on translating addresses.
#[cfg(all(feature = "std", target_os = "linux"))]
#[allow(unsafe_code, reason = "the standard library has no such call")]
fn ask_for_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = memory.get_mut(start..).filter(|pages| pages.len() >= HUGE_PAGE) {
        // SAFETY: the range is ours, and this advice changes no byte of it. It may be refused.
        unsafe {
            libc::madvise(
                pages.as_mut_ptr().cast(),
                pages.len() - pages.len() % HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

#[cfg(feature = "alloc")]
impl Clone for Heap {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.bytes().len(), self.capacity);
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

#[cfg(feature = "alloc")]
impl Storage for Heap {
    #[inline]
    fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.memory.get(self.start..).unwrap_or_default()
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.get_mut(self.start..).unwrap_or_default()
    }
}

fn misalignment(bytes: &[u8]) -> usize {
    bytes.as_ptr().addr().wrapping_neg() % ALIGN
}

/// The part of `bytes` that starts at a multiple of [`ALIGN`].
#[inline]
pub fn aligned(bytes: &mut [u8]) -> &mut [u8] {
    let start = misalignment(bytes);
    bytes.get_mut(start..).unwrap_or_default()
}

/// Cuts `count` records off the front of `bytes`; `None` if they are too few or misaligned.
#[inline(always)]
pub fn take<'a, T: Pod>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [T]> {
    bytemuck::try_cast_slice(bytes.split_off(..count.checked_mul(size_of::<T>())?)?).ok()
}

/// [`take`], for writing.
#[inline(always)]
pub fn take_mut<'a, T: Pod>(bytes: &mut &'a mut [u8], count: usize) -> Option<&'a mut [T]> {
    bytemuck::try_cast_slice_mut(bytes.split_off_mut(..count.checked_mul(size_of::<T>())?)?).ok()
}
