//! The edits: each is checked in full before anything changes.

use super::{
    arena::{Arena, Handle},
    rebuild::Effort,
    refine::is_small,
    topology::Place,
};
use crate::{
    error::Error,
    math::{Aabb, Number},
    node::GridBox,
};

#[inline(always)]
fn check<S: Number>(bounds: &Aabb<S>, item: u32) -> Result<(), Error> {
    if bounds.is_valid() { Ok(()) } else { Err(Error::InvalidBox { item }) }
}

impl<S: Number> Arena<'_, S> {
    #[inline(always)]
    pub(super) fn build(
        &mut self,
        count: usize,
        bounds_of: impl Fn(usize) -> Aabb<S>,
        effort: Effort,
    ) -> Result<(), Error> {
        if count > self.slots.len() {
            return Err(Error::Full { capacity: self.slots.len() });
        }
        (0..count).try_for_each(|index| check(&bounds_of(index), index as u32))?;
        self.clear();
        for index in 0..count {
            self.take_slot(index as u32)?;
            self.store(index, &bounds_of(index));
        }
        self.rebuild(effort);
        Ok(())
    }

    pub(super) fn insert(&mut self, bounds: &Aabb<S>, value: u32) -> Result<Handle, Error> {
        check(bounds, value)?;
        let handle = self.take_slot(value)?;
        self.store(handle.index(), bounds);
        if self.slot_map.used() == 1 {
            self.rebuild(Effort::Quick);
            return Ok(handle);
        }
        let cells = self.place(handle.index(), bounds);
        self.wear.note(&GridBox::EMPTY, &cells);
        self.keep_up();
        Ok(handle)
    }

    /// Puts an item in the tree, and gives its box there.
    #[inline(never)]
    fn place(&mut self, item: usize, bounds: &Aabb<S>) -> GridBox {
        let cells = self.topology.insert(item, bounds, self.deepest()).unwrap_or(GridBox::EMPTY);
        if is_small(&cells) {
            self.refine_around(item);
        }
        cells
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        let value = self.value(handle)?;
        self.wear.note(&self.topology.bounds(handle.index()).unwrap_or(GridBox::EMPTY), &GridBox::EMPTY);
        self.topology.remove(handle.index());
        self.free_slot(handle);
        self.keep_up();
        Ok(value)
    }

    #[inline(always)]
    pub(super) fn update(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        check(bounds, self.value(handle)?)?;
        self.store(handle.index(), bounds);
        let item = handle.index();
        let root =
            self.topology.places.get(item).map_or(Place::TOP, |&place| self.topology.root_above(place));
        let old = self.topology.bounds(item).unwrap_or(GridBox::EMPTY);
        let mut new = self.topology.grid_at(root).quantize(bounds);
        if old.overlaps(&new) && (root == Place::TOP || new.is_bounded()) {
            self.topology.resize(item, &new);
            self.topology.grow_outside::<S>(root, &new);
        } else {
            new = self.reinsert(item, bounds);
        }
        self.wear.note(&old, &new);
        self.keep_up();
        Ok(())
    }

    #[inline(never)]
    fn reinsert(&mut self, item: usize, bounds: &Aabb<S>) -> GridBox {
        self.topology.remove(item);
        self.place(item, bounds)
    }

    pub(super) fn refit_moved(&mut self, moved: &[(Handle, Aabb<S>)]) -> Result<(), Error> {
        moved.iter().try_for_each(|(handle, bounds)| check(bounds, self.value(*handle)?))?;
        moved.iter().try_for_each(|(handle, bounds)| self.update(*handle, bounds))
    }

    pub(super) fn refit(&mut self, bounds_of: impl Fn(usize) -> Aabb<S>) -> Result<(), Error> {
        let slots = self.slots.iter().take(self.slot_map.end() as usize).enumerate();
        for (index, slot) in slots.filter(|(_, slot)| slot.is_used()) {
            check(&bounds_of(index), slot.value)?;
        }
        let strays = self.topology.refit(|item| {
            let bounds = bounds_of(item);
            *self.boxes.get_mut(item)? = bounds.corners();
            Some(bounds)
        });
        self.wear.note_refit(self.slot_map.used(), strays.unwrap_or(0));
        self.keep_up();
        Ok(())
    }

    #[inline(always)]
    fn store(&mut self, index: usize, bounds: &Aabb<S>) {
        if let Some(corners) = self.boxes.get_mut(index) {
            *corners = bounds.corners();
        }
    }
}
