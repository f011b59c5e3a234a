//! The edits. Each is checked in full before anything changes.

use super::{
    arena::{Arena, Handle, MAX_ITEMS},
    grids::is_small,
    owner::Tree,
    rebuild::BuildQuality,
    topology::Place,
};
use crate::{
    error::Error,
    invariant::Invariant,
    math::{Aabb, Number},
    node::GridBox,
    storage::{Growth, Storage},
};

impl<M: Storage, S: Number> Tree<M, S> {
    /// Replaces all items by `boxes`, grouped by the surface-area heuristic. Each box's position becomes its
    /// value and its [`Handle::index`]; [`TreeView::item_at`](super::TreeView::item_at) gives its handle.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::InvalidBox`].
    pub fn build(&mut self, boxes: &[Aabb<S>]) -> Result<(), Error> {
        self.build_with(boxes.len(), |index| box_at(boxes, index), BuildQuality::High)
    }

    /// [`Self::build`] for `count` items whose boxes `bounds_of` gives, with midpoint splits: quicker to build and a
    /// little slower to query. Each box is asked for twice.
    ///
    /// # Errors
    /// [`Error::Full`] or [`Error::InvalidBox`].
    pub fn build_quickly(&mut self, count: usize, bounds_of: impl Fn(usize) -> Aabb<S>) -> Result<(), Error> {
        self.build_with(count, bounds_of, BuildQuality::Low)
    }

    #[inline(always)]
    fn build_with(
        &mut self,
        count: usize,
        bounds_of: impl Fn(usize) -> Aabb<S>,
        quality: BuildQuality,
    ) -> Result<(), Error> {
        // Boxes are checked before the tree grows, but not if there are too many anyway.
        if count <= self.capacity() || (self.storage.may_grow(Growth::Automatic) && count <= MAX_ITEMS) {
            (0..count).try_for_each(|index| check(&bounds_of(index), index as u32))?;
        }
        self.grow(count, Growth::Automatic)?;
        let mut arena = self.arena()?;
        if count > arena.slots.len() {
            return Err(Error::Full { capacity: arena.slots.len() });
        }
        arena.clear();
        for index in 0..count {
            let handle = arena.take_slot(index as u32)?;
            arena.set_bounds(handle.index(), &bounds_of(index));
        }
        arena.rebuild(quality);
        Ok(())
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
        let mut arena = self.arena()?;
        let value = arena.value(handle)?;
        let old = arena.topology.bounds(handle.index()).asserted().unwrap_or(GridBox::EMPTY);
        arena.triggers.count_edit(&old, &GridBox::EMPTY);
        arena.topology.remove(handle.index()).assert();
        if let Some(slot) = arena.slots.get_mut(handle.index()).asserted() {
            _ = arena.slot_map.release(handle.index, &mut slot.generation, &mut slot.value);
        }
        arena.rebuild_if_needed();
        Ok(value)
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
        let mut arena = self.arena()?;
        let slots = arena.slots.iter().take(arena.slot_map.end() as usize).enumerate();
        for (index, slot) in slots.filter(|(_, slot)| slot.is_used()) {
            check(&bounds_of(index), slot.value)?;
        }
        let off_grid = arena.topology.refit(|item| {
            let bounds = bounds_of(item);
            *arena.boxes.get_mut(item)? = bounds.corners();
            Some(bounds)
        });
        arena.triggers.off_grid = off_grid.asserted().unwrap_or(0);
        arena.triggers.edits = arena.triggers.edits.saturating_add(arena.slot_map.used());
        arena.rebuild_if_needed();
        Ok(())
    }

    /// [Updates](Self::update) these items, all or none, and touches only the nodes above them.
    ///
    /// # Errors
    /// [`Error::StaleHandle`] or [`Error::InvalidBox`].
    pub fn refit_moved(&mut self, moved: &[(Handle, Aabb<S>)]) -> Result<(), Error> {
        let mut arena = self.arena()?;
        moved.iter().try_for_each(|(handle, bounds)| check(bounds, arena.value(*handle)?))?;
        moved.iter().try_for_each(|(handle, bounds)| arena.update(*handle, bounds))
    }

    /// Groups the items afresh by the surface-area heuristic. Handles stay valid.
    pub fn rebuild(&mut self) {
        self.arena().ok().map(|mut arena| arena.rebuild(BuildQuality::High)).assert();
    }

    /// Merges nodes that have room, and puts them all in depth-first order with no gaps. Handles stay valid.
    pub fn compact(&mut self) {
        self.arena().ok().and_then(|mut arena| arena.topology.compact()).assert();
    }

    /// Removes every item. Their handles go stale.
    pub fn clear(&mut self) {
        self.arena().ok().map(|mut arena| arena.clear()).assert();
    }
}

impl<S: Number> Arena<'_, S> {
    fn insert(&mut self, bounds: &Aabb<S>, value: u32) -> Result<Handle, Error> {
        check(bounds, value)?;
        let handle = self.take_slot(value)?;
        self.set_bounds(handle.index(), bounds);
        if self.slot_map.used() == 1 {
            // The first item chooses the grid.
            self.rebuild(BuildQuality::Low);
            return Ok(handle);
        }
        let cells = self.insert_leaf(handle.index(), bounds);
        self.triggers.count_edit(&GridBox::EMPTY, &cells);
        self.rebuild_if_needed();
        Ok(handle)
    }

    /// Gives the leaf's box on its grid.
    #[inline(never)]
    fn insert_leaf(&mut self, item: usize, bounds: &Aabb<S>) -> GridBox {
        let cells = self.topology.insert(item, bounds, self.max_insert_depth());
        let cells = cells.asserted().unwrap_or(GridBox::EMPTY);
        if is_small(&cells) {
            self.refine_around(item).assert();
        }
        cells
    }

    /// An item keeps its leaf if its new box overlaps the old one and has not left its subgrid. Else it is reinserted.
    #[inline(always)]
    fn update(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        check(bounds, self.value(handle)?)?;
        let item = handle.index();
        self.set_bounds(item, bounds);
        let place = self.topology.places.get(item).asserted();
        let root = place.map_or(Place::ROOT, |&place| self.topology.root_above(place));
        let old = self.topology.bounds(item).asserted().unwrap_or(GridBox::EMPTY);
        let mut new = self.topology.grid_at(root).quantize(bounds);
        if old.overlaps(&new) && (root == Place::ROOT || new.is_bounded()) {
            self.topology.resize(item, &new).assert();
            self.topology.grow_outer_grids::<S>(root, &new);
        } else {
            new = self.reinsert_leaf(item, bounds);
        }
        self.triggers.count_edit(&old, &new);
        self.rebuild_if_needed();
        Ok(())
    }

    #[inline(never)]
    fn reinsert_leaf(&mut self, item: usize, bounds: &Aabb<S>) -> GridBox {
        self.topology.remove(item).assert();
        self.insert_leaf(item, bounds)
    }
}

#[inline(always)]
fn check<S: Number>(bounds: &Aabb<S>, item: u32) -> Result<(), Error> {
    if bounds.is_valid() { Ok(()) } else { Err(Error::InvalidBox { item }) }
}

/// Beyond the end of `boxes`, a box that is not valid.
#[inline(always)]
fn box_at<S: Number>(boxes: &[Aabb<S>], index: usize) -> Aabb<S> {
    boxes.get(index).copied().unwrap_or(Aabb::empty())
}
