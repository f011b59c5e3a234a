//! Changing one item at a time. A full cluster splits in two.

use core::{convert::Infallible, ops::ControlFlow};

use bvh_core::{
    Scalar,
    simd_aabb::{AabbBits, SimdAabb, difference, scaled, sum},
};
use bytemuck::{Zeroable, must_cast};

use super::{
    CLUSTER_SIZE, Centroid, ClusterInfo, Index, Place,
    pack::{split_at_quantile, split_off_outliers},
};
use crate::invariant::Checked;

/// An item looks for a cluster this many times, four times as far each time, before it starts its own.
const ATTEMPTS: usize = 8;
/// A cluster is too large for an item if joining it costs more than the search's radius times two to this power.
const TOO_LARGE: i32 = 6;
/// From this attempt on, a cluster that is too large will do.
const ATTEMPTS_FOR_SMALL: usize = 4;

/// A new cluster was needed and none is free. The item is left out until [`Index::pack`], which always has room.
pub(crate) struct OutOfClusters;

impl ClusterInfo {
    #[inline(always)]
    pub(super) fn measure<S: Scalar>(&mut self, bounds: &SimdAabb<S>) {
        (self.bounds, self.side) = (bounds.to_bits(), must_cast(bounds.size().max_element().lesser(S::MAX)));
    }
}

