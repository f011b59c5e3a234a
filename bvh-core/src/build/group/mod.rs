//! The builders. Each puts the items of a [`Run`] in order and notes its splits there.

mod binary;
mod binned;
mod halves;
mod hlbvh;
mod insert;
mod mapping;
mod morton;
mod ploc;
mod polish;
mod radix;
mod spatial;
mod sweep;
mod top_down;

use core::fmt;

use spatial::Outline;

use super::{
    nodes::PLAN_BYTES,
    options::{BuildOptions, Builder},
    reference::{Reference, is_blurred},
    run::Run,
    workers::Executor,
};
pub(crate) use halves::by_length;

/// Stretches of up to this many items are left for the job that makes their nodes, which has them in its cache.
const SMALL: usize = 1024;

/// Works on a run with no splits yet.
type Step = fn(Run<'_>, &BuildOptions) -> Option<()>;
/// Puts one group of references before the other, and gives its length; 0 or all of them if it sees no split.
type Split = fn(&mut [Reference], &BuildOptions) -> usize;
/// Groups the first so many items of a run, adding to them as far as it has room, and gives their new number.
type Grow = fn(Run<'_>, usize, Outline<'_>, &BuildOptions) -> Option<usize>;

/// The code that a set of options runs. Holding it as pointers keeps all other builders out of a program.
#[derive(Clone, Copy)]
pub(super) struct Strategy {
    grow: Option<Grow>,
    /// Runs once, on all the items of a grid.
    begin: Option<Step>,
    /// Runs on every stretch that is still too long.
    advance: Step,
    /// For the steps that go top down.
    split: Split,
    /// These run last, on all the items of a grid, with their splits.
    polish: Option<Step>,
    improve: Option<Step>,
    pub(super) spare_bytes: usize,
}

impl Strategy {
    pub(super) const NONE: Self = Self {
        grow: None,
        begin: None,
        advance: |_, _| Some(()),
        split: |_, _| 0,
        polish: None,
        improve: None,
        spare_bytes: PLAN_BYTES,
    };

    pub(super) const fn new(builder: Builder, bins: usize, polish: bool, reinsert: bool) -> Self {
        let split =
            if bins <= 16 { binned::split::<16> } else { binned::split::<{ super::options::MAX_BINS }> };
        let binned = Self { advance: top_down::advance, split, ..Self::NONE };
        let morton = Self { advance: morton::advance, spare_bytes: morton::SPARE_BYTES, ..Self::NONE };
        let strategy = match builder {
            Builder::Binned if polish => {
                Self { polish: Some(polish::polish), spare_bytes: polish::SPARE_BYTES, ..binned }
            }
            Builder::Binned => binned,
            Builder::Sweep => Self { advance: sweep::advance, spare_bytes: sweep::SPARE_BYTES, ..Self::NONE },
            Builder::Spatial => Self { grow: Some(spatial::grow), ..binned },
            Builder::Median => Self { split: halves::by_count, ..binned },
            Builder::Midpoint => Self { split: halves::by_length, ..binned },
            Builder::Lbvh => morton,
            Builder::Hlbvh => Self { begin: Some(hlbvh::begin), split, ..morton },
            Builder::Ploc => Self { begin: Some(ploc::begin), spare_bytes: ploc::SPARE_BYTES, ..morton },
            Builder::Insert => {
                Self { begin: Some(insert::begin), spare_bytes: binary::SPARE_BYTES, ..morton }
            }
        };
        if !reinsert {
            return strategy;
        }
        let more = strategy.spare_bytes < binary::SPARE_BYTES;
        let spare_bytes = if more { binary::SPARE_BYTES } else { strategy.spare_bytes };
        Self { improve: Some(insert::reinsert), spare_bytes, ..strategy }
    }
}

/// A strategy follows from the other options, so it adds nothing to their equality or their text.
impl PartialEq for Strategy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Strategy {}

impl fmt::Debug for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Run<'_> {
    /// Lets a builder that cuts triangles add to the first `len` items. Gives their new number if it did, with
    /// the items split and ready for [`regroup`].
    pub(crate) fn grow(&mut self, len: usize, outline: Outline<'_>, options: &BuildOptions) -> Option<usize> {
        let grow = options.strategy.grow?;
        self.clear();
        grow(self.all(), len, outline, options)
    }

    /// Splits every stretch of more than `limit` items, but for those that `skip` picks.
    pub(super) fn divide(
        &mut self,
        limit: usize,
        skip: fn(&[Reference]) -> bool,
        options: &BuildOptions,
    ) -> Option<()> {
        let mut from = 0;
        while let Some(stretch) = self.next_unsplit(from, limit) {
            let mut part = self.part(stretch.clone())?;
            if skip(part.references) {
                from = stretch.end;
                continue;
            }
            (options.strategy.advance)(part.all(), options)?;
            if part.next_split(1) == part.len() {
                *part.gaps.get_mut(stretch.len() / 2)? = part.depth();
            }
            from = stretch.start;
        }
        Some(())
    }

    /// Makes all the splits that are missing.
    pub(crate) fn finish(&mut self, options: &BuildOptions) -> Option<()> {
        self.divide(options.full_block(), |_| false, options)
    }
}

/// Groups `run` afresh, down to [`SMALL`] stretches and those that want a finer grid.
pub(crate) fn group(mut run: Run<'_>, options: &BuildOptions, executor: impl Executor) -> Option<()> {
    run.clear();
    if let Some(begin) = options.strategy.begin.filter(|_| run.len() > options.atom()) {
        begin(run.all(), options)?;
    }
    regroup(run, options, executor)
}

/// Like [`group`], keeping the splits that `run` has.
pub(crate) fn regroup(mut run: Run<'_>, options: &BuildOptions, executor: impl Executor) -> Option<()> {
    let share = executor.share(run.len());
    // Each round about doubles the stretches that can be worked on at once. A stretch is split in the same way
    // whichever round gets to it.
    let mut limit = run.len() - run.len() / 4;
    while limit > 0 {
        let is_last = limit <= share.max(SMALL);
        let (mut rest, longest) = (run.all(), if is_last { SMALL } else { limit });
        let parts = core::iter::from_fn(|| {
            let count = rest.next_split(share);
            rest.split_off(count).filter(|_| count > 0)
        });
        executor.each(parts, |mut part| part.divide(longest, is_blurred, options))?;
        limit = if is_last { 0 } else { limit / 2 };
    }
    [options.strategy.polish, options.strategy.improve]
        .into_iter()
        .flatten()
        .try_for_each(|step| step(run.all(), options))
}
