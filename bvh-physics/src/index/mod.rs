//! The index: a [`Tree`] whose items are clusters of up to sixteen boxes. It knows boxes and item numbers, never
//! bodies.
//!
//! A cluster's number is its index in the tree, and its box there is the union of its lanes. Lanes are exact, so
//! the tree's grid only has to tell clusters apart.

mod cluster;
mod edit;
mod pack;
mod read;
mod search;
mod stages;

use bvh_core::{
    Scalar, Tree,
    simd_aabb::AabbBits,
    storage::{Lent, take_mut},
    tree,
};
use bytemuck::{Pod, Zeroable};

use self::cluster::Cluster;
pub(crate) use self::{
    cluster::CLUSTER_SIZE,
    edit::OutOfClusters,
    pack::{Centroid, packed_clusters},
    read::IndexView,
    search::{Partners, SearchCost},
    stages::Sink,
};
use crate::invariant::Checked;

/// A lane of a cluster. Zero is nowhere.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
struct Place(u32);

impl Place {
    const NOWHERE: Self = Self(0);

    #[inline(always)]
    fn new(cluster: usize, lane: usize) -> Self {
        Self(((cluster + 1) * CLUSTER_SIZE + lane) as u32)
    }

    /// Past any cluster for [`Self::NOWHERE`].
    #[inline(always)]
    fn cluster(self) -> usize {
        (self.0 as usize / CLUSTER_SIZE).wrapping_sub(1)
    }

    #[inline(always)]
    fn lane(self) -> usize {
        self.0 as usize % CLUSTER_SIZE
    }

    #[inline(always)]
    fn bit(self) -> u16 {
        1 << self.lane()
    }
}

/// What is known of a cluster besides its lanes. The masks have a bit for each lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ClusterInfo {
    /// The box around the marked lanes during a search, and around all of them during a refit.
    bounds: AabbBits,
    /// The bits of the longest side of its box.
    side: u32,
    used: u16,
    /// The items that the next search starts from. Zero between updates.
    marked: u16,
}

pub(crate) struct Index<'a, S> {
    tree: Tree<Lent<'a>, S>,
    clusters: &'a mut [Cluster],
    infos: &'a mut [ClusterInfo],
    /// Where each item is.
    places: &'a mut [Place],
    /// The clusters that have a marked lane are the first `marked` of these.
    groups: &'a mut [u32],
    marked: usize,
}

/// The tree's share of [`bytes`], in whole cache lines.
const fn tree_bytes(clusters: usize) -> usize {
    (tree::bytes(clusters) - bvh_core::storage::ALIGN).next_multiple_of(64)
}

/// The size of an index of so many `clusters` and `items`.
pub(crate) const fn bytes(clusters: usize, items: usize) -> usize {
    let a_cluster = size_of::<Cluster>() + size_of::<ClusterInfo>() + size_of::<u32>();
    tree_bytes(clusters) + clusters * a_cluster + items * size_of::<Place>()
}

impl<'a, S: Scalar> Index<'a, S> {
    /// Takes [`bytes`] off the front of `memory`, which is aligned. Zeros are an empty index.
    #[inline(always)]
    pub(crate) fn from_bytes(memory: &mut &'a mut [u8], clusters: usize, items: usize) -> Checked<Self> {
        Some(Self {
            tree: Tree::over_trusted(Lent::resume(take_mut(memory, tree_bytes(clusters))?, clusters)),
            clusters: take_mut(memory, clusters)?,
            infos: take_mut(memory, clusters)?,
            places: take_mut(memory, items)?,
            groups: take_mut(memory, clusters)?,
            marked: 0,
        })
    }

    /// Makes `item` one of those that the next search starts from, if it is in the index.
    #[inline(always)]
    pub(crate) fn mark(&mut self, item: usize) -> Checked {
        let place = *self.places.get(item)?;
        if place == Place::NOWHERE { Some(()) } else { self.mark_lanes(place.cluster(), place.bit()) }
    }

    #[inline(always)]
    fn mark_lanes(&mut self, number: usize, lanes: u16) -> Checked {
        let info = self.infos.get_mut(number)?;
        if info.marked == 0 && lanes != 0 {
            *self.groups.get_mut(self.marked)? = number as u32;
            self.marked += 1;
        }
        info.marked |= lanes;
        Some(())
    }

    /// The bits of the longest side of the cluster that holds `item`, which tell how crowded it is there. `None` if it
    /// is not in the index.
    #[inline(always)]
    pub(crate) fn cluster_side(&self, item: usize) -> Option<u32> {
        Some(self.infos.get(self.places.get(item)?.cluster())?.side)
    }

    /// Empties the tree, whatever its bytes are.
    pub(crate) fn reset(&mut self) {
        self.tree.reset();
    }
}
