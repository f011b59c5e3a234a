//! The nodes of an editable tree with their links upward. They know grid boxes and item numbers only.
//!
//! A leaf is one item. Every node but the root has two children or more, and a lane's box holds what is below it:
//! exactly after a refit, and loosely after small moves. To the nodes above it, a subgrid is much like an item; to those
//! below it, it is the top, where fitting boxes stops. Methods that give `Option<()>` give `None` only if those links are
//! broken.

use bytemuck::{Pod, Zeroable};

use crate::{
    math::{Aabb, Number},
    node::{Grid, GridBox, LANES, Link, Node, Subgrid},
};

/// The levels above an item that a small move may leave loose.
const LOOSE_LEVELS: usize = 3;
/// A box was far out if it made its node's area this many times as large.
const FAR_OUT: u64 = 8;

/// Where a link is: in a lane of a node, in a subgrid, or at the top.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Place(pub(super) u32);

impl Place {
    /// Where the root is. No node has its index.
    pub(super) const TOP: Self = Self(u32::MAX);
    /// Set where the link is the root of a grid.
    const ROOT: u32 = 1 << 31;

    /// Where the root of the subgrid in `slot` is. No node has its index either.
    #[inline(always)]
    pub(super) fn inside(slot: usize) -> Self {
        Self((slot * LANES) as u32 | Self::ROOT)
    }

    #[inline(always)]
    pub(super) fn is_root(self) -> bool {
        self.0 & Self::ROOT != 0
    }

    /// The same place in another slot.
    #[inline(always)]
    pub(super) fn moved_to(self, slot: usize) -> Self {
        Self(self.0 & Self::ROOT | Self::new(slot, self.lane()).0)
    }

    /// The slot of the node or the subgrid that it is in; past all slots for [`Self::TOP`].
    #[inline(always)]
    pub(super) fn slot(self) -> usize {
        (self.0 & !Self::ROOT) as usize / LANES
    }

    #[inline(always)]
    pub(super) fn new(node: usize, lane: usize) -> Self {
        Self((node * LANES + lane) as u32)
    }

    #[inline(always)]
    pub(super) fn node(self) -> usize {
        self.0 as usize / LANES
    }

    #[inline(always)]
    pub(super) fn lane(self) -> usize {
        self.0 as usize % LANES
    }
}

/// What edits know of a node and queries do not.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ParentLink {
    pub(super) place: Place,
    /// At least the nodes on the longest path down, itself included, and more than any child's; zero if free.
    pub(super) height: u32,
}

/// All zeros for an empty tree.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Top {
    pub(crate) root: Link,
    /// The nodes from here on are free, and not on the free list.
    pub(crate) nodes: u32,
    /// The first free node, whose first link is the next.
    pub(super) free: Link,
    pub(super) subgrids: u32,
}

/// An item or a subtree, with its box.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub(super) bounds: GridBox,
    pub(super) link: Link,
}

/// `nodes` and `parent_links` have room for as many nodes as there are `places`, which items index.
pub(crate) struct Topology<'a> {
    /// The tree's own grid.
    pub(super) grid: &'a mut Grid,
    pub(crate) top: &'a mut Top,
    pub(crate) nodes: &'a mut [Node],
    pub(crate) parent_links: &'a mut [ParentLink],
    pub(crate) places: &'a mut [Place],
}

impl Node {
    /// Bit `i` is set if lane `i` holds something.
    #[inline(always)]
    pub(super) fn used_lanes(&self) -> u32 {
        let used = |lane: usize| u32::from(self.links[lane] != Link::EMPTY) << lane;
        used(0) | used(1) | used(2) | used(3)
    }

    #[inline(always)]
    pub(super) fn free_lane(&self) -> Option<usize> {
        Some(self.used_lanes().trailing_ones() as usize).filter(|&lane| lane < LANES)
    }

    #[inline(always)]
    pub(super) fn branch(&self, lane: usize) -> Branch {
        Branch { bounds: self.bounds(lane), link: self.links[lane % LANES] }
    }
}

