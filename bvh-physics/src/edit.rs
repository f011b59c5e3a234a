//! The edits. Each is checked in full before anything changes, and only notes what the next update has to do.

use bvh_core::{
    Aabb, Error, Number,
    simd_aabb::{SimdAabb, SimdVec3, difference, scaled, sum},
};
use bytemuck::must_cast;

use crate::{
    arena::{Bodies, OneBody, State, pending_list, signature},
    body::{Body, Filter, Handle, Kind},
    invariant::{Checked, assert_done, asserted},
    record::{Attributes, FatBox, Record, flag},
};

/// A candidate's box is wider on each side by its shortest side times two to this power.
const CANDIDATE_MARGIN: i32 = -4;

/// The bodies in `memory`. Every constructor makes sure of the bytes, so this never fails.
#[cfg_attr(not(precompiled), inline(always))]
pub(crate) fn bodies(mut memory: &mut [u8], capacity: usize) -> Result<Bodies<'_>, Error> {
    asserted(Bodies::from_bytes(&mut memory, capacity)).ok_or(Error::Full { capacity: 0 })
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline(always))]
pub(crate) fn set_bounds<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    bounds: &Aabb<S>,
) -> Result<(), Error> {
    if cfg!(precompiled) && try_move_without_vectors(memory, capacity, handle, bounds) {
        return Ok(());
    }
    let bounds = SimdAabb::new(bounds);
    match try_common_move(memory, capacity, handle, &bounds) {
        true => Ok(()),
        false => any_move(memory, capacity, handle, bounds.min, bounds.max),
    }
}

/// [`try_common_move`] for a box that is stored as given and stays in its fat box. Debug assertions make vector code several
/// times slower, and this is most of a frame in which few bodies are near each other.
#[inline(always)]
fn try_move_without_vectors<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    bounds: &Aabb<S>,
) -> bool {
    let Some(OneBody { state, record, fat_box, .. }) = OneBody::awake(memory, capacity, handle) else {
        return false;
    };
    let ([min, max], margin): ([[S; 3]; 2], S) = (must_cast(fat_box.outer), must_cast(fat_box.margin));
    let ([low, high], bits) = (bounds.corners(), must_cast(bounds.corners()));
    let holds = |axis: usize| {
        let is_inside = (min[axis] <= low[axis]) & (low[axis] <= high[axis]) & (high[axis] <= max[axis]);
        is_inside & (low[axis] <= sum(min[axis], margin)) & (difference(max[axis], margin) <= high[axis])
    };
    let applies = !state.widens_boxes() & holds(0) & holds(1) & holds(2);
    if applies && record.now != bits {
        record.start_move(state.frame);
        (record.now, state.has_moved) = (bits, 1);
    }
    applies
}

/// Moves a body that is awake to a valid box, unless it is a candidate that needs a new box. Gives false for any other
/// move, with nothing changed.
#[inline(always)]
fn try_common_move<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    bounds: &SimdAabb<S>,
) -> bool {
    let Some(OneBody { state, record, fat_box, rest }) =
        OneBody::awake(memory, capacity, handle).filter(|_| bounds.is_valid())
    else {
        return false;
    };
    let mut bounds = *bounds;
    if state.widens_boxes() {
        if state.contact_margin != 0 {
            bounds = bounds.grown(must_cast(state.contact_margin));
        }
        if state.stores_candidates != 0 {
            return still_fits(&record.now(), &bounds);
        }
    }
    if record.now().is_identical(&bounds) {
        return true;
    }
    if !fat_box.holds(&bounds) {
        let pending = pending_list(rest, capacity);
        assert_done(pending.and_then(|pending| state.enlist(record, handle.index, flag::ESCAPED, pending)));
    }
    record.move_to(&bounds, state.frame);
    state.has_moved = 1;
    true
}

