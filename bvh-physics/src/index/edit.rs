//! Changing one item at a time. A full cluster splits in two.

use core::ops::ControlFlow;

use bvh_core::Scalar;
use bytemuck::{Zeroable, must_cast};

use super::{
    Head, Index, LANES, Place, Point,
    pack::{divide, set_far_apart},
};
use crate::bounds::{Bounds, Packed, difference, scaled, sum};

/// An item looks for a cluster this many times, four times as far each time, before it starts its own.
const ATTEMPTS: usize = 8;
/// A cluster dwarfs an item if joining it costs this many doublings of the item's side...
const DWARFED: i32 = 6;
/// ...and the item then looks this many times more.
const PATIENCE: usize = 4;

impl Head {
    #[inline(always)]
    pub(super) fn measure<S: Scalar>(&mut self, bounds: &Bounds<S>) {
        (self.reach, self.side) = (bounds.pack(), must_cast(bounds.size().greatest().lesser(S::MAX)));
    }
}

impl<S: Scalar> Index<'_, S> {
    /// Gives `item` a box, or adds it. It stays in its cluster while its centre is among the others there.
    pub(crate) fn put(&mut self, item: usize, bounds: &Packed) -> Option<()> {
        let place = *self.places.get(item)?;
        if let Some(cluster) = self.clusters.get_mut(place.cluster()) {
            cluster.set_bounds(place.lane(), &Bounds::<S>::empty().pack());
            let (others, centre) = (cluster.union::<S>(), bounds.get().centre());
            if others.contains(&Bounds { min: centre, max: centre }) {
                cluster.set_bounds(place.lane(), bounds);
                return self.fit(place.cluster(), &others.union(&bounds.get()));
            }
            self.remove(item)?;
        }
        let number = match self.closest(&bounds.get()) {
            Some(number) if self.heads.get(number)?.used == u16::MAX => self.split(number, &bounds.get())?,
            Some(number) => number,
            None => self.start_cluster(&bounds.get())?,
        };
        self.attach(number, item as u32, bounds)?;
        self.fit(number, &Bounds::of(&self.tree.view().item_at(number)?.bounds).union(&bounds.get()))
    }

    /// Takes `item` out, if it is in.
    #[inline(never)]
    pub(crate) fn remove(&mut self, item: usize) -> Option<()> {
        let place = core::mem::replace(self.places.get_mut(item)?, Place::NOWHERE);
        let number = place.cluster();
        let Some((cluster, head)) = self.clusters.get_mut(number).zip(self.heads.get_mut(number)) else {
            return Some(());
        };
        cluster.set_bounds(place.lane(), &Bounds::<S>::empty().pack());
        head.used &= !place.bit();
        if head.used == 0 {
            return self.tree.remove(self.tree.view().item_at(number)?.handle).ok().map(drop);
        }
        let rest = cluster.union();
        self.fit(number, &rest)
    }

    /// The cluster nearby that `bounds` would stretch the least, with a leaning toward small ones.
    #[inline(never)]
    fn closest(&self, bounds: &Bounds<S>) -> Option<usize> {
        let (mut region, mut reach) = (*bounds, bounds.size().greatest());
        let mut best = None;
        for attempt in 0..ATTEMPTS {
            self.tree.view().overlapping(&region.to_aabb(), |item| {
                let cluster = Bounds::of(&item.bounds);
                let size = cluster.size().min(Bounds::empty().min);
                let [x, y, z] = cluster.union(bounds).size().minus(size).plus(size.scaled(-3)).to_array();
                let candidate = (sum(sum(x, y), z), item.handle.index());
                best = best.filter(|best| *best < candidate).or(Some(candidate));
                ControlFlow::<()>::Continue(())
            });
            // A cluster that dwarfs the item is a last resort, since one of its own size may be just beside it.
            if best.is_some_and(|(cost, _)| scaled(cost, -DWARFED) <= reach || attempt >= PATIENCE) {
                break;
            }
            // A point has no size to go by, and any box must grow by more than its coordinates' rounding.
            let farthest = region.max.greatest().greater(difference(S::ZERO, region.min.least()));
            reach = reach.greater(scaled(farthest, if reach == S::ZERO { -16 } else { -22 }));
            region = region.grown(reach);
            reach = sum(sum(reach, reach), sum(reach, reach));
        }
        best.map(|(_, number)| number)
    }

    /// Moves part of a full cluster to a new one, and gives the one that is nearer to `newcomer`.
    fn split(&mut self, number: usize, newcomer: &Bounds<S>) -> Option<usize> {
        let sibling = self.start_cluster(newcomer)?;
        self.share(number, sibling)?;
        let mut distances = [S::ZERO; 2];
        for (distance, half) in distances.iter_mut().zip([number, sibling]) {
            let bounds = self.clusters.get(half)?.union::<S>();
            self.fit(half, &bounds)?;
            *distance = bounds.centre().distance(newcomer.centre()).greatest();
        }
        Some(if distances[0] <= distances[1] { number } else { sibling })
    }

    /// Apart from [`Self::split`], so that its points are off the stack if the tree rebuilds.
    #[inline(never)]
    fn share(&mut self, number: usize, sibling: usize) -> Option<()> {
        let mut points = [Point::zeroed(); LANES];
        for (lane, point) in points.iter_mut().enumerate() {
            *point = Point::new(lane, &self.clusters.get(number)?.bounds(lane).get::<S>());
        }
        let cut = set_far_apart::<S>(&mut points).unwrap_or_else(|| divide::<S>(&mut points, LANES / 2, 0));
        for point in points.iter().skip(cut) {
            let (cluster, lane) = (self.clusters.get_mut(number)?, point.item as usize % LANES);
            let (item, bounds) = (cluster.items[lane], cluster.bounds(lane));
            cluster.set_bounds(lane, &Bounds::<S>::empty().pack());
            self.heads.get_mut(number)?.used &= !(1 << lane);
            self.attach(sibling, item, &bounds)?;
        }
        Some(())
    }

    /// A cluster with no lanes in use.
    #[inline(never)]
    fn start_cluster(&mut self, bounds: &Bounds<S>) -> Option<usize> {
        let number = self.tree.insert(&bounds.to_aabb(), 0).ok()?.index();
        self.clusters.get_mut(number)?.clear::<S>();
        *self.heads.get_mut(number)? = Head::zeroed();
        Some(number)
    }

    /// Puts an item in a cluster's first free lane.
    #[inline(never)]
    fn attach(&mut self, number: usize, item: u32, bounds: &Packed) -> Option<()> {
        let (cluster, head) = (self.clusters.get_mut(number)?, self.heads.get_mut(number)?);
        let lane = head.used.trailing_ones() as usize;
        *cluster.items.get_mut(lane)? = item;
        cluster.set_bounds(lane, bounds);
        head.used |= 1 << lane;
        *self.places.get_mut(item as usize)? = Place::new(number, lane);
        Some(())
    }

    /// Tells the tree of a cluster's box.
    #[inline(never)]
    fn fit(&mut self, number: usize, bounds: &Bounds<S>) -> Option<()> {
        let item = self.tree.view().item_at(number)?;
        self.heads.get_mut(number)?.measure(bounds);
        if Bounds::of(&item.bounds).equals(bounds) {
            return Some(());
        }
        self.tree.update(item.handle, &bounds.to_aabb()).ok()
    }
}
