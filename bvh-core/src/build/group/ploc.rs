//! Meister and Bittner, "Parallel Locally-Ordered Clustering for Bounding Volume Hierarchy Construction" (2018).

use super::binary::{self, BinaryTree};
use crate::{
    build::{options::BuildOptions, reference::Reference, run::Run},
    storage::take_mut,
};

/// The tree, and each cluster's best offer.
pub(super) const SPARE_BYTES: usize = binary::SPARE_BYTES + size_of::<u64>();
/// How far along the Morton curve a cluster looks, each way.
const RADIUS: usize = 8;
/// If fewer than one in this many clusters merge in a round, the next round merges neighbours regardless.
const STALLED: usize = 64;

pub(super) fn begin(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    run.finish(&options.with_leaf_size(1))?;
    let (mut len, spare) = (run.len(), &mut core::mem::take(&mut run.spare));
    let offers: &mut [u64] = take_mut(spare, len)?;
    let mut tree = BinaryTree::new(run.references, run.references.len(), spare)?;
    // The tree has its own copy, so these now stand for the clusters, and their items are joints.
    for (position, cluster) in run.references.iter_mut().enumerate() {
        *cluster = Reference::new(cluster.bounds, tree.leaf(position, position + 1)?);
    }
    let mut stalled = false;
    while len > 1 {
        let (clusters, offers) = (run.references.get_mut(..len)?, offers.get_mut(..len)?);
        make_offers(clusters, offers)?;
        let partner = |position: usize| match stalled {
            false => Some(position + (offers.get(position)? % 32) as usize - RADIUS),
            true => Some((position ^ 1).min(len - 1)),
        };
        let mut kept = 0;
        for position in 0..len {
            let (other, mut cluster) = (partner(position)?, *clusters.get(position)?);
            if other != position && partner(other)? == position {
                if other < position {
                    continue;
                }
                let fork = tree.new_fork();
                tree.join(fork, [cluster.item(), clusters.get(other)?.item()])?;
                cluster = Reference::new(tree.get(fork)?.bounds, fork);
            }
            *clusters.get_mut(kept)? = cluster;
            kept += 1;
        }
        (stalled, len) = (len - kept <= len / STALLED, kept);
    }
    tree.root = run.references.first()?.item();
    tree.flatten(&mut run)
}

/// Gives each cluster its best merge: the area, then two tie-breaks, then the partner's offset plus [`RADIUS`] in
/// the lowest five bits. Ties go to the nearest and then to even pairs, so equal boxes halve in each round.
fn make_offers(clusters: &[Reference], offers: &mut [u64]) -> Option<()> {
    offers.fill(u64::MAX);
    for (position, cluster) in clusters.iter().enumerate() {
        let (own, later) = offers.get_mut(position..)?.split_first_mut()?;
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
