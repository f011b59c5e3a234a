//! A [`Tree`] and its storage: making, borrowing and growing it.

use core::marker::PhantomData;

#[cfg(feature = "alloc")]
use crate::{math::Aabb, storage::Heap};

use super::{
    arena::{Arena, ArenaRef, MAX_ITEMS, bytes},
    view::TreeView,
};
use crate::{
    debug::summary,
    error::{Error, Flaw},
    invariant::Invariant,
    math::Number,
    storage::{Growth, Inline, Lent, Storage, copy, next_capacity},
};

/// The type of a [`Tree`] with inline storage for a number of items, and optionally a scalar.
#[macro_export]
macro_rules! inline_tree {
    ($items:expr) => { $crate::inline_tree!($items, f32) };
    ($items:expr, $scalar:ty) => {
        $crate::Tree<$crate::storage::Inline<{ $items }, { $crate::tree::bytes($items) }>, $scalar>
    };
}

/// A tree of boxes that can be edited at any time. Queries go through [`Self::view`].
///
/// An edit takes logarithmic time on average. Now and then one takes linear time, when the tree finds that it
/// has degraded or that its items have left its grid, and rebuilds itself.
#[derive(Clone)]
pub struct Tree<M, S = f32> {
    pub(super) storage: M,
    scalar: PhantomData<S>,
}

impl<const ITEMS: usize, const BYTES: usize, S> Tree<Inline<ITEMS, BYTES>, S> {
    /// An empty tree, all zeros. [`inline_tree!`] names its type.
    pub const fn new() -> Self {
        const { assert!(ITEMS <= MAX_ITEMS && BYTES >= bytes(ITEMS), "too few bytes for so many items") }
        Self { storage: Inline::EMPTY, scalar: PhantomData }
    }
}

impl<'a, S> Tree<Lent<'a>, S> {
    /// An empty tree for `capacity` items in `memory`, which [`bytes`] sizes.
    ///
    /// # Errors
    /// [`Error::StorageTooSmall`], or [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn lent(memory: &'a mut [u8], capacity: usize) -> Result<Self, Error> {
        if capacity > MAX_ITEMS {
            return Err(Error::Full { capacity: MAX_ITEMS });
        }
        let needed = bytes(capacity);
        let memory = memory.get_mut(..needed).ok_or(Error::StorageTooSmall { needed })?;
        Ok(Self::over_trusted(Lent::new(memory, capacity)))
    }
}

#[cfg(feature = "alloc")]
impl<S: Number> Tree<Heap, S> {
    /// An empty tree on the heap, with room for `capacity` items, or [`MAX_ITEMS`] if that is less. It grows only by
    /// [`Self::reserve`], whereas the [default](Self::default) one grows by itself.
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = capacity.min(MAX_ITEMS);
        Self::over_trusted(Heap::new(bytes(capacity), capacity))
    }

    /// Makes room for `additional` more items, at least doubling the capacity if it must grow. Handles stay valid.
    ///
    /// # Errors
    /// [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.grow(self.len().saturating_add(additional), Growth::Requested)
    }

    /// Allocates a tree [with capacity](Self::with_capacity) for just `boxes`, and [builds](Self::build) it.
    ///
    /// # Errors
    /// [`Error::InvalidBox`], or [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn from_boxes(boxes: &[Aabb<S>]) -> Result<Self, Error> {
        let mut tree = Self::with_capacity(boxes.len());
        tree.build(boxes).map(|()| tree)
    }
}

#[cfg(feature = "alloc")]
impl<S> Default for Tree<Heap, S> {
    /// An empty tree that grows by itself.
    fn default() -> Self {
        Self::over_trusted(Heap::new(bytes(0), 0).growing())
    }
}

impl<const ITEMS: usize, const BYTES: usize, S> Default for Tree<Inline<ITEMS, BYTES>, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M, S> Tree<M, S> {
    /// [`Self::over`] in constant time, for bytes that a tree has left or that have been checked. On any others, a call
    /// may give wrong answers, fail a debug assertion or never return.
    #[inline]
    pub const fn over_trusted(storage: M) -> Self {
        Self { storage, scalar: PhantomData }
    }

