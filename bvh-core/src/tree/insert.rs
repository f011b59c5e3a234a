//! Adding one item: down to where it adds the least area, then making room there.
//!
//! A full node makes room by pushing its two closest children down into a new node. Where that would make the
//! tree too deep it splits in two instead, as in a B-tree, which adds depth only when the root splits.

use super::{
    rebuild::LEVELS,
    topology::{Branch, Place, Topology},
};
use crate::{
    math::{Aabb, Number},
    node::{GridBox, LANES, Link, Node, Subgrid},
};

/// A full node's children and the one that has no room.
const CROWD: usize = LANES + 1;

/// The depth up to which a tree of `items` may push children down: half as much again as a balanced one's.
#[inline(always)]
pub(super) fn depth_allowance(items: u32) -> u32 {
    (u32::BITS - items.leading_zeros()) * 3 / 4 + 3
}

/// A node on the way down, and the nodes and subgrids from the top to it, itself included.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    pub(super) node: usize,
    pub(super) depth: u32,
}

impl Topology<'_> {
    /// Adds `item`, on the finest grid on its way that holds it. It may be pushed down as far as `deepest`. Gives its box
    /// there.
    #[inline(always)]
    pub(super) fn insert<S: Number>(
        &mut self,
        item: usize,
        bounds: &Aabb<S>,
        deepest: u32,
    ) -> Option<GridBox> {
        if !self.top.root.is_node() {
            self.top.root = Link::node(self.take_node()?);
        }
        let mut newcomer = Branch { bounds: self.grid.quantize(bounds), link: Link::leaf(item, 1) };
        let (mut root, mut at) = (Place::TOP, Descent { node: self.top.root.index(), depth: 1 });
        let mut barred = Link::EMPTY;
        while let Some(link) = self.descend(&mut at, &newcomer, barred) {
            let subgrid = Subgrid::in_slot(self.nodes.get(link.index())?);
            let cells = subgrid.grid.quantize(bounds);
            if cells.is_bounded() {
                (root, newcomer.bounds, barred) = (Place::inside(link.index()), cells, Link::EMPTY);
                at = Descent { node: subgrid.root.index(), depth: at.depth + 2 };
            } else if core::mem::replace(&mut barred, link) != Link::EMPTY {
                break;
            }
        }
        self.add(at, newcomer, deepest)?;
        self.grow_outside::<S>(root, &newcomer.bounds);
        Some(newcomer.bounds)
    }

    /// Goes down one grid to the node that `newcomer` belongs in, growing the boxes on the way. Gives a subgrid there
    /// that suits it best, unless that is `barred`: one that it does not fit.
    #[inline]
    pub(super) fn descend(&mut self, at: &mut Descent, newcomer: &Branch, barred: Link) -> Option<Link> {
        loop {
            let link = choose(self.nodes.get_mut(at.node)?, &newcomer.bounds, newcomer.link.index(), barred)?;
            if !link.is_node() {
                return Some(link);
            }
            *at = Descent { node: link.index(), depth: at.depth + 1 };
        }
    }

    /// Puts `newcomer` in the node that it has come down to, and makes room there if need be.
    pub(super) fn add(&mut self, at: Descent, mut newcomer: Branch, deepest: u32) -> Option<()> {
        let Descent { node: mut index, mut depth } = at;
        loop {
            let node = self.nodes.get(index)?;
            if let Some(lane) = node.free_lane() {
                self.attach(Place::new(index, lane), &newcomer)?;
                return self.raise_above(index);
            }
            let crowd = [node.branch(0), node.branch(1), node.branch(2), node.branch(3), newcomer];
            let above = self.parent_links.get(index)?.place;
            let room_above = self.nodes.get(above.node()).is_some_and(|node| node.free_lane().is_some());
            let pinned = if room_above || self.top.subgrids == 0 { 0 } else { self.pinned(&crowd, depth) };
            let [first, second] = if room_above { best_split(&crowd) } else { closest(&crowd, pinned) };
            let pair = self.join(&crowd[first % CROWD], &crowd[second % CROWD])?;
            // The newcomer takes the second's lane, unless it is the second.
            if second < LANES {
                self.attach(Place::new(index, second), &newcomer)?;
            }
            if !room_above && (pinned != 0 || depth + self.height(pair.link) <= deepest) {
                self.attach(Place::new(index, first), &pair)?;
                return self.raise_above(index);
            }
            let node = self.nodes.get_mut(index)?;
            node.set(first, &GridBox::EMPTY, Link::EMPTY);
            let rest = Branch { bounds: node.union(), link: Link::node(index) };
            if above.is_root() {
                let root = self.join(&rest, &pair)?.link;
                return self.set_root(above, root);
            }
            self.attach(above, &rest)?;
            (index, depth, newcomer) = (above.node(), depth - 1, pair);
        }
    }

    /// A bit for each of the tallest in a `crowd`, if they are to stay where they are while two others are pushed down,
    /// which adds no depth. That is so for a subgrid, whose inner grids need the depth, and where little is left.
    #[inline(never)]
    fn pinned(&self, crowd: &[Branch; CROWD], depth: u32) -> u32 {
        let tallest = crowd.iter().fold(0, |tallest, branch| self.height(branch.link).max(tallest));
        let (mut pinned, mut is_needed) = (0_u32, depth + tallest >= LEVELS);
        for (at, branch) in crowd.iter().enumerate().filter(|(_, it)| self.height(it.link) == tallest) {
            (pinned, is_needed) = (pinned | 1 << at, is_needed || branch.link.is_subgrid());
        }
        if is_needed && pinned.count_ones() as usize <= CROWD - 2 { pinned } else { 0 }
    }

    /// A new node over two topology.
    #[inline]
    pub(super) fn join(&mut self, first: &Branch, second: &Branch) -> Option<Branch> {
        let index = self.take_node()?;
        self.attach(Place::new(index, 0), first)?;
        self.attach(Place::new(index, 1), second)?;
        Some(Branch { bounds: first.bounds.union(&second.bounds), link: Link::node(index) })
    }
}