impl<S: Scalar> Index<'_, S> {
    /// Gives `item` a box, or adds it. It stays in its cluster while its centre is among the others there.
    pub(crate) fn put(&mut self, item: usize, bounds: &AabbBits) -> Checked<Result<(), OutOfClusters>> {
        let place = *self.places.get(item)?;
        if let Some(cluster) = self.clusters.get_mut(place.cluster()) {
            cluster.clear_lane::<S>(place.lane());
            let (others, centre) = (cluster.union::<S>(), SimdAabb::load(bounds).centre());
            if others.contains(&SimdAabb { min: centre, max: centre }) {
                cluster.set_bounds(place.lane(), bounds);
                return self.fit(place.cluster(), &others.union(&SimdAabb::load(bounds))).map(Ok);
            }
            self.remove(item)?;
        }
        let number = match self.closest(&SimdAabb::load(bounds)) {
            Some(number) if self.infos.get(number)?.used != u16::MAX => number,
            _ if self.tree.len() == self.clusters.len() => return Some(Err(OutOfClusters)),
            Some(number) => self.split(number, &SimdAabb::load(bounds))?,
            None => self.start_cluster(&SimdAabb::load(bounds))?,
        };
        self.attach(number, item as u32, bounds)?;
        self.fit(
            number,
            &SimdAabb::new(&self.tree.view().item_at(number)?.bounds).union(&SimdAabb::load(bounds)),
        )
        .map(Ok)
    }

    /// Takes `item` out, if it is in.
    #[inline(never)]
    pub(crate) fn remove(&mut self, item: usize) -> Checked {
        let place = core::mem::replace(self.places.get_mut(item)?, Place::NOWHERE);
        if place == Place::NOWHERE {
            return Some(());
        }
        let number = place.cluster();
        let (cluster, info) = (self.clusters.get_mut(number)?, self.infos.get_mut(number)?);
        cluster.clear_lane::<S>(place.lane());
        info.used &= !place.bit();
        if info.used == 0 {
            return self.tree.remove(self.tree.view().item_at(number)?.handle).ok().map(drop);
        }
        let rest = cluster.union();
        self.fit(number, &rest)
    }

    /// The cluster nearby that `bounds` would stretch the least, with a penalty of an eighth of its size.
    #[inline(never)]
    fn closest(&self, bounds: &SimdAabb<S>) -> Option<usize> {
        let (mut region, mut radius) = (*bounds, bounds.size().max_element());
        let mut best = None;
        for attempt in 0..ATTEMPTS {
            let None = self.tree.view().overlapping(&region.to_aabb(), |item| {
                let cluster = SimdAabb::new(&item.bounds);
                let size = cluster.size().min(SimdAabb::empty().min);
                let [x, y, z] = cluster.union(bounds).size().minus(size).plus(size.scaled(-3)).to_array();
                let candidate = (sum(sum(x, y), z), item.handle.index());
                best = best.filter(|best| *best < candidate).or(Some(candidate));
                ControlFlow::<Infallible>::Continue(())
            });
            // A cluster that is too large is a last resort, since one of the item's own size may be just beside it.
            if best
                .is_some_and(|(cost, _)| scaled(cost, -TOO_LARGE) <= radius || attempt >= ATTEMPTS_FOR_SMALL)
            {
                break;
            }
            // A point has no size to go by, and any box must grow by more than its coordinates' rounding.
            let farthest = region.max.max_element().greater(difference(S::ZERO, region.min.min_element()));
            radius = radius.greater(scaled(farthest, if radius == S::ZERO { -16 } else { -22 }));
            region = region.grown(radius);
            radius = sum(sum(radius, radius), sum(radius, radius));
        }
        best.map(|(_, number)| number)
    }

    /// Moves part of a full cluster to a new one, and gives the one that is nearer to `item`.
    fn split(&mut self, number: usize, item: &SimdAabb<S>) -> Checked<usize> {
        let sibling = self.start_cluster(item)?;
        self.move_part(number, sibling)?;
        let mut distances = [S::ZERO; 2];
        for (distance, half) in distances.iter_mut().zip([number, sibling]) {
            let bounds = self.clusters.get(half)?.union::<S>();
            self.fit(half, &bounds)?;
            *distance = bounds.centre().abs_diff(item.centre()).max_element();
        }
        Some(if distances[0] <= distances[1] { number } else { sibling })
    }

    /// A function of its own, so that the centroids are off the stack if the tree rebuilds.
    #[inline(never)]
    fn move_part(&mut self, number: usize, sibling: usize) -> Checked {
        let mut centroids = [Centroid::zeroed(); CLUSTER_SIZE];
        for (lane, centroid) in centroids.iter_mut().enumerate() {
            *centroid = Centroid::new(lane, &SimdAabb::<S>::load(&self.clusters.get(number)?.bounds(lane)));
        }
        let split = split_off_outliers::<S>(&mut centroids)
            .unwrap_or_else(|| split_at_quantile::<S>(&mut centroids, CLUSTER_SIZE / 2, 0));
        for centroid in centroids.iter().skip(split) {
            let (cluster, lane) = (self.clusters.get_mut(number)?, centroid.item as usize % CLUSTER_SIZE);
            let (item, bounds) = (cluster.items[lane], cluster.bounds(lane));
            cluster.clear_lane::<S>(lane);
            self.infos.get_mut(number)?.used &= !(1 << lane);
            self.attach(sibling, item, &bounds)?;
        }
        Some(())
    }

    /// Adds a cluster with no lanes in use. There must be room for one.
    #[inline(never)]
    fn start_cluster(&mut self, bounds: &SimdAabb<S>) -> Checked<usize> {
        let number = self.tree.insert(&bounds.to_aabb(), 0).ok()?.index();
        self.clusters.get_mut(number)?.clear::<S>();
        *self.infos.get_mut(number)? = ClusterInfo::zeroed();
        Some(number)
    }

    /// Puts an item in a cluster's first free lane.
    #[inline(never)]
    fn attach(&mut self, number: usize, item: u32, bounds: &AabbBits) -> Checked {
        let (cluster, info) = (self.clusters.get_mut(number)?, self.infos.get_mut(number)?);
        let lane = info.used.trailing_ones() as usize;
        *cluster.items.get_mut(lane)? = item;
        cluster.set_bounds(lane, bounds);
        info.used |= 1 << lane;
        *self.places.get_mut(item as usize)? = Place::new(number, lane);
        Some(())
    }

    /// Tells the tree of a cluster's box.
    #[inline(never)]
    fn fit(&mut self, number: usize, bounds: &SimdAabb<S>) -> Checked {
        let item = self.tree.view().item_at(number)?;
        self.infos.get_mut(number)?.measure(bounds);
        if SimdAabb::new(&item.bounds).is_identical(bounds) {
            return Some(());
        }
        self.tree.update(item.handle, &bounds.to_aabb()).ok()
    }
}
