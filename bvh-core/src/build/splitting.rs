//! Calls the chosen builder on each range of a record that is still too long, on one thread or several.

use super::{
    options::{BuildOptions, CornersOf},
    record::BuildRecord,
    reference::{Reference, is_blurred},
    workers::Executor,
};
use crate::invariant::{Checked, Invariant};

/// Unsplit ranges of up to this many items are left to the job that collapses them, which has them in its cache.
pub(super) const CACHED_RANGE: usize = 1024;

impl BuildRecord<'_> {
    /// Splits the first `len` items with [`Builder::Spatial`](super::Builder::Spatial), which adds references in the room
    /// after them. Gives their new number. [`resume_splitting`] comes next.
    pub(crate) fn split_spatially(
        &mut self,
        len: usize,
        corners: CornersOf<'_>,
        options: &BuildOptions,
    ) -> Checked<usize> {
        self.clear();
        options.strategy.split_spatially?(self.reborrow(), len, corners, options)
    }

    /// Splits until no unsplit range has more than `limit` items, except those that `skip` picks.
    pub(super) fn split_above(
        &mut self,
        limit: usize,
        skip: fn(&[Reference]) -> bool,
        options: &BuildOptions,
    ) -> Checked {
        let mut from = 0;
        while let Some(range) = self.next_unsplit(from, limit) {
            let mut part = self.slice(range.clone())?;
            if skip(part.references) {
                from = range.end;
                continue;
            }
            (options.strategy.advance)(part.reborrow(), options)?;
            // If the builder found no split, halve by count, so that the loop ends.
            if part.next_split(1) == part.len() {
                *part.depths.get_mut(range.len() / 2)? = part.next_depth();
            }
            from = range.start;
        }
        Some(())
    }

    /// Makes all the splits that are missing.
    pub(crate) fn finish_splitting(&mut self, options: &BuildOptions) -> Checked {
        self.split_above(options.full_block(), |_| false, options)
    }
}

/// Builds the upper levels of a new binary tree. Ranges of up to [`CACHED_RANGE`] items may stay unsplit, and so may
/// those that need a subgrid.
pub(crate) fn start_splitting(
    mut record: BuildRecord<'_>,
    options: &BuildOptions,
    executor: impl Executor,
) -> Checked {
    record.clear();
    if record.len() > options.min_leaf_size() {
        (options.strategy.begin)(record.reborrow(), options)?;
    }
    resume_splitting(record, options, executor)
}

/// Like [`start_splitting`], but keeps the splits that `record` has.
pub(crate) fn resume_splitting(
    mut record: BuildRecord<'_>,
    options: &BuildOptions,
    executor: impl Executor,
) -> Checked {
    let per_job = executor.items_per_job(record.len());
    // Each round about doubles the number of ranges that jobs can work on at once. A range is split in the same way
    // whichever round reaches it, so the tree does not depend on the number of jobs.
    let mut limit = record.len() - record.len() / 4;
    while limit > 0 {
        let is_last = limit <= per_job.max(CACHED_RANGE);
        let (mut rest, max_len) = (record.reborrow(), if is_last { CACHED_RANGE } else { limit });
        let parts = core::iter::from_fn(|| {
            let count = rest.next_split(per_job);
            rest.split_off(count).asserted().filter(|_| count > 0)
        });
        executor.run_each(parts, |mut part| part.split_above(max_len, is_blurred, options))?;
        limit = if is_last { 0 } else { limit / 2 };
    }
    (options.strategy.reinsert_top)(record.reborrow(), options)?;
    (options.strategy.reinsert)(record, options)
}
