//! Testing pairs exactly, and reporting those that changed.
//!
//! The cache holds each pair whose guards leave open whether it overlaps, as far as it has room. Where it lacks a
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
    arena::{Bodies, Pair, TOUCHING},
    record::{Past, Record, flag},
};

/// The cached pairs that are tested before any is acted on.
const RUN: usize = u32::BITS as usize;

/// Which cached pairs a search is about to find again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refound {
    OfPendingBodies,
    All,
}

#[inline(always)]
fn touch<S: Number>(a: &Record, b: &Record) -> bool {
    if HAS_SIMD { a.now::<S>().overlaps(&b.now()) } else { a.now.overlaps_by_axis::<S>(&b.now) }
}

/// Whether the same two bodies are still a pair.
#[inline(always)]
fn lasts<S: Number>(a: &Record, b: &Record) -> bool {
    ((a.flags | b.flags) & flag::NEW == 0) & a.meets(b) & touch::<S>(a, b)
}

#[inline(always)]
fn both(records: &[Record], first: u32, second: u32) -> Option<(&Record, &Record)> {
    records.get(first as usize).zip(records.get(second as usize))
}

impl Bodies<'_> {
    #[inline(always)]
    pub(crate) fn past(&self) -> Past<'_> {
        Past { records: self.records, formers: self.formers, frame: self.state.frame }
    }

    /// Reports the ends among pairs that were found at their old places.
    pub(super) fn judge_old<S: Number>(&self, pairs: &[Pair], reports: &mut Reports<'_>) {
        for &[first, second] in pairs {
            let Some((a, b)) = both(self.records, first, second) else { continue };
            let values = self.past().pair::<S>(first, second);
            let end = Report::end([first, second], values.unwrap_or_default());
            reports.push_if(values.is_some() & !lasts::<S>(a, b), end);
        }
    }

    /// Reports the begins among pairs that were found at their new places, and caches those that need watching.
    /// Where that fails for want of room, the first body stays pending and the result is false.
    pub(super) fn judge_new<S: Number>(
        &mut self,
        pairs: &[Pair],
        cache: &mut [Pair],
        reports: &mut Reports<'_>,
    ) -> bool {
        let (frame, mut cached, mut all_fit) = (self.state.frame, self.state.cached as usize, true);
        let (records, guards, formers) = (&mut *self.records, &*self.guards, &*self.formers);
        for &slot in pairs.as_flattened() {
            prefetch(records.as_ptr().wrapping_add(slot as usize));
        }
        for &[first, second] in pairs {
            let Some((a, b)) = both(records, first, second).filter(|(a, b)| a.meets(b)) else { continue };
            let (either, shared, is_pair) = (a.flags | b.flags, a.flags & b.flags, touch::<S>(a, b));
            let mut report = Report::begin([first, second], [a.value, b.value]);
            let mut is_news = is_pair;
            if either & flag::CHANGED == 0 {
                is_news &= !a.last::<S>(frame).overlaps(&b.last(frame));
            } else {
                // If it lasts, the veto is asked again.
                let past = Past { records, formers, frame };
                report.was_pair = either & flag::NEW == 0 && past.pair::<S>(first, second).is_some();
            }
            reports.push_if(is_news, report);

            let inner = |slot: u32| guards.get(slot as usize).map(|guard| guard.inner::<S>());
            let is_settled = shared & flag::STEADY != 0
                && (shared & flag::PARKED != 0
                    || inner(first).zip(inner(second)).is_some_and(|(a, b)| a.overlaps(&b)));
            let mut mark =
                |slot: u32, flags| records.get_mut(slot as usize).map(|record| record.flags |= flags);
            if is_settled {
                mark(first, flag::UNCACHED);
                mark(second, flag::UNCACHED);
            } else if let Some(entry) = cache.get_mut(cached) {
                *entry = [first | (u32::from(is_pair) * TOUCHING), second];
                cached += 1;
            } else {
                mark(first, flag::UNCACHED | flag::PENDING);
                all_fit = false;
            }
        }
        self.state.cached = cached as u32;
        all_fit
    }

    /// Tests the cached pairs. Those that will be `refound` are dropped, and only their ends are reported.
    #[inline(never)]
    pub(super) fn judge_cached<S: Number>(
        &mut self,
        cache: &mut [Pair],
        refound: Refound,
        reports: &mut Reports<'_>,
    ) -> Option<()> {
        let (past, drops_all) = (self.past(), refound == Refound::All);
        let mut len = cache.len().min(self.state.cached as usize);
        // From the back, so that the pair that fills a gap has been tested.
        for start in (0..len.div_ceil(RUN)).rev().map(|run| run * RUN) {
            let end = len.min(start + RUN);
            let mut notable = notable::<S>(cache.get(start..end)?, past.records, refound)?;
            while notable != 0 {
                let at = start + notable.ilog2() as usize;
                notable ^= 1 << notable.ilog2();
                let [entry, second] = *cache.get(at)?;
                let (first, was_pair) = (entry & !TOUCHING, entry >= TOUCHING);
                let (a, b) = both(past.records, first, second)?;
                if drops_all && (a.flags | b.flags) & flag::CHANGED == 0 {
                    let end = Report::end([first, second], [a.value, b.value]);
                    reports.push_if(!(a.seeks_ends() | b.seeks_ends()), end);
                } else if drops_all || (a.flags | b.flags) & flag::PENDING != 0 {
                    len -= 1;
                    *cache.get_mut(at)? = *cache.get(len)?;
                    let has_ended = was_pair & !(a.seeks_ends() | b.seeks_ends() | lasts::<S>(a, b));
                    let values = [past.body(first, a).0.value, past.body(second, b).0.value];
                    reports.push_if(has_ended, Report::end([first, second], values));
                } else {
                    cache.get_mut(at)?[0] = entry ^ TOUCHING;
                    let (slots, values) = ([first, second], [a.value, b.value]);
                    reports.push_if(true, Report { slots, values, was_pair, is_pair: !was_pair });
                }
            }
        }
        self.state.cached = if drops_all { 0 } else { len as u32 };
        Some(())
    }
}

