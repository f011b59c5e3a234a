//! Where a tree lives: inline, in lent memory, or on the heap.
//!
//! A storage is only a slice of bytes and an item capacity. Every algorithm borrows typed slices from those
//! bytes, so one compiled copy serves every storage. All-zero bytes are an empty tree.

#[cfg(feature = "alloc")]
mod heap;
mod slots;

use bytemuck::Pod;

use crate::{debug::summary, error::Error};
#[cfg(feature = "alloc")]
pub use heap::Heap;
pub use slots::SlotMap;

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
    /// Whether its owner may move to larger storage.
    #[inline(always)]
    fn may_grow(&self, _growth: Growth) -> bool {
        false
    }
    /// Replaces itself by zeroed storage of this size, and gives the old storage to copy from; `None` if it cannot.
    fn enlarge(&mut self, _bytes: usize, _capacity: usize) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

/// Why an owner would grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// It is full.
    Automatic,
    /// The caller has reserved room.
    Requested,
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

    /// Borrows `memory` again without zeroing it, at the same address and for the same `capacity`.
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

/// The capacity to grow to so that `wanted` items fit. It at least doubles, so growth takes amortised constant time.
///
/// # Errors
/// [`Error::Full`] if `wanted` is above `limit`.
pub fn next_capacity(capacity: usize, wanted: usize, limit: usize) -> Result<usize, Error> {
    let next = wanted.max(capacity.saturating_mul(2)).max(16).min(limit);
    if wanted > limit { Err(Error::Full { capacity: limit }) } else { Ok(next) }
}

fn misalignment(bytes: &[u8]) -> usize {
    bytes.as_ptr().addr().wrapping_neg() % ALIGN
}

/// The part of `bytes` that starts at a multiple of [`ALIGN`].
#[inline]
pub fn aligned(bytes: &mut [u8]) -> &mut [u8] {
    bytes.get_mut(misalignment(bytes)..).unwrap_or_default()
}

/// Copies as many records as both slices have. Unlike `copy_from_slice`, it has no panic path.
#[inline(always)]
pub fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}

/// Borrows `count` records from the front of `bytes`, and advances it; `None` if they are too few or misaligned.
#[inline(always)]
pub fn take<'a, T: Pod>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [T]> {
    bytemuck::try_cast_slice(bytes.split_off(..count.checked_mul(size_of::<T>())?)?).ok()
}

/// [`take`], for writing.
#[inline(always)]
pub fn take_mut<'a, T: Pod>(bytes: &mut &'a mut [u8], count: usize) -> Option<&'a mut [T]> {
    bytemuck::try_cast_slice_mut(bytes.split_off_mut(..count.checked_mul(size_of::<T>())?)?).ok()
}

summary!([const ITEMS: usize, const BYTES: usize] Inline<ITEMS, BYTES>, self => capacity = ITEMS, bytes = BYTES);
summary!([] Lent<'_>, self => capacity = self.capacity, bytes = self.bytes.len());
