//! Finding the pairs that the marked items are in. A cluster's marked items search together, as a *group*: the tree
//! gives the clusters near it, and the [`Stages`] do the rest.

use core::{convert::Infallible, ops::ControlFlow};

use bvh_core::{Scalar, simd_aabb::SimdAabb};

use super::{
    Cluster, ClusterInfo, Index,
    cluster::each_lane,
    stages::{Sink, Stages, Visit},
};
use crate::invariant::{Checked, asserted};

/// The tree is searched against itself once there are more than this many marked items for each cluster.
const SELF_SEARCH_ITEMS: usize = 3;

/// Which items a search pairs the marked ones with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Partners {
    All,
    Unmarked,
}

/// What a search took.
#[derive(Clone, Copy, Default)]
pub(crate) struct SearchCost {
    /// Boxes tested against a cluster.
    pub(crate) tests: u32,
    /// Marked items.
    pub(crate) searchers: u32,
}

struct Search<'a> {
    clusters: &'a [Cluster],
    infos: &'a [ClusterInfo],
    partners: Partners,
}

impl<'a> Search<'a> {
    /// Marked items of two clusters are paired only from the cluster with the lower number, so that each pair is found once.
    #[inline(always)]
    fn visit(&self, group: usize, cluster: usize) -> Checked<Visit<'a>> {
        let infos = self.infos.get(..self.clusters.len())?;
        let (info, theirs) = (infos.get(group)?, infos.get(cluster)?);
        let meets_marked = (group <= cluster) & (self.partners == Partners::All);
        Some(Visit {
            info,
            group: self.clusters.get(group)?,
            other: self.clusters.get(cluster)?,
            lanes: theirs.used & !if meets_marked { 0 } else { theirs.marked },
            own: if group == cluster { info.marked } else { 0 },
        })
    }
}

impl<S: Scalar> Index<'_, S> {
    /// Hands `sink` each overlapping pair that has a marked item, once, and clears the marks.
    #[inline(never)]
    pub(crate) fn search(&mut self, partners: Partners, sink: Sink<'_>) -> SearchCost {
        let groups = asserted(self.groups.get(..core::mem::take(&mut self.marked))).unwrap_or_default();
        let mut searchers = 0;
        for number in groups.iter().map(|&number| number as usize) {
            let Some((info, cluster)) = asserted(self.infos.get_mut(number).zip(self.clusters.get(number)))
            else {
                continue;
            };
            let whole = asserted(self.tree.view().item_at(number)).filter(|_| info.marked == info.used);
            let join = |bounds: SimdAabb<S>, lane| bounds.union(&SimdAabb::load(&cluster.bounds(lane)));
            let of_marked = || each_lane(info.marked).fold(SimdAabb::empty(), join);
            info.bounds = whole.map_or_else(of_marked, |item| SimdAabb::new(&item.bounds)).to_bits();
            searchers += info.marked.count_ones();
        }
        let tests = if searchers == 0 {
            0
        } else {
            asserted(self.visit_neighbours(groups, searchers, partners, sink)).unwrap_or(0)
        };
        for &group in groups {
            if let Some(info) = asserted(self.infos.get_mut(group as usize)) {
                info.marked = 0;
            }
        }
        SearchCost { tests, searchers }
    }

    /// Passes each group and each cluster near it through the stages, and counts the box tests.
    #[inline(always)]
    fn visit_neighbours(
        &self,
        groups: &[u32],
        searchers: u32,
        partners: Partners,
        sink: Sink<'_>,
    ) -> Checked<u32> {
        let (search, tree) =
            (Search { clusters: self.clusters, infos: self.infos, partners }, self.tree.view());
        let mut stages = Stages::new(search.visit(0, 0)?, sink);
        let mut visit = |group: usize, cluster: usize| {
            if let Some(visit) = asserted(search.visit(group, cluster)) {
                stages.push::<S>(visit);
            }
        };
        if searchers as usize > SELF_SEARCH_ITEMS * tree.len() {
            groups.iter().for_each(|&group| visit(group as usize, group as usize));
            let None = tree.pairs(
                #[inline(always)]
                |a, b| {
                    let (a, b) = (a.handle.index(), b.handle.index());
                    visit(a.min(b), a.max(b));
                    // The other way round finds more only if the first cluster has lanes that did not search.
                    let first = asserted(search.infos.get(a.min(b)));
                    if first.is_some_and(|info| info.marked != info.used || partners != Partners::All) {
                        visit(a.max(b), a.min(b));
                    }
                    ControlFlow::<Infallible>::Continue(())
                },
            );
        } else {
            for group in groups.iter().map(|&group| group as usize) {
                let None =
                    tree.overlapping(&SimdAabb::load(&self.infos.get(group)?.bounds).to_aabb(), |item| {
                        visit(group, item.handle.index());
                        ControlFlow::<Infallible>::Continue(())
                    });
            }
        }
        stages.flush::<S>();
        Some(stages.tests)
    }
}
