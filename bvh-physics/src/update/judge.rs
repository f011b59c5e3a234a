//! Testing pairs exactly, and reporting those that changed.
//!
//! A pair's old state comes from the bodies' old boxes, so the cache only saves searches. It holds each pair
//! whose guards leave open whether it overlaps.

use bvh_core::Number;

use crate::{
    arena::{Bodies, Pair, TOUCHING},
    record::{Past, Record, flag},
    simd::HAS_VECTORS,
};

/// The most reports that are handed on at once.
const BATCH: usize = if HAS_VECTORS { 64 } else { 8 };

/// What filters, kinds and boxes say of two slots. Vetoes come later.
#[derive(Clone, Copy, Default)]
pub(crate) struct Report {
    pub(crate) slots: [u32; 2],
    pub(crate) values: [u32; 2],
    pub(crate) was_pair: bool,
    pub(crate) is_pair: bool,
}

pub(crate) type Listener<'a> = &'a mut dyn FnMut(&[Report]);

pub(super) struct Reports<'a> {
    batch: [Report; BATCH],
    len: usize,
    listener: Listener<'a>,
}

impl<'a> Reports<'a> {
    #[inline(always)]
    pub(super) fn new(listener: Listener<'a>) -> Self {
        Self { batch: [Report::default(); BATCH], len: 0, listener }
    }

    /// With vectors, a store is cheaper than a branch that cannot be foreseen.
    #[inline(always)]
    fn push_if(&mut self, wanted: bool, report: Report) {
        if HAS_VECTORS || wanted {
            self.batch[self.len % BATCH] = report;
            self.len += usize::from(wanted);
            if self.len == BATCH {
                self.flush();
            }
        }
    }

    #[inline(never)]
    pub(super) fn flush(&mut self) {
        (self.listener)(self.batch.get(..core::mem::take(&mut self.len)).unwrap_or_default());
    }
}

#[inline(always)]
fn touch<S: Number>(a: &Record, b: &Record) -> bool {
    a.now.get::<S>().overlaps(&b.now.get())
}

impl Bodies<'_> {
    #[inline(always)]
    pub(crate) fn past(&self) -> Past<'_> {
        Past { records: self.records, formers: self.formers, frame: self.state.frame }
    }

    /// Reports the ends among pairs that changed bodies were found in at their old places.
    pub(super) fn judge_old<S: Number>(&self, firsts: &[u32], seconds: &[u32], reports: &mut Reports<'_>) {
        for (&first, &second) in firsts.iter().zip(seconds) {
            let Some((a, b)) = self.records.get(first as usize).zip(self.records.get(second as usize)) else {
                continue;
            };
            let values = self.past().pair::<S>(first, second);
            let lasts = ((a.flags | b.flags) & flag::NEW == 0) & a.meets(b) & touch::<S>(a, b);
            let report = Report {
                slots: [first, second],
                values: values.unwrap_or_default(),
                was_pair: true,
                is_pair: false,
            };
            reports.push_if(values.is_some() & !lasts, report);
        }
    }

    /// Reports on pairs that were found at their new places, and caches those that need watching. Where that
    /// fails for want of room, the first body stays pending and the result is false.
    pub(super) fn judge_new<S: Number>(
        &mut self,
        firsts: &[u32],
        seconds: &[u32],
        cache: &mut [Pair],
        reports: &mut Reports<'_>,
    ) -> bool {
        let (frame, mut cached, mut all_fit) = (self.state.frame, self.state.cached as usize, true);
        for (&first, &second) in firsts.iter().zip(seconds) {
            let Some((a, b)) = self.records.get(first as usize).zip(self.records.get(second as usize)) else {
                continue;
            };
            if !a.meets(b) {
                continue;
            }
            let (either, both, is_pair) = (a.flags | b.flags, a.flags & b.flags, touch::<S>(a, b));
            let (was_pair, is_news) = if either & flag::CHANGED == 0 {
                let was_pair = a.last(frame).get::<S>().overlaps(&b.last(frame).get());
                (was_pair, was_pair != is_pair)
            } else {
                // Its end has been reported. If it lasts, the veto is asked again.
                (either & flag::NEW == 0 && self.past().pair::<S>(first, second).is_some(), is_pair)
            };
            reports.push_if(
                is_news,
                Report { slots: [first, second], values: [a.value, b.value], was_pair, is_pair },
            );

            let inner = |slot: u32| self.guards.get(slot as usize).map(|guard| guard.inner::<S>());
            if both & flag::STEADY != 0
                && (both & flag::PARKED != 0
                    || inner(first).zip(inner(second)).is_some_and(|(a, b)| a.overlaps(&b)))
            {
                continue;
            }
            if let Some(entry) = cache.get_mut(cached) {
                *entry = [first | (u32::from(is_pair) * TOUCHING), second];
                cached += 1;
            } else if let Some(record) = self.records.get_mut(first as usize) {
                record.flags |= flag::PENDING;
                all_fit = false;
            }
        }
        self.state.cached = cached as u32;
        all_fit
    }

    /// Tests the cached pairs, but drops those of pending bodies, which a search will find again.
    pub(super) fn judge_cached<S: Number>(
        &mut self,
        cache: &mut [Pair],
        reports: &mut Reports<'_>,
    ) -> Option<()> {
        let records = &*self.records;
        let bodies = |[first, second]: Pair| {
            records.get((first & !TOUCHING) as usize).zip(records.get(second as usize))
        };
        let mut len = self.state.cached as usize;
        // From the back, so that the pair that fills a gap has been tested.
        for start in (0..len.div_ceil(32)).rev().map(|run| run * 32) {
            let mut notable = 0_u32;
            for &pair in cache.get(start..len.min(start + 32))? {
                let (a, b) = bodies(pair)?;
                let has_flipped = touch::<S>(a, b) != (pair[0] >= TOUCHING);
                notable = notable << 1 | u32::from(has_flipped | ((a.flags | b.flags) & flag::PENDING != 0));
            }
            let last = len.min(start + 32) - 1;
            while notable != 0 {
                let at = last - notable.trailing_zeros() as usize;
                notable &= notable - 1;
                let pair @ [first, second] = *cache.get(at)?;
                let (a, b) = bodies(pair)?;
                if (a.flags | b.flags) & flag::PENDING != 0 {
                    len -= 1;
                    *cache.get_mut(at)? = *cache.get(len)?;
                } else {
                    cache.get_mut(at)?[0] = first ^ TOUCHING;
                    let (slots, was_pair) = ([first & !TOUCHING, second], first >= TOUCHING);
                    reports.push_if(
                        true,
                        Report { slots, values: [a.value, b.value], was_pair, is_pair: !was_pair },
                    );
                }
            }
        }
        self.state.cached = len as u32;
        Some(())
    }
}
