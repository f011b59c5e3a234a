//! When an edited tree rebuilds itself. It decides by counts alone, so every target decides alike.

use core::ops::ControlFlow;

use bytemuck::{Pod, Zeroable};

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    insert::depth_allowance,
    rebuild::{Effort, LEVELS},
    topology::Topology,
};
use crate::{
    build::blurs,
    math::{Aabb, Number},
    node::{GridBox, LANES},
    probe::BoxProbe,
    walk::{Hierarchy, MAX_DEPTH, Meter},
};

/// The edits between two reviews, for each item that the tree has held at once...
const PERIOD: u32 = 3;
/// ...and at least.
const MIN_PERIOD: u32 = 32;
/// A grid whose cells could be this many halvings smaller is too coarse.
const COARSE_BY: i32 = 4;
/// Items off the grid are tested by every query on their side of it, so only about this many are put up with.
const MAX_STRAYS: u32 = 16;
/// Between two trials lie edits to one in this many of the items that the tree has held at once. A refit counts as one.
const TRIAL_SHARE: u32 = 16;
/// A trial asks for about so many items at most, and each query stops at twice that many.
const TRIAL_ITEMS: usize = 32;
/// What an item costs a query, in nodes: it may be a cluster of bodies, or a whole mesh.
const ITEM_COST: u64 = 8;

/// What has happened to a tree since it was last built.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Wear {
    /// The tree as it was built.
    fresh: Survey,
    /// Edits since the last review.
    edits: u32,
    /// Items that reach off their grids.
    strays: u32,
    /// The strays, and the subgrids, that call for a rebuild.
    too_many_strays: u32,
    too_many_subgrids: u32,
    /// How deep the nesting of subgrids lets an insertion go.
    deepest: u32,
    /// The cost in a [trial](Arena::trial) that calls for a rebuild, and the edits until the next one.
    too_costly: u32,
    until_trial: u32,
    unused: u32,
}

/// A tree's quality, in a few counts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Survey {
    /// The area of all nodes below the root, each on its own grid, but for those that a stray has stretched.
    cost: u64,
    /// The nodes that are too small for their grids.
    blurred: u32,
    items: u32,
}

impl Wear {
    /// Counts an item's change from one box to another; either may be empty.
    #[inline(always)]
    pub(super) fn note(&mut self, old: &GridBox, new: &GridBox) {
        self.edits = self.edits.saturating_add(1);
        self.strays = self
            .strays
            .saturating_add(u32::from(!new.is_bounded()))
            .saturating_sub(u32::from(!old.is_bounded()));
    }

    /// Counts a change to all `items`.
    pub(super) fn note_refit(&mut self, items: u32, strays: u32) {
        (self.edits, self.strays) = (self.edits.saturating_add(items), strays);
    }
}

impl<S: Number> Arena<'_, S> {
    /// Follows every edit, so that no query meets a tree that is deeper than its bound.
    #[inline(always)]
    pub(super) fn keep_up(&mut self) {
        let too_deep = self.topology.height(self.topology.top.root) >= MAX_DEPTH as u32;
        let due = self.wear.edits >= (PERIOD * self.slot_map.end()).max(MIN_PERIOD);
        let is_patchy = self.wear.strays > self.wear.too_many_strays
            || self.topology.top.subgrids > self.wear.too_many_subgrids;
        if too_deep || is_patchy || self.fails_trial() || (due && self.has_decayed()) {
            self.rebuild(Effort::Quick);
            // A world in flux may have been caught halfway, so the next review comes sooner.
            self.wear.edits = (PERIOD - 1) * self.slot_map.end();
        }
    }

    /// The depth that an insertion may push children down to.
    #[inline(always)]
    pub(super) fn deepest(&self) -> u32 {
        depth_allowance(self.slot_map.used()).max(self.wear.deepest)
    }

    /// Starts the counts again, for a tree that has just been built with so many `strays`.
    pub(super) fn note_fresh(&mut self, strays: u32) {
        let (items, subgrids) = (self.slot_map.used(), self.topology.top.subgrids);
        let height = self.topology.height(self.topology.top.root);
        *self.wear = Wear {
            fresh: self.survey(),
            strays,
            too_many_strays: 2 * strays + (items / 32 + 2).min(MAX_STRAYS),
            too_many_subgrids: 2 * subgrids + items / 256 + 8,
            deepest: if subgrids == 0 { 0 } else { (height + 3).min(LEVELS) },
            too_costly: self.trial() * 5 / 4 + 2,
            ..Wear::zeroed()
        };
    }

    /// Areas on different grids do not compare, so a tree with subgrids is judged by a trial now and then.
    #[inline(always)]
    fn fails_trial(&mut self) -> bool {
        if self.topology.top.subgrids == 0 {
            return false;
        }
        let is_due = self.wear.until_trial == 0;
        self.wear.until_trial =
            if is_due { MIN_PERIOD + self.slot_map.end() / TRIAL_SHARE } else { self.wear.until_trial - 1 };
        is_due && self.trial() > self.wear.too_costly
    }

    /// The mean cost, in nodes, of a query at an item's corner.
    #[cold]
    #[inline(never)]
    fn trial(&self) -> u32 {
        let Topology { grid, top, nodes, .. } = &self.topology;
        let (tree, slots) = (Hierarchy { nodes, grid, root: top.root }, self.slot_map.end() as usize);
        // Odd, so that it does not fall in with a pattern in the items.
        let stride = (slots / TRIAL_ITEMS).max(SUBGRID_ITEMS) | 1;
        let sample = self.slots.iter().zip(&*self.boxes).take(slots).step_by(stride);
        let (mut cost, mut queries) = (0, 0);
        for (_, &[corner, _]) in sample.filter(|(slot, _)| slot.is_used()) {
            let (mut probe, mut left) = (BoxProbe::new(&Aabb::new(corner, corner)), 0..2 * TRIAL_ITEMS);
            let visit =
                |_: &mut _, _, _| left.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
            let visits = Meter::count(|meter| tree.walk(&mut probe, meter, visit)).1;
            (cost, queries) = (cost + visits.nodes + ITEM_COST * visits.items, queries + 1);
        }
        cost as u32 / queries.max(1)
    }

    #[cold]
    fn has_decayed(&mut self) -> bool {
        self.wear.edits = 0;
        self.topology.refit(|item| self.boxes.get(item).map(|&[min, max]| Aabb::new(min, max)));
        let (now, fresh) = (self.survey(), self.wear.fresh);
        now.cost > fresh.cost.saturating_add(fresh.cost / 4)
            || now.blurred / 2 > fresh.blurred.saturating_add(SUBGRID_ITEMS as u32 / 4)
            // A tree that has lost most of its items should cost far less than it did.
            || now.items < fresh.items / 8
            || self.fitting_grid().coarsest_exponent() + COARSE_BY <= self.topology.grid.coarsest_exponent()
    }

    fn survey(&self) -> Survey {
        let mut survey = Survey { items: self.slot_map.used(), ..Survey::zeroed() };
        let nodes = self.topology.nodes.iter().take(self.topology.top.nodes as usize);
        let lanes = nodes.flat_map(|node| (0..LANES).map(|lane| node.branch(lane)));
        for branch in lanes.filter(|branch| branch.link.is_node() && branch.bounds.is_bounded()) {
            survey.cost += branch.bounds.area();
            survey.blurred += u32::from(blurs(&branch.bounds, LANES));
        }
        survey
    }
}
