//! Changing all items at once: grouping them afresh, and fitting the tree to them.
//!
//! Clusters come from splitting the items' centres at a quantile, again and again. That takes comparisons only, so
//! the size of the world does not matter. Outliers are split off first, or each would stretch a cluster across the gap.

use core::ops::Range;

use bvh_core::{
    Aabb, Scalar,
    simd_aabb::{SimdAabb, SimdVec3, scaled},
};
use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref};

use super::{CLUSTER_SIZE, ClusterInfo, Index, Place, cluster::each_lane};
use crate::invariant::{Checked, asserted};

/// The items that a cluster is packed with at most on average, which leaves it room for a few more.
const FILL: usize = 14;
/// A longer range of items is split anywhere near its middle; a shorter one so that its clusters come out full.
const SHORT_RANGE: usize = 16 * FILL;
/// The first part of a long range is at most five eighths of it, and four more splits finish a short one.
const MAX_WAITING: usize = 28;
/// The centroids that an axis or a pivot is chosen from.
const SAMPLES: usize = 8;
/// A split that is not found in this many passes is made anywhere, which costs speed but no answer.
const MAX_PASSES: usize = 24;
/// An outlier is farther from the bulk of its range than the bulk's longest side times two to this power.
const OUTLIER: i32 = 2;

/// An item and its centre.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Centroid {
    centre: [u32; 3],
    pub(super) item: u32,
}

impl Centroid {
    #[inline(always)]
    pub(crate) fn new<S: Scalar>(item: usize, bounds: &SimdAabb<S>) -> Self {
        Self { centre: must_cast(bounds.centre().to_array()), item: item as u32 }
    }

    /// The centre, as a box.
    #[inline(always)]
    fn bounds<S: Scalar>(&self) -> SimdAabb<S> {
        let centre = SimdVec3::load(must_cast_ref::<_, [u32; 4]>(self));
        SimdAabb { min: centre, max: centre }
    }

    #[inline(always)]
    fn along<S: Scalar>(&self, axis: usize) -> S {
        must_cast(self.centre[axis.min(2)])
    }
}

/// The most clusters that splitting so many `items` at quantiles takes. The worst is a short range of three eighths of the
/// longest.
const fn even_clusters(items: usize) -> usize {
    items / 12 + 1
}

/// The most clusters that packing so many `items` takes. Some are for outliers.
pub(crate) const fn packed_clusters(items: usize) -> usize {
    even_clusters(items) + items / 128
}

