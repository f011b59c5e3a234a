//! When and how an edited tree rebuilds itself. It decides by counts alone, so every target decides alike.

use bytemuck::{Pod, Zeroable};

use super::{arena::Arena, insert::depth_allowance};
use crate::{
    build::{BuildOptions, Builder, Reference, build_boxes},
    geometry::Aabb,
    grid::{Grid, GridBox},
    node::LANES,
    number::Number,
    storage::take_mut,
    walk::MAX_DEPTH,
};

/// The boxes that a grid is chosen from.
const SAMPLES: usize = 32;
/// The edits between two reviews, for each item that the tree has held at once...
const PERIOD: u32 = 3;
/// ...and at least.
const LEAST_PERIOD: u32 = 32;
/// A grid whose cells could be this many halvings smaller is too coarse.
const COARSE_BY: i32 = 4;

/// What has happened to a tree since it was last built.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Wear {
    /// The tree's cost when it was built.
    fresh_cost: u64,
    /// Its items then.
    fresh_items: u32,
    /// Edits since the last review.
    edits: u32,
    /// Items that reach off the grid.
    pub(super) strays: u32,
    /// The strays that call for a new grid.
    too_many_strays: u32,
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
}

/// What a rebuild may cost.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    /// Nobody asked for it.
    Quick,
    Thorough,
}

impl<S: Number> Arena<'_, S> {
    /// Follows every edit. One edit adds at most one level, so the depth stays within its bound.
    #[inline(always)]
    pub(super) fn keep_up(&mut self) {
        let too_deep = self.branches.height(self.branches.top.root) >= MAX_DEPTH as u32;
        let due = self.wear.edits >= (PERIOD * self.census.slots).max(LEAST_PERIOD);
        if too_deep || self.wear.strays > self.wear.too_many_strays || (due && self.has_decayed()) {
            self.rebuild(Effort::Quick);
            // A world in flux may have been caught halfway, so the next review comes sooner.
            self.wear.edits = (PERIOD - 1) * self.census.slots;
        }
    }

    #[cold]
    fn has_decayed(&mut self) -> bool {
        self.wear.edits = 0;
        self.branches
            .refit(|item| self.boxes.get(item).map(|&[min, max]| self.grid.quantize(&Aabb::new(min, max))));
        // A tree that has lost most of its items should cost far less than it did.
        let (items, fresh_items) = (self.census.items, self.wear.fresh_items);
        self.cost() > self.wear.fresh_cost.saturating_add(self.wear.fresh_cost / 4)
            || items < fresh_items / 8
            || self.fitting_grid().coarsest_exponent() + COARSE_BY <= self.grid.coarsest_exponent()
    }

    /// The area of all nodes below the root, but for those that an item off the grid has stretched.
    fn cost(&self) -> u64 {
        let nodes = self.branches.nodes.iter().take(self.branches.top.nodes as usize);
        let lanes = nodes.flat_map(|node| (0..LANES).map(|lane| node.branch(lane)));
        let inner = lanes.filter(|branch| branch.link.is_node() && branch.bounds.is_bounded());
        inner.map(|branch| branch.bounds.area()).sum()
    }

    fn items(&self) -> impl Iterator<Item = (u32, Aabb<S>)> {
        let slots = self.slots.iter().zip(&*self.boxes).zip(0..self.census.slots);
        slots
            .filter(|((slot, _), _)| slot.is_used())
            .map(|((_, [min, max]), index)| (index, Aabb::new(*min, *max)))
    }

    /// A grid over the bulk of the items with room to move, which a few far or huge ones do not coarsen.
    fn fitting_grid(&self) -> Grid {
        // Each side of the bulk is the third farthest of the sample.
        let mut farthest = [Aabb::<S>::empty().corners(); 3];
        let stride = (self.census.items as usize / SAMPLES).max(1);
        let mut all = Aabb::empty();
        let mut countdown = 0;
        for (_, bounds) in self.items() {
            all = all.union(&bounds);
            if countdown == 0 {
                countdown = stride;
                let [mut min, mut max] = bounds.corners();
                for [least, greatest] in &mut farthest {
                    for axis in 0..3 {
                        (least[axis], min[axis]) =
                            (least[axis].lesser(min[axis]), least[axis].greater(min[axis]));
                        (greatest[axis], max[axis]) =
                            (greatest[axis].greater(max[axis]), greatest[axis].lesser(max[axis]));
                    }
                }
            }
            countdown -= 1;
        }
        let [min, max] = farthest[2];
        let bulk = Some(Aabb::new(min, max)).filter(|bulk| bulk.is_valid() && min != max).unwrap_or(all);
        let ([min, max], [least, greatest]) = (widened(&widened(&bulk)).corners(), all.corners());
        let near = Aabb::new::<[S; 3]>(
            core::array::from_fn(|axis| min[axis].greater(least[axis])),
            core::array::from_fn(|axis| max[axis].lesser(greatest[axis])),
        );
        if near.is_valid() { Grid::cubic(&widened(&near)) } else { Grid::default() }
    }

    #[cold]
    pub(super) fn rebuild(&mut self, effort: Effort) -> Option<()> {
        let items = self.census.items;
        *self.grid = self.fitting_grid();
        *self.wear = Wear { fresh_items: items, ..Wear::zeroed() };
        let references: &mut [Reference] = take_mut(&mut core::mem::take(&mut self.scratch), items as usize)?;
        let mut strays = 0;
        for (reference, (index, bounds)) in references.iter_mut().zip(self.items()) {
            *reference = Reference::new(self.grid.quantize(&bounds), index);
            strays += u32::from(!reference.bounds.is_bounded());
        }
        let options = match effort {
            Effort::Quick => const { BuildOptions::FAST_TRACE.with_builder(Builder::Midpoint) },
            Effort::Thorough => const { BuildOptions::FAST_TRACE.with_block_size(1) },
        };
        let options = options.with_leaf_size(1).with_max_depth(depth_allowance(items) as usize);
        let nodes = build_boxes(references, self.branches.nodes, &options)?;
        self.branches.adopt(nodes, |position| Some(references.get(position)?.item() as usize))?;
        self.scratch = bytemuck::must_cast_slice_mut(references);
        (self.wear.strays, self.wear.too_many_strays) = (strays, 2 * strays + items / 32 + 2);
        self.wear.fresh_cost = self.cost();
        Some(())
    }
}

/// `bounds`, grown each way by its longest side.
fn widened<S: Number>(bounds: &Aabb<S>) -> Aabb<S> {
    let [min, max] = bounds.corners();
    let longest = (0..3).fold(S::ZERO, |longest, axis| longest.greater(max[axis].saturating_sub(min[axis])));
    Aabb::new(min.map(|value| value.saturating_sub(longest)), max.map(|value| value.saturating_add(longest)))
}
