//! Finding the pairs that the marked items are in.
//!
//! A cluster's marked items search as a *group*. The tree gives the clusters near it. Their items that are within
//! the group's reach are picked out, and each of those is tested against the whole group at once. Each stage fills
//! a buffer for the next with no branch on what it finds. The order of the pairs depends neither on the buffers'
//! sizes nor on the vector level.

use core::ops::ControlFlow;

use bvh_core::{Scalar, VectorLevel};
use fearless_simd::Simd;

use super::{
    Cluster, Head, Index, LANES,
    cluster::{compress, each_lane},
};
use crate::{
    bounds::Bounds,
    simd::{HAS_VECTORS, is_plain},
};

/// The entries after which a buffer is emptied.
const BATCH: usize = if HAS_VECTORS { 128 } else { 4 };
/// The tree is searched against itself once more than one cluster in this many has a group.
const CROWD: usize = 4;

/// Takes pairs of items: marked ones, and the ones that each overlaps.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[u32], &[u32]);

/// Which pairs a search finds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// Marked items meet all others.
    All,
    /// Marked items meet only those that are not.
    Unmarked,
}

/// What a search took.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    /// Boxes tested against a cluster.
    pub(crate) tests: u32,
    /// Marked items.
    pub(crate) searchers: u32,
}

/// Two columns of numbers, with a row to spare.
struct Buffer {
    firsts: [u32; BATCH + LANES],
    seconds: [u32; BATCH + LANES],
}

impl Buffer {
    const EMPTY: Self = Self { firsts: [0; BATCH + LANES], seconds: [0; BATCH + LANES] };

    /// Adds the `firsts` that `mask` picks after `len` entries, each with `second`, and gives the new length.
    #[inline(always)]
    fn add<I: Simd>(
        &mut self,
        simd: I,
        len: usize,
        mask: u16,
        firsts: impl Fn(usize) -> u32,
        second: u32,
    ) -> usize {
        let len = len.min(BATCH);
        let (Some(left), Some(right)) =
            (self.firsts[len..].first_chunk_mut(), self.seconds[len..].first_chunk_mut())
        else {
            return len;
        };
        let count = compress(simd, mask, firsts, left);
        if is_plain(simd) {
            right.iter_mut().take(count).for_each(|entry| *entry = second);
        } else {
            *right = [second; LANES];
        }
        len + count
    }

    #[inline(always)]
    fn columns(&self, len: usize) -> (&[u32], &[u32]) {
        (&self.firsts[..len.min(BATCH + LANES)], &self.seconds[..len.min(BATCH + LANES)])
    }
}

/// A group, and the lanes of a cluster that it is to meet.
#[derive(Clone, Copy)]
struct Visit {
    group: u32,
    cluster: u32,
    lanes: u16,
}

/// The stages after the tree.
struct Stages<'a> {
    clusters: &'a [Cluster],
    heads: &'a [Head],
    meeting: Meeting,
    visits: [Visit; BATCH],
    waiting: usize,
    /// Lanes, numbered across all clusters, and the groups that they are near.
    nearby: Buffer,
    pairs: Buffer,
    tests: u32,
    sink: Sink<'a>,
}

