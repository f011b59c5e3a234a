//! The update: from the edits since the last one to reports on pairs.
//!
//! Ends come first: from the cache, and for bodies whose pairs it lacks from a search at their old places, which the
//! index still holds. Then pending bodies get new guards and search from those, for begins. When few are pending
//! they are moved in the index one by one, and the cache answers for all other pairs. When many are, every moving
//! body searches, which costs less for each.

mod judge;
mod margin;
mod reports;

use bvh_core::{Scalar, config::out_of_line};
use bytemuck::must_cast;

pub(crate) use self::reports::Listener;
use self::{judge::Refound, margin::Pace, reports::Reports};
use crate::{
    arena::{Arena, Bodies, State, TOUCHING},
    bounds::scaled,
    index::{LANES, Meeting, Point, Work},
    record::{Record, flag},
};

/// Every moving body searches once more than one slot in this many is pending.
const CROWD: u32 = 12;
/// Bodies are packed afresh, not filed one by one, once more than one in this many is out of place.
const MANY: u32 = 8;
/// Each update reviews one cached pair in this many.
const REVIEW_PERIOD: usize = 64;
/// What packing costs, in tests for each body.
const PACKING_COST: u32 = 5;
/// A guard reaches ahead by about its cluster's side over two to this power.
const ROOM: i32 = 2;
const MAX_THRIFT: u16 = 6;

impl State {
    /// Each body that has moved out of its guard is taken to add a few pairs to the cache.
    fn pace(&self) -> Pace {
        let pairs = self.cached.saturating_add(self.pending.saturating_sub(self.changed).saturating_mul(4));
        if pairs / 2 < self.bodies { Pace::Quiet } else { Pace::Lively }
    }

    /// Clusters that were grown a body at a time are looser than packed ones, so each doubling calls for a packing.
    fn has_outgrown_packing(&self) -> bool {
        self.body_bits() > self.upkeep.packed_bits && self.bodies <= !self.upkeep.inverted_budget
    }

    fn body_bits(&self) -> u16 {
        (u32::BITS - self.bodies.leading_zeros()) as u16
    }
}

