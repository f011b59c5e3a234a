//! The edits. Each is checked in full before anything changes, and only notes what the next update has to do.

use bvh_core::{Aabb, Error, Number};
use bytemuck::must_cast;

use crate::{
    arena::{self, Bodies, State},
    body::{Body, Filter, Handle, Kind},
    bounds::{Bounds, Packed, Xyz, in_order, is_float, scaled},
    record::{Former, Guard, Record, flag},
};

/// A candidate's box is wider on each side by its shortest side over two to this power.
const LOOSENESS: i32 = 4;

/// The common move, which stays within its guard. `None` for any other, with nothing changed.
#[inline(always)]
pub(crate) fn nudge<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    aabb: &Aabb<S>,
) -> Option<()> {
    let (state, records, guards) = arena::front(memory, capacity)?;
    let (record, guard) = (records.get_mut(handle.index())?, guards.get(handle.index())?);
    let (mut packed, mut bounds) = (Packed::of(aabb), Bounds::of(aabb));
    let is_ordered = in_order([bounds.min, bounds.max], [bounds.min, bounds.max]);
    (guard.generation == handle.generation && record.has(flag::PRESENT) && is_ordered).then_some(())?;
    if state.margin | u32::from(state.is_loose) != 0 {
        bounds = state.with_margin(&bounds);
        if state.is_loose != 0 {
            return still_fits(&record.now.get(), &bounds).then_some(());
        }
        packed = bounds.pack();
    }
    if !record.now.same_as(&packed) {
        (guard.holds(&bounds) && !record.has(flag::ASLEEP)).then_some(())?;
        record.move_to(&packed, state.frame);
        state.has_moved = 1;
    }
    Some(())
}

/// Whether a candidate's stored box may stand for `bounds`: it holds them, and is not much larger.
#[inline(always)]
fn still_fits<S: Number>(stored: &Bounds<S>, bounds: &Bounds<S>) -> bool {
    stored.contains(bounds) && bounds.contains(&stored.shrunk(scaled(bounds.size().least(), 2 - LOOSENESS)))
}

impl State {
    #[inline(always)]
    fn with_margin<S: Number>(&self, bounds: &Bounds<S>) -> Bounds<S> {
        let margin = Xyz::splat(must_cast(self.margin));
        Bounds { min: bounds.min.minus(margin), max: bounds.max.plus(margin) }
    }

    /// The box that stands for `aabb`.
    #[inline(always)]
    fn stored<S: Number>(&self, aabb: &Aabb<S>, item: u32) -> Result<Packed, Error> {
        let bounds = Bounds::of(aabb);
        let Bounds { min: greatest, max: least } = Bounds::empty();
        if !(in_order([least, bounds.min], [bounds.max, greatest])
            && in_order([bounds.min, bounds.max], [least, least]))
        {
            return Err(Error::InvalidBox { item });
        }
        Ok(if self.margin | u32::from(self.is_loose) == 0 {
            Packed::of(aabb)
        } else {
            self.enlarged(&bounds)
        })
    }

    #[inline(never)]
    fn enlarged<S: Number>(&self, bounds: &Bounds<S>) -> Packed {
        let bounds = bounds.grown(must_cast(self.margin));
        let side = if self.is_loose == 0 { S::ZERO } else { bounds.size().least().lesser(S::MAX) };
        bounds.grown(scaled(side, -LOOSENESS)).pack()
    }
}

