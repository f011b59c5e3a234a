//! Reading the index: for queries, and to check its rules.

use core::ops::ControlFlow;

use bvh_core::{
    Aabb, Flaw, Scalar, StepCounter, TreeView,
    simd::baseline,
    simd_aabb::{AabbBits, SimdAabb},
    storage::take,
    tree::Item,
};

use super::{
    Cluster, ClusterInfo, Place,
    cluster::{CLUSTER_SIZE, each_lane},
    tree_bytes,
};
use crate::invariant::{Checked, asserted};

/// An index, borrowed for reading.
#[derive(Clone, Copy)]
pub(crate) struct IndexView<'a, S: Scalar> {
    pub(crate) tree: TreeView<'a, S>,
    tree_bytes: &'a [u8],
    clusters: &'a [Cluster],
    infos: &'a [ClusterInfo],
    places: &'a [Place],
}

impl<'a, S: Scalar> IndexView<'a, S> {
    /// As [`Index::from_bytes`](super::Index::from_bytes), but for the list of marked clusters at the end.
    #[inline(always)]
    pub(crate) fn from_bytes(memory: &mut &'a [u8], clusters: usize, items: usize) -> Checked<Self> {
        let tree_bytes = take(memory, tree_bytes(clusters))?;
        Some(Self {
            tree: TreeView::over_trusted(tree_bytes, clusters),
            tree_bytes,
            clusters: take(memory, clusters)?,
            infos: take(memory, clusters)?,
            places: take(memory, items)?,
        })
    }

    pub(crate) fn empty() -> Self {
        Self { tree: TreeView::over_trusted(&[], 0), tree_bytes: &[], clusters: &[], infos: &[], places: &[] }
    }

    /// The cluster that an item of the tree stands for, and its used lanes.
    #[inline(always)]
    fn cluster(&self, item: &Item<S>) -> Option<(&'a Cluster, u16)> {
        let number = item.handle.index();
        asserted(self.clusters.get(number).zip(self.infos.get(number)))
            .map(|(cluster, info)| (cluster, info.used))
    }

    /// The items of a cluster.
    #[inline(always)]
    pub(crate) fn items(&self, cluster: &Item<S>) -> impl Iterator<Item = usize> + use<'a, S> {
        let (items, lanes) =
            self.cluster(cluster).map_or((&[0; CLUSTER_SIZE], 0), |(cluster, used)| (&cluster.items, used));
        each_lane(lanes).map(|lane| items[lane] as usize)
    }

    /// Those of them whose boxes overlap `region`.
    #[inline(always)]
    pub(crate) fn items_in(
        &self,
        cluster: &Item<S>,
        region: &Aabb<S>,
    ) -> impl Iterator<Item = usize> + use<'a, S> {
        let (items, lanes) = self.cluster(cluster).map_or((&[0; CLUSTER_SIZE], 0), |(cluster, used)| {
            (&cluster.items, cluster.overlapping::<S, _>(baseline(), &bits(region), used))
        });
        each_lane(lanes).map(|lane| items[lane] as usize)
    }

    /// Hands `visit` each two items whose boxes overlap, once, until it breaks. `tree` is [`Self::tree`], metered by
    /// `counter`. Unlike [`Index::search`](super::Index::search) it needs no marks, and so writes nothing.
    #[inline(always)]
    pub(crate) fn pairs<C: StepCounter, B>(
        &self,
        tree: &TreeView<'_, S, C>,
        counter: C,
        mut visit: impl FnMut([u32; 2]) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut between = |a: &Item<S>, b: &Item<S>| {
            let Some(((ours, our_lanes), (theirs, their_lanes))) = self.cluster(a).zip(self.cluster(b))
            else {
                return ControlFlow::Continue(());
            };
            for lane in each_lane(ours.overlapping::<S, _>(baseline(), &bits(&b.bounds), our_lanes)) {
                // Within one cluster, each item meets only those before it.
                let wanted = their_lanes & (u16::from(a.handle == b.handle) << lane).wrapping_sub(1);
                for other in each_lane(theirs.overlapping::<S, _>(baseline(), &ours.bounds(lane), wanted)) {
                    visit([ours.items[lane], theirs.items[other]])?;
                }
            }
            ControlFlow::Continue(())
        };
        let mut clusters = tree.items().take_while(|_| counter.items(1));
        clusters
            .try_for_each(|cluster| between(&cluster, &cluster))
            .break_value()
            .or_else(|| tree.pairs(between))
    }

    /// The box that `item` has here, if it is in the index. Its place is not trusted.
    pub(crate) fn bounds(&self, item: usize) -> Result<Option<SimdAabb<S>>, Flaw> {
        let Some(place) = self.places.get(item).filter(|&&place| place != Place::NOWHERE) else {
            return Ok(None);
        };
        match self.clusters.get(place.cluster()).zip(self.infos.get(place.cluster())) {
            Some((cluster, info))
                if info.used & place.bit() != 0 && cluster.items[place.lane()] as usize == item =>
            {
                Ok(Some(SimdAabb::load(&cluster.bounds(place.lane()))))
            }
            _ => Err(Flaw::ItemsDiffer),
        }
    }

    /// Checks the tree, that it encloses each cluster and that unused lanes are empty, and counts the items.
    pub(crate) fn validate(&self) -> Result<usize, Flaw> {
        let (tree, mut items) = (TreeView::<S>::over(self.tree_bytes, self.clusters.len())?, 0);
        for (number, (info, cluster)) in self.infos.iter().zip(self.clusters).enumerate() {
            let item = tree.item_at(number);
            let is_empty = |lane| SimdAabb::<S>::load(&cluster.bounds(lane)).is_identical(&SimdAabb::empty());
            let has_strays = info.used != 0 && !each_lane(!info.used).all(is_empty);
            if item.is_some() != (info.used != 0) || info.marked != 0 || has_strays {
                return Err(Flaw::ItemsDiffer);
            }
            if item.is_some_and(|item| !item.bounds.contains(&cluster.union::<S>().to_aabb())) {
                return Err(Flaw::ChildOutside);
            }
            items += info.used.count_ones() as usize;
        }
        Ok(items)
    }
}

#[cfg(feature = "alloc")]
impl<S: Scalar> super::Index<'_, S> {
    /// Makes an empty index a copy of `old`, which has room for no more clusters or items.
    pub(crate) fn copy_from(&mut self, old: &IndexView<'_, S>) -> Checked {
        use bvh_core::storage::copy;
        copy(old.clusters, self.clusters);
        copy(old.infos, self.infos);
        copy(old.places, self.places);
        self.tree.copy_from(old.tree_bytes, old.clusters.len()).ok()
    }
}

#[inline(always)]
fn bits<S: Scalar>(bounds: &Aabb<S>) -> AabbBits {
    bytemuck::must_cast(bounds.corners())
}
