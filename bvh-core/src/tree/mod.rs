//! The editable tree: boxes, each with an integer, that come, go and move.
//!
//! ```
//! use bvh_core::{Aabb, inline_tree};
//! use core::ops::ControlFlow;
//!
//! let mut tree = <inline_tree!(64)>::new();
//! let barrel = tree.insert(&Aabb::new([0.0; 3], [1.0; 3]), 7)?;
//! tree.update(barrel, &Aabb::new([4.0; 3], [5.0; 3]))?;
//! let found = tree.view().overlapping(&Aabb::new([5.0; 3], [6.0; 3]), |item| ControlFlow::Break(item.value));
//! assert_eq!(found, Some(7));
//! # Ok::<(), bvh_core::Error>(())
//! ```

mod arena;
mod compact;
mod edit;
mod insert;
mod query;
mod rebuild;
mod refine;
mod topology;
mod upkeep;
mod validate;
mod view;

use core::marker::PhantomData;

use self::{
    arena::{Arena, Parts},
    rebuild::Effort,
};
#[cfg(feature = "alloc")]
use crate::storage::Heap;
use crate::{
    debug::summary,
    error::{Error, Flaw},
    math::{Aabb, Number},
    storage::{Growth, Inline, Lent, Storage, next_capacity},
};
pub use arena::{Handle, MAX_ITEMS, bytes};
pub(crate) use query::{keep, squared_limit};
pub use view::{Item, TreeView};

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
/// has decayed or that its items have left its grid, and rebuilds itself.
#[derive(Clone)]
pub struct Tree<M, S = f32> {
    storage: M,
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
        Ok(Self { storage: Lent::new(memory, capacity), scalar: PhantomData })
    }
}

#[cfg(feature = "alloc")]
impl<S: Number> Tree<Heap, S> {
    /// An empty tree on the heap, with room for `capacity` items, or [`MAX_ITEMS`] if that is less. It grows only by
    /// [`Self::reserve`], whereas the [default](Self::default) one grows by itself.
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = capacity.min(MAX_ITEMS);
        Self { storage: Heap::new(bytes(capacity), capacity), scalar: PhantomData }
    }

    /// Makes room for `additional` more items, at least doubling the capacity if it must grow. Handles stay valid.
    ///
    /// # Errors
    /// [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.grow(self.len().saturating_add(additional), Growth::Requested)
    }

    /// Allocates a tree for just `boxes`, and [builds](Self::build) it.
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
    /// may give wrong answers or never return.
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

    /// Replaces all items by `boxes`, grouped by the surface-area heuristic. Each box's position becomes its
    /// value and its [`Handle::index`]; [`TreeView::item_at`] gives its handle.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::InvalidBox`].
    pub fn build(&mut self, boxes: &[Aabb<S>]) -> Result<(), Error> {
        self.grow(boxes.len(), Growth::Automatic)?;
        self.arena()?.build(boxes.len(), |index| box_at(boxes, index), Effort::Thorough)
    }

    /// [`Self::build`] for `count` items whose boxes `bounds_of` gives, by halving space: quicker to build and a
    /// little slower to query. Each box is asked for twice.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::InvalidBox`].
    pub fn build_quickly(&mut self, count: usize, bounds_of: impl Fn(usize) -> Aabb<S>) -> Result<(), Error> {
        self.grow(count, Growth::Automatic)?;
        self.arena()?.build(count, bounds_of, Effort::Quick)
    }

    /// Adds an item.
    ///
    /// # Errors
    /// [`Error::Full`], or [`Error::InvalidBox`] naming `value`.
    #[inline]
    pub fn insert(&mut self, bounds: &Aabb<S>, value: u32) -> Result<Handle, Error> {
        if self.storage.may_grow(Growth::Automatic) && bounds.is_valid() {
            self.grow(self.len() + 1, Growth::Automatic)?;
        }
        self.arena()?.insert(bounds, value)
    }

    /// Takes an item out, and gives its value.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    #[inline(never)]
    pub fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        self.arena()?.remove(handle)
    }

    /// Gives an item a new box, near or far.
    ///
    /// # Errors
    /// [`Error::StaleHandle`], or [`Error::InvalidBox`] naming the item's value.
    #[inline(never)]
    pub fn update(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        self.arena()?.update(handle, bounds)
    }

    /// Gives each item the box at its [`Handle::index`], in one pass over the nodes.
    ///
    /// # Errors
    /// [`Error::InvalidBox`] naming the value of an item whose box is invalid or beyond the end of `boxes`.
    pub fn refit(&mut self, boxes: &[Aabb<S>]) -> Result<(), Error> {
        self.refit_with(|index| box_at(boxes, index))
    }

    /// [`Self::refit`] with the boxes that `bounds_of` gives. Each is asked for twice.
    ///
    /// # Errors
    /// [`Error::InvalidBox`].
    pub fn refit_with(&mut self, bounds_of: impl Fn(usize) -> Aabb<S>) -> Result<(), Error> {
        self.arena()?.refit(bounds_of)
    }

    /// [Updates](Self::update) these items, all or none, and touches only the nodes above them.
    ///
    /// # Errors
    /// [`Error::StaleHandle`] or [`Error::InvalidBox`].
    pub fn refit_moved(&mut self, moved: &[(Handle, Aabb<S>)]) -> Result<(), Error> {
        self.arena()?.refit_moved(moved)
    }

    /// Groups the items afresh by the surface-area heuristic. Handles stay valid.
    pub fn rebuild(&mut self) {
        if let Ok(mut arena) = self.arena() {
            arena.rebuild(Effort::Thorough);
        }
    }

    /// Merges nodes that have room, and puts them all in depth-first order with no gaps. Handles stay valid.
    pub fn compact(&mut self) {
        if let Ok(mut arena) = self.arena() {
            arena.topology.compact();
        }
    }

    /// Removes every item. Their handles go stale.
    pub fn clear(&mut self) {
        if let Ok(mut arena) = self.arena() {
            arena.clear();
        }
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
    ///
    /// # Errors
    /// [`Error::Full`] if `capacity` is greater, or [`Error::StorageTooSmall`] if `bytes` are too few or misaligned.
    pub fn copy_from(&mut self, bytes: &[u8], capacity: usize) -> Result<(), Error> {
        if capacity > self.capacity() {
            return Err(Error::Full { capacity: self.capacity() });
        }
        let old =
            Parts::cut(bytes, capacity).ok_or(Error::StorageTooSmall { needed: arena::bytes(capacity) })?;
        self.arena()?.copy_from(&old);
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

    /// Every constructor makes sure of the bytes, so this never fails.
    #[inline(always)]
    fn arena(&mut self) -> Result<Arena<'_, S>, Error> {
        let capacity = self.capacity();
        Arena::cut(self.storage.bytes_mut(), capacity).ok_or(Error::Full { capacity: 0 })
    }
}

#[inline(always)]
fn box_at<S: Number>(boxes: &[Aabb<S>], index: usize) -> Aabb<S> {
    boxes.get(index).copied().unwrap_or(Aabb::empty())
}

summary!([M: Storage, S: Number] Tree<M, S>, self => len = self.len(), capacity = self.capacity());
