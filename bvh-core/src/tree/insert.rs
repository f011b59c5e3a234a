//! Adding one item: down to where it adds the least area, then making room there.
//!
//! A full node makes room by pushing its two closest children down into a new node. Where that would make the
//! tree too deep it splits in two instead, as in a B-tree, which adds depth only when the root splits.

use super::branches::{Branch, Branches, Place};
use crate::{
    grid::GridBox,
    node::{LANES, Link, Node},
};

/// A full node's children and the one that has no room.
const CROWD: usize = LANES + 1;

/// The depth up to which a tree of `items` may push children down: half as much again as a balanced one's.
#[inline(always)]
pub(super) fn depth_allowance(items: u32) -> u32 {
    (u32::BITS - items.leading_zeros()) * 3 / 4 + 3
}

impl Branches<'_> {
    /// Adds `item` to a tree that then has `items`.
    pub(crate) fn insert(&mut self, item: usize, bounds: &GridBox, items: u32) -> Option<()> {
        if !self.top.root.is_node() {
            self.top.root = Link::node(self.take_node()?);
        }
        let (mut index, mut depth) = (self.top.root.index(), 1);
        while let Some(child) = descend(self.nodes.get_mut(index)?, bounds, item) {
            (index, depth) = (child, depth + 1);
        }
        let mut newcomer = Branch { bounds: *bounds, link: Link::leaf(item, 1) };
        loop {
            let node = self.nodes.get(index)?;
            if let Some(lane) = node.free_lane() {
                self.attach(Place::new(index, lane), &newcomer)?;
                return self.raise_above(index);
            }
            let crowd = [node.branch(0), node.branch(1), node.branch(2), node.branch(3), newcomer];
            let above = self.families.get(index)?.place;
            let room_above = self.nodes.get(above.node()).is_some_and(|node| node.free_lane().is_some());
            let [first, second] = if room_above { best_split(&crowd) } else { closest(&crowd) };
            let pair = self.join(&crowd[first % CROWD], &crowd[second % CROWD])?;
            // The newcomer takes the second's lane, unless it is the second.
            if second < LANES {
                self.attach(Place::new(index, second), &newcomer)?;
            }
            if !room_above && depth + self.height(pair.link) <= depth_allowance(items) {
                self.attach(Place::new(index, first), &pair)?;
                return self.raise_above(index);
            }
            let node = self.nodes.get_mut(index)?;
            node.set(first, &GridBox::EMPTY, Link::EMPTY);
            let rest = Branch { bounds: node.union(), link: Link::node(index) };
            if above == Place::TOP {
                self.top.root = self.join(&rest, &pair)?.link;
                return Some(());
            }
            self.attach(above, &rest)?;
            (index, depth, newcomer) = (above.node(), depth - 1, pair);
        }
    }

    /// Takes `item` out, and adds it again.
    #[inline(never)]
    pub(super) fn reinsert(&mut self, item: usize, bounds: &GridBox, items: u32) -> Option<()> {
        self.remove(item)?;
        self.insert(item, bounds, items)
    }

    /// A new node over two branches.
    #[inline]
    fn join(&mut self, first: &Branch, second: &Branch) -> Option<Branch> {
        let index = self.take_node()?;
        self.attach(Place::new(index, 0), first)?;
        self.attach(Place::new(index, 1), second)?;
        Some(Branch { bounds: first.bounds.union(&second.bounds), link: Link::node(index) })
    }

    /// Makes each node above this one higher than its child.
    #[inline]
    fn raise_above(&mut self, index: usize) -> Option<()> {
        let mut family = *self.families.get(index)?;
        while let Some(parent) = self.families.get_mut(family.place.node())
            && parent.height <= family.height
        {
            parent.height = family.height + 1;
            family = *parent;
        }
        Some(())
    }
}

/// Grows the child that `bounds` adds the least area to, and gives its index; `None` if `bounds` belongs in
/// `node` itself, as that child is an item or would be dwarfed.
#[inline(always)]
fn descend(node: &mut Node, bounds: &GridBox, item: usize) -> Option<usize> {
    let (before, after) = areas(node, bounds);
    // Ties go to the smaller child, and those between equal boxes are spread by the item's number.
    let spread = (item as u32).wrapping_mul(0x9e37_79b9).rotate_left(node.links[0].index() as u32 * 2);
    let rank = |lane: usize| {
        let cost = after[lane].wrapping_sub(before[lane]).wrapping_add(after[lane] / 16);
        let cost = if node.links[lane] == Link::EMPTY { u32::MAX } else { cost };
        u64::from(cost) << 2 | u64::from((lane as u32 ^ spread) % 4)
    };
    let lane = (rank(0).min(rank(1)).min(rank(2).min(rank(3))) as u32 ^ spread) as usize % LANES;
    let link = node.links[lane];
    if !link.is_node() || after[lane] / 4 > before[lane] {
        return None;
    }
    node.grow(lane, bounds);
    Some(link.index())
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

/// The two whose union has the least area.
fn closest(crowd: &[Branch; CROWD]) -> [usize; 2] {
    cheapest(|first, second| crowd[first].bounds.union(&crowd[second].bounds).area())
}

/// The two that, apart from the other three, leave the least area in all.
fn best_split(crowd: &[Branch; CROWD]) -> [usize; 2] {
    cheapest(|first, second| {
        let others = (0..CROWD).filter(|&other| other != first && other != second);
        let rest = others.fold(GridBox::EMPTY, |rest, other| rest.union(&crowd[other].bounds));
        crowd[first].bounds.union(&crowd[second].bounds).area() + rest.area()
    })
}
