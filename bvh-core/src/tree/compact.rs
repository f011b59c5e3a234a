//! Putting an edited tree's nodes back in depth-first order, in place.

use super::branches::{Branches, Place};
use crate::{
    grid::GridBox,
    node::{LANES, Link},
};

impl Branches<'_> {
    /// Merges each node into its parent if that has room, and moves the rest to the front, depth first.
    pub(crate) fn compact(&mut self) -> Option<()> {
        if !self.top.root.is_node() {
            return Some(());
        }
        self.swap(self.top.root.index(), 0)?;
        self.absorb_children(0)?;
        let (mut index, mut lane, mut placed) = (0, 0, 1);
        loop {
            match self.nodes.get(index)?.links.get(lane) {
                Some(link) if link.is_node() => {
                    self.swap(link.index(), placed)?;
                    self.absorb_children(placed)?;
                    (index, lane, placed) = (placed, 0, placed + 1);
                }
                Some(_) => lane += 1,
                None if index == 0 => break,
                None => {
                    let place = self.families.get(index)?.place;
                    (index, lane) = (place.node(), place.lane() + 1);
                }
            }
        }
        (self.top.nodes, self.top.free) = (placed as u32, Link::EMPTY);
        Some(())
    }

    fn absorb_children(&mut self, index: usize) -> Option<()> {
        let mut lane = 0;
        while let Some(&link) = self.nodes.get(index)?.links.get(lane) {
            let room = LANES as u32 + 1 - self.nodes.get(index)?.used_lanes().count_ones();
            let child = self.nodes.get(link.index()).filter(|_| link.is_node());
            let Some(&child) = child.filter(|child| child.used_lanes().count_ones() <= room) else {
                lane += 1;
                continue;
            };
            self.free_node(link.index())?;
            self.nodes.get_mut(index)?.set(lane, &GridBox::EMPTY, Link::EMPTY);
            for branch in
                (0..LANES).map(|lane| child.branch(lane)).filter(|branch| branch.link != Link::EMPTY)
            {
                self.attach(Place::new(index, self.nodes.get(index)?.free_lane()?), &branch)?;
            }
        }
        Some(())
    }

    /// Exchanges two nodes, either of which may be free or the other's parent. It breaks the free list.
    fn swap(&mut self, a: usize, b: usize) -> Option<()> {
        if a == b {
            return Some(());
        }
        let [first, second] = self.nodes.get_disjoint_mut([a, b]).ok()?;
        core::mem::swap(first, second);
        let [first, second] = self.families.get_disjoint_mut([a, b]).ok()?;
        core::mem::swap(first, second);
        let in_use = [(a, first.height != 0), (b, second.height != 0)];
        let in_use = || in_use.into_iter().filter_map(|(index, used)| used.then_some(index));
        for index in in_use() {
            let place = self.families.get(index)?.place;
            let parent = if place.node() == index { a + b - index } else { place.node() };
            match self.nodes.get_mut(parent) {
                Some(parent) => parent.links[place.lane()] = Link::node(index),
                None => self.top.root = Link::node(index),
            }
        }
        for index in in_use() {
            for (lane, link) in self.nodes.get(index)?.links.into_iter().enumerate() {
                self.settle(link, Place::new(index, lane))?;
            }
        }
        Some(())
    }
}
