//! Putting an edited tree's nodes back in depth-first order, in place.

use super::topology::{Place, Topology};
use crate::{
    invariant::Checked,
    node::{GridBox, LANES, Link},
};

impl Topology<'_> {
    /// Merges each node into its parent if that has room, and moves the rest to the front, depth first.
    pub(super) fn compact(&mut self) -> Checked {
        let (mut place, mut placed) = (Place::ROOT, 0);
        loop {
            let link = *self.link_at(place);
            if link.is_inner() {
                self.swap(link.index(), placed)?;
                if link.is_node() {
                    self.absorb_children(placed)?;
                }
                place = if link.is_node() { Place::new(placed, 0) } else { Place::subgrid_root(placed) };
                placed += 1;
                continue;
            }
            // Climbs to the nearest node that has a lane left to visit.
            while place.is_root() || place.lane() == LANES - 1 {
                let Some(own) = self.parent_links.get(place.slot()) else {
                    (self.header.nodes, self.header.free) = (placed as u32, Link::EMPTY);
                    return Some(());
                };
                place = own.place;
            }
            place = Place::new(place.node(), place.lane() + 1);
        }
    }

    fn absorb_children(&mut self, index: usize) -> Checked {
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
            for lane in (0..LANES).filter(|&lane| child.links[lane] != Link::EMPTY) {
                self.attach(Place::new(index, self.nodes.get(index)?.free_lane()?), &child.branch(lane))?;
            }
        }
        Some(())
    }

    /// Exchanges two slots, either of which may be free or the other's parent. It breaks the free list.
    fn swap(&mut self, a: usize, b: usize) -> Checked {
        if a == b {
            return Some(());
        }
        let [first, second] = self.nodes.get_disjoint_mut([a, b]).ok()?;
        core::mem::swap(first, second);
        let [first, second] = self.parent_links.get_disjoint_mut([a, b]).ok()?;
        core::mem::swap(first, second);
        let in_use = [(a, first.height != 0), (b, second.height != 0)];
        let in_use = || in_use.into_iter().filter_map(|(index, used)| used.then_some(index));
        for index in in_use() {
            let mut place = self.parent_links.get(index)?.place;
            if place.slot() == index {
                place = place.moved_to(a + b - index);
            }
            let link = self.link_at(place);
            *link = link.moved_to(index);
        }
        for index in in_use() {
            // Only a subgrid has no links.
            let is_subgrid = self.nodes.get(index)?.used_lanes() == 0;
            for lane in 0..LANES {
                let place = if is_subgrid { Place::subgrid_root(index) } else { Place::new(index, lane) };
                let link = *self.link_at(place);
                self.set_place(link, place)?;
            }
        }
        Some(())
    }
}
