//! The subtrees that a mesh's tree is cut into: the unit of jobs, of refits and of partial rebuilds.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::emit::worst_case_nodes;
use crate::{
    build::options::BLOCK,
    math::Number,
    node::{Grid, GridBox, LANES, Link, Node, Target},
};

/// The parent of the treelet or the node that is the whole tree.
pub(super) const NO_PARENT: u32 = u32::MAX;

/// A subtree on one grid, whose positions and nodes are consecutive. Treelets lie in order in both.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Treelet {
    pub(crate) bounds: GridBox,
    /// Its first node, or its only leaf.
    pub(crate) root: Link,
    pub(crate) nodes: u32,
    pub(crate) first: u32,
    pub(crate) len: u32,
    /// A slot times four, plus a lane.
    pub(super) parent: u32,
    /// Its subgrid, or [`Link::EMPTY`] for the tree's own grid.
    pub(crate) subgrid: Link,
    /// The levels of nodes that it may have.
    pub(crate) levels: u16,
    /// Its nodes that are too small for its grid, up to 255, and those when the tree was built.
    pub(crate) specks: u8,
    pub(crate) fresh_specks: u8,
    /// The least and the greatest number of its triangles.
    pub(crate) triangles: [u32; 2],
    /// The steps that a ray through its box is expected to take, as a [`ratio`].
    pub(crate) steps: u32,
    /// The fewest that they have been since it was built.
    pub(crate) fresh_steps: u32,
    /// The steps that its decay has cost since then.
    pub(crate) debt: u32,
}

/// `part / whole` in 256ths, to 11 bits or more, and at most 2³¹.
pub(crate) fn ratio(part: u64, whole: u64) -> u32 {
    // Narrowed first, since a wide division costs a microcontroller a kilobyte of code.
    let excess = 12_u32.min(64 - whole.leading_zeros()).abs_diff(64 - whole.leading_zeros());
    let part = (part.saturating_mul(256) >> excess).min(u32::MAX.into()) as u32;
    (part / ((whole >> excess) as u32).max(1)).min(1 << 31)
}

impl Treelet {
    pub(crate) fn positions(&self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }

    /// The most nodes that it needs; none if it is a leaf.
    pub(crate) fn max_nodes(&self, leaf_size: usize) -> usize {
        if self.len as usize <= leaf_size.min(BLOCK) {
            usize::from(self.parent == NO_PARENT)
        } else {
            worst_case_nodes(self.len as usize, leaf_size)
        }
    }

    /// Its grid, where `slots` start with the top and `own` is the tree's.
    pub(crate) fn grid<'a>(&self, slots: &'a [Node], own: &'a Grid) -> &'a Grid {
        grid_of(self.subgrid, slots, own)
    }

    /// Moves its nodes so that they start at slot `to`.
    pub(crate) fn move_to(&mut self, to: usize, slots: &mut [Node]) -> Option<()> {
        let (from, count) = (self.root.index(), self.nodes as usize);
        if count == 0 || from == to {
            return Some(());
        }
        for turn in 0..count {
            let offset = if to < from { turn } else { count - 1 - turn };
            let mut node = *slots.get(from + offset)?;
            for link in &mut node.links {
                *link = if link.is_node() { Link::node(link.index() - from + to) } else { *link };
            }
            *slots.get_mut(to + offset)? = node;
        }
        self.root = Link::node(to);
        Some(())
    }

    /// Points its parent at `link`, which has its `bounds`.
    pub(super) fn attach(&self, link: Link, slots: &mut [Node]) {
        let (slot, lane) = (self.parent as usize / LANES, self.parent as usize % LANES);
        match slots.get_mut(slot) {
            Some(parent) if self.subgrid == Link::subgrid(slot) => {
                bytemuck::must_cast_mut::<_, Region>(parent).root = link
            }
            Some(parent) => parent.set(lane, &self.bounds, link),
            None => {}
        }
    }
}

/// A [`Subgrid`](crate::node::Subgrid), with what a refit needs in the words that queries do not read.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Region {
    pub(crate) grid: Grid,
    pub(super) root: Link,
    /// The subgrid that it lies in, or [`Link::EMPTY`].
    pub(super) outer: Link,
    pub(crate) first: u32,
    pub(crate) len: u32,
    /// Where a node has its links. All are empty, which tells the two apart.
    pub(super) links: [Link; LANES],
}

impl Region {
    /// The region in a slot of the top, if that is not a node.
    pub(crate) fn in_slot(slot: &mut Node) -> Option<&mut Self> {
        (slot.links[0] == Link::EMPTY).then(|| bytemuck::must_cast_mut(slot))
    }
}

fn grid_of<'a>(subgrid: Link, slots: &'a [Node], own: &'a Grid) -> &'a Grid {
    let slot = slots.get(subgrid.index()).filter(|_| subgrid != Link::EMPTY);
    slot.map_or(own, |slot| &bytemuck::must_cast_ref::<_, Region>(slot).grid)
}

/// Hangs `treelets` under the first `top` slots, and fits those around them. The root is then in slot 0.
pub(crate) fn join_treelets<S: Number>(
    treelets: &[Treelet],
    slots: &mut [Node],
    top: usize,
    own: &Grid,
) -> Option<()> {
    treelets.iter().for_each(|treelet| treelet.attach(treelet.root, slots));
    for slot in (0..top).rev() {
        for (lane, link) in slots.get(slot)?.links.into_iter().enumerate() {
            let bounds = match link.target() {
                Target::Node(child) if child < top => slots.get(child)?.union(),
                Target::Subgrid(inner) => {
                    let region: &Region = bytemuck::must_cast_ref(slots.get(inner)?);
                    let bounds = slots.get(region.root.index())?.union();
                    grid_of(region.outer, slots, own).regrid::<S>(&bounds, &region.grid)
                }
                _ => continue,
            };
            slots.get_mut(slot)?.set_bounds(lane, &bounds);
        }
    }
    Some(())
}
