//! Finer grids for the subtrees that a refit leaves too small for theirs, as when one vertex flies off.
//!
//! These *added* subgrids lie in the slots after the treelets. Each stands between a node and its parent only until
//! the next refit, so the treelets keep no record of them.

use super::{arena::Arena, leaves::LeafData};
use crate::{
    build::{SUBGRID_SIDE, ratio},
    invariant::{Checked, Invariant},
    math::Number,
    mesh::buffers::Buffers,
    node::{Grid, GridBox, LANES, Link, Node, Subgrid},
    walk::{Hierarchy, MAX_DEPTH, Stack},
};

/// The fewest triangles that are worth a subgrid.
const MIN_TRIANGLES: usize = 8;
/// Triangles get a subgrid if the box around them has no more than this area for each, in cells. The builders'
/// threshold is higher, so a rebuilt tree needs no added subgrids.
const BLURRED_AREA: u64 = 8;
/// A query enters all the subgrids that share a coarse cell. The cost estimate counts at most this many.
const MAX_ENTERED: u32 = 64;
/// The steps for one: entering it, testing its root and leaving.
const STEPS_EACH: u32 = 3;

/// A lane of a node on the way down.
#[derive(Clone, Copy)]
struct Visit {
    /// A slot times four, plus a lane.
    place: u32,
    /// The subgrid that the node lies on, or [`Link::EMPTY`].
    subgrid: Link,
    /// The subgrids that have been added above it.
    added: u32,
}

fn is_blurred(bounds: &GridBox, triangles: usize) -> bool {
    bounds.longest_side() <= SUBGRID_SIDE && bounds.area() <= BLURRED_AREA * triangles as u64
}