impl<S: Scalar> Index<'_, S> {
    /// Leaves `item` out of the next packing.
    pub(crate) fn forget(&mut self, item: usize) -> Checked {
        self.places.get_mut(item).map(|place| *place = Place::NOWHERE)
    }

    /// Puts the items of `centroids` in clusters from number `next` on, and gives the number after the last. They
    /// have no boxes until they are [filled](Self::fill), and are not in the tree until it is
    /// [built](Self::build_tree).
    #[inline(never)]
    pub(crate) fn pack(&mut self, mut centroids: &mut [Centroid], mut next: usize) -> Checked<usize> {
        // Marks on the clusters that are replaced go with them.
        self.marked = self.marked.min(next);
        // A stack of the lengths of ranges, each with the number of clusters that it is to become, or zero if that is open.
        let mut waiting = [(0_u32, 0_u32); MAX_WAITING];
        let (mut stacked, mut len, mut parts) = (0_usize, centroids.len(), 0);
        let end = next + packed_clusters(len);
        while len != 0 {
            // Each range that waits may end in a cluster that is not full.
            if parts == 0
                && next + even_clusters(centroids.len()) + stacked < end
                && let Some(split) = split_off_outliers::<S>(centroids.get_mut(..len)?)
            {
                *waiting.get_mut(stacked)? = ((len - split) as u32, 0);
                (stacked, len) = (stacked + 1, split);
                continue;
            }
            if parts == 0 && len <= SHORT_RANGE {
                parts = len.div_ceil(FILL);
            }
            if parts != 1 {
                let (first, second) = (parts / 2, parts - parts / 2);
                let (target, tolerance) =
                    (len * first).checked_div(parts).map_or((len / 2, len / 8), |target| {
                        let spare = (first * CLUSTER_SIZE)
                            .saturating_sub(target)
                            .min((second * CLUSTER_SIZE + target).saturating_sub(len));
                        (target, spare.min(len / 24 + 1))
                    });
                let split = split_at_quantile::<S>(centroids.get_mut(..len)?, target, tolerance);
                *waiting.get_mut(stacked)? = ((len - split) as u32, second as u32);
                (stacked, len, parts) = (stacked + 1, split, first);
                continue;
            }
            let cluster = self.clusters.get_mut(next)?;
            cluster.clear::<S>();
            for (lane, (item, centroid)) in
                cluster.items.iter_mut().zip(centroids.split_off_mut(..len)?).enumerate()
            {
                *item = centroid.item;
                *self.places.get_mut(centroid.item as usize)? = Place::new(next, lane);
            }
            *self.infos.get_mut(next)? =
                ClusterInfo { used: !(u32::MAX << len.min(CLUSTER_SIZE)) as u16, ..ClusterInfo::zeroed() };
            (next, stacked) = (next + 1, stacked.wrapping_sub(1));
            (len, parts) =
                waiting.get(stacked).map_or((0, 0), |&(len, parts)| (len as usize, parts as usize));
        }
        Some(next)
    }

    /// Gives each item of these clusters the box that `describe` gives it, and marks it if that says so. The tree
    /// is behind until it is [built](Self::build_tree) or [refitted](Self::refit_tree). Counts the clusters that
    /// become over twice as long.
    #[inline]
    pub(crate) fn fill(
        &mut self,
        numbers: Range<usize>,
        describe: impl Fn(usize) -> Checked<(SimdAabb<S>, bool)>,
    ) -> Checked<u32> {
        let mut swollen = 0;
        for number in numbers.start..numbers.end.min(self.infos.len()) {
            let (cluster, info) = (self.clusters.get_mut(number)?, self.infos.get_mut(number)?);
            let (mut union, mut marked) = (SimdAabb::<S>::empty(), 0);
            for lane in each_lane(info.used) {
                let (bounds, is_marked) = describe(cluster.items[lane] as usize)?;
                cluster.set_bounds(lane, &bounds.to_bits());
                union = union.union(&bounds);
                marked |= u16::from(is_marked) << lane;
            }
            let old_side: S = must_cast(info.side);
            info.measure(&union);
            swollen += u32::from(info.used != 0 && scaled(must_cast::<u32, S>(info.side), -1) > old_side);
            self.mark_lanes(number, marked)?;
        }
        Some(swollen)
    }

    /// Makes the first `count` clusters the only ones.
    pub(crate) fn build_tree(&mut self, count: usize) -> Checked {
        self.infos.iter_mut().skip(count).for_each(|info| (info.used, info.marked) = (0, 0));
        self.tree.build_quickly(count, |number| fitted_box(self.infos, number)).ok()
    }

    pub(crate) fn refit_tree(&mut self) -> Checked {
        self.tree.refit_with(|number| fitted_box(self.infos, number)).ok()
    }
}

#[inline(always)]
fn fitted_box<S: Scalar>(infos: &[ClusterInfo], number: usize) -> Aabb<S> {
    asserted(infos.get(number)).map_or(Aabb::empty(), |info| SimdAabb::load(&info.bounds).to_aabb())
}

/// Orders `centroids` about a split across their longest side, at most `tolerance` from `target`, and gives the split.
pub(super) fn split_at_quantile<S: Scalar>(
    centroids: &mut [Centroid],
    target: usize,
    tolerance: usize,
) -> usize {
    let mut axis = None;
    let (mut start, mut end) = (0, centroids.len());
    for _ in 0..MAX_PASSES {
        let Some(range) = centroids.get_mut(start..end).filter(|range| !range.is_empty()) else { break };
        let samples = sample(range);
        let axis = *axis.get_or_insert_with(|| longest_axis::<S>(&samples));
        let rank = target.saturating_sub(start) * SAMPLES / range.len();
        let pivot = sorted(samples.map(|sample| sample.along::<S>(axis)))[rank.min(SAMPLES - 1)];
        let mut split = start + partition(range, |centroid| centroid.along::<S>(axis) < pivot);
        if split == start {
            // Points that are equal to the pivot can go to either side.
            split = target.min(start + partition(range, |centroid| centroid.along::<S>(axis) <= pivot));
        }
        if split.abs_diff(target) <= tolerance {
            return split;
        }
        *(if split < target { &mut start } else { &mut end }) = split;
    }
    target
}

