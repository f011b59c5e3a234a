//! The edits: each is checked in full before anything changes.

use super::{Handle, arena::Arena, upkeep::Effort};
use crate::{error::Error, geometry::Aabb, grid::GridBox, number::Number};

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

    #[inline(always)]
    pub(super) fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        let value = self.value(handle)?;
        self.wear.note(&self.branches.bounds(handle.index()).unwrap_or(GridBox::EMPTY), &GridBox::EMPTY);
        self.branches.remove(handle.index());
        self.free_slot(handle);
        self.keep_up();
        Ok(value)
    }

    #[inline(always)]
    pub(super) fn update(&mut self, handle: Handle, bounds: &Aabb<S>) -> Result<(), Error> {
        check(bounds, self.value(handle)?)?;
        self.store(handle.index(), bounds);
        let (old, new) =
            (self.branches.bounds(handle.index()).unwrap_or(GridBox::EMPTY), self.grid.quantize(bounds));
        if old.overlaps(&new) {
            self.branches.resize(handle.index(), &new);
        } else {
            self.branches.reinsert(handle.index(), &new, self.census.items);
        }
        self.wear.note(&old, &new);
        self.keep_up();
        Ok(())
    }

    pub(super) fn refit_moved(&mut self, moved: &[(Handle, Aabb<S>)]) -> Result<(), Error> {
        moved.iter().try_for_each(|(handle, bounds)| check(bounds, self.value(*handle)?))?;
        moved.iter().try_for_each(|(handle, bounds)| self.update(*handle, bounds))
    }

    pub(super) fn refit(&mut self, bounds_of: impl Fn(usize) -> Aabb<S>) -> Result<(), Error> {
        let slots = self.slots.iter().take(self.census.slots as usize).enumerate();
        for (index, slot) in slots.filter(|(_, slot)| slot.is_used()) {
            check(&bounds_of(index), slot.value)?;
        }
        self.wear.strays = 0;
        self.branches.refit(|item| {
            let bounds = &bounds_of(item);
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
