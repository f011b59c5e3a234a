//! The update: from the edits since the last one to reports on pairs.
//!
//! Ends come first: from the cache, and for bodies whose pairs it lacks from a search at their old places, which the
//! index still holds. Then pending bodies get new fat boxes and search from those, for begins. When few are pending
//! they are moved in the index one by one, and the cache answers for all other pairs. When many are, every moving
//! body searches, which costs less for each.

mod fat_box;
mod pairs;
mod reports;

use bvh_core::{Scalar, config::out_of_line, simd_aabb::scaled};
use bytemuck::must_cast;

use self::{fat_box::Fattening, pairs::Searchers, reports::Reports};
pub(crate) use self::{pairs::CacheUse, reports::Listener};
use crate::{
    arena::{Arena, Bodies, OVERLAPPING, State},
    index::{CLUSTER_SIZE, Centroid, OutOfClusters, Partners, SearchCost},
    invariant::{Checked, assert_done, asserted},
    record::{Record, flag},
};

/// Every moving body searches once more than one slot in this many is pending.
const SEARCH_ALL_RATIO: u32 = 12;
/// Bodies are packed afresh, not moved in the index one by one, once more than one in this many is out of place.
const PACK_RATIO: u32 = 8;
/// Each update reviews one cached pair in this many.
const REVIEW_PERIOD: usize = 64;
/// What packing costs, in box tests for each body.
const PACKING_COST: u32 = 5;
/// A fat box extends by about its cluster's side times two to this power.
const ROOM: i32 = -2;
const MAX_MARGIN_HALVINGS: u8 = 6;

impl State {
    /// Each body that has moved out of its fat box is taken to add a few pairs to the cache.
    fn fattening(&self) -> Fattening {
        let pairs = self.cached.saturating_add(self.pending.saturating_sub(self.changed).saturating_mul(4));
        if pairs / 2 < self.slots.used() { Fattening::Large } else { Fattening::Small }
    }

    /// Clusters that were grown a body at a time are looser than packed ones, so each doubling calls for a packing.
    fn has_outgrown_packing(&self) -> bool {
        self.body_bits() > self.packed_bits && self.can_afford_packing()
    }

    #[inline(always)]
    fn can_afford_packing(&self) -> bool {
        self.slots.used() <= !self.inverted_budget
    }

    fn body_bits(&self) -> u8 {
        (u32::BITS - self.slots.used().leading_zeros()) as u8
    }
}

