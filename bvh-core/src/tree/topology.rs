//! The nodes of an editable tree, with their parent links. This layer knows only grid boxes and item indices.
//!
//! A leaf is one item. Every node but the root has two children or more, and a lane's box holds what is below it:
//! tightly after a refit, and loosely after small moves. The nodes above a subgrid treat it much like an item. For those
//! below it, it is the root, where refitting stops.

use bytemuck::{Pod, Zeroable};

use crate::{
    invariant::{Checked, Invariant},
    node::{Grid, GridBox, LANES, Link, Node, Subgrid},
};

/// Where a link is: in a lane of a node, at a subgrid's root, or at the tree's.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Place(pub(super) u32);

impl Place {
    /// The tree's root.
    pub(super) const ROOT: Self = Self(u32::MAX);
    /// Set at the root of the tree and of each subgrid. It puts [`Self::node`] past every node, so a lookup gives `None`.
    const ROOT_BIT: u32 = 1 << 31;

    /// The root of the subgrid in `slot`.
    #[inline(always)]
    pub(super) fn subgrid_root(slot: usize) -> Self {
        Self((slot * LANES) as u32 | Self::ROOT_BIT)
    }

    #[inline(always)]
    pub(super) fn is_root(self) -> bool {
        self.0 & Self::ROOT_BIT != 0
    }

    /// The same place in another slot.
    #[inline(always)]
    pub(super) fn moved_to(self, slot: usize) -> Self {
        Self(self.0 & Self::ROOT_BIT | Self::new(slot, self.lane()).0)
    }

    /// The slot of the node or the subgrid that it is in; past all slots for [`Self::ROOT`].
    #[inline(always)]
    pub(super) fn slot(self) -> usize {
        (self.0 & !Self::ROOT_BIT) as usize / LANES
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

/// The place and height of a node or a subgrid, which only edits need.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ParentLink {
    pub(super) place: Place,
    /// At least the nodes on the longest path down, itself included, and more than any child's; zero if free.
    pub(super) height: u32,
}

/// The root, and the node allocator. All zeros for an empty tree.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TopologyHeader {
    pub(super) root: Link,
    /// The nodes from here on are free, and not on the free list.
    pub(super) nodes: u32,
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

/// `nodes` and `parent_links` are indexed by slot, and `places` by item.
pub(super) struct Topology<'a> {
    /// The tree's own grid.
    pub(super) grid: &'a mut Grid,
    pub(super) header: &'a mut TopologyHeader,
    pub(super) nodes: &'a mut [Node],
    pub(super) parent_links: &'a mut [ParentLink],
    pub(super) places: &'a mut [Place],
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
    pub(super) fn take_node(&mut self) -> Checked<usize> {
        let reused = self.header.free.is_node();
        let index = if reused { self.header.free.index() } else { self.header.nodes as usize };
        let node = self.nodes.get_mut(index)?;
        if reused {
            self.header.free = node.links[0];
        } else {
            self.header.nodes += 1;
        }
        *node = Node::EMPTY;
        *self.parent_links.get_mut(index)? = ParentLink { place: Place::ROOT, height: 1 };
        Some(index)
    }

    #[inline]
    pub(super) fn free_node(&mut self, index: usize) -> Checked {
        let node = self.nodes.get_mut(index)?;
        *node = Node::EMPTY;
        node.links[0] = core::mem::replace(&mut self.header.free, Link::node(index));
        self.parent_links.get_mut(index)?.height = 0;
        Some(())
    }

    /// Zero for an item.
    #[inline(always)]
    pub(super) fn height(&self, link: Link) -> u32 {
        if link.is_inner() {
            self.parent_links.get(link.index()).asserted().map_or(0, |own| own.height)
        } else {
            0
        }
    }

    #[inline]
    pub(super) fn link_at(&mut self, place: Place) -> &mut Link {
        debug_assert!(place == Place::ROOT || place.slot() < self.nodes.len());
        match self.nodes.get_mut(place.slot()) {
            Some(slot) if place.is_root() => &mut Subgrid::in_slot_mut(slot).root,
            Some(node) => &mut node.links[place.lane()],
            None => &mut self.header.root,
        }
    }

    /// Makes a node the root at `place`.
    #[inline(never)]
    pub(super) fn set_root(&mut self, place: Place, root: Link) -> Checked {
        *self.link_at(place) = root;
        self.set_place(root, place)?;
        self.raise_heights_above(root.index())
    }

    /// Makes each node and subgrid above this one higher than its child.
    #[inline]
    pub(super) fn raise_heights_above(&mut self, index: usize) -> Checked {
        let mut own = *self.parent_links.get(index)?;
        while let Some(parent) = self.parent_links.get_mut(own.place.slot())
            && parent.height <= own.height
        {
            parent.height = own.height + 1;
            own = *parent;
        }
        Some(())
    }

    /// The root of the grid that `place` lies on.
    #[inline(always)]
    pub(super) fn root_above(&self, mut place: Place) -> Place {
        if self.header.subgrids == 0 {
            return Place::ROOT;
        }
        while let Some(own) = self.parent_links.get(place.node()) {
            place = own.place;
        }
        place
    }

    /// The number of nodes and subgrids from the tree's root to the one that holds `place`, inclusive.
    pub(super) fn depth_of(&self, mut place: Place) -> u32 {
        let mut depth = 0;
        while let Some(own) = self.parent_links.get(place.slot()) {
            (place, depth) = (own.place, depth + 1);
        }
        depth
    }

    /// The grid of the nodes from `root` down.
    #[inline(always)]
    pub(super) fn grid_at(&self, root: Place) -> &Grid {
        self.nodes.get(root.slot()).map_or(self.grid, |slot| &Subgrid::in_slot(slot).grid)
    }

    /// Records `place` as the parent link of an item, a node or a subgrid.
    #[inline(always)]
    pub(super) fn set_place(&mut self, link: Link, place: Place) -> Checked {
        if link.is_inner() {
            self.parent_links.get_mut(link.index())?.place = place;
        } else if link != Link::EMPTY {
            *self.places.get_mut(link.index())? = place;
        }
        Some(())
    }

    /// Puts `branch` in a lane, and leaves the boxes and heights above that node as they are.
    #[inline]
    pub(super) fn attach(&mut self, place: Place, branch: &Branch) -> Checked {
        self.nodes.get_mut(place.node())?.set(place.lane(), &branch.bounds, branch.link);
        let height = self.height(branch.link) + 1;
        let own = self.parent_links.get_mut(place.node())?;
        own.height = own.height.max(height);
        self.set_place(branch.link, place)
    }

    /// An item's box.
    #[inline(always)]
    pub(super) fn bounds(&self, item: usize) -> Checked<GridBox> {
        let place = self.places.get(item)?;
        Some(self.nodes.get(place.node())?.bounds(place.lane()))
    }

    /// A subgrid with no root, and no place yet.
    pub(super) fn take_subgrid(&mut self, grid: Grid, owner_data: [u32; 3]) -> Checked<Link> {
        let slot = self.take_node()?;
        *self.nodes.get_mut(slot)? = Subgrid::slot(grid, owner_data);
        self.header.subgrids += 1;
        Some(Link::subgrid(slot))
    }
}
