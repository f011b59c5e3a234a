//! What an update finds out about pairs, handed on in batches.

use bvh_core::config::{HAS_SIMD, SMALL_STACK};

use crate::invariant::asserted;

/// The most reports that are handed on at once.
const BATCH: usize = if SMALL_STACK { 8 } else { 64 };

/// What filters, kinds and boxes say of two slots. Vetoes come later.
#[derive(Clone, Copy, Default)]
pub(crate) struct Report {
    pub(crate) slots: [u32; 2],
    pub(crate) values: [u32; 2],
    pub(crate) was_pair: bool,
    pub(crate) is_pair: bool,
}

impl Report {
    #[inline(always)]
    pub(super) fn begin(slots: [u32; 2], values: [u32; 2]) -> Self {
        Self { slots, values, was_pair: false, is_pair: true }
    }

    #[inline(always)]
    pub(super) fn end(slots: [u32; 2], values: [u32; 2]) -> Self {
        Self { slots, values, was_pair: true, is_pair: false }
    }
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

    /// With vectors, a store is cheaper than a branch that cannot be predicted.
    #[inline(always)]
    pub(super) fn push_if(&mut self, wanted: bool, report: Report) {
        if HAS_SIMD || wanted {
            self.batch[self.len % BATCH] = report;
            self.len += usize::from(wanted);
            if self.len == BATCH {
                self.flush();
            }
        }
    }

    #[inline(never)]
    pub(super) fn flush(&mut self) {
        (self.listener)(asserted(self.batch.get(..core::mem::take(&mut self.len))).unwrap_or_default());
    }
}
