//! Visiting every node in order, with every link checked: for validation, statistics and drawing.

use core::ops::Range;

use super::{
    hierarchy::{Hierarchy, MAX_DEPTH},
    stack::Stack,
};
use crate::{
    error::Flaw,
    math::{Aabb, Number},
    node::{Grid, GridBox, Leaf, Link, Node, Subgrid, Target},
};

/// A node, as [`Hierarchy::for_each_node`] shows it.
#[derive(Debug)]
pub struct NodeInfo<'a> {
    /// Its place in memory, in nodes.
    pub index: usize,
    /// The nodes and subgrids above it; 0 at the root.
    pub depth: usize,
    pub(crate) node: &'a Node,
    pub(crate) grid: &'a Grid,
}

/// One of a node's children.
#[derive(Clone, Debug)]
pub struct Child<S: Number = f32> {
    /// Its box, as rounded outward to the grid.
    pub bounds: Aabb<S>,
    /// What is in the box.
    pub content: Content,
}

/// What a child holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// More nodes.
    Subtree,
    /// The items at these positions in the tree's own order.
    Leaf(Range<usize>),
}

impl NodeInfo<'_> {
    /// The box around the node's children.
    pub fn bounds<S: Number>(&self) -> Aabb<S> {
        self.grid.bounds(&self.node.union())
    }

    /// Its one to four children.
    pub fn children<S: Number>(&self) -> impl Iterator<Item = Child<S>> {
        let used = self.node.links.iter().enumerate().filter(|(_, link)| **link != Link::EMPTY);
        used.map(|(lane, link)| Child {
            bounds: self.grid.bounds(&self.node.bounds(lane)),
            content: link.as_leaf().map_or(Content::Subtree, |leaf| Content::Leaf(leaf.positions())),
        })
    }
}

/// A tree's nodes as the words that `docs/image-format.md` describes, for a walk outside this crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawHierarchy<'a> {
    /// The exponents, then the bases.
    pub grid: &'a [u32; 8],
    /// A link to a node, or zero for an empty tree.
    pub root: u32,
    /// Nodes and subgrids. Those that no link leads to hold anything.
    pub slots: &'a [[u32; 16]],
    /// Whether no box is unbounded. Only an editable tree has items off its grid.
    pub is_on_grid: bool,
}

/// A node on the path from the root.
#[derive(Clone, Copy)]
struct Ancestor<'a> {
    node: &'a Node,
    grid: &'a Grid,
    depth: u8,
    next_lane: u8,
}

impl<'a> Hierarchy<'a> {
    /// Shows `visit` every node, parents before their children.
    pub fn for_each_node(&self, visit: impl FnMut(&NodeInfo<'a>)) {
        // A flawed tree is shown as far as its flaw; `validate` is what reports it.
        _ = self.depth_first(|_, _, _, _| true, visit, |_, _, _| Ok(()));
    }

    /// The box around everything, as rounded to the grid; `None` for an empty tree.
    pub fn bounds<S: Number>(&self) -> Option<Aabb<S>> {
        Some(self.grid.bounds(&self.root_node()?.union())).filter(Aabb::is_valid)
    }

    /// The nodes as they lie in memory.
    pub fn raw(&self) -> RawHierarchy<'a> {
        RawHierarchy {
            grid: bytemuck::must_cast_ref(self.grid),
            root: self.root.0,
            slots: bytemuck::must_cast_slice(self.nodes),
            is_on_grid: self.root_node().is_none_or(|root| root.union().is_bounded()),
        }
    }

    /// Checks links, grids, depth and that parents enclose their children, and hands `check_leaf` each leaf
    /// from first to last. It takes linear time and no scratch, whatever the nodes hold.
    pub(crate) fn validate<S: Number>(
        &self,
        check_leaf: impl FnMut(Leaf, &GridBox, &Grid) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        if !self.grid.is_valid::<S>() {
            return Err(Flaw::BadGrid);
        }
        let encloses = |outer_grid: &Grid, outer: &GridBox, grid: &Grid, inner: &GridBox| {
            if core::ptr::eq(outer_grid, grid) {
                return outer.contains(inner);
            }
            // Lines of the coarser grid are lines of the finer one too, so this rounds nothing away.
            grid.is_valid::<S>() && outer.contains(&outer_grid.quantize_flushed(&grid.bounds::<S>(inner)))
        };
        self.depth_first(encloses, |_| (), check_leaf)
    }

    /// Visits nodes and leaves in pre-order. `encloses` checks each parent's box against its child's, each with its grid.
    fn depth_first(
        &self,
        encloses: impl Fn(&Grid, &GridBox, &Grid, &GridBox) -> bool,
        mut visit_node: impl FnMut(&NodeInfo<'a>),
        mut check_leaf: impl FnMut(Leaf, &GridBox, &Grid) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        if self.root == Link::EMPTY {
            return Ok(());
        }
        let mut slots = Stack::<Ancestor<'a>, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        let mut unvisited = self.nodes.len();
        let mut open = |link: Link, grid: &'a Grid, depth: u8| {
            let node = self.nodes.get(link.index()).filter(|_| link.is_node()).ok_or(Flaw::BadLink)?;
            // Reaching more nodes than exist means a cycle or a shared node.
            unvisited = unvisited.checked_sub(1).ok_or(Flaw::BadLink)?;
            if usize::from(depth) >= MAX_DEPTH {
                return Err(Flaw::TooDeep);
            }
            let info = NodeInfo { index: link.index(), depth: depth.into(), node, grid };
            Ok((Ancestor { node, grid, depth, next_lane: 0 }, info))
        };
        let (root, info) = open(self.root, self.grid, 0)?;
        visit_node(&info);
        path.push(root);
        while let Some(parent) = path.pop() {
            let lane = usize::from(parent.next_lane);
            let Some(&link) = parent.node.links.get(lane) else { continue };
            path.push(Ancestor { next_lane: parent.next_lane + 1, ..parent });
            let bounds = parent.node.bounds(lane);
            let (child, info) = match link.target() {
                Target::Nothing if link == Link::EMPTY && GridBox::EMPTY.contains(&bounds) => continue,
                Target::Nothing | Target::Leave(_) => return Err(Flaw::BadLink),
                Target::Leaf(leaf) => {
                    check_leaf(leaf, &bounds, parent.grid)?;
                    continue;
                }
                Target::Node(_) => open(link, parent.grid, parent.depth + 1)?,
                Target::Subgrid(slot) => {
                    let inner = Subgrid::in_slot(self.nodes.get(slot).ok_or(Flaw::BadLink)?);
                    open(inner.root, &inner.grid, parent.depth + 2)?
                }
            };
            if !encloses(parent.grid, &bounds, child.grid, &child.node.union()) {
                return Err(Flaw::ChildOutside);
            }
            visit_node(&info);
            path.push(child);
        }
        Ok(())
    }
}