#[inline(never)]
fn any_move<S: Number>(
    memory: &mut [u8],
    capacity: usize,
    handle: Handle,
    min: SimdVec3<S>,
    max: SimdVec3<S>,
) -> Result<(), Error> {
    let (mut bodies, given) = (bodies(memory, capacity)?, SimdAabb { min, max });
    let (State { frame, contact_margin, stores_candidates, .. }, value) =
        (*bodies.state, bodies.find(handle)?.0.value);
    let bounds = bodies.state.stored(&given, value)?;
    let (record, fat_box) = bodies.find(handle)?;
    if record.now().is_identical(&bounds)
        || stores_candidates != 0 && still_fits(&record.now(), &given.grown(must_cast(contact_margin)))
    {
        return Ok(());
    }
    record.move_to(&bounds, frame);
    record.flags &= !flag::ASLEEP;
    if !fat_box.holds(&bounds) {
        bodies.enlist(handle.index(), flag::ESCAPED);
    }
    bodies.state.has_moved = 1;
    Ok(())
}

/// Whether a candidate's stored box may stand for `bounds`: it holds them, and is not much larger.
#[inline(always)]
fn still_fits<S: Number>(stored: &SimdAabb<S>, bounds: &SimdAabb<S>) -> bool {
    stored.contains(bounds)
        && bounds.contains(&stored.shrunk(scaled(bounds.size().min_element(), CANDIDATE_MARGIN + 2)))
}

/// The box that `bounds` sweeps over `displacement`. It is not valid unless both ends are.
#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline(always))]
pub(crate) fn swept<S: Number>(bounds: &Aabb<S>, displacement: [S; 3]) -> Aabb<S> {
    let (start, by) = (SimdAabb::new(bounds), SimdVec3::new(displacement));
    let end = SimdAabb { min: start.min.plus(by), max: start.max.plus(by) }.to_aabb();
    if bounds.is_valid() && end.is_valid() { bounds.union(&end) } else { Aabb::empty() }
}

impl State {
    /// Puts a body on the `pending` list, and gives it more `flags`.
    #[inline(always)]
    fn enlist(&mut self, record: &mut Record, slot: u32, flags: u16, pending: &mut [u32]) -> Checked {
        if !record.has(flag::PENDING) {
            *pending.get_mut(self.pending as usize)? = slot;
            self.pending += 1;
        }
        record.flags |= flags | flag::PENDING;
        self.pending_flags |= record.flags;
        Some(())
    }

    #[inline(always)]
    fn widens_boxes(&self) -> bool {
        self.contact_margin | u32::from(self.stores_candidates) != 0
    }

    /// The box that stands for `bounds`.
    #[inline(always)]
    fn stored<S: Number>(&self, bounds: &SimdAabb<S>, item: u32) -> Result<SimdAabb<S>, Error> {
        if !bounds.is_valid() {
            return Err(Error::InvalidBox { item });
        }
        Ok(if self.widens_boxes() { self.widened(bounds) } else { *bounds })
    }

    #[inline(never)]
    fn widened<S: Number>(&self, bounds: &SimdAabb<S>) -> SimdAabb<S> {
        let bounds = bounds.grown(must_cast(self.contact_margin));
        let side =
            if self.stores_candidates == 0 { S::ZERO } else { bounds.size().min_element().lesser(S::MAX) };
        bounds.grown(scaled(side, CANDIDATE_MARGIN))
    }
}

