//! The edits. Each is checked in full before anything changes, and only notes what the next update has to do.

use bvh_core::{Error, Number};
use bytemuck::must_cast;

use crate::{
    arena::{Bodies, Front, State, signature},
    body::{Body, Filter, Handle, Kind},
    bounds::{Bounds, Xyz, scaled},
    record::{Former, Guard, Record, flag},
};

/// A candidate's box is wider on each side by its shortest side over two to this power.
const LOOSENESS: i32 = 4;

/// The common move: of a body that is awake, stored as given, and to a valid box. `None` for any other, with
/// nothing changed.
#[inline(always)]
pub(crate) fn nudge<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    bounds: &Bounds<S>,
) -> Option<()> {
    let Front { state, record, guard, pending } = Front::cut(memory, capacity, handle.index())?;
    let is_awake = record.flags & (flag::PRESENT | flag::ASLEEP) == flag::PRESENT;
    (guard.generation == handle.generation && is_awake && bounds.is_valid()).then_some(())?;
    let mut bounds = *bounds;
    if state.margin | u32::from(state.is_loose) != 0 {
        bounds = bounds.grown(must_cast(state.margin));
        if state.is_loose != 0 {
            return still_fits(&record.now(), &bounds).then_some(());
        }
    }
    if record.now().equals(&bounds) {
        return Some(());
    }
    if !guard.holds(&bounds) {
        state.enlist(record, handle.index, flag::ESCAPED, pending.list()?)?;
    }
    record.move_to(&bounds, state.frame);
    state.has_moved = 1;
    Some(())
}

/// Whether a candidate's stored box may stand for `bounds`: it holds them, and is not much larger.
#[inline(always)]
fn still_fits<S: Number>(stored: &Bounds<S>, bounds: &Bounds<S>) -> bool {
    stored.contains(bounds) && bounds.contains(&stored.shrunk(scaled(bounds.size().least(), 2 - LOOSENESS)))
}

impl State {
    /// Puts a body on the `pending` list, and gives it more `flags`.
    #[inline(always)]
    fn enlist(&mut self, record: &mut Record, slot: u32, flags: u16, pending: &mut [u32]) -> Option<()> {
        if !record.has(flag::PENDING) {
            *pending.get_mut(self.pending as usize)? = slot;
            self.pending += 1;
        }
        record.flags |= flags | flag::PENDING;
        self.pending_flags |= record.flags;
        Some(())
    }

    /// The box that stands for `bounds`.
    #[inline(always)]
    fn stored<S: Number>(&self, bounds: &Bounds<S>, item: u32) -> Result<Bounds<S>, Error> {
        if !bounds.is_valid() {
            return Err(Error::InvalidBox { item });
        }
        Ok(if self.margin | u32::from(self.is_loose) == 0 { *bounds } else { self.enlarged(bounds) })
    }

    #[inline(never)]
    fn enlarged<S: Number>(&self, bounds: &Bounds<S>) -> Bounds<S> {
        let bounds = bounds.grown(must_cast(self.margin));
        let side = if self.is_loose == 0 { S::ZERO } else { bounds.size().least().lesser(S::MAX) };
        bounds.grown(scaled(side, -LOOSENESS))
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
        self.state.enlist(self.records.get_mut(slot)?, slot as u32, flags, self.pending)
    }

    /// Empties the cache, so that every body searches for its pairs in the next update.
    #[cold]
    pub(crate) fn forget_cache(&mut self) {
        let slots = if self.state.cached == 0 { 0 } else { self.records.len() };
        self.state.cached = 0;
        for slot in 0..slots {
            if self.records.get(slot).is_some_and(|record| record.has(flag::PRESENT | flag::PENDING)) {
                self.enlist(slot, flag::UNCACHED);
            }
        }
    }

    /// Comes before any edit but a move.
    #[inline(never)]
    fn will_change(&mut self, slot: usize, mut flags: u16) -> Option<()> {
        if let Some(record) = self.records.get(slot).filter(|record| !record.has(flag::CHANGED)) {
            *self.formers.get_mut(slot)? = Former { filter: record.filter, value: record.value };
            flags |= if record.has(flag::STATIC) { flag::WAS_STATIC } else { 0 };
            self.state.changed = self.state.changed.wrapping_add(1);
        }
        self.enlist(slot, flag::CHANGED | flags)
    }

    pub(crate) fn insert<S: Number>(&mut self, body: &Body<S>) -> Result<Handle, Error> {
        let bounds = self.state.stored(&Bounds::of(&body.bounds), body.value)?;
        let reused = self.state.free.checked_sub(1);
        let (index, capacity) = (reused.unwrap_or(self.state.slots), self.records.len());
        self.will_change(index as usize, flag::NEW | flag::ESCAPED);
        let slot = self.records.get_mut(index as usize).zip(self.guards.get_mut(index as usize));
        let (record, guard) = slot.ok_or(Error::Full { capacity })?;
        match reused {
            Some(_) => self.state.free = record.value,
            None => self.state.slots += 1,
        }
        (self.state.bodies, self.state.signature) =
            (self.state.bodies.wrapping_add(1), signature::<S>(capacity));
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

    /// Any move.
    #[inline(always)]
    pub(crate) fn set_bounds<S: Number>(&mut self, handle: Handle, given: &Bounds<S>) -> Result<(), Error> {
        let (State { frame, margin, is_loose, .. }, value) = (*self.state, self.find(handle)?.0.value);
        let bounds = self.state.stored(given, value)?;
        let (record, guard) = self.find(handle)?;
        if record.now().equals(&bounds)
            || is_loose != 0 && still_fits(&record.now(), &given.grown(must_cast(margin)))
        {
            return Ok(());
        }
        record.move_to(&bounds, frame);
        record.flags &= !flag::ASLEEP;
        if !guard.holds(&bounds) {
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
            let (Bounds { min, max }, origin) = (record.now(), Xyz::new(origin));
            let bounds = Bounds { min: min.minus(origin), max: max.minus(origin) };
            // Fixed point saturates, so only the way back shows that it overflowed.
            let back = Bounds { min: bounds.min.plus(origin), max: bounds.max.plus(origin) };
            let fits = S::IS_FLOAT || back.equals(&record.now());
            (fits && bounds.is_valid()).then_some(bounds)
        };
        let mut present = self.records.iter().filter(|record| record.has(flag::PRESENT));
        if let Some(record) = present.find(|record| shifted(record).is_none()) {
            return Err(Error::InvalidBox { item: record.value });
        }
        for slot in 0..self.records.len() {
            if let Some(record) = self.records.get_mut(slot).filter(|record| record.has(flag::PRESENT)) {
                record.move_to(&shifted(record).unwrap_or(record.now()), self.state.frame);
                self.enlist(slot, flag::ESCAPED);
            }
        }
        Ok(())
    }
}
