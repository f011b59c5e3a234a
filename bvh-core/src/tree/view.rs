//! An editable tree, borrowed for queries.

use core::ops::ControlFlow;

use super::arena::{ArenaRef, Handle, Slot};
use crate::{
    debug::summary,
    error::Error,
    invariant::Invariant,
    math::{Aabb, Number},
    node::{Grid, Node},
    probe::{Key, Probe},
    walk::{Hierarchy, Meter, StepCounter},
};

/// One of a tree's items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item<S: Number = f32> {
    /// Its handle, for edits.
    pub handle: Handle,
    /// The integer that it was inserted with.
    pub value: u32,
    /// Its box, exactly as given.
    pub bounds: Aabb<S>,
}

/// A [`Tree`](super::Tree), borrowed for queries. It is cheap to copy and, unless [metered](Self::metered), can
/// be shared between threads.
#[derive(Clone, Copy)]
pub struct TreeView<'a, S: Number = f32, C = ()> {
    /// Each leaf is one item, and its position is that item's index. Items may lie off the grid.
    pub(crate) hierarchy: Hierarchy<'a>,
    boxes: &'a [[[S; 3]; 2]],
    slots: &'a [Slot],
    len: usize,
    pub(crate) counter: C,
}

impl<'a, S: Number> TreeView<'a, S> {
    /// [`Self::over`] in constant time, for bytes that a tree has left or that have been checked. On any others, a query
    /// may give wrong answers, fail a debug assertion or never return.
    #[inline]
    pub fn over_trusted(bytes: &'a [u8], capacity: usize) -> Self {
        // No assertion: an owner may borrow damaged bytes this way, and validate them afterwards.
        ArenaRef::from_bytes(bytes, capacity).as_ref().and_then(Self::from_arena).unwrap_or_default()
    }

    /// `None` if the header counts more nodes or slots than there are.
    #[inline(always)]
    pub(super) fn from_arena(
        &ArenaRef { header, nodes, boxes, slots, .. }: &ArenaRef<'a, S>,
    ) -> Option<Self> {
        let nodes = nodes.get(..header.topology.nodes as usize)?;
        let hierarchy = Hierarchy { nodes, grid: &header.grid, root: header.topology.root };
        let slots = slots.get(..header.slot_map.end() as usize)?;
        Some(Self { hierarchy, boxes, slots, len: header.slot_map.used() as usize, counter: () })
    }
}

impl<S: Number> Default for TreeView<'_, S> {
    /// A tree with no items.
    fn default() -> Self {
        Self { hierarchy: Hierarchy::EMPTY, boxes: &[], slots: &[], len: 0, counter: () }
    }
}

impl<'a, S: Number, C: StepCounter> TreeView<'a, S, C> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The nodes, for statistics and drawing. A leaf's position is its item's [`Handle::index`].
    pub fn hierarchy(&self) -> Hierarchy<'a> {
        self.hierarchy
    }

    /// The bytes that queries range over, gaps left by edits included.
    pub fn bytes(&self) -> usize {
        let an_item = size_of::<Slot>() + size_of::<Aabb<S>>();
        size_of::<Grid>() + size_of_val::<[Node]>(self.hierarchy.nodes) + self.slots.len() * an_item
    }

    /// The same view, with its queries counted or limited by `meter`.
    pub fn metered<'m>(&self, meter: &'m Meter) -> TreeView<'a, S, &'m Meter> {
        self.counted_by(meter)
    }

    #[inline(always)]
    pub(crate) fn counted_by<V: StepCounter>(&self, counter: V) -> TreeView<'a, S, V> {
        TreeView { hierarchy: self.hierarchy, boxes: self.boxes, slots: self.slots, len: self.len, counter }
    }

    /// The item that `handle` names.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    #[inline]
    pub fn get(&self, handle: Handle) -> Result<Item<S>, Error> {
        self.item_at(handle.index()).filter(|item| item.handle == handle).ok_or(Error::StaleHandle)
    }

    /// The item with this [`Handle::index`], if there is one.
    #[inline(always)]
    pub fn item_at(&self, index: usize) -> Option<Item<S>> {
        let (slot, &[min, max]) =
            (self.slots.get(index).filter(|slot| slot.is_used())?, self.boxes.get(index)?);
        let handle = Handle { index: index as u32, generation: slot.generation };
        Some(Item { handle, value: slot.value, bounds: Aabb::new(min, max) })
    }

    /// Every item, by index.
    pub fn items(&self) -> impl Iterator<Item = Item<S>> + use<'a, S, C> {
        let view = *self;
        (0..self.slots.len()).filter_map(move |index| view.item_at(index))
    }

    /// Hands `visit` the item of each leaf that `probe` wants, with the leaf's key.
    #[inline(always)]
    pub(crate) fn search<P: Probe, B>(
        &self,
        probe: &mut P,
        mut visit: impl FnMut(&mut P, &Item<S>, Key) -> ControlFlow<B>,
    ) -> Option<B> {
        self.hierarchy.walk(
            probe,
            self.counter,
            #[inline(always)]
            |probe, leaf, key| match self.item_at(leaf.first).asserted() {
                Some(item) => visit(probe, &item, key),
                None => ControlFlow::Continue(()),
            },
        )
    }
}

summary!([S: Number, C] TreeView<'_, S, C>, self => len = self.len);
