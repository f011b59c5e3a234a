//! The nodes of an editable tree with their links upward. They know grid boxes and item numbers only.
//!
//! A leaf is one item. Every node but the root has two children or more, and a lane's box holds what is below it:
//! exactly after a refit, and loosely after small moves. Methods that give `Option<()>` give `None` only if those links are broken.

use bytemuck::{Pod, Zeroable};

use crate::{
    grid::GridBox,
    node::{LANES, Link, Node},
};

/// The levels above an item that a small move may leave loose.
const LOOSE_LEVELS: usize = 3;
/// A box was far out if it made its node's area this many times as large.
const FAR_OUT: u64 = 8;

/// A lane of a node.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Place(u32);

impl Place {
    /// Where the root is. No node has its index.
    pub(super) const TOP: Self = Self(u32::MAX);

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
pub(crate) struct Family {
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
}

/// An item or a subtree, with its box.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub(super) bounds: GridBox,
    pub(super) link: Link,
}

/// `nodes` and `families` have room for as many nodes as there are `places`, which items index.
pub(crate) struct Branches<'a> {
    pub(crate) top: &'a mut Top,
    pub(crate) nodes: &'a mut [Node],
    pub(crate) families: &'a mut [Family],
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

impl Branches<'_> {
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
        *self.families.get_mut(index)? = Family { place: Place::TOP, height: 1 };
        Some(index)
    }

    #[inline]
    pub(super) fn free_node(&mut self, index: usize) -> Option<()> {
        let node = self.nodes.get_mut(index)?;
        *node = Node::EMPTY;
        node.links[0] = core::mem::replace(&mut self.top.free, Link::node(index));
        self.families.get_mut(index)?.height = 0;
        Some(())
    }

    /// Zero for an item.
    #[inline(always)]
    pub(super) fn height(&self, link: Link) -> u32 {
        if link.is_node() { self.families.get(link.index()).map_or(0, |family| family.height) } else { 0 }
    }

    /// Tells an item or a node where it is.
    #[inline(always)]
    pub(super) fn settle(&mut self, link: Link, place: Place) -> Option<()> {
        if link.is_node() {
            self.families.get_mut(link.index())?.place = place;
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
        let family = self.families.get_mut(place.node())?;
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
            place = self.families.get(place.node())?.place;
            if !self.nodes.get_mut(place.node()).is_some_and(|parent| parent.grow(place.lane(), bounds)) {
                return Some(());
            }
        }
        self.refit_all_above(own)
    }

    #[inline]
    pub(super) fn remove(&mut self, item: usize) -> Option<()> {
        let place = *self.places.get(item)?;
        let above = self.families.get(place.node())?.place;
        let node = self.nodes.get_mut(place.node())?;
        let (used, lost) = (node.used_lanes() & !(1 << place.lane()), node.bounds(place.lane()));
        node.set(place.lane(), &GridBox::EMPTY, Link::EMPTY);
        if used & used.wrapping_sub(1) != 0 {
            return self.refit_above(place.node(), &lost);
        }
        let last = node.branch(used.trailing_zeros() as usize);
        if above != Place::TOP {
            self.free_node(place.node())?;
            self.attach(above, &last)?;
            self.refit_above(above.node(), &lost)?;
        } else if used == 0 {
            *self.top = Top::zeroed();
        } else if last.link.is_node() {
            self.free_node(place.node())?;
            self.top.root = last.link;
            self.settle(last.link, Place::TOP)?;
        }
        Some(())
    }

    /// Fits the box above a node to it, and gives the node that holds that box.
    #[inline(always)]
    fn refit_parent(&mut self, index: usize) -> Option<usize> {
        let (bounds, place) = (self.nodes.get(index)?.union(), self.families.get(index)?.place);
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
    /// `bounds_of` gives them.
    pub(super) fn refit(&mut self, mut bounds_of: impl FnMut(usize) -> Option<GridBox>) -> Option<()> {
        if !self.top.root.is_node() {
            return Some(());
        }
        let (mut index, mut lane) = (self.top.root.index(), 0);
        loop {
            let node = self.nodes.get_mut(index)?;
            match node.links.get(lane) {
                Some(link) if link.is_node() => (index, lane) = (link.index(), 0),
                Some(&link) => {
                    if link != Link::EMPTY {
                        node.set_bounds(lane, &bounds_of(link.index())?);
                    }
                    lane += 1;
                }
                None => {
                    let (bounds, place) = (node.union(), self.families.get(index)?.place);
                    let Some(parent) = self.nodes.get_mut(place.node()) else { return Some(()) };
                    parent.set_bounds(place.lane(), &bounds);
                    (index, lane) = (place.node(), place.lane() + 1);
                }
            }
        }
    }

    /// Takes over `count` nodes in which parents come before their children. `item_at` gives the item of a
    /// leaf's position.
    pub(super) fn adopt(&mut self, count: usize, item_at: impl Fn(usize) -> Option<usize>) -> Option<()> {
        let root = if count == 0 { Link::EMPTY } else { Link::node(0) };
        *self.top = Top { root, nodes: count as u32, free: Link::EMPTY };
        for index in (0..count).rev() {
            let mut height = 0;
            for lane in 0..LANES {
                let link = &mut self.nodes.get_mut(index)?.links[lane];
                if let Some(leaf) = link.as_leaf() {
                    *link = Link::leaf(item_at(leaf.first)?, 1);
                }
                let link = *link;
                height = height.max(self.height(link));
                self.settle(link, Place::new(index, lane))?;
            }
            *self.families.get_mut(index)? = Family { place: Place::TOP, height: height + 1 };
        }
        Some(())
    }
}