impl<S: Scalar> Arena<'_, S> {
    pub(crate) fn update(&mut self, listener: Listener<'_>) {
        let reports = &mut Reports::new(listener);
        self.review();
        let state = *self.bodies.state;
        if state.pending_flags & flag::UNCACHED != 0 {
            self.seek_ends(reports);
        }
        let is_crowd = state.pending > state.slots / CROWD;
        let must_pack =
            state.has_outgrown_packing() || !(is_crowd || self.refile_pending(state.pace()).is_some());
        let refound = if is_crowd || must_pack { Refound::All } else { Refound::OfPendingBodies };
        if state.pending != 0 || state.has_moved != 0 {
            self.bodies.judge_cached::<S>(self.cache, refound, reports);
        }
        let all_fit = match refound {
            Refound::All => self.refile_all(state.pace(), must_pack, reports),
            Refound::OfPendingBodies => self.search(reports).1,
        };
        reports.flush();
        self.finish(all_fit);
    }

    /// Looks at a few cached pairs for bodies that have slowed down or stopped, and makes those pending.
    fn review(&mut self) -> Option<()> {
        let state = *self.bodies.state;
        let cache = self.cache.get(..state.cached as usize)?;
        let start = Some(state.upkeep.cursor as usize).filter(|&cursor| cursor < cache.len()).unwrap_or(0);
        let count = (cache.len() / REVIEW_PERIOD + 1).min(!state.upkeep.inverted_budget as usize / 2);
        self.bodies.state.upkeep.cursor = (start + count) as u32;
        for &slot in cache.get(start..cache.len().min(start + count))?.as_flattened() {
            let slot = (slot & !TOUCHING) as usize;
            if self.bodies.records.get(slot)?.is_slack::<S>(self.bodies.guards.get(slot)?, state.frame) {
                self.bodies.enlist(slot, 0);
            }
        }
        Some(())
    }

    /// Reports the ends among the pairs that the cache may lack.
    fn seek_ends(&mut self, reports: &mut Reports<'_>) {
        for &slot in self.bodies.pending.iter().take(self.bodies.state.pending as usize) {
            if self.bodies.records.get(slot as usize).is_some_and(Record::seeks_ends) {
                self.index.mark(slot as usize);
            }
        }
        self.index.search(Meeting::All, &mut |pairs| self.bodies.judge_old::<S>(pairs, reports));
    }

    #[inline(always)]
    fn renew(&mut self, slot: usize, pace: Pace) -> Option<(&mut Record, bool)> {
        let side: S = must_cast(self.index.cluster_side(slot).unwrap_or(0));
        let room = scaled(side, -ROOM - self.bodies.state.upkeep.thrift.min(MAX_THRIFT) as i32);
        let (record, guard) = (self.bodies.records.get_mut(slot)?, self.bodies.guards.get_mut(slot)?);
        let frame = self.bodies.state.frame;
        let is_hasty = out_of_line(
            #[inline(always)]
            || record.renew(guard, room, pace, frame),
        );
        Some((record, is_hasty))
    }

    /// Brings the index up to date with a body's guard.
    fn refile(&mut self, slot: usize) -> Option<()> {
        let guard = self.bodies.guards.get(slot)?;
        if guard.is_used() { self.index.put(slot, &guard.outer) } else { self.index.remove(slot) }
    }

    /// `None` if the index has run out of clusters.
    #[inline(never)]
    fn refile_pending(&mut self, pace: Pace) -> Option<()> {
        for next in 0..self.bodies.state.pending as usize {
            let slot = *self.bodies.pending.get(next)? as usize;
            self.renew(slot, pace)?;
            self.refile(slot)?;
        }
        Some(())
    }

    /// Renews every guard that is used up or partly so. Only the changed, the newly parked and those that
    /// have leapt clear of their guards stay on the list. Counts the last.
    #[inline(never)]
    fn renew_all(&mut self, pace: Pace) -> Option<u32> {
        let State { frame, slots, upkeep, .. } = *self.bodies.state;
        let pace = if upkeep.hasty > slots / CROWD { Pace::Hasty } else { pace };
        let (mut listed, mut hasty, mut leapt) = (0, 0, 0);
        let is_due = |record: &Record| {
            let is_leading = record.has(flag::LEADING) && record.moved_at == frame;
            record.has(flag::PENDING) || is_leading || (!record.has(flag::PARKED) && record.is_idle(frame))
        };
        for slot in 0..slots as usize {
            let (record, guard) = (self.bodies.records.get(slot)?, self.bodies.guards.get(slot)?);
            if is_due(record) {
                let has_leapt = !guard.outer::<S>().overlaps(&record.now());
                let (record, is_hasty) = self.renew(slot, pace)?;
                hasty += u32::from(is_hasty);
                record.flags &= !(flag::PENDING | flag::UNCACHED);
                let stays_listed = record.has(flag::CHANGED | flag::PARKED) | has_leapt;
                *self.bodies.pending.get_mut(listed)? = slot as u32;
                (listed, leapt) = (listed + usize::from(stays_listed), leapt + u32::from(has_leapt));
            }
        }
        (self.bodies.state.pending, self.bodies.state.upkeep.hasty) = (listed as u32, hasty);
        Some(leapt)
    }

    /// Finds all pairs but those of two bodies that stay parked. Gives whether the cache had room.
    #[inline(never)]
    fn refile_all(&mut self, pace: Pace, mut must_pack: bool, reports: &mut Reports<'_>) -> bool {
        let leapt = self.renew_all(pace).unwrap_or(0);
        let state = *self.bodies.state;
        let is_worn =
            state.upkeep.waste / PACKING_COST > state.bodies && state.bodies <= !state.upkeep.inverted_budget;
        must_pack |= is_worn || state.changed > state.bodies / MANY;
        // Bodies that leap in such numbers may well have stayed together.
        let refiles_leaps = leapt <= state.bodies / MANY;
        for next in 0..self.bodies.pending.len().min(state.pending as usize) {
            let slot = self.bodies.pending.get(next).map_or(0, |&slot| slot as usize);
            let is_due =
                |record: &Record| record.has(flag::CHANGED) || refiles_leaps && !record.has(flag::PARKED);
            must_pack =
                must_pack || self.bodies.records.get(slot).is_some_and(is_due) && self.refile(slot).is_none();
        }
        must_pack =
            must_pack || self.fill(usize::MAX) > state.bodies / (MANY * LANES as u32) && !refiles_leaps;
        if must_pack {
            let clusters = self.pack().unwrap_or(0);
            self.fill(clusters);
            self.index.build_tree(clusters);
        } else {
            self.index.refit_tree();
        }

        let (Work { tests, searchers }, all_fit) = self.search(reports);
        if !all_fit {
            // Any body may have been left pending.
            self.bodies.pending.iter_mut().zip(0..state.slots).for_each(|(entry, slot)| *entry = slot);
            self.bodies.state.pending = state.slots;
        }
        let (upkeep, is_roomy) =
            (&mut self.bodies.state.upkeep, (self.bodies.state.cached as usize) < self.cache.len() / 2);
        let rate = tests.saturating_mul(16) / searchers.max(1);
        if must_pack {
            (upkeep.fresh_rate, upkeep.waste) = (rate, 0);
            upkeep.packed_bits = upkeep.packed_bits.max(state.body_bits());
        }
        upkeep.waste =
            upkeep.waste.saturating_add(rate.saturating_sub(upkeep.fresh_rate).saturating_mul(searchers) / 8);
        upkeep.thrift =
            (upkeep.thrift.min(MAX_THRIFT) + u16::from(!all_fit)).saturating_sub(u16::from(is_roomy));
        all_fit
    }

    /// Groups the bodies afresh, with the empty cache for scratch, and counts the clusters.
    #[inline(never)]
    fn pack(&mut self) -> Option<usize> {
        let slots = self.bodies.state.slots as usize;
        let points: &mut [Point] =
            bytemuck::try_cast_slice_mut(self.cache.get_mut(..slots.checked_mul(2)?)?).ok()?;
        let mut count = 0;
        for (slot, guard) in self.bodies.guards.get(..slots)?.iter().enumerate() {
            if guard.is_used() {
                *points.get_mut(count)? = Point::new(slot, &guard.outer::<S>());
                count += 1;
            } else {
                self.index.forget(slot);
            }
        }
        self.index.pack(points.get_mut(..count)?, 0)
    }

    /// Gives the first so many `clusters` their bodies' guards, and marks the bodies that are not parked. Counts the
    /// clusters that swell.
    #[inline(never)]
    fn fill(&mut self, clusters: usize) -> u32 {
        let guards = &*self.bodies.guards;
        let describe = |slot: usize| guards.get(slot).map(|guard| (guard.outer(), guard.play != 0));
        self.index.fill(0..clusters, describe).unwrap_or(0)
    }

    /// Finds the pairs of the marked bodies and of those on the pending list. Gives the work, and whether the cache
    /// had room.
    fn search(&mut self, reports: &mut Reports<'_>) -> (Work, bool) {
        for &slot in self.bodies.pending.iter().take(self.bodies.state.pending as usize) {
            if let Some(record) = self.bodies.records.get_mut(slot as usize) {
                record.flags &= !(flag::PENDING | flag::UNCACHED);
                self.index.mark(slot as usize);
            }
        }
        let mut all_fit = true;
        let sink = &mut |pairs: &[_]| all_fit &= self.bodies.judge_new::<S>(pairs, self.cache, reports);
        (self.index.search(Meeting::All, sink), all_fit)
    }

    /// Forgets the changes and starts the next frame. Bodies whose pairs did not fit the cache stay pending.
    fn finish(&mut self, all_fit: bool) -> Option<()> {
        let Bodies { state, records, pending, .. } = &mut self.bodies;
        let listed = if state.changed == 0 && all_fit { 0 } else { state.pending as usize };
        (state.pending, state.changed, state.has_moved) = (0, 0, 0);
        state.pending_flags = if all_fit { 0 } else { flag::UNCACHED };
        state.frame = state.frame.wrapping_add(1);
        if state.frame == 0 {
            // No old move may seem to be in a frame to come.
            records.iter_mut().for_each(|record| record.moved_at = 0);
            state.frame = 1;
        }
        for next in 0..listed {
            let slot = *pending.get(next)?;
            let record = records.get_mut(slot as usize)?;
            record.flags &= !(flag::CHANGED | flag::NEW | flag::WAS_STATIC);
            *pending.get_mut(state.pending as usize)? = slot;
            state.pending += u32::from(record.has(flag::PENDING));
        }
        Some(())
    }
}