impl Bodies<'_> {
    #[inline(always)]
    fn find(&mut self, handle: Handle) -> Result<(&mut Record, &mut FatBox), Error> {
        let fat_box = self.fat_boxes.get_mut(handle.index());
        let fat_box = fat_box.filter(|fat_box| fat_box.is_used() && fat_box.generation == handle.generation);
        self.records.get_mut(handle.index()).zip(fat_box).ok_or(Error::StaleHandle)
    }

    /// Puts a body on the pending list, and gives it more `flags`.
    #[inline(always)]
    pub(crate) fn enlist(&mut self, slot: usize, flags: u16) {
        let record = self.records.get_mut(slot);
        assert_done(record.and_then(|record| self.state.enlist(record, slot as u32, flags, self.pending)));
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

    /// Saves what a body was at the last update, and enlists it. Comes before any edit but a move.
    #[inline(never)]
    fn will_change(&mut self, slot: usize, mut flags: u16) {
        if let Some((record, old)) = asserted(self.records.get(slot).zip(self.old_attributes.get_mut(slot)))
            && !record.has(flag::CHANGED)
        {
            *old = Attributes { filter: record.filter, value: record.value };
            flags |= if record.has(flag::STATIC) { flag::WAS_STATIC } else { 0 };
            self.state.changed = self.state.changed.wrapping_add(1);
        }
        self.enlist(slot, flag::CHANGED | flags);
    }

    #[cfg_attr(precompiled, inline(never))]
    pub(crate) fn insert<S: Number>(&mut self, body: &Body<S>) -> Result<Handle, Error> {
        let bounds = self.state.stored(&SimdAabb::new(&body.bounds), body.value)?;
        let (slot, capacity) = (self.state.slots.vacant() as usize, self.records.len());
        if slot < capacity {
            self.will_change(slot, flag::NEW | flag::ESCAPED);
        }
        let (record, fat_box) =
            self.records.get_mut(slot).zip(self.fat_boxes.get_mut(slot)).ok_or(Error::Full { capacity })?;
        self.state.slots.take(&mut fat_box.generation, record.value);
        self.state.signature = signature::<S>(capacity);
        record.move_to(&bounds, self.state.frame);
        record.set_kind(body.kind);
        (record.filter, record.value, record.flags) = (body.filter, body.value, record.flags | flag::PRESENT);
        Ok(Handle { index: slot as u32, generation: fat_box.generation })
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Result<u32, Error> {
        let mut slots = self.state.slots;
        _ = self.find(handle)?;
        self.will_change(handle.index(), flag::ESCAPED);
        let (record, fat_box) = self.find(handle)?;
        (record.filter, record.flags) = (Filter::NONE, record.flags & !flag::PRESENT);
        let value = slots.release(handle.index, &mut fat_box.generation, &mut record.value);
        self.state.slots = slots;
        Ok(value)
    }

    pub(crate) fn set_filter(&mut self, handle: Handle, filter: Filter) -> Result<(), Error> {
        _ = self.find(handle)?;
        self.will_change(handle.index(), 0);
        self.find(handle).map(|(record, _)| record.filter = filter)
    }

    pub(crate) fn set_kind(&mut self, handle: Handle, kind: Kind) -> Result<(), Error> {
        let record = *self.find(handle)?.0;
        if record.has(flag::STATIC) != (kind == Kind::Static) {
            self.will_change(handle.index(), 0);
        } else if kind == Kind::Asleep && !record.has(flag::TIGHT) {
            self.enlist(handle.index(), 0);
        }
        self.find(handle).map(|(record, _)| record.set_kind(kind))
    }

    #[cfg_attr(precompiled, inline(never))]
    pub(crate) fn shift_origin<S: Number>(&mut self, origin: [S; 3]) -> Result<(), Error> {
        let origin = SimdVec3::new(origin);
        let shifted = |SimdAabb { min, max }| SimdAabb { min: min.minus(origin), max: max.minus(origin) };
        let fits = |record: &Record| {
            let bounds = shifted(record.now());
            // Fixed point saturates, so only the way back shows that it overflowed.
            let back = SimdAabb { min: bounds.min.plus(origin), max: bounds.max.plus(origin) };
            (S::IS_FLOAT || back.is_identical(&record.now())) && bounds.is_valid()
        };
        if let Some(record) = self.records.iter().find(|record| record.has(flag::PRESENT) && !fits(record)) {
            return Err(Error::InvalidBox { item: record.value });
        }
        for slot in 0..self.records.len() {
            if let Some(record) = self.records.get_mut(slot).filter(|record| record.has(flag::PRESENT)) {
                record.move_to(&shifted(record.now()), self.state.frame);
                self.enlist(slot, flag::ESCAPED);
            }
        }
        Ok(())
    }
}
