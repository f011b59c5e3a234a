//! Changing all items at once: grouping them afresh, and fitting the tree to them.
//!
//! Clusters come from cutting the items' centres at a quantile, again and again. That takes comparisons only, so
//! the size of the world does not matter. Items that lie far from the bulk of a run are set apart first, or each would
//! stretch a cluster across the gap.

use core::ops::Range;

use bvh_core::{Aabb, Scalar};
use bytemuck::{Pod, Zeroable, must_cast, must_cast_ref};

use super::{Head, Index, LANES, Place, cluster::each_lane};
use crate::bounds::{Bounds, Xyz, scaled};

/// The items that a cluster is packed with at most on average, which leaves it room for a few more.
const FILL: usize = 14;
/// A longer run is cut anywhere near its middle; a shorter one so that its clusters come out full.
const SHORT_RUN: usize = 16 * FILL;
/// The first part of a long run is at most five eighths of it, and four more cuts finish a short one.
const MAX_WAITING: usize = 28;
/// The points that an axis or a pivot is chosen from.
const SAMPLES: usize = 8;
/// A cut that is not found in this many passes is made anywhere, which costs speed but no answer.
const MAX_PASSES: usize = 24;

/// An item is far from the bulk of a run beyond its longest side times two to this power.
const FAR: i32 = 2;

/// An item and its centre.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Point {
    centre: [u32; 3],
    pub(super) item: u32,
}

impl Point {
    #[inline(always)]
    pub(crate) fn new<S: Scalar>(item: usize, bounds: &Bounds<S>) -> Self {
        Self { centre: must_cast(bounds.centre().to_array()), item: item as u32 }
    }

    /// The centre, as a box.
    #[inline(always)]
    fn bounds<S: Scalar>(&self) -> Bounds<S> {
        let centre = Xyz::load(must_cast_ref::<_, [u32; 4]>(self));
        Bounds { min: centre, max: centre }
    }

    #[inline(always)]
    fn along<S: Scalar>(&self, axis: usize) -> S {
        must_cast(self.centre[axis.min(2)])
    }
}

/// The most clusters that cutting so many `items` at quantiles takes. The worst is a short run of three eighths of the
/// longest.
const fn even_clusters(items: usize) -> usize {
    items / 12 + 1
}

/// The most clusters that packing so many `items` takes. Some are for setting far ones apart.
pub(crate) const fn packed_clusters(items: usize) -> usize {
    even_clusters(items) + items / 128
}

impl<S: Scalar> Index<'_, S> {
    /// Leaves `item` out of the next packing.
    pub(crate) fn forget(&mut self, item: usize) {
        if let Some(place) = self.places.get_mut(item) {
            *place = Place::NOWHERE;
        }
    }

    /// Puts the items of `points` in clusters from number `next` on, and gives the number after the last. They
    /// have no boxes until they are [filled](Self::fill), and are not in the tree until it is
    /// [built](Self::build_tree).
    #[inline(never)]
    pub(crate) fn pack(&mut self, mut points: &mut [Point], mut next: usize) -> Option<usize> {
        // Marks on the clusters that are replaced go with them.
        self.marked = self.marked.min(next);
        // Lengths of runs, each with the clusters that it is to become if that is settled.
        let mut waiting = [(0_u32, 0_u32); MAX_WAITING];
        let (mut depth, mut len, mut parts) = (0_usize, points.len(), 0);
        let end = next + packed_clusters(len);
        while len != 0 {
            // Each run that waits may end in a cluster that is not full.
            if parts == 0
                && next + even_clusters(points.len()) + depth < end
                && let Some(cut) = set_far_apart::<S>(points.get_mut(..len)?)
            {
                *waiting.get_mut(depth)? = ((len - cut) as u32, 0);
                (depth, len) = (depth + 1, cut);
                continue;
            }
            if parts == 0 && len <= SHORT_RUN {
                parts = len.div_ceil(FILL);
            }
            if parts != 1 {
                let (first, second) = (parts / 2, parts - parts / 2);
                let (target, tolerance) =
                    (len * first).checked_div(parts).map_or((len / 2, len / 8), |target| {
                        let spare = (first * LANES)
                            .saturating_sub(target)
                            .min((second * LANES + target).saturating_sub(len));
                        (target, spare.min(len / 24 + 1))
                    });
                let cut = divide::<S>(points.get_mut(..len)?, target, tolerance);
                *waiting.get_mut(depth)? = ((len - cut) as u32, second as u32);
                (depth, len, parts) = (depth + 1, cut, first);
                continue;
            }
            let cluster = self.clusters.get_mut(next)?;
            cluster.clear::<S>();
            for (lane, (item, point)) in
                cluster.items.iter_mut().zip(points.split_off_mut(..len)?).enumerate()
            {
                *item = point.item;
                *self.places.get_mut(point.item as usize)? = Place::new(next, lane);
            }
            *self.heads.get_mut(next)? =
                Head { used: !(u32::MAX << len.min(LANES)) as u16, ..Head::zeroed() };
            (next, depth) = (next + 1, depth.wrapping_sub(1));
            (len, parts) = waiting.get(depth).map_or((0, 0), |&(len, parts)| (len as usize, parts as usize));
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
        describe: impl Fn(usize) -> Option<(Bounds<S>, bool)>,
    ) -> Option<u32> {
        let mut swollen = 0;
        for number in numbers.start..numbers.end.min(self.heads.len()) {
            let (cluster, head) = (self.clusters.get_mut(number)?, self.heads.get_mut(number)?);
            let (mut union, mut marked) = (Bounds::<S>::empty(), 0);
            for lane in each_lane(head.used) {
                let (bounds, is_marked) = describe(cluster.items[lane] as usize)?;
                cluster.set_bounds(lane, &bounds.pack());
                union = union.union(&bounds);
                marked |= u16::from(is_marked) << lane;
            }
            let old_side: S = must_cast(head.side);
            head.measure(&union);
            swollen += u32::from(head.used != 0 && scaled(must_cast::<u32, S>(head.side), -1) > old_side);
            self.mark_lanes(number, marked)?;
        }
        Some(swollen)
    }

    /// Makes the first `count` clusters the only ones.
    pub(crate) fn build_tree(&mut self, count: usize) -> Option<()> {
        self.heads.iter_mut().skip(count).for_each(|head| (head.used, head.marked) = (0, 0));
        self.tree.build_quickly(count, |number| reach(self.heads, number)).ok()
    }

    pub(crate) fn refit_tree(&mut self) -> Option<()> {
        self.tree.refit_with(|number| reach(self.heads, number)).ok()
    }
}

