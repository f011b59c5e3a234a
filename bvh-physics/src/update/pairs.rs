//! Testing pairs exactly, and reporting those that changed.
//!
//! The cache holds each pair whose fat boxes leave open whether it overlaps, as far as it has room. Where it lacks a
//! pair that may end, a body of that pair is [`UNCACHED`](flag::UNCACHED) and finds it by a search. A pair's old
//! state comes from the bodies' old boxes, so nothing is ever looked up.

use bvh_core::{
    Number,
    config::HAS_SIMD,
    simd::{baseline, prefetch},
};
use fearless_simd::{prelude::*, u8x32};

use super::reports::{Report, Reports};
use crate::{
    arena::{Bodies, OVERLAPPING, Pair},
    invariant::{Checked, assert_done, asserted},
    record::{LastUpdate, Record, flag},
};

/// The cached pairs that are tested before any is acted on.
const CHUNK: usize = u32::BITS as usize;

/// Which bodies search in this update. They find their cached pairs again, so those are dropped from the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Searchers {
    Pending,
    All,
}

/// Whether the cache had room for all pairs that an update found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CacheUse {
    Fits,
    Overflowed,
}

#[inline(always)]
fn overlap<S: Number>(a: &Record, b: &Record) -> bool {
    a.now::<S>().overlaps(&b.now())
}

/// Whether the same two bodies are still a pair.
#[inline(always)]
fn lasts<S: Number>(a: &Record, b: &Record) -> bool {
    ((a.flags | b.flags) & flag::NEW == 0) & a.meets(b) & overlap::<S>(a, b)
}

#[inline(always)]
fn both(records: &[Record], first: u32, second: u32) -> Checked<(&Record, &Record)> {
    records.get(first as usize).zip(records.get(second as usize))
}

impl Bodies<'_> {
    #[inline(always)]
    fn last_update(&self) -> LastUpdate<'_> {
        LastUpdate { records: self.records, old_attributes: self.old_attributes, frame: self.state.frame }
    }

    /// Reports the ends among pairs that were found at their old places.
    pub(super) fn report_ends<S: Number>(&self, pairs: &[Pair], reports: &mut Reports<'_>) {
        for &[first, second] in pairs {
            let Some((a, b)) = asserted(both(self.records, first, second)) else { continue };
            let values = self.last_update().pair::<S>(first, second);
            let end = Report::end([first, second], values.unwrap_or_default());
            reports.push_if(values.is_some() & !lasts::<S>(a, b), end);
        }
    }

    /// Reports the begins among pairs that were found at their new places, and caches those that may change unseen.
    /// Where that fails for want of room, the first body stays pending and the result is false.
    pub(super) fn report_begins<S: Number>(
        &mut self,
        pairs: &[Pair],
        cache: &mut [Pair],
        reports: &mut Reports<'_>,
    ) -> bool {
        let (frame, mut cached, mut all_fit) = (self.state.frame, self.state.cached as usize, true);
        let (records, fat_boxes, old_attributes) =
            (&mut *self.records, &*self.fat_boxes, &*self.old_attributes);
        for &slot in pairs.as_flattened() {
            prefetch(records.as_ptr().wrapping_add(slot as usize));
        }
        for &[first, second] in pairs {
            let Some((a, b)) = asserted(both(records, first, second)).filter(|(a, b)| a.meets(b)) else {
                continue;
            };
            let (either, shared, is_pair) = (a.flags | b.flags, a.flags & b.flags, overlap::<S>(a, b));
            let mut report = Report::begin([first, second], [a.value, b.value]);
            let mut is_reported = is_pair;
            if either & flag::CHANGED == 0 {
                is_reported &= !a.last::<S>(frame).overlaps(&b.last(frame));
            } else {
                // If it lasts, the veto is asked again.
                let last_update = LastUpdate { records, old_attributes, frame };
                report.was_pair = either & flag::NEW == 0 && last_update.pair::<S>(first, second).is_some();
            }
            reports.push_if(is_reported, report);

            // Such a pair cannot begin or end until one of its bodies leaves its fat box.
            let inner =
                |slot: u32| asserted(fat_boxes.get(slot as usize)).map(|fat_box| fat_box.inner::<S>());
            let is_certain = shared & flag::HAS_INNER != 0
                && (shared & flag::TIGHT != 0
                    || inner(first).zip(inner(second)).is_some_and(|(a, b)| a.overlaps(&b)));
            let mut mark = |slot: u32, flags| {
                assert_done(records.get_mut(slot as usize).map(|record| record.flags |= flags))
            };
            if is_certain {
                mark(first, flag::UNCACHED);
                mark(second, flag::UNCACHED);
            } else if let Some(entry) = cache.get_mut(cached) {
                *entry = [first | (u32::from(is_pair) * OVERLAPPING), second];
                cached += 1;
            } else {
                mark(first, flag::UNCACHED | flag::PENDING);
                all_fit = false;
            }
        }
        self.state.cached = cached as u32;
        all_fit
    }

    /// Tests the cached pairs. Those of the `searchers` are dropped, and only their ends are reported.
    #[inline(never)]
    pub(super) fn test_cached<S: Number>(
        &mut self,
        cache: &mut [Pair],
        searchers: Searchers,
        reports: &mut Reports<'_>,
    ) -> Checked {
        let (last_update, drops_all) = (self.last_update(), searchers == Searchers::All);
        let mut len = self.state.cached as usize;
        // From the back, so that the pair that replaces a dropped one has been tested.
        for start in (0..len.div_ceil(CHUNK)).rev().map(|chunk| chunk * CHUNK) {
            let end = len.min(start + CHUNK);
            let mut todo = needs_action::<S>(cache.get(start..end)?, last_update.records, searchers)?;
            while todo != 0 {
                let at = start + todo.ilog2() as usize;
                todo ^= 1 << todo.ilog2();
                let [entry, second] = *cache.get(at)?;
                let (first, was_pair) = (entry & !OVERLAPPING, entry >= OVERLAPPING);
                let (a, b) = both(last_update.records, first, second)?;
                if drops_all && (a.flags | b.flags) & flag::CHANGED == 0 {
                    let end = Report::end([first, second], [a.value, b.value]);
                    reports.push_if(!(a.seeks_ends() | b.seeks_ends()), end);
                } else if drops_all || (a.flags | b.flags) & flag::PENDING != 0 {
                    len -= 1;
                    *cache.get_mut(at)? = *cache.get(len)?;
                    let has_ended = was_pair & !(a.seeks_ends() | b.seeks_ends() | lasts::<S>(a, b));
                    let values = [last_update.body(first, a).0.value, last_update.body(second, b).0.value];
                    reports.push_if(has_ended, Report::end([first, second], values));
                } else {
                    cache.get_mut(at)?[0] = entry ^ OVERLAPPING;
                    let (slots, values) = ([first, second], [a.value, b.value]);
                    reports.push_if(true, Report { slots, values, was_pair, is_pair: !was_pair });
                }
            }
        }
        self.state.cached = if drops_all { 0 } else { len as u32 };
        Some(())
    }
}

