//! Inserting one item: a greedy descent to where it adds the least surface area, then making room there.
//!
//! A full node makes room by pushing its two closest children down into a new node. It splits in two instead, as in a
//! B-tree, if its parent has a free lane or if the tree would get too deep. Splits add depth only at the root.

use super::topology::{Branch, Place, Topology};
use crate::{
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    node::{GridBox, LANES, Link, Node, Subgrid},
    walk::MAX_DEPTH,
};

/// The depth that a build, or pushing children down, may reach. The rest is for roots that split.
pub(super) const MAX_BUILD_DEPTH: u32 = MAX_DEPTH as u32 - 4;
/// A full node's children and one more.
const OVERFULL: usize = LANES + 1;

/// The depth up to which a tree of `items` may push children down: about 1.5 times a balanced one's.
#[inline(always)]
pub(super) fn max_depth_for(items: u32) -> u32 {
    (u32::BITS - items.leading_zeros()) * 3 / 4 + 3
}

/// A node on the way down, and its depth; 1 at the tree's root.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    pub(super) node: usize,
    pub(super) depth: u32,
}

impl Topology<'_> {
    /// Adds `item` on the finest grid along its descent that holds it, and gives its box on that grid.
    #[inline(always)]
    pub(super) fn insert<S: Number>(
        &mut self,
        item: usize,
        bounds: &Aabb<S>,
        max_depth: u32,
    ) -> Checked<GridBox> {
        if !self.header.root.is_node() {
            self.header.root = Link::node(self.take_node()?);
        }
        let mut new = Branch { bounds: self.grid.quantize(bounds), link: Link::leaf(item, 1) };
        let (mut root, mut at) = (Place::ROOT, Descent { node: self.header.root.index(), depth: 1 });
        let mut excluded = Link::EMPTY;
        while let Some(link) = self.descend(&mut at, &new, excluded) {
            let subgrid = Subgrid::in_slot(self.nodes.get(link.index())?);
            let cells = subgrid.grid.quantize(bounds);
            if cells.is_bounded() {
                (root, new.bounds, excluded) = (Place::subgrid_root(link.index()), cells, Link::EMPTY);
                at = Descent { node: subgrid.root.index(), depth: at.depth + 2 };
            } else if core::mem::replace(&mut excluded, link) != Link::EMPTY {
                break;
            }
        }
        self.add(at, new, max_depth)?;
        self.grow_outer_grids::<S>(root, &new.bounds);
        Some(new.bounds)
    }

    /// Moves `at` down to the node of its grid that `new` belongs in, growing the boxes on the way. Gives that node's best
    /// child if it is a subgrid. `excluded` is a subgrid that `new` has been found not to fit.
    #[inline]
    pub(super) fn descend(&mut self, at: &mut Descent, new: &Branch, excluded: Link) -> Option<Link> {
        loop {
            let node = self.nodes.get_mut(at.node).asserted()?;
            let link = choose_child(node, &new.bounds, new.link.index(), excluded)?;
            if !link.is_node() {
                return Some(link);
            }
            *at = Descent { node: link.index(), depth: at.depth + 1 };
        }
    }

    /// Puts `new` in the node `at`, and makes room there if need be. Children are pushed down no further than `max_depth`.
    pub(super) fn add(&mut self, at: Descent, mut new: Branch, max_depth: u32) -> Checked {
        let Descent { node: mut index, mut depth } = at;
        loop {
            let node = self.nodes.get(index)?;
            if let Some(lane) = node.free_lane() {
                self.attach(Place::new(index, lane), &new)?;
                return self.raise_heights_above(index);
            }
            let all = [node.branch(0), node.branch(1), node.branch(2), node.branch(3), new];
            let above = self.parent_links.get(index)?.place;
            let room_above = self.nodes.get(above.node()).is_some_and(|node| node.free_lane().is_some());
            let pinned = if room_above || self.header.subgrids == 0 { 0 } else { self.pinned(&all, depth) };
            let [first, second] = if room_above { best_split(&all) } else { closest_pair(&all, pinned) };
            let pair = self.join(&all[first % OVERFULL], &all[second % OVERFULL])?;
            // `new` takes the second's lane, unless it is the second.
            if second < LANES {
                self.attach(Place::new(index, second), &new)?;
            }
            if !room_above && (pinned != 0 || depth + self.height(pair.link) <= max_depth) {
                self.attach(Place::new(index, first), &pair)?;
                return self.raise_heights_above(index);
            }
            let node = self.nodes.get_mut(index)?;
            node.set(first, &GridBox::EMPTY, Link::EMPTY);
            let rest = Branch { bounds: node.union(), link: Link::node(index) };
            if above.is_root() {
                let root = self.join(&rest, &pair)?.link;
                return self.set_root(above, root);
            }
            self.attach(above, &rest)?;
            (index, depth, new) = (above.node(), depth - 1, pair);
        }
    }

    /// A bit for each of the tallest `children`, if they must stay at their depth; pushing two others down then adds no
    /// height. They must if one is a subgrid, whose nested grids need the depth, or if the tree is near its depth limit.
    #[inline(never)]
    fn pinned(&self, children: &[Branch; OVERFULL], depth: u32) -> u32 {
        let tallest = children.iter().fold(0, |tallest, branch| self.height(branch.link).max(tallest));
        let (mut pinned, mut is_needed) = (0_u32, depth + tallest >= MAX_BUILD_DEPTH);
        for (at, branch) in children.iter().enumerate().filter(|(_, it)| self.height(it.link) == tallest) {
            (pinned, is_needed) = (pinned | 1 << at, is_needed || branch.link.is_subgrid());
        }
        if is_needed && pinned.count_ones() as usize <= OVERFULL - 2 { pinned } else { 0 }
    }

    /// A new node over two branches.
    #[inline]
    fn join(&mut self, first: &Branch, second: &Branch) -> Checked<Branch> {
        let index = self.take_node()?;
        self.attach(Place::new(index, 0), first)?;
        self.attach(Place::new(index, 1), second)?;
        Some(Branch { bounds: first.bounds.union(&second.bounds), link: Link::node(index) })
    }
}

