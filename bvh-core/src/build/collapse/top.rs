//! The nodes above the treelets, and the subgrids for the subtrees that need a finer grid.

use bytemuck::Zeroable;

use super::treelet::{NO_PARENT, Treelet};
use crate::{
    build::{
        options::BuildOptions,
        record::BuildRecord,
        reference::{Reference, SUBGRID_ITEMS, is_blurred, sampled_union},
        splitting::start_splitting,
        workers::Executor,
    },
    invariant::{Checked, Invariant},
    node::{Grid, LANES, Link, Node, Subgrid},
};

/// The most items in a treelet, while there is room in the top. Its references and decisions fit the second-level cache.
const TREELET_ITEMS: usize = 4096;
/// Items that have no more area than this, in cells, may be too small for the grid.
const TINY_ITEM_AREA: u64 = 128;

/// The top while it is being made.
pub(crate) struct Top<'a> {
    slots: &'a mut [Node],
    /// The finished treelets from the front, and from the back a stack of the subtrees still to be looked at.
    treelets: &'a mut [Treelet],
    pub(crate) used_slots: usize,
    pub(crate) used_treelets: usize,
    waiting: usize,
}

impl<'a> Top<'a> {
    /// The slots to set aside for `items`. When they or the treelets run out, the remaining subtrees become oversized
    /// treelets on the grids that they have.
    pub(crate) const fn max_slots(items: usize) -> usize {
        if items > SUBGRID_ITEMS { items / 64 + 3 } else { 0 }
    }

    /// The treelets to set aside for `items`.
    pub(crate) const fn max_treelets(items: usize) -> usize {
        if items > SUBGRID_ITEMS { items / 64 + 7 } else { 1 }
    }

    /// Makes the top of a `record` that has its upper splits and is not empty. `requantize` moves references to a grid
    /// finer than the given one, if there is such a grid.
    pub(crate) fn new(
        mut record: BuildRecord<'_>,
        (slots, treelets): (&'a mut [Node], &'a mut [Treelet]),
        grid: &Grid,
        requantize: impl Fn(&mut [Reference], &Grid) -> Option<Grid>,
        options: &BuildOptions,
        executor: impl Executor,
    ) -> Checked<Self> {
        let mut top = Self { waiting: treelets.len(), slots, treelets, used_slots: 0, used_treelets: 0 };
        let (len, levels) = (record.len() as u32, options.max_depth() as u16);
        top.wait(Treelet { len, levels, parent: NO_PARENT, ..Treelet::zeroed() })?;
        while let Some(&treelet) = top.treelets.get(top.waiting) {
            top.waiting += 1;
            let (mut part, slot) = (record.slice(treelet.positions())?, top.used_slots);
            let has_room = slot < top.slots.len()
                && top.waiting - top.used_treelets >= LANES
                && part.len() >= SUBGRID_ITEMS
                && part.len() as u64 <= options.max_items(u32::from(treelet.levels) - 1);
            if has_room && treelet.parent != NO_PARENT && is_blurred(part.references) {
                if let Some(fine) = requantize(part.references, treelet.grid(top.slots, grid)) {
                    top.add_subgrid(&treelet, fine)?;
                    start_splitting(part, options, executor)?;
                    continue;
                }
            } else if has_room && (part.len() > TREELET_ITEMS || has_blurred_items(part.reborrow(), options))
            {
                top.add_node(&treelet, part, options)?;
                continue;
            }
            *top.treelets.get_mut(top.used_treelets)? = treelet;
            top.used_treelets += 1;
        }
        Some(top)
    }

    fn wait(&mut self, treelet: Treelet) -> Checked {
        self.waiting = self.waiting.checked_sub(1)?;
        *self.treelets.get_mut(self.waiting)? = treelet;
        Some(())
    }

    /// Puts `contents` in the next slot, in the place of `treelet`. Gives the treelet for its first lane.
    fn add(&mut self, treelet: &Treelet, contents: Node, link: Link) -> Checked<Treelet> {
        *self.slots.get_mut(self.used_slots)? = contents;
        treelet.attach(link, self.slots)?;
        self.used_slots += 1;
        Some(Treelet { parent: (link.index() * LANES) as u32, levels: treelet.levels - 1, ..*treelet })
    }

    /// Refits read the subgrid's `owner_data`: the subgrid that it lies in, its first position and its length.
    fn add_subgrid(&mut self, treelet: &Treelet, grid: Grid) -> Checked {
        let contents = Subgrid::slot(grid, [treelet.subgrid.0, treelet.first, treelet.len]);
        let subgrid = Link::subgrid(self.used_slots);
        let inner = self.add(treelet, contents, subgrid)?;
        self.wait(Treelet { subgrid, ..inner })
    }

    /// Splits the child with the most area until there are four. A blurred child stays whole, for a subgrid.
    fn add_node(
        &mut self,
        treelet: &Treelet,
        mut record: BuildRecord<'_>,
        options: &BuildOptions,
    ) -> Checked {
        // Each child's start, end, and area if it may be split.
        let mut children = [(0, record.len(), 1); LANES];
        let mut count = 1;
        while count < LANES {
            let lane = (0..count).max_by_key(|&lane| children[lane % LANES].2)? % LANES;
            let (start, end, area) = children[lane];
            if area == 0 {
                break;
            }
            let mut part = record.slice(start..end)?;
            part.split_above(end - start - 1, |_| false, options)?;
            let middle = start + part.root_split()?;
            let child = |start: usize, end: usize| {
                let references = record.references.get(start..end)?;
                let stays_whole = references.len() <= options.min_leaf_size() || is_blurred(references);
                Some((start, end, if stays_whole { 0 } else { sampled_union(references, 64).area() }))
            };
            for later in (lane + 1..LANES - 1).rev() {
                children[later + 1] = children[later];
            }
            (children[lane], children[(lane + 1) % LANES]) = (child(start, middle)?, child(middle, end)?);
            count += 1;
        }
        let below = self.add(treelet, Node::EMPTY, Link::node(self.used_slots))?;
        for (lane, &(start, end, _)) in children.iter().enumerate().take(count).rev() {
            let (first, len) = (treelet.first + start as u32, (end - start) as u32);
            self.wait(Treelet { first, len, parent: below.parent + lane as u32, ..below })?;
        }
        Some(())
    }
}

/// Whether some of the items, enough for a subgrid, are far too small and close for their grid.
fn has_blurred_items(mut record: BuildRecord<'_>, options: &BuildOptions) -> bool {
    const STEP: usize = SUBGRID_ITEMS / 2;
    record.references.iter().step_by(STEP).filter(|item| item.bounds.area() <= TINY_ITEM_AREA).count() >= 2
        && record.finish_splitting(options).asserted().is_some()
        && record.references.windows(SUBGRID_ITEMS).step_by(STEP).any(is_blurred)
}
