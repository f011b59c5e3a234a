//! The upper nodes of a tree, which cut it into treelets and give finer grids to the parts that need them.

use bytemuck::Zeroable;

use super::treelet::{NO_PARENT, Region, Treelet};
use crate::{
    build::{
        group::group,
        options::BuildOptions,
        reference::{Reference, SUBGRID_ITEMS, is_blurred, sampled_union},
        run::Run,
        workers::Executor,
    },
    node::{Grid, LANES, Link, Node},
};

/// The most items in a treelet, while there is room in the top. Its references and plan fit the second-level cache.
const TREELET_ITEMS: usize = 4096;
/// Items that have no more area than this, in cells, may be too small for the grid.
const TINY_AREA: u64 = 128;

/// The top while it is being made.
pub(crate) struct Top<'a> {
    slots: &'a mut [Node],
    /// The finished treelets from the front, and from the back a stack of the parts still to be looked at.
    treelets: &'a mut [Treelet],
    pub(crate) used_slots: usize,
    pub(crate) used_treelets: usize,
    waiting: usize,
}

impl<'a> Top<'a> {
    /// The slots to set aside for `items`. When they or the treelets run out, what is left becomes large treelets on
    /// the grids that they have.
    pub(crate) const fn max_slots(items: usize) -> usize {
        if items > SUBGRID_ITEMS { items / 64 + 3 } else { 0 }
    }

    /// The treelets to set aside for `items`.
    pub(crate) const fn most_treelets(items: usize) -> usize {
        if items > SUBGRID_ITEMS { items / 64 + 7 } else { 1 }
    }

    /// Makes the top of a grouped `run` that is not empty. `refine` rounds references again on a grid that is
    /// finer than the one given, if there is one.
    pub(crate) fn new(
        mut run: Run<'_>,
        (slots, treelets): (&'a mut [Node], &'a mut [Treelet]),
        grid: &Grid,
        refine: impl Fn(&mut [Reference], &Grid) -> Option<Grid>,
        options: &BuildOptions,
        executor: impl Executor,
    ) -> Option<Self> {
        let mut top = Self { waiting: treelets.len(), slots, treelets, used_slots: 0, used_treelets: 0 };
        let (len, levels) = (run.len() as u32, options.max_depth() as u16);
        top.wait(Treelet { len, levels, parent: NO_PARENT, ..Treelet::zeroed() })?;
        while let Some(&treelet) = top.treelets.get(top.waiting) {
            top.waiting += 1;
            let (mut part, slot) = (run.part(treelet.positions())?, top.used_slots);
            let has_room = slot < top.slots.len()
                && top.waiting - top.used_treelets >= LANES
                && part.len() >= SUBGRID_ITEMS
                && part.len() as u64 <= options.max_items(u32::from(treelet.levels) - 1);
            if has_room && treelet.parent != NO_PARENT && is_blurred(part.references) {
                if let Some(fine) = refine(part.references, treelet.grid(top.slots, grid)) {
                    top.add_subgrid(&treelet, fine)?;
                    group(part, options, executor)?;
                    continue;
                }
            } else if has_room && (part.len() > TREELET_ITEMS || has_blurred_spot(part.all(), options)) {
                top.add_node(&treelet, part, options)?;
                continue;
            }
            *top.treelets.get_mut(top.used_treelets)? = treelet;
            top.used_treelets += 1;
        }
        Some(top)
    }

    fn wait(&mut self, treelet: Treelet) -> Option<()> {
        self.waiting = self.waiting.checked_sub(1)?;
        *self.treelets.get_mut(self.waiting)? = treelet;
        Some(())
    }

    /// Puts `contents` in the next slot, in the place of `treelet`, and gives the start of a treelet below it.
    fn add(&mut self, treelet: &Treelet, contents: Node, link: Link) -> Option<Treelet> {
        *self.slots.get_mut(self.used_slots)? = contents;
        treelet.attach(link, self.slots);
        self.used_slots += 1;
        Some(Treelet { parent: (link.index() * LANES) as u32, levels: treelet.levels - 1, ..*treelet })
    }

    fn add_subgrid(&mut self, treelet: &Treelet, grid: Grid) -> Option<()> {
        let region = Region {
            grid,
            outer: treelet.subgrid,
            first: treelet.first,
            len: treelet.len,
            ..Region::zeroed()
        };
        let subgrid = Link::subgrid(self.used_slots);
        let inner = self.add(treelet, bytemuck::must_cast(region), subgrid)?;
        self.wait(Treelet { subgrid, ..inner })
    }

    /// Splits the child with the most area until there are four. One that wants a subgrid stays whole.
    fn add_node(&mut self, treelet: &Treelet, mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
        // Each child's start, end, and area if it may be split.
        let mut children = [(0, run.len(), 1); LANES];
        let mut count = 1;
        while count < LANES {
            let lane = (0..count).max_by_key(|&lane| children[lane % LANES].2)? % LANES;
            let (start, end, area) = children[lane];
            if area == 0 {
                break;
            }
            let mut part = run.part(start..end)?;
            part.divide(end - start - 1, |_| false, options)?;
            let middle = start + part.root()?;
            let child = |start: usize, end: usize| {
                let references = run.references.get(start..end)?;
                let stays_whole = references.len() <= options.atom() || is_blurred(references);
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
fn has_blurred_spot(mut run: Run<'_>, options: &BuildOptions) -> bool {
    const STEP: usize = SUBGRID_ITEMS / 2;
    let tiny = run.references.iter().step_by(STEP).filter(|reference| reference.bounds.area() <= TINY_AREA);

    tiny.count() >= 2
        && run.finish(options).is_some()
        && run.references.windows(SUBGRID_ITEMS).step_by(STEP).any(is_blurred)
}