impl Topology<'_> {
    /// A node with no children, and no place yet.
    #[inline]
    pub(super) fn take_node(&mut self) -> Option<usize> {
        let reused = self.top.free.is_node();
        let index = if reused { self.top.free.index() } else { self.top.nodes as usize };
        let node = self.nodes.get_mut(index)?;
        if reused {
            self.top.free = node.links[0];
        } else {
            self.top.nodes += 1;
        }
        *node = Node::EMPTY;
        *self.parent_links.get_mut(index)? = ParentLink { place: Place::TOP, height: 1 };
        Some(index)
    }

    #[inline]
    pub(super) fn free_node(&mut self, index: usize) -> Option<()> {
        let node = self.nodes.get_mut(index)?;
        *node = Node::EMPTY;
        node.links[0] = core::mem::replace(&mut self.top.free, Link::node(index));
        self.parent_links.get_mut(index)?.height = 0;
        Some(())
    }

    /// Zero for an item.
    #[inline(always)]
    pub(super) fn height(&self, link: Link) -> u32 {
        if link.is_inner() {
            self.parent_links.get(link.index()).map_or(0, |family| family.height)
        } else {
            0
        }
    }

    #[inline]
    pub(super) fn link_at(&mut self, place: Place) -> Option<&mut Link> {
        Some(match self.nodes.get_mut(place.slot()) {
            Some(slot) if place.is_root() => &mut Subgrid::in_slot_mut(slot).root,
            Some(node) => &mut node.links[place.lane()],
            None => &mut self.top.root,
        })
    }

    /// Makes a node the root at `place`.
    #[inline(never)]
    pub(super) fn set_root(&mut self, place: Place, root: Link) -> Option<()> {
        *self.link_at(place)? = root;
        self.settle(root, place)?;
        self.raise_above(root.index())
    }

    /// Makes each node and subgrid above this one higher than its child.
    #[inline]
    pub(super) fn raise_above(&mut self, index: usize) -> Option<()> {
        let mut family = *self.parent_links.get(index)?;
        while let Some(parent) = self.parent_links.get_mut(family.place.slot())
            && parent.height <= family.height
        {
            parent.height = family.height + 1;
            family = *parent;
        }
        Some(())
    }

    /// Where the root is of the grid that `place` lies on.
    #[inline(always)]
    pub(super) fn root_above(&self, mut place: Place) -> Place {
        if self.top.subgrids == 0 {
            return Place::TOP;
        }
        while let Some(family) = self.parent_links.get(place.node()) {
            place = family.place;
        }
        place
    }

    /// The nodes and subgrids from the top to the one that `place` is in, that included.
    pub(super) fn depth_of(&self, mut place: Place) -> u32 {
        let mut depth = 0;
        while let Some(family) = self.parent_links.get(place.slot()) {
            (place, depth) = (family.place, depth + 1);
        }
        depth
    }

    /// The grid of the nodes from `root` down.
    #[inline(always)]
    pub(super) fn grid_at(&self, root: Place) -> &Grid {
        self.nodes.get(root.slot()).map_or(self.grid, |slot| &Subgrid::in_slot(slot).grid)
    }

    /// Makes the boxes above the subgrid that has this `root` hold `bounds`, which are on that subgrid.
    #[inline(always)]
    pub(super) fn grow_outside<S: Number>(&mut self, root: Place, bounds: &GridBox) {
        if root != Place::TOP {
            self.grow_outer_grids::<S>(root, *bounds);
        }
    }

    #[inline(never)]
    fn grow_outer_grids<S: Number>(&mut self, mut root: Place, mut bounds: GridBox) -> Option<()> {
        while let Some(&ParentLink { mut place, .. }) = self.parent_links.get(root.slot()) {
            let outer = self.root_above(place);
            bounds = self.grid_at(outer).regrid::<S>(&bounds, self.grid_at(root));
            // An insertion may have grown this grid's boxes on its way down, and not those around the grid.
            while self.nodes.get_mut(place.node()).is_some_and(|node| node.grow(place.lane(), &bounds)) {
                place = self.parent_links.get(place.node())?.place;
            }
            root = outer;
        }
        Some(())
    }

    /// Tells an item, a node or a subgrid where it is.
    #[inline(always)]
    pub(super) fn settle(&mut self, link: Link, place: Place) -> Option<()> {
        if link.is_inner() {
            self.parent_links.get_mut(link.index())?.place = place;
        } else if link != Link::EMPTY {
            *self.places.get_mut(link.index())? = place;
        }
        Some(())
    }

    /// Puts `branch` in a lane, and leaves the nodes above that lane's as they are.
    #[inline]
    pub(super) fn attach(&mut self, place: Place, branch: &Branch) -> Option<()> {
        self.nodes.get_mut(place.node())?.set(place.lane(), &branch.bounds, branch.link);
        let height = self.height(branch.link) + 1;
        let family = self.parent_links.get_mut(place.node())?;
        family.height = family.height.max(height);
        self.settle(branch.link, place)
    }

    /// An item's box.
    #[inline(always)]
    pub(super) fn bounds(&self, item: usize) -> Option<GridBox> {
        let place = self.places.get(item)?;
        Some(self.nodes.get(place.node())?.bounds(place.lane()))
    }

    /// Gives an item a new box, and leaves it in its lane. The nearest boxes above it only grow; a move that
    /// outgrows those has them all fitted.
    #[inline(always)]
    pub(super) fn resize(&mut self, item: usize, bounds: &GridBox) -> Option<()> {
        let mut place = *self.places.get(item)?;
        let own = place.node();
        self.nodes.get_mut(own)?.set_bounds(place.lane(), bounds);
        for _ in 0..LOOSE_LEVELS {
            place = self.parent_links.get(place.node())?.place;
            if !self.nodes.get_mut(place.node()).is_some_and(|parent| parent.grow(place.lane(), bounds)) {
                return Some(());
            }
        }
        self.refit_all_above(own)
    }

    #[inline]
    pub(super) fn remove(&mut self, item: usize) -> Option<()> {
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
            *self.top = Top::zeroed();
        } else if last.link.is_node() {
            self.free_node(place.node())?;
            self.set_root(above, last.link)?;
        } else if above != Place::TOP {
            self.free_node(place.node())?;
            self.dissolve(above.slot(), last.link)?;
        }
        Some(())
    }

    /// Puts the `last` thing in a subgrid in its place, with its box.
    #[cold]
    fn dissolve(&mut self, subgrid: usize, last: Link) -> Option<()> {
        let place = self.parent_links.get(subgrid)?.place;
        self.top.subgrids -= 1;
        self.free_node(subgrid)?;
        *self.link_at(place)? = last;
        self.settle(last, place)
    }

    /// Fits the box above a node to it, and gives the node that holds that box.
    #[inline(always)]
    fn refit_parent(&mut self, index: usize) -> Option<usize> {
        let (bounds, place) = (self.nodes.get(index)?.union(), self.parent_links.get(index)?.place);
        self.nodes.get_mut(place.node())?.set_bounds(place.lane(), &bounds);
        Some(place.node())
    }

    #[inline(never)]
    fn refit_all_above(&mut self, mut index: usize) -> Option<()> {
        while let Some(parent) = self.refit_parent(index) {
            index = parent;
        }
        Some(())
    }

    /// Fits the boxes above a node that has lost a box: all of them if that was far out, and else the nearest.
    #[inline(always)]
    fn refit_above(&mut self, index: usize, lost: &GridBox) -> Option<()> {
        let rest = self.nodes.get(index)?.union();
        let Some(parent) = self.refit_parent(index) else { return Some(()) };
        if rest.union(lost).area() / FAR_OUT > rest.area() { self.refit_all_above(parent) } else { Some(()) }
    }

    /// Goes through the nodes, children before their parents and with no stack. Items get the box that
    /// `bounds_of` gives them. Counts those that reach off their grids.
    pub(super) fn refit<S: Number>(
        &mut self,
        mut bounds_of: impl FnMut(usize) -> Option<Aabb<S>>,
    ) -> Option<u32> {
        if !self.top.root.is_node() {
            return Some(0);
        }
        let (mut index, mut lane, mut grid, mut strays) = (self.top.root.index(), 0, *self.grid, 0);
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
                        strays += u32::from(!cells.is_bounded());
                    }
                    lane += 1;
                }
                None => {
                    let (mut bounds, mut place) = (node.union(), self.parent_links.get(index)?.place);
                    if place.is_root() {
                        let Some(subgrid) = self.parent_links.get(place.slot()) else { return Some(strays) };
                        place = subgrid.place;
                        let outer = *self.grid_at(self.root_above(place));
                        (bounds, grid) = (outer.regrid::<S>(&bounds, &grid), outer);
                    }
                    self.nodes.get_mut(place.node())?.set_bounds(place.lane(), &bounds);
                    (index, lane) = (place.node(), place.lane() + 1);
                }
            }
        }
    }

    /// Takes over the `count` nodes after those in use, in which parents come before their children, and gives the
    /// first. `link_at` gives what a leaf's position stands for.
    pub(super) fn adopt(&mut self, count: usize, link_at: impl Fn(usize) -> Option<Link>) -> Option<Branch> {
        let first = self.top.nodes as usize;
        self.top.nodes += count as u32;
        for index in (first..first + count).rev() {
            let mut height = 0;
            for lane in 0..LANES {
                let link = &mut self.nodes.get_mut(index)?.links[lane];
                if let Some(leaf) = link.as_leaf() {
                    *link = link_at(leaf.first)?;
                }
                let link = *link;
                height = height.max(self.height(link));
                self.settle(link, Place::new(index, lane))?;
            }
            *self.parent_links.get_mut(index)? = ParentLink { place: Place::TOP, height: height + 1 };
        }
        Some(Branch { bounds: self.nodes.get(first)?.union(), link: Link::node(first) })
    }

    /// A subgrid with no root, and no place yet.
    pub(super) fn take_subgrid(&mut self, grid: Grid, notes: [u32; 3]) -> Option<Link> {
        let slot = self.take_node()?;
        *self.nodes.get_mut(slot)? = Subgrid::slot(grid, notes);
        self.top.subgrids += 1;
        Some(Link::subgrid(slot))
    }
}