impl Bodies<'_> {
    #[inline(always)]
    fn find(&mut self, handle: Handle) -> Result<(&mut Record, &mut Guard), Error> {
        let guard = self.guards.get_mut(handle.index());
        let guard = guard.filter(|guard| guard.is_used() && guard.generation == handle.generation);
        self.records.get_mut(handle.index()).zip(guard).ok_or(Error::StaleHandle)
    }

    /// Puts a body on the pending list, and gives it more `flags`.
    #[inline(always)]
    pub(crate) fn enlist(&mut self, slot: usize, flags: u16) -> Option<()> {
        let (state, record) = (&mut *self.state, self.records.get_mut(slot)?);
        let added = (flags | flag::PENDING) & !record.flags;
        if added & flag::PENDING != 0 {
            *self.pending.get_mut(state.pending as usize)? = slot as u32;
            state.pending += 1;
        }
        if added & flag::CHANGED != 0 {
            *self.formers.get_mut(slot)? = Former { filter: record.filter, value: record.value };
            record.flags |= if record.has(flag::STATIC) { flag::WAS_STATIC } else { 0 };
            state.changed = state.changed.wrapping_add(1);
        }
        state.escaped |= u32::from(added & flag::ESCAPED);
        record.flags |= added;
        Some(())
    }

    /// Comes before any edit but a short move.
    #[inline(never)]
    fn will_change(&mut self, slot: usize, flags: u16) {
        self.enlist(slot, flag::CHANGED | flags);
    }

    pub(crate) fn insert<S: Number>(&mut self, body: &Body<S>) -> Result<Handle, Error> {
        let bounds = self.state.stored(&body.bounds, body.value)?;
        let reused = self.state.free.checked_sub(1);
        let (index, capacity) = (reused.unwrap_or(self.state.slots), self.records.len());
        self.will_change(index as usize, flag::NEW | flag::ESCAPED);
        let slot = self.records.get_mut(index as usize).zip(self.guards.get_mut(index as usize));
        let (record, guard) = slot.ok_or(Error::Full { capacity })?;
        match reused {
            Some(_) => self.state.free = record.value,
            None => self.state.slots += 1,
        }
        self.state.bodies = self.state.bodies.wrapping_add(1);
        record.move_to(&bounds, self.state.frame);
        record.set_kind(body.kind);
        (record.filter, record.value, record.flags) = (body.filter, body.value, record.flags | flag::PRESENT);
        guard.generation = guard.generation.wrapping_add(1);
        Ok(Handle { index, generation: guard.generation })
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        self.find(handle)?;
        self.will_change(handle.index(), flag::ESCAPED);
        let next_free = core::mem::replace(&mut self.state.free, handle.index + 1);
        self.state.bodies = self.state.bodies.wrapping_sub(1);
        let (record, guard) = self.find(handle)?;
        guard.generation = guard.generation.wrapping_add(1);
        (record.filter, record.flags) = (Filter::NONE, record.flags & !flag::PRESENT);
        Ok(core::mem::replace(&mut record.value, next_free))
    }

    /// Any move. One that leaves the old guard behind is a change, so that no guard has to span both places.
    #[inline(always)]
    pub(crate) fn set_bounds<S: Number>(&mut self, handle: Handle, aabb: &Aabb<S>) -> Result<(), Error> {
        let (frame, value) = (self.state.frame, self.find(handle)?.0.value);
        let packed = self.state.stored(aabb, value)?;
        let (record, guard) = self.find(handle)?;
        if record.now.same_as(&packed) {
            return Ok(());
        }
        record.move_to(&packed, frame);
        record.flags &= !flag::ASLEEP;
        let bounds = packed.get::<S>();
        if !guard.outer.get().overlaps(&bounds) {
            self.will_change(handle.index(), flag::ESCAPED);
        } else if !guard.holds(&bounds) {
            self.enlist(handle.index(), flag::ESCAPED);
        }
        self.state.has_moved = 1;
        Ok(())
    }

    pub(crate) fn set_filter(&mut self, handle: Handle, filter: Filter) -> Result<(), Error> {
        self.find(handle)?;
        self.will_change(handle.index(), 0);
        self.find(handle).map(|(record, _)| record.filter = filter)
    }

    pub(crate) fn set_kind(&mut self, handle: Handle, kind: Kind) -> Result<(), Error> {
        let record = *self.find(handle)?.0;
        if record.has(flag::STATIC) != (kind == Kind::Static) {
            self.will_change(handle.index(), 0);
        } else if kind == Kind::Asleep && !record.has(flag::PARKED) {
            self.enlist(handle.index(), 0);
        }
        self.find(handle).map(|(record, _)| record.set_kind(kind))
    }

    pub(crate) fn shift_origin<S: Number>(&mut self, origin: [S; 3]) -> Result<(), Error> {
        let shifted = |record: &Record| {
            let (Bounds { min, max }, origin) = (record.now.get(), Xyz::new(origin));
            let bounds = Bounds { min: min.minus(origin), max: max.minus(origin) };
            // Fixed point saturates, so only the way back shows that it overflowed.
            let back = Bounds { min: bounds.min.plus(origin), max: bounds.max.plus(origin) };
            let fits = is_float::<S>() || back.pack().same_as(&record.now);
            (fits && bounds.to_aabb().is_valid()).then(|| bounds.pack())
        };
        let mut present = self.records.iter().filter(|record| record.has(flag::PRESENT));
        if let Some(record) = present.find(|record| shifted(record).is_none()) {
            return Err(Error::InvalidBox { item: record.value });
        }
        for slot in 0..self.records.len() {
            if let Some(record) = self.records.get_mut(slot).filter(|record| record.has(flag::PRESENT)) {
                record.move_to(&shifted(record).unwrap_or(record.now), self.state.frame);
                self.will_change(slot, flag::ESCAPED);
            }
        }
        Ok(())
    }
}
