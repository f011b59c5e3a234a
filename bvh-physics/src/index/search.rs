//! Finding the pairs that the marked items are in. A cluster's marked items search together, as a *group*: the tree
//! gives the clusters near it, and the [`Stages`] do the rest.

use core::ops::ControlFlow;

use bvh_core::Scalar;

use super::{
    Cluster, Head, Index,
    cluster::each_lane,
    stages::{Sink, Stages, Visit},
};
use crate::bounds::Bounds;

/// The tree is searched against itself once there are this many marked items for each cluster.
const CROWD: usize = 3;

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

struct Search<'a> {
    clusters: &'a [Cluster],
    heads: &'a [Head],
    meeting: Meeting,
}

impl<'a> Search<'a> {
    /// Of two groups, the one with the lower number meets the other.
    #[inline(always)]
    fn visit(&self, group: usize, cluster: usize) -> Option<Visit<'a>> {
        let heads = self.heads.get(..self.clusters.len())?;
        let (head, theirs) = (heads.get(group)?, heads.get(cluster)?);
        let meets_marked = (group <= cluster) & (self.meeting == Meeting::All);
        Some(Visit {
            head,
            group: self.clusters.get(group)?,
            other: self.clusters.get(cluster)?,
            lanes: theirs.used & !if meets_marked { 0 } else { theirs.marked },
            own: if group == cluster { head.marked } else { 0 },
        })
    }
}

impl<S: Scalar> Index<'_, S> {
    /// Hands `sink` each overlapping pair that has a marked item, once, and clears the marks.
    #[inline(never)]
    pub(crate) fn search(&mut self, meeting: Meeting, sink: Sink<'_>) -> Work {
        let groups = self.groups.get(..core::mem::take(&mut self.marked)).unwrap_or_default();
        let mut searchers = 0;
        for number in groups.iter().map(|&number| number as usize) {
            let Some((head, cluster)) = self.heads.get_mut(number).zip(self.clusters.get(number)) else {
                continue;
            };
            let whole = self.tree.view().item_at(number).filter(|_| head.marked == head.used);
            let join = |reach: Bounds<S>, lane| reach.union(&cluster.bounds(lane).get());
            let of_marked = || each_lane(head.marked).fold(Bounds::empty(), join);
            head.reach = whole.map_or_else(of_marked, |item| Bounds::of(&item.bounds)).pack();
            searchers += head.marked.count_ones();
        }
        let tests = if searchers == 0 { 0 } else { self.meet(groups, searchers, meeting, sink).unwrap_or(0) };
        for &group in groups {
            if let Some(head) = self.heads.get_mut(group as usize) {
                head.marked = 0;
            }
        }
        Work { tests, searchers }
    }

    #[inline(always)]
    fn meet(&self, groups: &[u32], searchers: u32, meeting: Meeting, sink: Sink<'_>) -> Option<u32> {
        let (search, tree) =
            (Search { clusters: self.clusters, heads: self.heads, meeting }, self.tree.view());
        let mut stages = Stages::new(search.visit(0, 0)?, sink);
        let mut visit = |group: usize, cluster: usize| {
            if let Some(visit) = search.visit(group, cluster) {
                stages.push::<S>(visit);
            }
            ControlFlow::<()>::Continue(())
        };
        if searchers as usize > CROWD * tree.len() {
            groups.iter().for_each(|&group| _ = visit(group as usize, group as usize));
            tree.pairs(
                #[inline(always)]
                |a, b| {
                    let (a, b) = (a.handle.index(), b.handle.index());
                    visit(a.min(b), a.max(b))?;
                    match search.heads.get(a.min(b)) {
                        Some(head) if head.marked != head.used || meeting != Meeting::All => {
                            visit(a.max(b), a.min(b))
                        }
                        _ => ControlFlow::Continue(()),
                    }
                },
            );
        } else {
            for (group, head) in
                groups.iter().filter_map(|&group| Some((group, self.heads.get(group as usize)?)))
            {
                tree.overlapping(&head.reach.get().to_aabb(), |item| {
                    visit(group as usize, item.handle.index())
                });
            }
        }
        stages.flush::<S>();
        Some(stages.tests)
    }
}