impl Stages<'_> {
    /// Of two groups, the one with the lower number meets the other.
    #[inline(always)]
    fn visit<S: Scalar>(&mut self, group: usize, cluster: usize) {
        let Some((ours, theirs)) = self.heads.get(group).zip(self.heads.get(cluster)) else { return };
        let meets_marked = (group <= cluster) & (self.meeting == Meeting::All);
        let lanes = theirs.used & !if meets_marked { 0 } else { theirs.marked };
        self.visits[self.waiting % BATCH] = Visit { group: group as u32, cluster: cluster as u32, lanes };
        self.waiting += usize::from((lanes != 0) & (ours.marked != 0));
        if self.waiting == BATCH {
            self.flush::<S>();
        }
    }

    #[inline(never)]
    fn flush<S: Scalar>(&mut self) {
        fearless_simd::dispatch!(VectorLevel::token(), simd => self.run::<S, _>(simd));
    }

    #[inline(always)]
    fn run<S: Scalar, I: Simd>(&mut self, simd: I) -> Option<()> {
        let (clusters, heads) = (self.clusters, self.heads.get(..self.clusters.len())?);
        let mut visits = self.visits.get(..core::mem::take(&mut self.waiting))?.iter();
        let (mut pairs, mut tests) = (0, visits.len());
        while visits.len() != 0 {
            let mut nearby = 0;
            while nearby <= BATCH
                && let Some(&Visit { group, cluster, lanes }) = visits.next()
            {
                let reach = &heads.get(group as usize)?.reach;
                let mask = clusters.get(cluster as usize)?.overlapping::<S, I>(simd, reach, lanes);
                nearby = self.nearby.add(
                    simd,
                    nearby,
                    mask,
                    #[inline(always)]
                    |lane| cluster * LANES as u32 + lane as u32,
                    group,
                );
            }
            tests += nearby;
            let (places, groups) = self.nearby.columns(nearby);
            for (&place, &number) in places.iter().zip(groups) {
                let (number, home, lane) = (number as usize, place as usize / LANES, place as usize % LANES);
                let (group, marked, other) =
                    (clusters.get(number)?, heads.get(number)?.marked, clusters.get(home)?);
                // One of the group itself meets only those before it.
                let own_bit = (u16::from(home == number) << lane) & marked;
                let mask =
                    group.overlapping::<S, I>(simd, &other.bounds(lane), marked & own_bit.wrapping_sub(1));
                pairs = self.pairs.add(
                    simd,
                    pairs,
                    mask,
                    #[inline(always)]
                    |lane| group.items[lane],
                    other.items[lane],
                );
                if pairs > BATCH {
                    let (firsts, seconds) = self.pairs.columns(core::mem::take(&mut pairs));
                    (self.sink)(firsts, seconds);
                }
            }
        }
        let (firsts, seconds) = self.pairs.columns(pairs);
        (self.sink)(firsts, seconds);
        self.tests = self.tests.saturating_add(tests as u32);
        Some(())
    }
}

impl<S: Scalar> Index<'_, S> {
    /// Hands `sink` each overlapping pair that has a marked item, once, and clears the marks.
    #[inline(never)]
    pub(crate) fn search(&mut self, meeting: Meeting, sink: Sink<'_>) -> Work {
        let groups = self.groups.get(..core::mem::take(&mut self.marked)).unwrap_or_default();
        if groups.is_empty() {
            return Work::default();
        }
        let (tree, mut searchers) = (self.tree.view(), 0);
        for number in groups.iter().map(|&number| number as usize) {
            let Some((head, cluster)) = self.heads.get_mut(number).zip(self.clusters.get(number)) else {
                continue;
            };
            let whole = tree
                .item_at(number)
                .filter(|_| head.marked == head.used)
                .map(|item| Bounds::of(&item.bounds));
            let join = |reach: Bounds<S>, lane| reach.union(&cluster.bounds(lane).get());
            head.reach = whole.unwrap_or_else(|| each_lane(head.marked).fold(Bounds::empty(), join)).pack();
            searchers += head.marked.count_ones();
        }
        let mut stages = Stages {
            clusters: self.clusters,
            heads: self.heads,
            meeting,
            visits: [Visit { group: 0, cluster: 0, lanes: 0 }; BATCH],
            waiting: 0,
            nearby: Buffer::EMPTY,
            pairs: Buffer::EMPTY,
            tests: 0,
            sink,
        };
        if groups.len() > tree.len() / CROWD {
            groups.iter().for_each(|&group| stages.visit::<S>(group as usize, group as usize));
            tree.pairs(|a, b| {
                stages.visit::<S>(a.handle.index(), b.handle.index());
                stages.visit::<S>(b.handle.index(), a.handle.index());
                ControlFlow::<()>::Continue(())
            });
        } else {
            for (group, head) in
                groups.iter().filter_map(|&group| Some((group, self.heads.get(group as usize)?)))
            {
                tree.overlapping(&head.reach.get().to_aabb(), |item| {
                    stages.visit::<S>(group as usize, item.handle.index());
                    ControlFlow::<()>::Continue(())
                });
            }
        }
        stages.flush::<S>();
        let tests = stages.tests;
        for &group in groups {
            if let Some(head) = self.heads.get_mut(group as usize) {
                head.marked = 0;
            }
        }
        Work { tests, searchers }
    }
}