impl Arena<'_> {
    /// Unlinks the added subgrids. The nodes below them are on the wrong grid until the next refit.
    pub(super) fn drop_added_subgrids(&mut self) -> Checked {
        for _ in 0..core::mem::take(&mut self.header.added_subgrids) {
            self.header.nodes -= 1;
            let &Subgrid { root, owner_data: [place, ..], .. } =
                Subgrid::in_slot(self.slots.get(self.header.nodes as usize)?);
            self.slots.get_mut(place as usize / LANES)?.links[place as usize % LANES] = root;
        }
        Some(())
    }

    /// Adds a subgrid above each blurred subtree. Gives the steps that they cost a query, as a [`ratio`].
    #[inline(never)]
    pub(super) fn add_subgrids<S: Number>(&mut self, mesh: &Buffers<'_, S>) -> Checked<u32> {
        // The search is only worth it once the number of tiny nodes in some treelet has doubled.
        if self.treelets.iter().all(|treelet| treelet.tiny_nodes / 2 <= treelet.fresh_tiny_nodes) {
            return Some(0);
        }
        let (spare_depth, mut blurred) = (self.spare_depth(), 0);
        let mut slots = Stack::<Visit, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        path.push(Visit { place: 0, subgrid: Link::EMPTY, added: 0 });
        while let Some(Visit { place, mut subgrid, mut added }) = path.pop() {
            let (slot, lane) = (place as usize / LANES, place as usize % LANES);
            path.push_if(lane + 1 < LANES, Visit { place: place + 1, subgrid, added });
            let (mut link, bounds) =
                self.slots.get(slot).map(|node| (node.links[lane], node.bounds(lane)))?;
            let triangles = if link.is_inner() { self.triangles_below(link)? } else { 0 };
            if triangles < MIN_TRIANGLES {
                continue;
            }
            if link.is_node()
                && added < spare_depth
                && (self.header.nodes as usize) < self.slots.len()
                && let Some(grid) =
                    self.refit_finer(link, (bounds, *self.hierarchy().subtree(subgrid).0), triangles, mesh)
            {
                let own = self.header.nodes as usize;
                *self.slots.get_mut(own)? = Subgrid::slot(grid, [place, 0, 0]);
                Subgrid::in_slot_mut(self.slots.get_mut(own)?).root = link;
                link = Link::subgrid(own);
                self.slots.get_mut(slot)?.links[lane] = link;
                self.header.nodes += 1;
                self.header.added_subgrids += 1;
                blurred += if added == 0 { triangles as u64 } else { 0 };
                added += 1;
            }
            if link.is_subgrid() {
                (subgrid, link) = (link, self.hierarchy().subtree(link).1);
            }
            path.push(Visit { place: (link.index() * LANES) as u32, subgrid, added });
        }
        let steps = STEPS_EACH * self.header.added_subgrids.min(MAX_ENTERED);
        Some(ratio(blurred * u64::from(steps), self.header.positions.into()))
    }

    fn hierarchy(&self) -> Hierarchy<'_> {
        Hierarchy { nodes: self.slots, grid: &self.header.grid, root: Link::node(0) }
    }

    /// The subgrids that may be added along one path.
    #[inline(never)]
    fn spare_depth(&self) -> u32 {
        let mut depth = 0;
        self.hierarchy().for_each_node(|node| depth = depth.max(node.depth + 1));
        MAX_DEPTH.saturating_sub(depth) as u32
    }

    /// Leaves cover the positions in order, so the first and the last leaf give the count.
    fn triangles_below(&self, link: Link) -> Checked<usize> {
        let outermost = |pick: fn(&Node) -> Checked<Link>| {
            let mut link = link;
            while link.is_inner() {
                let slot = self.slots.get(link.index())?;
                link = if link.is_node() { pick(slot)? } else { Subgrid::in_slot(slot).root };
            }
            link.as_leaf()
        };
        let last = outermost(|node| node.links.into_iter().rfind(|&link| link != Link::EMPTY))?;
        Some(last.positions().end - outermost(|node| Some(node.links[0]))?.first)
    }

    /// Refits a node of so many `triangles`, which has `bounds` on `grid`, on ever finer grids while it is blurred.
    /// Gives the last grid, or `None` if it needs no finer one.
    #[inline(never)]
    fn refit_finer<S: Number>(
        &mut self,
        node: Link,
        (mut bounds, mut grid): (GridBox, Grid),
        triangles: usize,
        mesh: &Buffers<'_, S>,
    ) -> Option<Grid> {
        let mut finest = None;
        while is_blurred(&bounds, triangles)
            && let finer = Grid::cubic(&grid.bounds::<S>(&bounds))
            && finer.coarsest_exponent() < grid.coarsest_exponent()
        {
            bounds = refit_subtree(self.slots, node, &finer, &self.header.leaf_data(self.words), mesh)
                .asserted()?;
            (grid, finest) = (finer, Some(finer));
        }
        finest
    }
}

/// Refits the nodes from `root` down to any subgrids on `grid`, and gives their box.
fn refit_subtree<S: Number>(
    slots: &mut [Node],
    root: Link,
    grid: &Grid,
    words: &LeafData<'_>,
    mesh: &Buffers<'_, S>,
) -> Checked<GridBox> {
    let mut places = Stack::<u32, MAX_DEPTH>::slots();
    let (mut above, mut slot, mut lane) = (Stack::new(&mut places), root.index(), 0);
    loop {
        let node = slots.get(slot)?;
        let bounds = match node.links.get(lane).copied().filter(|&link| link != Link::EMPTY) {
            Some(link) if link.is_node() => {
                above.push((slot * LANES + lane) as u32);
                (slot, lane) = (link.index(), 0);
                continue;
            }
            Some(link) if link.is_subgrid() => {
                let inner = Subgrid::in_slot(slots.get(link.index())?);
                grid.regrid::<S>(&slots.get(inner.root.index())?.union(), &inner.grid)
            }
            Some(link) => words.bounds(link.as_leaf()?, mesh, grid)?,
            None => {
                let Some(place) = above.pop() else { return Some(node.union()) };
                (slot, lane) = (place as usize / LANES, place as usize % LANES);
                node.union()
            }
        };
        slots.get_mut(slot)?.set_bounds(lane, &bounds);
        lane += 1;
    }
}