impl<S: Scalar> Arena<'_, S> {
    pub(crate) fn update(&mut self, listener: Listener<'_>) -> CacheUse {
        let reports = &mut Reports::new(listener);
        assert_done(self.review());
        let state = *self.bodies.state;
        if state.pending_flags & flag::UNCACHED != 0 {
            self.seek_ends(reports);
        }
        let are_many = state.pending > state.slots.end() / SEARCH_ALL_RATIO;
        let must_pack = state.has_outgrown_packing()
            || !(are_many || is_indexed(self.reindex_pending(state.fattening())));
        let searchers = if are_many || must_pack { Searchers::All } else { Searchers::Pending };
        if state.pending != 0 || state.has_moved != 0 {
            assert_done(self.bodies.test_cached::<S>(self.cache, searchers, reports));
        }
        let cache_use = match searchers {
            Searchers::All => self.search_all(state.fattening(), must_pack, reports),
            Searchers::Pending => self.search(reports).1,
        };
        reports.flush();
        assert_done(self.finish(cache_use));
        cache_use
    }

    /// Looks at a few cached pairs for bodies that have slowed down or stopped, and makes those pending.
    fn review(&mut self) -> Checked {
        let state = *self.bodies.state;
        let cache = self.cache.get(..state.cached as usize)?;
        let start = Some(state.review_cursor as usize).filter(|&cursor| cursor < cache.len()).unwrap_or(0);
        let count = (cache.len() / REVIEW_PERIOD + 1).min(!state.inverted_budget as usize / 2);
        self.bodies.state.review_cursor = (start + count) as u32;
        for &slot in cache.get(start..cache.len().min(start + count))?.as_flattened() {
            let slot = (slot & !OVERLAPPING) as usize;
            if self.bodies.records.get(slot)?.is_too_fat::<S>(self.bodies.fat_boxes.get(slot)?, state.frame) {
                self.bodies.enlist(slot, 0);
            }
        }
        Some(())
    }

    /// Reports the ends among the pairs that the cache may lack.
    fn seek_ends(&mut self, reports: &mut Reports<'_>) {
        for &slot in self.bodies.pending.iter().take(self.bodies.state.pending as usize) {
            if asserted(self.bodies.records.get(slot as usize)).is_some_and(Record::seeks_ends) {
                assert_done(self.index.mark(slot as usize));
            }
        }
        let _cost =
            self.index.search(Partners::All, &mut |pairs| self.bodies.report_ends::<S>(pairs, reports));
    }

    /// Gives a body a new fat box. Also gives whether it is too fast for one.
    #[inline(always)]
    fn refatten(&mut self, slot: usize, fattening: Fattening) -> Checked<(&mut Record, bool)> {
        let side: S = must_cast(self.index.cluster_side(slot).unwrap_or(0));
        let room = scaled(side, ROOM - self.bodies.state.margin_halvings.min(MAX_MARGIN_HALVINGS) as i32);
        let (record, fat_box) = (self.bodies.records.get_mut(slot)?, self.bodies.fat_boxes.get_mut(slot)?);
        let frame = self.bodies.state.frame;
        let is_too_fast = out_of_line(
            #[inline(always)]
            || record.refatten(fat_box, room, fattening, frame),
        );
        Some((record, is_too_fast))
    }

    /// Brings the index up to date with a body's fat box.
    fn reindex(&mut self, slot: usize) -> Checked<Result<(), OutOfClusters>> {
        let fat_box = self.bodies.fat_boxes.get(slot)?;
        if fat_box.is_used() { self.index.put(slot, &fat_box.outer) } else { self.index.remove(slot).map(Ok) }
    }

    #[inline(never)]
    fn reindex_pending(&mut self, fattening: Fattening) -> Checked<Result<(), OutOfClusters>> {
        for next in 0..self.bodies.state.pending as usize {
            let slot = *self.bodies.pending.get(next)? as usize;
            _ = self.refatten(slot, fattening)?;
            if self.reindex(slot)?.is_err() {
                return Some(Err(OutOfClusters));
            }
        }
        Some(Ok(()))
    }

    /// Refits the fat boxes of bodies that are pending, on a predicted path or idle. Only the changed, the newly tight and
    /// those that have jumped clear of their old fat boxes stay on the list. Counts the last.
    #[inline(never)]
    fn refit_all(&mut self, fattening: Fattening) -> Checked<u32> {
        let State { frame, slots, fast_bodies, .. } = *self.bodies.state;
        let fattening =
            if fast_bodies > slots.end() / SEARCH_ALL_RATIO { Fattening::Minimal } else { fattening };
        let (mut listed, mut fast, mut jumped) = (0, 0, 0);
        let is_due = |record: &Record| {
            let is_on_path = record.has(flag::PREDICTED) && record.moved_at == frame;
            record.has(flag::PENDING) || is_on_path || (!record.has(flag::TIGHT) && record.is_idle(frame))
        };
        for slot in 0..slots.end() as usize {
            let (record, fat_box) = (self.bodies.records.get(slot)?, self.bodies.fat_boxes.get(slot)?);
            if is_due(record) {
                let has_jumped = !fat_box.outer::<S>().overlaps(&record.now());
                let (record, is_too_fast) = self.refatten(slot, fattening)?;
                fast += u32::from(is_too_fast);
                record.flags &= !(flag::PENDING | flag::UNCACHED);
                let stays_listed = record.has(flag::CHANGED | flag::TIGHT) | has_jumped;
                *self.bodies.pending.get_mut(listed)? = slot as u32;
                (listed, jumped) = (listed + usize::from(stays_listed), jumped + u32::from(has_jumped));
            }
        }
        (self.bodies.state.pending, self.bodies.state.fast_bodies) = (listed as u32, fast);
        Some(jumped)
    }

    /// Refits or packs the whole index, and finds all pairs but those of two bodies that stay tight.
    #[inline(never)]
    fn search_all(
        &mut self,
        fattening: Fattening,
        mut must_pack: bool,
        reports: &mut Reports<'_>,
    ) -> CacheUse {
        let jumped = asserted(self.refit_all(fattening)).unwrap_or(0);
        let state = *self.bodies.state;
        let bodies = state.slots.used();
        let packing_pays = state.excess_tests / PACKING_COST > bodies && state.can_afford_packing();
        must_pack |= packing_pays || state.changed > bodies / PACK_RATIO;
        // If more bodies jump than this, they may well have jumped together, and their clusters are still good.
        let reindexes_jumps = jumped <= bodies / PACK_RATIO;
        for next in 0..self.bodies.pending.len().min(state.pending as usize) {
            let slot = asserted(self.bodies.pending.get(next)).map_or(0, |&slot| slot as usize);
            let is_due =
                |record: &Record| record.has(flag::CHANGED) || reindexes_jumps && !record.has(flag::TIGHT);
            must_pack = must_pack
                || asserted(self.bodies.records.get(slot)).is_some_and(is_due)
                    && !is_indexed(self.reindex(slot));
        }
        must_pack = must_pack
            || self.fill(usize::MAX) > bodies / (PACK_RATIO * CLUSTER_SIZE as u32) && !reindexes_jumps;
        if must_pack {
            let clusters = asserted(self.pack()).unwrap_or(0);
            let _swollen = self.fill(clusters);
            assert_done(self.index.build_tree(clusters));
        } else {
            assert_done(self.index.refit_tree());
        }

        let (SearchCost { tests, searchers }, cache_use) = self.search(reports);
        let (state, has_overflowed) = (&mut *self.bodies.state, cache_use == CacheUse::Overflowed);
        if has_overflowed {
            // Any body may have been left pending.
            self.bodies.pending.iter_mut().zip(0..state.slots.end()).for_each(|(entry, slot)| *entry = slot);
            state.pending = state.slots.end();
        }
        let rate = tests.saturating_mul(16) / searchers.max(1);
        if must_pack {
            (state.packed_test_rate, state.excess_tests) = (rate, 0);
            state.packed_bits = state.packed_bits.max(state.body_bits());
        }
        let excess = rate.saturating_sub(state.packed_test_rate).saturating_mul(searchers) / 8;
        state.excess_tests = state.excess_tests.saturating_add(excess);
        let is_half_empty = (state.cached as usize) < self.cache.len() / 2;
        state.margin_halvings = (state.margin_halvings.min(MAX_MARGIN_HALVINGS) + u8::from(has_overflowed))
            .saturating_sub(u8::from(is_half_empty));
        cache_use
    }

    /// Groups the bodies afresh, with the empty cache for scratch, and counts the clusters.
    #[inline(never)]
    fn pack(&mut self) -> Checked<usize> {
        let slots = self.bodies.state.slots.end() as usize;
        let centroids: &mut [Centroid] =
            bytemuck::try_cast_slice_mut(self.cache.get_mut(..slots.checked_mul(2)?)?).ok()?;
        let mut count = 0;
        for (slot, fat_box) in self.bodies.fat_boxes.get(..slots)?.iter().enumerate() {
            if fat_box.is_used() {
                *centroids.get_mut(count)? = Centroid::new(slot, &fat_box.outer::<S>());
                count += 1;
            } else {
                self.index.forget(slot)?;
            }
        }
        self.index.pack(centroids.get_mut(..count)?, 0)
    }

    /// Gives the first so many `clusters` their bodies' fat boxes, and marks the bodies that are not tight. Counts the
    /// clusters that become over twice as long.
    #[inline(never)]
    fn fill(&mut self, clusters: usize) -> u32 {
        let fat_boxes = &*self.bodies.fat_boxes;
        let describe =
            |slot: usize| fat_boxes.get(slot).map(|fat_box| (fat_box.outer(), fat_box.margin != 0));
        asserted(self.index.fill(0..clusters, describe)).unwrap_or(0)
    }

    /// Finds the pairs of the marked bodies and of those on the pending list.
    fn search(&mut self, reports: &mut Reports<'_>) -> (SearchCost, CacheUse) {
        for &slot in self.bodies.pending.iter().take(self.bodies.state.pending as usize) {
            if let Some(record) = asserted(self.bodies.records.get_mut(slot as usize)) {
                record.flags &= !(flag::PENDING | flag::UNCACHED);
                assert_done(self.index.mark(slot as usize));
            }
        }
        let mut all_fit = true;
        let sink = &mut |pairs: &[_]| all_fit &= self.bodies.report_begins::<S>(pairs, self.cache, reports);
        (self.index.search(Partners::All, sink), if all_fit { CacheUse::Fits } else { CacheUse::Overflowed })
    }

    /// Forgets the changes and starts the next frame. Bodies whose pairs did not fit the cache stay pending.
    fn finish(&mut self, cache_use: CacheUse) -> Checked {
        let (Bodies { state, records, pending, .. }, all_fit) =
            (&mut self.bodies, cache_use == CacheUse::Fits);
        let listed = if state.changed == 0 && all_fit { 0 } else { state.pending as usize };
        (state.pending, state.changed, state.has_moved) = (0, 0, 0);
        state.pending_flags = if all_fit { 0 } else { flag::UNCACHED };
        state.frame = state.frame.wrapping_add(1);
        if state.frame == 0 {
            // The count has wrapped, and no old move may be taken for one in a frame to come.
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

/// If not, the bodies are packed afresh, which also mends a broken index.
#[inline(always)]
fn is_indexed(outcome: Checked<Result<(), OutOfClusters>>) -> bool {
    matches!(asserted(outcome), Some(Ok(())))
}
