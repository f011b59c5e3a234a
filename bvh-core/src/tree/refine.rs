//! Giving a subgrid to items that have come too close together for their grid, in constant time.

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    insert::Descent,
    topology::{Branch, ParentLink, Place},
};
use crate::{
    build::blurs,
    math::{Aabb, Number},
    node::{Grid, GridBox, LANES, Link, Subgrid},
    storage::take_mut,
    walk::MAX_DEPTH,
};

/// An item with two sides of up to this many cells is much enlarged by rounding...
const SMALL_SIDE: i32 = 8;
/// ...and fits a finer grid if the third is no longer than this.
const SMALL_LENGTH: i32 = 256;
/// A subgrid need be no finer than gives a typical item two to this power of cells, which leaves room for more.
const DETAIL: i32 = 6;
/// A subgrid's cells are at least this many halvings smaller than those around it...
const MIN_GAIN: i32 = 2;
/// ...and at most this many if it is made for the first few of what may become many items.
const MAX_EARLY_GAIN: i32 = 12;
/// The most items that an edit moves to a subgrid, and the depth that this may add.
const MAX_ITEMS: usize = 4 * SUBGRID_ITEMS;
const ADDED_DEPTH: u32 = 6;

#[inline(always)]
pub(super) fn is_small(cells: &GridBox) -> bool {
    middle([cells.side(0), cells.side(1), cells.side(2)]) <= SMALL_SIDE
        && cells.longest_side() <= SMALL_LENGTH
        && cells.is_bounded()
}

/// Of a box's sides, the one that is neither a tile's thickness nor a pole's length.
#[inline(always)]
fn middle([x, y, z]: [i32; 3]) -> i32 {
    x.min(y).max(x.max(y).min(z))
}

/// A grid for `boxes` whose exponent is at least `finest`, if that is worth changing to from `outer`.
pub(super) fn finer_grid<S: Number>(
    boxes: impl Iterator<Item = Aabb<S>>,
    outer: &Grid,
    finest: i32,
) -> Option<Grid> {
    let (mut all, mut magnitudes, mut count) = (Aabb::empty(), 0_i32, 0);
    for bounds in boxes {
        all = all.union(&bounds);
        // Enough of them for a mean, and too few for the sum to wrap.
        if count < 1 << 16 {
            let [min, max] = bounds.corners();
            magnitudes += middle([0, 1, 2].map(|axis| max[axis].saturating_sub(min[axis]).magnitude()));
            count += 1;
        }
    }
    let (span, typical) = (all.longest_side(), magnitudes.checked_div(count)?);
    // A grid is 2¹⁶ cells wide, so this one is at least twice as wide as the boxes.
    let grid = Grid::with_cells(&all, (span.magnitude() - 15).max(typical - DETAIL).max(finest));
    (span > S::ZERO && grid.finest_exponent() + MIN_GAIN <= outer.finest_exponent()).then_some(grid)
}

impl<S: Number> Arena<'_, S> {
    /// Moves the subtree around a small `item` to a subgrid, if enough is blurred there.
    #[cold]
    pub(super) fn refine_around(&mut self, item: usize) -> Option<()> {
        let topology = &self.topology;
        let (mut subtree, mut node) = (None, topology.places.get(item)?.node());
        while let ParentLink { place, .. } = *topology.parent_links.get(node)?
            && let Some(parent) = topology.nodes.get(place.node())
            && blurs(&parent.bounds(place.lane()), SUBGRID_ITEMS)
        {
            (subtree, node) = (Some((place, parent.branch(place.lane()))), place.node());
        }
        let (place, branch) = subtree.filter(|(_, branch)| topology.height(branch.link) > 1)?;
        let has_room = (topology.top.subgrids as usize) < self.slots.len() / SUBGRID_ITEMS
            && topology.depth_of(place) + topology.height(branch.link) + ADDED_DEPTH < MAX_DEPTH as u32;
        has_room.then_some(())?;
        let scratch = core::mem::take(&mut self.scratch);
        let room = (scratch.len() / size_of::<Link>()).min(2 * MAX_ITEMS);
        let outcome = take_mut(&mut &mut *scratch, room).and_then(|links| self.refine(place, branch, links));
        self.scratch = scratch;
        outcome
    }

    /// `links` is room to list all that `branch` holds on its own grid.
    fn refine(&mut self, place: Place, branch: Branch, links: &mut [Link]) -> Option<()> {
        *links.first_mut()? = branch.link;
        let (mut next, mut len) = (0, 1);
        while let Some(&link) = links.get(..len)?.get(next) {
            if let Some(node) = self.topology.nodes.get(link.node_index()) {
                for child in (0..LANES).map(|lane| node.links[lane]).filter(|&child| child != Link::EMPTY) {
                    *links.get_mut(len)? = child;
                    len += 1;
                }
            }
            next += 1;
        }
        let links = links.get(..len)?;
        let leaves = || links.iter().copied().filter(|link| !link.is_node());
        (leaves().count() >= SUBGRID_ITEMS && branch.bounds.is_bounded()).then_some(())?;
        let outer = self.topology.root_above(place);
        let coarse = self.topology.grid_at(outer);
        let finest = coarse.finest_exponent() - MAX_EARLY_GAIN;
        let grid = finer_grid(leaves().filter_map(|link| self.bounds_below(link)), coarse, finest)?;

        for node in links.iter().filter(|link| link.is_node()) {
            self.topology.free_node(node.index())?;
        }
        let (subgrid, root) = (self.topology.take_subgrid(grid, [0; 3])?, self.topology.take_node()?);
        self.topology.attach(place, &Branch { link: subgrid, ..branch })?;
        let inside = Place::inside(subgrid.index());
        self.topology.set_root(inside, Link::node(root))?;
        let depth = self.topology.depth_of(inside) + 1;
        for link in leaves() {
            let newcomer = Branch { bounds: grid.quantize(&self.bounds_below(link)?), link };
            let mut at = Descent { node: self.topology.link_at(inside)?.index(), depth };
            self.topology.descend(&mut at, &newcomer, Link::EMPTY);
            self.topology.add(at, newcomer, depth + ADDED_DEPTH / 2)?;
            self.topology.grow_outside::<S>(inside, &newcomer.bounds);
        }
        Some(())
    }

    /// The box of an item or a subgrid.
    fn bounds_below(&self, link: Link) -> Option<Aabb<S>> {
        if !link.is_subgrid() {
            return self.bounds(link.index());
        }
        let subgrid = Subgrid::in_slot(self.topology.nodes.get(link.index())?);
        Some(subgrid.grid.bounds(&self.topology.nodes.get(subgrid.root.index())?.union()))
    }
}