#[inline(always)]
fn reach<S: Scalar>(heads: &[Head], number: usize) -> Aabb<S> {
    heads.get(number).map_or(Aabb::empty(), |head| head.reach.get().to_aabb())
}

/// Orders `points` about a cut across their longest side, at most `tolerance` from `target`, and gives the cut.
pub(super) fn divide<S: Scalar>(points: &mut [Point], target: usize, tolerance: usize) -> usize {
    let mut axis = None;
    let (mut start, mut end) = (0, points.len());
    for _ in 0..MAX_PASSES {
        let Some(run) = points.get_mut(start..end).filter(|run| !run.is_empty()) else { break };
        let samples = sample(run);
        let axis = *axis.get_or_insert_with(|| longest_axis::<S>(&samples));
        let rank = target.saturating_sub(start) * SAMPLES / run.len();
        let pivot = sorted(samples.map(|sample| sample.along::<S>(axis)))[rank.min(SAMPLES - 1)];
        let mut cut = start + partition(run, |point| point.along::<S>(axis) < pivot);
        if cut == start {
            // Points that are equal to the pivot can go to either side.
            cut = target.min(start + partition(run, |point| point.along::<S>(axis) <= pivot));
        }
        if cut.abs_diff(target) <= tolerance {
            return cut;
        }
        *(if cut < target { &mut start } else { &mut end }) = cut;
    }
    target
}

/// If some `points` lie far from the bulk, parts those on the farthest side from the rest, with the fewer first, and gives
/// the cut. One side at a time, or a cluster of far points would enclose the bulk.
#[inline(never)]
pub(super) fn set_far_apart<S: Scalar>(points: &mut [Point]) -> Option<usize> {
    (points.len() >= LANES).then_some(())?;
    let samples = sample(points);
    let (mut min, mut max) = ([S::ZERO; 3], [S::ZERO; 3]);
    for axis in 0..3 {
        let values = sorted(samples.map(|sample| sample.along::<S>(axis)));
        (min[axis], max[axis]) = (values[2], values[SAMPLES - 3]);
    }
    let bulk = Bounds { min: Xyz::new(min), max: Xyz::new(max) };
    let near = bulk.grown(scaled(bulk.size().greatest().lesser(scaled(S::MAX, -FAR)), FAR));
    let all = around::<S>(points);
    let (below, above) = (near.min.minus(all.min), all.max.minus(near.max));
    let axis = greatest_axis(below.max(above));
    let [below, above, min, max] = [below, above, near.min, near.max].map(|values| values.to_array()[axis]);
    (below.greater(above) > S::ZERO).then_some(())?;
    let kept = if below > above { min..=S::MAX } else { S::MIN..=max };
    let is_kept = |point: &Point| kept.contains(&point.along::<S>(axis));
    let are_few = 2 * points.iter().filter(|point| is_kept(point)).count() < points.len();
    Some(partition(points, |point| is_kept(point) == are_few)).filter(|&cut| cut > 0)
}

#[inline(always)]
fn sample(run: &[Point]) -> [Point; SAMPLES] {
    let mut samples = [Point::zeroed(); SAMPLES];
    for (step, sample) in samples.iter_mut().enumerate() {
        *sample = run.get((2 * step + 1) * run.len() / (2 * SAMPLES)).copied().unwrap_or(*sample);
    }
    samples
}

#[inline(always)]
fn around<S: Scalar>(points: &[Point]) -> Bounds<S> {
    points.iter().fold(Bounds::empty(), |around, point| around.union(&point.bounds()))
}

#[inline(always)]
fn longest_axis<S: Scalar>(samples: &[Point; SAMPLES]) -> usize {
    greatest_axis(around::<S>(samples).size())
}

#[inline(always)]
fn greatest_axis<S: Scalar>(values: Xyz<S>) -> usize {
    let [x, y, z] = values.to_array();
    if z > x.greater(y) { 2 } else { usize::from(y > x) }
}

/// By Batcher's network.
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

/// Moves the points that `goes_first` picks to the front, with no branch on them, and counts them.
#[inline(always)]
fn partition(points: &mut [Point], goes_first: impl Fn(&Point) -> bool) -> usize {
    let mut front = 0;
    for index in 0..points.len() {
        let first = goes_first(&points[index]);
        points.swap(front.min(index), index);
        front += usize::from(first);
    }
    front
}
