//! The update: from the edits since the last one to reports on pairs.
//!
//! Between updates, the index holds each body's box of the last update. So changed bodies first search from their
//! old places, for pairs that end. Then pending bodies get new guards and search from those. When few are pending
//! they are moved in the index one by one, and the cache answers for all other pairs. When many are, every moving
//! body searches, which costs less for each.

mod judge;
mod margin;

use bvh_core::Scalar;
use bytemuck::must_cast;

pub(crate) use self::judge::Listener;
use self::judge::Reports;
use crate::{
    arena::{Arena, Bodies, TOUCHING},
    bounds::scaled,
    index::{Meeting, Point, Work},
    record::{Record, flag},
};

/// Every moving body searches once more than one slot in this many is pending.
const CROWD: u32 = 12;
/// Each update reviews one cached pair in this many.
const REVIEW_PERIOD: usize = 64;
/// What packing costs, in tests for each body.
const PACKING_COST: u32 = 5;
/// A guard reaches ahead by at most its cluster's side over two to this power.
const ROOM: i32 = 3;
const MOST_THRIFT: u32 = 6;

impl<S: Scalar> Arena<'_, S> {
    pub(crate) fn update(&mut self, listener: Listener<'_>) {
        let reports = &mut Reports::new(listener);
        self.review();
        if self.bodies.state.changed != 0 {
            self.mark_pending(flag::CHANGED);
            self.index.search(Meeting::All, &mut |a, b| self.bodies.judge_old::<S>(a, b, reports));
        }
        let state = &*self.bodies.state;
        let is_crowd = state.pending > state.slots / CROWD;
        let all_fit = match (!is_crowd).then(|| self.refile_pending(reports)) {
            Some(Some(())) => {
                self.mark_pending(flag::PRESENT);
                self.search(reports).1
            }
            attempt => self.refile_all(attempt.is_some(), reports),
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

    /// Marks the pending bodies that have `flag`.
    fn mark_pending(&mut self, flag: u16) {
        for &slot in self.bodies.pending.iter().take(self.bodies.state.pending as usize) {
            if self.bodies.records.get(slot as usize).is_some_and(|record| record.has(flag)) {
                self.index.mark(slot as usize);
            }
        }
    }

    #[inline(always)]
    fn renew(&mut self, slot: usize) -> Option<()> {
        let side: S = must_cast(self.index.cluster_side(slot).unwrap_or(0));
        let room = scaled(side, -ROOM - self.bodies.state.upkeep.thrift.min(MOST_THRIFT) as i32);
        let guard = self.bodies.guards.get_mut(slot)?;
        self.bodies.records.get_mut(slot)?.renew(guard, room, self.bodies.state.frame);
        Some(())
    }

    /// Brings the index up to date with a body's guard.
    fn refile(&mut self, slot: usize) -> Option<()> {
        let guard = self.bodies.guards.get(slot)?;
        if guard.is_used() { self.index.put(slot, &guard.outer) } else { self.index.remove(slot) }
    }

    /// `None` if the index has run out of clusters.
    fn refile_pending(&mut self, reports: &mut Reports<'_>) -> Option<()> {
        let pending = self.bodies.state.pending;
        for next in 0..pending as usize {
            let slot = *self.bodies.pending.get(next)? as usize;
            self.renew(slot)?;
            self.refile(slot)?;
        }
        if pending != 0 || self.bodies.state.has_moved != 0 {
            self.bodies.judge_cached::<S>(self.cache, reports)?;
        }
        for &slot in self.bodies.pending.get(..pending as usize)? {
            self.bodies.records.get_mut(slot as usize)?.flags &= !flag::PENDING;
        }
        Some(())
    }

    /// Renews every guard that is used up or partly so, and finds all pairs but those of two parked bodies.
    fn refile_all(&mut self, mut must_pack: bool, reports: &mut Reports<'_>) -> bool {
        let state = *self.bodies.state;
        let slots = self.bodies.records.len().min(state.slots as usize);
        let is_due = |record: &Record| {
            let is_leading = record.has(flag::LEADING) && record.moved_at == state.frame;
            record.has(flag::PENDING)
                || is_leading
                || (!record.has(flag::PARKED) && record.is_idle(state.frame))
        };
        for slot in 0..slots {
            if self.bodies.records.get(slot).is_some_and(is_due) {
                self.renew(slot);
                self.bodies.records.get_mut(slot).map(|record| record.flags &= !flag::PENDING);
            }
        }

        let is_worn =
            state.upkeep.waste / PACKING_COST > state.bodies && state.bodies <= !state.upkeep.inverted_budget;
        must_pack |= is_worn || state.changed > state.bodies / 8;
        if state.changed != 0 {
            for next in 0..self.bodies.pending.len().min(state.pending as usize) {
                let slot = self.bodies.pending.get(next).map_or(0, |&slot| slot as usize);
                let Some(record) = self.bodies.records.get(slot).filter(|record| record.has(flag::CHANGED))
                else {
                    continue;
                };
                if !must_pack {
                    must_pack = self.refile(slot).is_none();
                } else if !record.has(flag::PRESENT) {
                    self.index.forget(slot);
                }
            }
        }
        let packed = must_pack.then(|| self.pack(slots).unwrap_or(0));
        let guards = &*self.bodies.guards;
        let describe = |slot: usize| guards.get(slot).map(|guard| (guard.outer, guard.play != 0));
        self.index.fill(0..packed.unwrap_or(usize::MAX), describe);
        match packed {
            Some(count) => self.index.build_tree(count),
            None => self.index.refit_tree(),
        };
        if state.changed != 0 {
            self.mark_pending(flag::CHANGED);
        }

        self.bodies.state.cached = 0;
        let (Work { tests, searchers }, all_fit) = self.search(reports);
        if !all_fit {
            // Any body may have been left pending.
            self.bodies.pending.iter_mut().zip(0..slots as u32).for_each(|(entry, slot)| *entry = slot);
            self.bodies.state.pending = slots as u32;
        }
        let (upkeep, is_roomy) =
            (&mut self.bodies.state.upkeep, (self.bodies.state.cached as usize) < self.cache.len() / 2);
        let rate = tests.saturating_mul(16) / searchers.max(1);
        if must_pack {
            (upkeep.fresh_rate, upkeep.waste) = (rate, 0);
        }
        upkeep.waste =
            upkeep.waste.saturating_add(rate.saturating_sub(upkeep.fresh_rate).saturating_mul(searchers) / 8);
        upkeep.thrift =
            (upkeep.thrift.min(MOST_THRIFT) + u32::from(!all_fit)).saturating_sub(u32::from(is_roomy));
        all_fit
    }

    /// Groups the bodies afresh, with the cache for scratch, and counts the clusters.
    fn pack(&mut self, slots: usize) -> Option<usize> {
        let points: &mut [Point] = bytemuck::try_cast_slice_mut(self.cache.get_mut(..2 * slots)?).ok()?;
        let mut count = 0;
        for (slot, guard) in
            self.bodies.guards.get(..slots)?.iter().enumerate().filter(|(_, guard)| guard.is_used())
        {
            *points.get_mut(count)? = Point::new(slot, &guard.outer.get::<S>());
            count += 1;
        }
        self.index.pack(points.get_mut(..count)?, 0)
    }

    /// Gives the work, and whether the cache had room.
    fn search(&mut self, reports: &mut Reports<'_>) -> (Work, bool) {
        let mut all_fit = true;
        let sink =
            &mut |a: &[u32], b: &[u32]| all_fit &= self.bodies.judge_new::<S>(a, b, self.cache, reports);
        (self.index.search(Meeting::All, sink), all_fit)
    }

    /// Forgets the changes and starts the next frame. Bodies whose pairs did not fit the cache stay pending.
    fn finish(&mut self, all_fit: bool) -> Option<()> {
        let Bodies { state, records, pending, .. } = &mut self.bodies;
        let listed = if state.changed == 0 && all_fit { 0 } else { state.pending as usize };
        (state.pending, state.escaped, state.changed, state.has_moved) = (0, 0, 0, 0);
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