/// A bit for each pair of `run` that needs more than a look.
#[inline(always)]
fn notable<S: Number>(run: &[Pair], records: &[Record], refound: Refound) -> Option<u32> {
    let wanted = if refound == Refound::All { flag::CHANGED } else { flag::PENDING };

    if !HAS_SIMD {
        let mut bits = 0;
        for &[entry, second] in run.iter().rev() {
            bits <<= 1;
            if refound == Refound::OfPendingBodies || entry >= TOUCHING {
                let (a, b) = both(records, entry & !TOUCHING, second)?;
                bits |=
                    u32::from((a.flags | b.flags) & wanted != 0 || touch::<S>(a, b) != (entry >= TOUCHING));
            }
        }
        return Some(bits);
    }
    // A byte for each finding, so that they become bits sixteen at a time.
    let [mut entries, mut axes, mut flags] = [[0; RUN]; 3];
    for (at, &[entry, second]) in run.iter().take(RUN).enumerate() {
        let (a, b) = both(records, entry & !TOUCHING, second)?;
        entries[at] = (entry >> 24) as u8;
        axes[at] = a.now::<S>().overlapping_axes(&b.now());
        flags[at] = a.flags as u8 | b.flags as u8;
    }
    let has = |bytes: [u8; RUN], bits: u8| {
        (u8x32::load_array(baseline(), bytes) & bits).simd_eq(bits).to_bitmask() as u32
    };
    let (touched, touching, flagged) =
        (has(entries, (TOUCHING >> 24) as u8), has(axes, 0b111), has(flags, wanted as u8));
    Some(if refound == Refound::All { touched & (!touching | flagged) } else { touched ^ touching | flagged })
}