/// If there are outliers, splits those on the farthest side from the rest, with the fewer first, and gives the split. One side
/// at a time, or a cluster of outliers would enclose the bulk.
#[inline(never)]
pub(super) fn split_off_outliers<S: Scalar>(centroids: &mut [Centroid]) -> Option<usize> {
    if centroids.len() < CLUSTER_SIZE {
        return None;
    }
    let samples = sample(centroids);
    let (mut min, mut max) = ([S::ZERO; 3], [S::ZERO; 3]);
    for axis in 0..3 {
        let values = sorted(samples.map(|sample| sample.along::<S>(axis)));
        (min[axis], max[axis]) = (values[2], values[SAMPLES - 3]);
    }
    let bulk = SimdAabb { min: SimdVec3::new(min), max: SimdVec3::new(max) };
    let near = bulk.grown(scaled(bulk.size().max_element().lesser(scaled(S::MAX, -OUTLIER)), OUTLIER));
    let all = around::<S>(centroids);
    let (below, above) = (near.min.minus(all.min), all.max.minus(near.max));
    let axis = max_axis(below.max(above));
    let [below, above, min, max] = [below, above, near.min, near.max].map(|values| values.to_array()[axis]);
    (below.greater(above) > S::ZERO).then_some(())?;
    let kept = if below > above { min..=S::MAX } else { S::MIN..=max };
    let is_kept = |centroid: &Centroid| kept.contains(&centroid.along::<S>(axis));
    let are_few = 2 * centroids.iter().filter(|centroid| is_kept(centroid)).count() < centroids.len();
    Some(partition(centroids, |centroid| is_kept(centroid) == are_few)).filter(|&split| split > 0)
}

/// Evenly spaced ones of a `range` that is not empty.
#[inline(always)]
fn sample(range: &[Centroid]) -> [Centroid; SAMPLES] {
    let mut samples = [Centroid::zeroed(); SAMPLES];
    for (step, sample) in samples.iter_mut().enumerate() {
        *sample =
            asserted(range.get((2 * step + 1) * range.len() / (2 * SAMPLES))).copied().unwrap_or(*sample);
    }
    samples
}

#[inline(always)]
fn around<S: Scalar>(centroids: &[Centroid]) -> SimdAabb<S> {
    centroids.iter().fold(SimdAabb::empty(), |around, centroid| around.union(&centroid.bounds()))
}

#[inline(always)]
fn longest_axis<S: Scalar>(samples: &[Centroid; SAMPLES]) -> usize {
    max_axis(around::<S>(samples).size())
}

#[inline(always)]
fn max_axis<S: Scalar>(values: SimdVec3<S>) -> usize {
    let [x, y, z] = values.to_array();
    if z > x.greater(y) { 2 } else { usize::from(y > x) }
}

/// By Batcher's odd-even merge network (1968).
#[inline(always)]
fn sorted<S: Scalar>(mut values: [S; SAMPLES]) -> [S; SAMPLES] {
    macro_rules! order {
        ($($a:literal $b:literal),*) => {
            $((values[$a], values[$b]) = (values[$a].lesser(values[$b]), values[$a].greater(values[$b]));)*
        };
    }
    order!(0 1, 2 3, 4 5, 6 7, 0 2, 1 3, 4 6, 5 7, 1 2, 5 6, 0 4, 1 5, 2 6, 3 7, 2 4, 3 5, 1 2, 3 4, 5 6);
    values
}

/// Moves the centroids that `goes_first` picks to the front, with no branch on them, and counts them.
#[inline(always)]
fn partition(centroids: &mut [Centroid], goes_first: impl Fn(&Centroid) -> bool) -> usize {
    let mut front = 0;
    for index in 0..centroids.len() {
        let first = goes_first(&centroids[index]);
        centroids.swap(front.min(index), index);
        front += usize::from(first);
    }
    front
}