/// The child that `bounds` adds the least area to: a subgrid, or a node, which it grows. `None` if `bounds` belongs in
/// `node` itself, as that child is an item or would be dwarfed.
#[inline(always)]
fn choose(node: &mut Node, bounds: &GridBox, item: usize, barred: Link) -> Option<Link> {
    let (before, after) = areas(node, bounds);
    // Ties go to the smaller child, and those between equal boxes are spread by the item's number.
    let spread = (item as u32).wrapping_mul(0x9e37_79b9).rotate_left(node.links[0].index() as u32 * 2);
    let rank = |lane: usize| {
        let cost = after[lane].wrapping_sub(before[lane]).wrapping_add(after[lane] / 16);
        let cost =
            if (node.links[lane] == Link::EMPTY) | (node.links[lane] == barred) { u32::MAX } else { cost };
        u64::from(cost) << 2 | u64::from((lane as u32 ^ spread) % 4)
    };
    let lane = (rank(0).min(rank(1)).min(rank(2).min(rank(3))) as u32 ^ spread) as usize % LANES;
    let link = node.links[lane];
    if !link.is_node() || after[lane] / 4 > before[lane] {
        return link.is_subgrid().then_some(link);
    }
    node.grow(lane, bounds);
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

/// The two, in order, for which `cost` is least.
#[inline(always)]
fn cheapest(cost: impl Fn(usize, usize) -> u64) -> [usize; 2] {
    let mut best = u64::MAX;
    for second in 1..CROWD {
        for first in 0..second {
            best = best.min(cost(first, second) << 6 | (first << 3 | second) as u64);
        }
    }
    [best as usize >> 3 & 7, best as usize & 7]
}

/// The two whose union has the least area, of those that are not `pinned`.
fn closest(crowd: &[Branch; CROWD], pinned: u32) -> [usize; 2] {
    let penalty = |at: usize| u64::from(pinned >> at & 1) << 40;
    cheapest(|first, second| {
        crowd[first].bounds.union(&crowd[second].bounds).area() + penalty(first) + penalty(second)
    })
}

/// The two that, apart from the other three, leave the least area in all.
fn best_split(crowd: &[Branch; CROWD]) -> [usize; 2] {
    cheapest(|first, second| {
        let others = (0..CROWD).filter(|&other| other != first && other != second);
        let rest = others.fold(GridBox::EMPTY, |rest, other| rest.union(&crowd[other].bounds));
        crowd[first].bounds.union(&crowd[second].bounds).area() + rest.area()
    })
}
