//! The subtrees that a mesh's tree is split into: the unit of jobs, of refits and of partial rebuilds.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{
    links::worst_case_nodes,
    refit::{Measures, refit_nodes},
};
use crate::{
    build::options::BLOCK,
    invariant::{Checked, Invariant},
    math::Number,
    node::{Grid, GridBox, LANES, Leaf, Link, Node, Subgrid, Target},
};

/// The parent of the treelet or the node that is the whole tree.
pub(super) const NO_PARENT: u32 = u32::MAX;

/// A subtree on one grid, with consecutive positions and consecutive slots. Treelets are in the same order in both.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Treelet {
    pub(crate) bounds: GridBox,
    /// Its first node, or its only leaf.
    pub(crate) root: Link,
    pub(crate) nodes: u32,
    pub(crate) first: u32,
    pub(crate) len: u32,
    /// The lane that it hangs from: a slot times four, plus a lane.
    pub(super) parent: u32,
    /// Its subgrid, or [`Link::EMPTY`] for the tree's own grid.
    pub(crate) subgrid: Link,
    /// The levels of nodes that it may have.
    pub(crate) levels: u16,
    /// The number of its nodes that are too small for its grid, up to 255: now, and when the tree was built.
    pub(crate) tiny_nodes: u8,
    pub(crate) fresh_tiny_nodes: u8,
    /// The lowest and the highest triangle number in it.
    pub(crate) triangles: [u32; 2],
    /// The nodes and leaves that a ray through its box is expected to visit, as a [`ratio`]: its SAH cost.
    pub(crate) steps: u32,
    /// The least `steps` since it was built.
    pub(crate) fresh_steps: u32,
    /// The extra steps that its decay has cost the queries since then.
    pub(crate) lost_steps: u32,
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
    pub(crate) fn move_to(&mut self, to: usize, slots: &mut [Node]) -> Checked {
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

    /// Points its parent at `link`, with the treelet's `bounds`.
    pub(super) fn attach(&self, link: Link, slots: &mut [Node]) -> Checked {
        let (slot, lane) = (self.parent as usize / LANES, self.parent as usize % LANES);
        if self.subgrid == Link::subgrid(slot) {
            Subgrid::in_slot_mut(slots.get_mut(slot)?).root = link;
        } else if self.parent != NO_PARENT {
            slots.get_mut(slot)?.set(lane, &self.bounds, link);
        }
        Some(())
    }

    /// A node with just its root. A treelet that is one leaf borrows this, so that loops over leaves are compiled once.
    #[inline(always)]
    pub(crate) fn lone_node(&self) -> [Node; 1] {
        [Node { links: [self.root, Link::EMPTY, Link::EMPTY, Link::EMPTY], ..Node::EMPTY }]
    }

    /// Refits it and its `nodes` around the boxes that `leaf_bounds` gives, and measures it.
    #[inline(always)]
    pub(crate) fn refit(
        &mut self,
        nodes: &mut [Node],
        leaf_bounds: impl FnMut(Leaf) -> Checked<GridBox>,
    ) -> Checked {
        let mut lone = self.lone_node();
        let nodes = if nodes.is_empty() { &mut lone } else { nodes };
        let Measures { cost, tiny_nodes } = refit_nodes(nodes, self.root.index(), leaf_bounds)?;
        self.bounds = nodes.first()?.union();
        self.tiny_nodes = tiny_nodes.min(u8::MAX.into()) as u8;
        self.steps = ratio(cost, self.bounds.area());
        self.fresh_steps = self.fresh_steps.min(self.steps);
        Some(())
    }
}

fn grid_of<'a>(subgrid: Link, slots: &'a [Node], own: &'a Grid) -> &'a Grid {
    let slot = if subgrid == Link::EMPTY { None } else { slots.get(subgrid.index()).asserted() };
    slot.map_or(own, |slot| &Subgrid::in_slot(slot).grid)
}

/// Hangs `treelets` under the first `top` slots, and refits those around them. The root is then in slot 0.
pub(crate) fn join_treelets<S: Number>(
    treelets: &[Treelet],
    slots: &mut [Node],
    top: usize,
    own: &Grid,
) -> Checked {
    treelets.iter().try_for_each(|treelet| treelet.attach(treelet.root, slots))?;
    for slot in (0..top).rev() {
        for (lane, link) in slots.get(slot)?.links.into_iter().enumerate() {
            let bounds = match link.target() {
                Target::Node(child) if child < top => slots.get(child)?.union(),
                Target::Subgrid(inner) => {
                    let Subgrid { grid, root, owner_data: [outer, ..] } = Subgrid::in_slot(slots.get(inner)?);
                    let bounds = slots.get(root.index())?.union();
                    grid_of(Link(*outer), slots, own).regrid::<S>(&bounds, grid)
                }
                _ => continue,
            };
            slots.get_mut(slot)?.set_bounds(lane, &bounds);
        }
    }
    Some(())
}