    pub(crate) fn storage(&self) -> &M {
        &self.storage
    }

    pub(crate) fn storage_mut(&mut self) -> &mut M {
        &mut self.storage
    }
}

impl<M: Storage, S: Number> Tree<M, S> {
    /// The tree that is in `storage`, for a caller that keeps it among its own bytes: [`bytes`] of them, less the
    /// alignment. Zeros are an empty tree. It [validates](Self::validate) them, in linear time.
    ///
    /// # Errors
    /// The first [`Flaw`] found; [`Flaw::BadLink`] if the bytes are too few or misaligned.
    pub fn over(storage: M) -> Result<Self, Flaw> {
        let tree = Self::over_trusted(storage);
        tree.validate().map(|()| tree)
    }

    /// The most items that fit.
    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.view().len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The tree, borrowed for queries.
    #[inline]
    pub fn view(&self) -> TreeView<'_, S> {
        TreeView::over_trusted(self.storage.bytes(), self.capacity())
    }

    /// Empties the tree whatever its bytes are. Old handles may name new items afterwards.
    pub fn reset(&mut self) {
        self.storage.bytes_mut().fill(0);
    }

    /// Checks that parents enclose their children, leaves enclose their items, each item appears once and the
    /// depth is within its bound, and all the links that edits follow. It takes linear time and no scratch.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        TreeView::<S>::over(self.storage.bytes(), self.capacity()).map(drop)
    }

    /// Makes this tree a copy of the one that is in `bytes`, laid out for a `capacity` no greater than its own. The same
    /// handles name the same items. It is how a caller that keeps a tree [among its own bytes](Self::over) grows.
    /// As in [`Self::over_trusted`], the bytes are not validated.
    ///
    /// # Errors
    /// [`Error::Full`] if `capacity` is greater, or [`Error::StorageTooSmall`] if `bytes` are too few or misaligned.
    pub fn copy_from(&mut self, bytes: &[u8], capacity: usize) -> Result<(), Error> {
        if capacity > self.capacity() {
            return Err(Error::Full { capacity: self.capacity() });
        }
        let too_small = Error::StorageTooSmall { needed: self::bytes(capacity) };
        let old = ArenaRef::from_bytes(bytes, capacity).ok_or(too_small)?;
        let (parent_links, places) = old.parents.ok_or(too_small)?;
        let Arena { triggers, slot_map, topology, boxes, slots, .. } = self.arena()?;
        (*triggers, *slot_map) = (old.header.triggers, old.header.slot_map);
        (*topology.grid, *topology.header) = (old.header.grid, old.header.topology);
        copy(old.nodes, topology.nodes);
        copy(parent_links, topology.parent_links);
        copy(places, topology.places);
        copy(old.boxes, boxes);
        slots.fill(bytemuck::Zeroable::zeroed());
        copy(old.slots, slots);
        Ok(())
    }

    /// Moves to larger storage if `wanted` items do not fit, and if `growth` and the storage allow.
    #[inline(always)]
    pub(crate) fn grow(&mut self, wanted: usize, growth: Growth) -> Result<(), Error> {
        if wanted > self.capacity() && self.storage.may_grow(growth) {
            self.move_to_larger(wanted)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn move_to_larger(&mut self, wanted: usize) -> Result<(), Error> {
        let capacity = next_capacity(self.capacity(), wanted, MAX_ITEMS)?;
        let Some(old) = self.storage.enlarge(bytes(capacity), capacity) else { return Ok(()) };
        self.copy_from(old.bytes(), old.capacity())
    }

    /// Every constructor but [`Self::over_trusted`] checks the storage's size, so no other tree can fail here.
    #[inline(always)]
    pub(super) fn arena(&mut self) -> Result<Arena<'_, S>, Error> {
        let capacity = self.capacity();
        let arena = Arena::from_bytes(self.storage.bytes_mut(), capacity).asserted();
        arena.ok_or_else(|| Error::StorageTooSmall { needed: bytes(capacity) })
    }
}

summary!([M: Storage, S: Number] Tree<M, S>, self => len = self.len(), capacity = self.capacity());
