//! Keeping the boxes of nodes around what is below them, as items move and leave.

use bytemuck::Zeroable;

use super::topology::{ParentLink, Place, Topology, TopologyHeader};
use crate::{
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    node::{GridBox, Link, Subgrid},
};

/// The levels above an item that a small move may leave loose.
const LOOSE_LEVELS: usize = 3;
/// A box was an outlier if it made its node's area this many times as large.
const OUTLIER_RATIO: u64 = 8;

impl Topology<'_> {
    /// Makes the boxes above the subgrid that has this `root` hold `bounds`, which are on that subgrid.
    #[inline(always)]
    pub(super) fn grow_outer_grids<S: Number>(&mut self, root: Place, bounds: &GridBox) {
        if root != Place::ROOT {
            self.grow_above_subgrid::<S>(root, *bounds).assert();
        }
    }

    #[inline(never)]
    fn grow_above_subgrid<S: Number>(&mut self, mut root: Place, mut bounds: GridBox) -> Checked {
        while let Some(&ParentLink { mut place, .. }) = self.parent_links.get(root.slot()) {
            let outer = self.root_above(place);
            bounds = self.grid_at(outer).regrid::<S>(&bounds, self.grid_at(root));
            // A box that is large enough ends only this grid's loop: an insertion may have grown it on its way down, and not
            // the boxes on the grids around it.
            while self.nodes.get_mut(place.node()).is_some_and(|node| node.grow(place.lane(), &bounds)) {
                place = self.parent_links.get(place.node())?.place;
            }
            root = outer;
        }
        Some(())
    }

    /// Gives an item a new box, and leaves it in its lane. The nearest boxes above it only grow. If all of those must, the
    /// whole path is refitted.
    #[inline(always)]
    pub(super) fn resize(&mut self, item: usize, bounds: &GridBox) -> Checked {
        let mut place = *self.places.get(item)?;
        let own = place.node();
        self.nodes.get_mut(own)?.set_bounds(place.lane(), bounds);
        for _ in 0..LOOSE_LEVELS {
            place = self.parent_links.get(place.node())?.place;
            if !self.nodes.get_mut(place.node()).is_some_and(|parent| parent.grow(place.lane(), bounds)) {
                return Some(());
            }
        }
        self.refit_all_above(own);
        Some(())
    }

    /// Takes an item out. A node or a subgrid that is left with one child is replaced by that child.
    #[inline]
    pub(super) fn remove(&mut self, item: usize) -> Checked {
        let place = *self.places.get(item)?;
        let above = self.parent_links.get(place.node())?.place;
        let node = self.nodes.get_mut(place.node())?;
        let (used, lost) = (node.used_lanes() & !(1 << place.lane()), node.bounds(place.lane()));
        node.set(place.lane(), &GridBox::EMPTY, Link::EMPTY);
        if used & used.wrapping_sub(1) != 0 {
            return self.refit_above(place.node(), &lost);
        }
        let last = node.branch(used.trailing_zeros() as usize);
        if !above.is_root() {
            self.free_node(place.node())?;
            self.attach(above, &last)?;
            self.refit_above(above.node(), &lost)?;
        } else if used == 0 {
            *self.header = TopologyHeader::zeroed();
        } else if last.link.is_node() {
            self.free_node(place.node())?;
            self.set_root(above, last.link)?;
        } else if above != Place::ROOT {
            self.free_node(place.node())?;
            self.replace_subgrid(above.slot(), last.link)?;
        }
        Some(())
    }

    /// Replaces a subgrid by the `last` item or subgrid in it, which keeps the old one's box.
    #[cold]
    fn replace_subgrid(&mut self, subgrid: usize, last: Link) -> Checked {
        let place = self.parent_links.get(subgrid)?.place;
        self.header.subgrids -= 1;
        self.free_node(subgrid)?;
        *self.link_at(place) = last;
        self.set_place(last, place)
    }

    /// Refits a node's box in its parent, and gives the parent; `None` at the root of a grid.
    #[inline(always)]
    fn refit_parent(&mut self, index: usize) -> Option<usize> {
        let (bounds, place) =
            (self.nodes.get(index).asserted()?.union(), self.parent_links.get(index).asserted()?.place);
        self.nodes.get_mut(place.node())?.set_bounds(place.lane(), &bounds);
        Some(place.node())
    }

    #[inline(never)]
    fn refit_all_above(&mut self, mut index: usize) {
        while let Some(parent) = self.refit_parent(index) {
            index = parent;
        }
    }

    /// Refits the boxes above a node that has `lost` a box: all of them if that was an outlier, and else the nearest.
    #[inline(always)]
    fn refit_above(&mut self, index: usize, lost: &GridBox) -> Checked {
        let rest = self.nodes.get(index)?.union();
        if let Some(parent) = self.refit_parent(index)
            && rest.union(lost).area() / OUTLIER_RATIO > rest.area()
        {
            self.refit_all_above(parent);
        }
        Some(())
    }

    /// Refits every node in post-order, following parent links in place of a stack. Items get the box that `bounds_of`
    /// gives them. Counts those that reach off their grids.
    pub(super) fn refit<S: Number>(
        &mut self,
        mut bounds_of: impl FnMut(usize) -> Checked<Aabb<S>>,
    ) -> Checked<u32> {
        if !self.header.root.is_node() {
            return Some(0);
        }
        let (mut index, mut lane, mut grid, mut off_grid) = (self.header.root.index(), 0, *self.grid, 0);
        loop {
            let node = self.nodes.get_mut(index)?;
            match node.links.get(lane).copied() {
                Some(link) if link.is_node() => (index, lane) = (link.index(), 0),
                Some(link) if link.is_subgrid() => {
                    let subgrid = Subgrid::in_slot(self.nodes.get(link.index())?);
                    (index, lane, grid) = (subgrid.root.index(), 0, subgrid.grid);
                }
                Some(link) => {
                    if link != Link::EMPTY {
                        let cells = grid.quantize(&bounds_of(link.index())?);
                        node.set_bounds(lane, &cells);
                        off_grid += u32::from(!cells.is_bounded());
                    }
                    lane += 1;
                }
                None => {
                    let (mut bounds, mut place) = (node.union(), self.parent_links.get(index)?.place);
                    if place.is_root() {
                        let Some(own) = self.parent_links.get(place.slot()) else { return Some(off_grid) };
                        place = own.place;
                        let outer = *self.grid_at(self.root_above(place));
                        (bounds, grid) = (outer.regrid::<S>(&bounds, &grid), outer);
                    }
                    self.nodes.get_mut(place.node())?.set_bounds(place.lane(), &bounds);
                    (index, lane) = (place.node(), place.lane() + 1);
                }
            }
        }
    }
}