/// The child that `bounds` adds the least area to: a subgrid, or a node, which it grows. `None` if `bounds` belongs in
/// `node` itself, because that child is an item or its area would grow more than fourfold.
#[inline(always)]
fn choose_child(node: &mut Node, bounds: &GridBox, item: usize, excluded: Link) -> Option<Link> {
    let (before, after) = areas(node, bounds);
    // Ties go to the smaller child, and those between equal boxes are spread by a hash of the item's index.
    let spread = (item as u32).wrapping_mul(0x9e37_79b9).rotate_left(node.links[0].index() as u32 * 2);
    let rank = |lane: usize| {
        let cost = after[lane].wrapping_sub(before[lane]).wrapping_add(after[lane] / 16);
        let cost =
            if (node.links[lane] == Link::EMPTY) | (node.links[lane] == excluded) { u32::MAX } else { cost };
        u64::from(cost) << 2 | u64::from((lane as u32 ^ spread) % 4)
    };
    let lane = (rank(0).min(rank(1)).min(rank(2).min(rank(3))) as u32 ^ spread) as usize % LANES;
    let link = node.links[lane];
    if !link.is_node() || after[lane] / 4 > before[lane] {
        return link.is_subgrid().then_some(link);
    }
    _ = node.grow(lane, bounds);
    Some(link)
}

/// An eighth of each child's surface area, without and with `bounds`. Meaningless for an unused lane.
#[inline(always)]
fn areas(node: &Node, bounds: &GridBox) -> ([u32; LANES], [u32; LANES]) {
    let area = |bounds: &GridBox| {
        core::array::from_fn(|lane| {
            let side = |axis: usize| {
                let code = |half: usize| node.rows[axis][half][lane].min(bounds.0[half][axis]);
                u32::from(2_i16.wrapping_sub(code(0)).wrapping_sub(code(1)) as u16 / 2)
            };
            side(0) * side(1) + side(2) * (side(0) + side(1))
        })
    };
    (area(&GridBox::EMPTY), area(bounds))
}

/// The pair of an overfull node's children with the least `cost`, the lower index first.
#[inline(always)]
fn cheapest_pair(cost: impl Fn(usize, usize) -> u64) -> [usize; 2] {
    let mut best = u64::MAX;
    for second in 1..OVERFULL {
        for first in 0..second {
            best = best.min(cost(first, second) << 6 | (first << 3 | second) as u64);
        }
    }
    [best as usize >> 3 & 7, best as usize & 7]
}

/// The pair whose union has the least area, of those that are not `pinned`.
fn closest_pair(children: &[Branch; OVERFULL], pinned: u32) -> [usize; 2] {
    let penalty = |at: usize| u64::from(pinned >> at & 1) << 40;
    cheapest_pair(|first, second| {
        children[first].bounds.union(&children[second].bounds).area() + penalty(first) + penalty(second)
    })
}

/// The pair to split from the other three, so that the two nodes have the least area in all.
fn best_split(children: &[Branch; OVERFULL]) -> [usize; 2] {
    cheapest_pair(|first, second| {
        let others = (0..OVERFULL).filter(|&other| other != first && other != second);
        let rest = others.fold(GridBox::EMPTY, |rest, other| rest.union(&children[other].bounds));
        children[first].bounds.union(&children[second].bounds).area() + rest.area()
    })
}
