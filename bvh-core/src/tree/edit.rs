//! The edits: each is checked in full before anything changes.

use super::{Handle, arena::Arena, upkeep::Effort};
use crate::{error::Error, geometry::Aabb, grid::GridBox, number::Number};

#[inline(always)]
fn check<S: Number>(bounds: &Aabb<S>, item: u32) -> Result<(), Error> {
    if bounds.is_valid() { Ok(()) } else { Err(Error::InvalidBox { item }) }
}

impl<S: Number> Arena<'_, S> {
    pub(super) fn build(&mut self, boxes: &[Aabb<S>]) -> Result<(), Error> {
        if boxes.len() > self.slots.len() {
            return Err(Error::Full { capacity: self.slots.len() });
        }
        boxes.iter().zip(0..).try_for_each(|(bounds, item)| check(bounds, item))?;
        self.clear();
        for (bounds, value) in boxes.iter().zip(0..) {
            self.take_slot(value)?;
            self.store(value as usize, bounds);
        }
        self.rebuild(Effort::Thorough);
        Ok(())
    }

    pub(super) fn insert(&mut self, bounds: &Aabb<S>, value: u32) -> Result<Handle, Error> {
        check(bounds, value)?;
        let handle = self.take_slot(value)?;
        self.store(handle.index(), bounds);
        if self.census.items == 1 {
            self.rebuild(Effort::Quick);
            return Ok(handle);
        }
        let cells = self.grid.quantize(bounds);
        self.branches.insert(handle.index(), &cells, self.census.items);
        self.wear.note(&GridBox::EMPTY, &cells);
        self.keep_up();
        Ok(handle)
    }

    pub(super) fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        let value = self.value(handle)?;
        self.wear.note(&self.branches.bounds(handle.index()).unwrap_or(GridBox::EMPTY), &GridBox::EMPTY);
        self.branches.remove(handle.index());
        self.free_slot(handle);
        self.keep_up();
        Ok(value)
    }

    pub(super) fn update(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        check(bounds, self.value(handle)?)?;
        self.store(handle.index(), bounds);
        let (old, new) =
            (self.branches.bounds(handle.index()).unwrap_or(GridBox::EMPTY), self.grid.quantize(bounds));
        if old.overlaps(&new) {
            self.branches.resize(handle.index(), &new);
        } else {
            self.branches.remove(handle.index());
            self.branches.insert(handle.index(), &new, self.census.items);
        }
        self.wear.note(&old, &new);
        self.keep_up();
        Ok(())
    }

    pub(super) fn refit_moved(&mut self, moved: &[(Handle, Aabb<S>)]) -> Result<(), Error> {
        moved.iter().try_for_each(|(handle, bounds)| check(bounds, self.value(*handle)?))?;
        moved.iter().try_for_each(|(handle, bounds)| self.update(*handle, bounds))
    }

    pub(super) fn refit(&mut self, boxes: &[Aabb<S>]) -> Result<(), Error> {
        let slots = self.slots.iter().take(self.census.slots as usize).enumerate();
        for (index, slot) in slots.filter(|(_, slot)| slot.is_used()) {
            check(boxes.get(index).unwrap_or(&Aabb::empty()), slot.value)?;
        }
        self.wear.strays = 0;
        self.branches.refit(|item| {
            let bounds = boxes.get(item)?;
            *self.boxes.get_mut(item)? = bounds.corners();
            let cells = self.grid.quantize(bounds);
            self.wear.note(&GridBox::EMPTY, &cells);
            Some(cells)
        });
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
