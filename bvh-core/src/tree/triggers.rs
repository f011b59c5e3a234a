//! The counts and thresholds that decide when a tree rebuilds itself.

use bytemuck::{Pod, Zeroable};

use crate::node::GridBox;

/// A rebuild sets all of these, and edits update the counts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RebuildTriggers {
    /// The tree as it was built.
    pub(super) built: Metrics,
    /// Edits since the metrics were last checked.
    pub(super) edits: u32,
    /// Items that reach off their grids.
    pub(super) off_grid: u32,
    pub(super) max_off_grid: u32,
    pub(super) max_subgrids: u32,
    /// The depth that insertions may reach because subgrids nest; zero if the tree was built with none.
    pub(super) nested_depth: u32,
    /// The limit on the cost of sample queries, and the edits until they next run.
    pub(super) max_query_cost: u32,
    pub(super) edits_until_sample: u32,
    pub(super) unused: u32,
}

/// A tree's quality, in a few counts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Metrics {
    /// The sum of the areas of the nodes below the root, each on its own grid. Unbounded ones are left out.
    pub(super) area: u64,
    /// The nodes that are too small for their grids.
    pub(super) blurred: u32,
    pub(super) items: u32,
}

impl RebuildTriggers {
    /// Counts an item's change from one box to another; either may be empty.
    #[inline(always)]
    pub(super) fn count_edit(&mut self, old: &GridBox, new: &GridBox) {
        let (is_off, was_off) = (u32::from(!new.is_bounded()), u32::from(!old.is_bounded()));
        self.edits = self.edits.saturating_add(1);
        self.off_grid = self.off_grid.saturating_add(is_off).saturating_sub(was_off);
    }
}
