//! The nodes of one tree, borrowed.

use crate::{
    debug::summary,
    node::{Grid, Link, Node, Subgrid},
};

/// The most nodes on a path from the root, a subgrid counting as one. Builds, edits and the image loader
/// all keep to it, so a walk's fixed stack cannot overflow.
pub const MAX_DEPTH: usize = 32;

/// The nodes of a tree, without its items.
#[derive(Clone, Copy)]
pub struct Hierarchy<'a> {
    pub(crate) nodes: &'a [Node],
    pub(crate) grid: &'a Grid,
    /// A node, or nothing for an empty tree.
    pub(crate) root: Link,
}

impl<'a> Hierarchy<'a> {
    pub(crate) const EMPTY: Self =
        Self { nodes: &[], grid: &Grid { exponent: [0; 4], base: [0; 4] }, root: Link::EMPTY };

    /// The grid and the root of a subgrid's link, or the tree's own for [`Link::EMPTY`].
    #[inline(always)]
    pub(crate) fn subtree(&self, subgrid: Link) -> (&'a Grid, Link) {
        debug_assert!(subgrid == Link::EMPTY || subgrid.index() < self.nodes.len(), "a link leads nowhere");
        match self.nodes.get(subgrid.index()).map(Subgrid::in_slot) {
            Some(inner) if subgrid != Link::EMPTY => (&inner.grid, inner.root),
            _ => (self.grid, self.root),
        }
    }

    #[inline(always)]
    pub(crate) fn root_node(&self) -> Option<&'a Node> {
        self.nodes.get(self.root.index()).filter(|_| self.root.is_node())
    }
}

summary!([] Hierarchy<'_>, self => slots = self.nodes.len());
