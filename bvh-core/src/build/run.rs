//! A binary tree in one byte an item: the items in order, and the depth of the split between each two.
//!
//! The shallowest gap in a range is where that range splits, so any range of a run is a tree of its own.

use core::{hint::select_unpredictable, mem::take, ops::Range};

use super::reference::Reference;
use crate::{config::HAS_SIMD, node::MAX_LEAF};

/// The depth at which an item parts from the one before it.
pub(crate) type Gap = u8;
/// The gap between items that have not been parted.
pub(crate) const UNSPLIT: Gap = Gap::MAX;

/// Consecutive items of a build.
#[derive(Default)]
pub(crate) struct Run<'a> {
    pub(crate) references: &'a mut [Reference],
    /// The gap before each item. The first belongs to the tree above.
    pub(crate) gaps: &'a mut [Gap],
    /// The gap after the last item.
    pub(crate) after: Gap,
    /// Working memory: [`BuildOptions::spare_bytes`](super::BuildOptions::spare_bytes) for each item, aligned to 8.
    pub(crate) spare: &'a mut [u8],
}

/// The gap `levels` below `gap`.
#[inline(always)]
pub(super) fn below(gap: Gap, levels: u8) -> Gap {
    gap.saturating_add(levels).min(UNSPLIT - 1)
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.references.len()
    }

    /// The gap that the first split of these items gets.
    #[inline(always)]
    pub(super) fn depth(&self) -> Gap {
        below(self.gaps.first().map_or(0, |&before| before.max(self.after)), 1)
    }

    /// Some of the items, with all the working memory.
    #[inline(always)]
    pub(crate) fn part(&mut self, range: Range<usize>) -> Option<Run<'_>> {
        Some(Run {
            after: self.gaps.get(range.end).copied().unwrap_or(self.after),
            references: self.references.get_mut(range.clone())?,
            gaps: self.gaps.get_mut(range)?,
            spare: self.spare,
        })
    }

    /// All of the items, borrowed again.
    #[inline(always)]
    pub(crate) fn all(&mut self) -> Run<'_> {
        Run { references: self.references, gaps: self.gaps, after: self.after, spare: self.spare }
    }

    /// Cuts the first `count` items off, with their share of the working memory.
    pub(crate) fn split_off(&mut self, count: usize) -> Option<Self> {
        if count == self.len() {
            return Some(take(self));
        }
        let spare_each = self.spare.len().checked_div(self.len())? & !7;
        Some(Self {
            after: *self.gaps.get(count)?,
            references: self.references.split_off_mut(..count)?,
            gaps: self.gaps.split_off_mut(..count)?,
            spare: self.spare.split_off_mut(..count * spare_each)?,
        })
    }

    /// Forgets all splits, and the tree above.
    pub(crate) fn clear(&mut self) {
        self.gaps.fill(UNSPLIT);
        self.after = 0;
        if let Some(before) = self.gaps.first_mut() {
            *before = 0;
        }
    }

    /// The first split at `from` or later, or the end.
    pub(super) fn next_split(&self, from: usize) -> usize {
        let gaps = self.gaps.get(from..).unwrap_or_default();
        self.len() - gaps.len() + first_at_most(gaps, UNSPLIT - 1)
    }

    /// The position of the shallowest gap; `None` if there is no split.
    pub(super) fn root(&self) -> Option<usize> {
        let inner = self.gaps.get(1..)?;
        let least = inner.iter().fold(UNSPLIT, |least, &gap| least.min(gap));
        (least != UNSPLIT).then(|| 1 + first_at_most(inner, least))
    }

    /// The first stretch of more than `limit` items with no split, from `from` on, which is a split.
    pub(super) fn next_unsplit(&self, mut from: usize, limit: usize) -> Option<Range<usize>> {
        if limit > MAX_LEAF {
            loop {
                let window = self.gaps.get(from + 1..from + 1 + limit)?;
                let end = self.next_split(from + 1);
                if end - from > limit {
                    return Some(from..end);
                }
                from += 1 + window.iter().rposition(|&gap| gap != UNSPLIT)?;
            }
        }
        // Splits are too close together here for a branch on each.
        for (position, &gap) in (from + 1..).zip(self.gaps.get(from + 1..)?) {
            from = select_unpredictable(gap == UNSPLIT, from, position);
            if position - from >= limit {
                return Some(from..self.next_split(position));
            }
        }
        None
    }
}

/// The position of the first gap of `limit` or less, or their number.
fn first_at_most(gaps: &[Gap], limit: Gap) -> usize {
    let is_above = |chunk: &&[Gap; 32]| chunk.iter().fold(UNSPLIT, |least, &gap| least.min(gap)) > limit;
    let skipped = if HAS_SIMD { 32 * gaps.as_chunks().0.iter().take_while(is_above).count() } else { 0 };
    skipped + gaps.iter().skip(skipped).take_while(|&&gap| gap > limit).count()
}
