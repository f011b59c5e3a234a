//! When an edited tree rebuilds itself. It decides by integer counts alone, so every target decides alike.

use bytemuck::Zeroable;

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    insert::{MAX_BUILD_DEPTH, max_depth_for},
    rebuild::BuildQuality,
    topology::Topology,
    triggers::{Metrics, RebuildTriggers},
};
use crate::{
    build::blurs,
    invariant::Invariant,
    math::{Aabb, Number},
    node::LANES,
    probe::{BoxProbe, flow},
    walk::{Hierarchy, MAX_DEPTH, Meter},
};

/// The edits between two checks of the [`Metrics`], for each slot that has been used...
const PERIOD: u32 = 3;
/// ...and at least.
const MIN_PERIOD: u32 = 32;
/// A grid whose cells could be `2^COARSE_BY` times smaller is too coarse.
const COARSE_BY: i32 = 4;
/// An item off the grid is tested by every query on its side of the grid, so only about this many are tolerated.
const MAX_OFF_GRID: u32 = 16;
/// Sample queries run after one edit for every so many slots that have been used. A refit counts as one edit.
const SLOTS_PER_EDIT: u32 = 16;
/// There are about so many sample queries at most, and each stops after twice that many items.
const SAMPLE_QUERIES: usize = 32;
/// What an item costs a query, in nodes: it may be a cluster of bodies, or a whole mesh.
const ITEM_COST: u64 = 8;

impl<S: Number> Arena<'_, S> {
    /// Follows every edit, so that no query meets a tree that is deeper than its bound.
    #[inline(always)]
    pub(super) fn rebuild_if_needed(&mut self) {
        let too_deep = self.topology.height(self.topology.header.root) >= MAX_DEPTH as u32;
        let is_check_due = self.triggers.edits >= (PERIOD * self.slot_map.end()).max(MIN_PERIOD);
        let needs_new_grid = self.triggers.off_grid > self.triggers.max_off_grid
            || self.topology.header.subgrids > self.triggers.max_subgrids;
        if too_deep || needs_new_grid || self.queries_have_slowed() || (is_check_due && self.has_degraded()) {
            self.rebuild(BuildQuality::Low);
            // The items may be midway through a large change, so the next check comes sooner.
            self.triggers.edits = (PERIOD - 1) * self.slot_map.end();
        }
    }

    /// The depth that an insertion may push children down to.
    #[inline(always)]
    pub(super) fn max_insert_depth(&self) -> u32 {
        max_depth_for(self.slot_map.used()).max(self.triggers.nested_depth)
    }

    /// Builds the nodes afresh, and sets the triggers from the result.
    #[cold]
    pub(super) fn rebuild(&mut self, quality: BuildQuality) {
        let Some(off_grid) = self.build_nodes(quality).asserted() else { return };
        let (items, subgrids) = (self.slot_map.used(), self.topology.header.subgrids);
        let height = self.topology.height(self.topology.header.root);
        *self.triggers = RebuildTriggers {
            built: self.metrics(),
            off_grid,
            max_off_grid: 2 * off_grid + (items / 32 + 2).min(MAX_OFF_GRID),
            max_subgrids: 2 * subgrids + items / 256 + 8,
            nested_depth: if subgrids == 0 { 0 } else { (height + 3).min(MAX_BUILD_DEPTH) },
            max_query_cost: self.sample_query_cost() * 5 / 4 + 2,
            ..RebuildTriggers::zeroed()
        };
    }

    /// Areas on different grids do not compare, so a tree with subgrids also runs sample queries now and then.
    #[inline(always)]
    fn queries_have_slowed(&mut self) -> bool {
        if self.topology.header.subgrids == 0 {
            return false;
        }
        let edits = &mut self.triggers.edits_until_sample;
        let is_due = *edits == 0;
        *edits = if is_due { MIN_PERIOD + self.slot_map.end() / SLOTS_PER_EDIT } else { *edits - 1 };
        is_due && self.sample_query_cost() > self.triggers.max_query_cost
    }

    /// The mean cost, in nodes, of a point query at an item's corner.
    #[cold]
    #[inline(never)]
    fn sample_query_cost(&self) -> u32 {
        let Topology { grid, header, nodes, .. } = &self.topology;
        let (tree, slots) = (Hierarchy { nodes, grid, root: header.root }, self.slot_map.end() as usize);
        // Odd, so that it is unlikely to match a period in the items.
        let stride = (slots / SAMPLE_QUERIES).max(SUBGRID_ITEMS) | 1;
        let sample = self.slots.iter().zip(&*self.boxes).take(slots).step_by(stride);
        let (mut cost, mut queries) = (0, 0);
        for (_, &[corner, _]) in sample.filter(|(slot, _)| slot.is_used()) {
            let (mut probe, mut left) = (BoxProbe::new(&Aabb::new(corner, corner)), 0..2 * SAMPLE_QUERIES);
            let visit = |_: &mut _, _, _| flow(left.next().is_none().then_some(()));
            let visits = Meter::count(|meter| tree.walk(&mut probe, meter, visit)).1;
            (cost, queries) = (cost + visits.nodes + ITEM_COST * visits.items, queries + 1);
        }
        cost as u32 / queries.max(1)
    }

    /// Refits the tree, and compares its metrics with those that it was built with.
    #[cold]
    fn has_degraded(&mut self) -> bool {
        self.triggers.edits = 0;
        self.topology.refit(|item| self.boxes.get(item).map(|&[min, max]| Aabb::new(min, max))).assert();
        let (now, built) = (self.metrics(), self.triggers.built);
        now.area > built.area.saturating_add(built.area / 4)
            || now.blurred / 2 > built.blurred.saturating_add(SUBGRID_ITEMS as u32 / 4)
            // After most items have gone, the area that it was built with is no longer a useful limit.
            || now.items < built.items / 8
            || self.choose_grid().coarsest_exponent() + COARSE_BY <= self.topology.grid.coarsest_exponent()
    }

    fn metrics(&self) -> Metrics {
        let mut metrics = Metrics { items: self.slot_map.used(), ..Metrics::zeroed() };
        let nodes = self.topology.nodes.iter().take(self.topology.header.nodes as usize);
        let lanes = nodes.flat_map(|node| (0..LANES).map(|lane| node.branch(lane)));
        for branch in lanes.filter(|branch| branch.link.is_node() && branch.bounds.is_bounded()) {
            metrics.area += branch.bounds.area();
            metrics.blurred += u32::from(blurs(&branch.bounds, LANES));
        }
        metrics
    }
}
