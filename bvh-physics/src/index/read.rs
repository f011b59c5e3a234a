//! Reading the index: for queries, and to check its rules.

use bvh_core::{Aabb, Flaw, Scalar, TreeView, simd::baseline, storage::take};

use super::{
    Cluster, Head, Place,
    cluster::{LANES, each_lane},
    tree_bytes,
};
use crate::bounds::Packed;

/// An index, borrowed for reading.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a, S: Scalar> {
    pub(crate) tree: TreeView<'a, S>,
    tree_bytes: &'a [u8],
    clusters: &'a [Cluster],
    heads: &'a [Head],
    places: &'a [Place],
}

impl<'a, S: Scalar> Reader<'a, S> {
    /// Cuts what [`Index::cut`](super::Index::cut) cuts.
    #[inline(always)]
    pub(crate) fn cut(memory: &mut &'a [u8], clusters: usize, items: usize) -> Option<Self> {
        let tree_bytes = take(memory, tree_bytes(clusters))?;
        Some(Self {
            tree: TreeView::over_trusted(tree_bytes, clusters),
            tree_bytes,
            clusters: take(memory, clusters)?,
            heads: take(memory, clusters)?,
            places: take(memory, items)?,
        })
    }

    pub(crate) fn empty() -> Self {
        Self { tree: TreeView::over_trusted(&[], 0), tree_bytes: &[], clusters: &[], heads: &[], places: &[] }
    }

    /// The items of a cluster whose boxes overlap `region`.
    #[inline(always)]
    pub(crate) fn items_in(
        &self,
        number: usize,
        region: &Aabb<S>,
    ) -> impl Iterator<Item = usize> + use<'a, S> {
        let found = self.clusters.get(number).zip(self.heads.get(number));
        let (items, mask) = found.map_or((&[0; LANES], 0), |(cluster, head)| {
            (&cluster.items, cluster.overlapping::<S, _>(baseline(), &Packed::of(region), head.used))
        });
        each_lane(mask).map(|lane| items[lane % LANES] as usize)
    }

    /// The box that `item` has here, if it is in the index.
    pub(crate) fn bounds(&self, item: usize) -> Option<Packed> {
        let place = self.places.get(item)?;
        self.heads.get(place.cluster()).filter(|head| head.used & place.bit() != 0)?;
        let cluster = self.clusters.get(place.cluster())?;
        (cluster.items[place.lane()] as usize == item).then(|| cluster.bounds(place.lane()))
    }

    /// Checks the tree and that it encloses each cluster, and counts the items.
    pub(crate) fn validate(&self) -> Result<usize, Flaw> {
        TreeView::<S>::over(self.tree_bytes, self.clusters.len())?;
        let mut items = 0;
        for (number, (head, cluster)) in self.heads.iter().zip(self.clusters).enumerate() {
            let item = self.tree.item_at(number);
            if item.is_some() != (head.used != 0) || head.marked != 0 {
                return Err(Flaw::ItemsDiffer);
            }
            if item.is_some_and(|item| !item.bounds.contains(&cluster.union::<S>().to_aabb())) {
                return Err(Flaw::ChildOutside);
            }
            items += head.used.count_ones() as usize;
        }
        Ok(items)
    }
}
