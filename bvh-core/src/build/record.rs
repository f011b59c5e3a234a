//! A binary tree in one byte an item: the items in leaf order, and the depth of the split between each two.
//!
//! The shallowest split in a range is the root of that range, so any range of a record is a tree of its own.

use core::{hint::select_unpredictable, mem::take, ops::Range};

use super::reference::Reference;
use crate::{
    config::HAS_SIMD,
    invariant::{Checked, Invariant},
    node::MAX_LEAF,
};

/// The depth of the binary node that separates an item from the one before it.
pub(crate) type SplitDepth = u8;
/// Marks neighbours with no split between them. The items from one split to the next are an *unsplit range*.
pub(crate) const UNSPLIT: SplitDepth = SplitDepth::MAX;

/// The bytes of scratch for each item that collapsing needs, whatever the builder.
pub(super) const MIN_SCRATCH: usize = 8;

/// The items of a subtree that is being built, like Embree's `BuildRecord`, with the splits made so far.
#[derive(Default)]
pub(crate) struct BuildRecord<'a> {
    pub(crate) references: &'a mut [Reference],
    /// The split before each item. The first belongs to the tree above.
    pub(crate) depths: &'a mut [SplitDepth],
    /// The split after the last item, which does too.
    pub(crate) after: SplitDepth,
    /// At least `BuildOptions::scratch_per_item` bytes for each item, aligned to 8.
    pub(crate) scratch: &'a mut [u8],
}

/// The depth `levels` below `depth`. It stops short of [`UNSPLIT`].
#[inline(always)]
pub(super) fn below(depth: SplitDepth, levels: u8) -> SplitDepth {
    depth.saturating_add(levels).min(UNSPLIT - 1)
}

impl<'a> BuildRecord<'a> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.references.len()
    }

    /// The depth that the first split of these items gets.
    #[inline(always)]
    pub(super) fn next_depth(&self) -> SplitDepth {
        below(self.depths.first().map_or(0, |&before| before.max(self.after)), 1)
    }

    /// Some of the items, with all the scratch.
    #[inline(always)]
    pub(crate) fn slice(&mut self, range: Range<usize>) -> Checked<BuildRecord<'_>> {
        Some(BuildRecord {
            after: self.depths.get(range.end).copied().unwrap_or(self.after),
            references: self.references.get_mut(range.clone())?,
            depths: self.depths.get_mut(range)?,
            scratch: self.scratch,
        })
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> BuildRecord<'_> {
        BuildRecord {
            references: self.references,
            depths: self.depths,
            after: self.after,
            scratch: self.scratch,
        }
    }

    /// Takes off the first `count` items, with their share of the scratch.
    pub(crate) fn split_off(&mut self, count: usize) -> Checked<Self> {
        if count == self.len() {
            return Some(take(self));
        }
        let per_item = self.scratch.len().checked_div(self.len())? & !7;
        Some(Self {
            after: *self.depths.get(count)?,
            references: self.references.split_off_mut(..count)?,
            depths: self.depths.split_off_mut(..count)?,
            scratch: self.scratch.split_off_mut(..count * per_item)?,
        })
    }

    /// Forgets all splits, and the tree above.
    pub(crate) fn clear(&mut self) {
        self.depths.fill(UNSPLIT);
        self.after = 0;
        if let Some(before) = self.depths.first_mut() {
            *before = 0;
        }
    }

    /// The first split at `from` or later, or the end.
    pub(super) fn next_split(&self, from: usize) -> usize {
        let depths = self.depths.get(from..).unwrap_or_default();
        self.len() - depths.len() + first_at_most(depths, UNSPLIT - 1)
    }

    /// The position of the shallowest split. There must be one.
    pub(super) fn root_split(&self) -> Checked<usize> {
        let inner = self.depths.get(1..)?;
        let min = inner.iter().fold(UNSPLIT, |min, &depth| min.min(depth));
        (min != UNSPLIT).then(|| 1 + first_at_most(inner, min))
    }

    /// The first unsplit range of more than `limit` items, if any, from the range that starts at `from` on.
    pub(super) fn next_unsplit(&self, mut from: usize, limit: usize) -> Option<Range<usize>> {
        if limit > MAX_LEAF {
            loop {
                let window = self.depths.get(from + 1..from + 1 + limit)?;
                let end = self.next_split(from + 1);
                if end - from > limit {
                    return Some(from..end);
                }
                from += 1 + window.iter().rposition(|&depth| depth != UNSPLIT).asserted()?;
            }
        }
        // Splits are too close together here for a branch on each.
        for (position, &depth) in (from + 1..).zip(self.depths.get(from + 1..)?) {
            from = select_unpredictable(depth == UNSPLIT, from, position);
            if position - from >= limit {
                return Some(from..self.next_split(position));
            }
        }
        None
    }
}

/// The position of the first depth of `limit` or less, or the length if there is none.
fn first_at_most(depths: &[SplitDepth], limit: SplitDepth) -> usize {
    let is_above =
        |chunk: &&[SplitDepth; 32]| chunk.iter().fold(UNSPLIT, |min, &depth| min.min(depth)) > limit;
    let skipped = if HAS_SIMD { 32 * depths.as_chunks().0.iter().take_while(is_above).count() } else { 0 };
    skipped + depths.iter().skip(skipped).take_while(|&&depth| depth > limit).count()
}
