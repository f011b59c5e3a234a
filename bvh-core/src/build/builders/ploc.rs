//! Meister and Bittner, "Parallel Locally-Ordered Clustering for Bounding Volume Hierarchy Construction" (2018).

use super::binary_tree::{self, BinaryTree};
use crate::{
    build::{options::BuildOptions, record::BuildRecord, reference::Reference},
    invariant::Checked,
    storage::take_mut,
};

/// For each item: its share of the tree, and a cluster's nearest neighbour.
pub(super) const SCRATCH: usize = binary_tree::SCRATCH + size_of::<u64>();
/// How far along the Morton curve a cluster looks, each way.
const RADIUS: usize = 8;
/// If fewer than one in this many clusters merge in a round, the next round merges neighbours regardless.
const STALLED: usize = 64;

pub(super) fn begin(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    // LBVH puts the items in Morton order.
    record.finish_splitting(&options.with_leaf_size(1))?;
    let mut len = record.len();
    let nearest: &mut [u64] = take_mut(&mut record.scratch, len)?;
    let mut tree = BinaryTree::new(&mut record, len)?;
    // The tree has its own copy of the references, so these now hold the clusters: a box and a node each.
    for (position, cluster) in record.references.iter_mut().enumerate() {
        *cluster = Reference::new(cluster.bounds, tree.leaf(position, position + 1)?);
    }
    let mut stalled = false;
    while len > 1 {
        let (clusters, nearest) = (record.references.get_mut(..len)?, nearest.get_mut(..len)?);
        find_nearest(clusters, nearest)?;
        let partner = |position: usize| match stalled {
            false => Some(position + (nearest.get(position)? % 32) as usize - RADIUS),
            true => Some((position ^ 1).min(len - 1)),
        };
        let mut kept = 0;
        for position in 0..len {
            let (other, mut cluster) = (partner(position)?, *clusters.get(position)?);
            if other != position && partner(other)? == position {
                if other < position {
                    continue;
                }
                let inner = tree.new_inner();
                tree.join(inner, [cluster.item(), clusters.get(other)?.item()])?;
                cluster = Reference::new(tree.get(inner)?.bounds, inner);
            }
            *clusters.get_mut(kept)? = cluster;
            kept += 1;
        }
        (stalled, len) = (len - kept <= len / STALLED, kept);
    }
    tree.root = record.references.first()?.item();
    tree.flatten(&mut record)
}

/// Finds each cluster's nearest neighbour. From the top, its word holds the merged area, two tie-breaks, and in five
/// bits the neighbour's offset plus [`RADIUS`]. Ties go to the closest in order and then to even pairs, so the number
/// of equal boxes halves in each round.
fn find_nearest(clusters: &[Reference], nearest: &mut [u64]) -> Checked {
    nearest.fill(u64::MAX);
    for (position, cluster) in clusters.iter().enumerate() {
        let (own, later) = nearest.get_mut(position..)?.split_first_mut()?;
        let others = clusters.get(position + 1..)?.iter().zip(later).zip(1..RADIUS as u64 + 1);
        for ((other, its), distance) in others {
            let rank =
                cluster.bounds.union(&other.bounds).area() << 11 | distance << 6 | (position as u64 & 1) << 5;
            (*own, *its) = (
                (*own).min(rank | (RADIUS as u64 + distance)),
                (*its).min(rank | (RADIUS as u64 - distance)),
            );
        }
    }
    Some(())
}
