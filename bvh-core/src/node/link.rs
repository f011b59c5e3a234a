//! What a node's lane leads to.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

/// The most items in a leaf.
pub(crate) const MAX_LEAF: usize = 8;
/// One more than the highest index of a node or an item.
pub(crate) const INDEX_LIMIT: usize = 1 << (32 - TAG_BITS);

const TAG_BITS: u32 = 4;
const TAG_SIBLINGS: u32 = 12;
const TAG_LEAVE: u32 = 13;
const TAG_SUBGRID: u32 = 14;
const TAG_NODE: u32 = 15;

/// An index in the high 28 bits and a tag in the low four: 0 for nothing, 1 to 8 for a leaf of that many
/// items, 14 for a subgrid and 15 for a node. Tags 12 and 13 occur only on a walk's stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Link(pub(crate) u32);

/// What a [`Link`] points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Nothing,
    Leaf(Leaf),
    Node(usize),
    /// The slot in the node arena that holds a [`Subgrid`](super::Subgrid).
    Subgrid(usize),
    /// Only on a walk's stack: the end of a subgrid, with the link of the one to go back to, if any.
    Leave(Link),
}

impl Link {
    pub(crate) const EMPTY: Self = Self(0);

    #[inline(always)]
    pub(crate) const fn node(index: usize) -> Self {
        Self((index as u32) << TAG_BITS | TAG_NODE)
    }

    #[inline(always)]
    pub(crate) const fn leaf(first: usize, count: usize) -> Self {
        Self((first as u32) << TAG_BITS | count as u32)
    }

    #[inline(always)]
    pub(crate) const fn subgrid(slot: usize) -> Self {
        Self((slot as u32) << TAG_BITS | TAG_SUBGRID)
    }

    /// The marker that returns a walk to `outer`: a subgrid's link, or `EMPTY` for the tree's own grid.
    #[inline(always)]
    pub(crate) const fn leave(outer: Self) -> Self {
        let slot = if outer.0 == 0 { 0 } else { outer.index() as u32 + 1 };
        Self(slot << TAG_BITS | TAG_LEAVE)
    }

    /// Only on a walk's stack: several children of the node at `index`.
    #[inline(always)]
    pub(crate) const fn siblings(index: usize) -> Self {
        Self((index as u32) << TAG_BITS | TAG_SIBLINGS)
    }

    #[inline(always)]
    pub(crate) const fn is_siblings(self) -> bool {
        self.tag() == TAG_SIBLINGS
    }

    #[inline(always)]
    pub(crate) const fn index(self) -> usize {
        (self.0 >> TAG_BITS) as usize
    }

    #[inline(always)]
    const fn tag(self) -> u32 {
        self.0 & ((1 << TAG_BITS) - 1)
    }

    #[inline(always)]
    pub(crate) const fn is_node(self) -> bool {
        self.tag() == TAG_NODE
    }

    #[inline(always)]
    pub(crate) const fn is_subgrid(self) -> bool {
        self.tag() == TAG_SUBGRID
    }

    /// Whether it leads to a node or a subgrid, either of which takes a slot.
    #[inline(always)]
    pub(crate) const fn is_inner(self) -> bool {
        self.tag() >= TAG_SUBGRID
    }

    /// The same kind of link, to another index.
    #[inline(always)]
    pub(crate) const fn moved_to(self, index: usize) -> Self {
        Self((index as u32) << TAG_BITS | self.tag())
    }

    /// A node's index, and for anything else a number past every node, so that a bounds check also tests the tag.
    #[inline(always)]
    pub(crate) const fn node_index(self) -> usize {
        (self.0 ^ TAG_NODE).rotate_right(TAG_BITS) as usize
    }

    #[inline(always)]
    pub(crate) const fn as_leaf(self) -> Option<Leaf> {
        if self.tag().wrapping_sub(1) < MAX_LEAF as u32 {
            Some(Leaf { first: self.index(), count: self.tag() as usize })
        } else {
            None
        }
    }

    #[inline(always)]
    pub(crate) const fn target(self) -> Target {
        if let Some(leaf) = self.as_leaf() {
            return Target::Leaf(leaf);
        }
        match self.tag() {
            TAG_NODE => Target::Node(self.index()),
            TAG_SUBGRID => Target::Subgrid(self.index()),
            TAG_LEAVE if self.index() == 0 => Target::Leave(Self::EMPTY),
            TAG_LEAVE => Target::Leave(Self::subgrid(self.index() - 1)),
            _ => Target::Nothing,
        }
    }
}

/// One to [`MAX_LEAF`] consecutive positions in a tree's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub(crate) first: usize,
    pub(crate) count: usize,
}

impl Leaf {
    #[inline(always)]
    pub(crate) fn positions(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    /// A bit for each of its items.
    #[inline(always)]
    pub(crate) fn lanes(self) -> u32 {
        (1 << self.count) - 1
    }
}