/// A bit for each pair of `chunk` that has begun or ended, or has a body that needs more care. If all bodies search, a pair
/// that did not overlap is left to that.
#[inline(always)]
fn needs_action<S: Number>(chunk: &[Pair], records: &[Record], searchers: Searchers) -> Checked<u32> {
    // These work on a bit for each pair.
    let matters = |overlapped: u32| if searchers == Searchers::All { overlapped } else { u32::MAX };
    let differs = |overlapped: u32, overlapping: u32, flagged: u32| overlapped ^ overlapping | flagged;
    let wanted = if searchers == Searchers::All { flag::CHANGED } else { flag::PENDING };

    if !HAS_SIMD {
        let mut bits = 0;
        for &[entry, second] in chunk.iter().rev() {
            let overlapped = u32::from(entry >= OVERLAPPING);
            bits <<= 1;
            if matters(overlapped) != 0 {
                let (a, b) = both(records, entry & !OVERLAPPING, second)?;
                // A flag spares the box test.
                bits |= match (a.flags | b.flags) & wanted {
                    0 => differs(overlapped, overlap::<S>(a, b).into(), 0),
                    _ => differs(overlapped, 0, 1),
                };
            }
        }
        return Some(bits);
    }
    // A byte for each finding, so that vector comparisons can turn them into bits.
    let [mut entries, mut axes, mut flags] = [[0; CHUNK]; 3];
    for (at, &[entry, second]) in chunk.iter().take(CHUNK).enumerate() {
        let (a, b) = both(records, entry & !OVERLAPPING, second)?;
        entries[at] = (entry >> 24) as u8;
        axes[at] = a.now::<S>().overlapping_axes(&b.now());
        flags[at] = a.flags as u8 | b.flags as u8;
    }
    let has = |bytes: [u8; CHUNK], bits: u8| {
        (u8x32::load_array(baseline(), bytes) & bits).simd_eq(bits).to_bitmask() as u32
    };
    let (overlapped, overlapping, flagged) =
        (has(entries, (OVERLAPPING >> 24) as u8), has(axes, 0b111), has(flags, wanted as u8));
    Some(matters(overlapped) & differs(overlapped, overlapping, flagged))
}
