//! Morton clusters under a SAH top, after Garanzha, Pantaleoni and McAllister, "Simpler and Faster HLBVH with
//! Work Queues" (2011).

use super::{
    lbvh::{self, Outcome},
    top_down::split_down_to,
};
use crate::{
    build::{
        options::BuildOptions,
        record::{BuildRecord, UNSPLIT},
        reference::{Reference, union},
    },
    invariant::Checked,
    storage::{copy, take_mut},
};

/// Sorts the items into clusters by a short Morton code, and builds a SAH tree over those. LBVH does the rest.
pub(super) fn begin(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    let len = record.len();
    let axis_bits = (len.checked_ilog2()?.saturating_sub(5) / 2).clamp(1, 4);
    // Huge items become a cluster of their own, and the rest is sorted without them, whatever comes of that.
    if lbvh::sort(&mut record, axis_bits)? == Outcome::HugeSetAside {
        let huge = record.next_split(1);
        lbvh::sort(&mut record.slice(huge..len)?, axis_bits).map(drop)?;
    }
    let count = record.depths.iter().filter(|&&depth| depth != UNSPLIT).count();
    let clusters: &mut [Reference] = take_mut(&mut record.scratch, count)?;
    let ranges: &mut [[u32; 2]] = take_mut(&mut record.scratch, count)?;
    let sorted: &mut [Reference] = take_mut(&mut record.scratch, len)?;
    copy(record.references, sorted);
    let mut start = 0;
    for ((cluster, range), number) in clusters.iter_mut().zip(&mut *ranges).zip(0..) {
        let end = record.next_split(start + 1);
        (*cluster, *range) =
            (Reference::new(union(sorted.get(start..end)?), number), [start as u32, end as u32]);
        start = end;
    }

    let depths = record.depths.get_mut(..count)?;
    let mut top = BuildRecord { references: &mut *clusters, depths, ..BuildRecord::default() };
    top.clear();
    split_down_to(&mut top, 1, &options.with_leaf_size(1))?;
    // Expands each cluster to its items, the last first, so that each depth is read before it is overwritten.
    let mut position = len;
    for (index, cluster) in clusters.iter().enumerate().rev() {
        let &[start, end] = ranges.get(cluster.item() as usize)?;
        let (depth, places) = (*record.depths.get(index)?, position - (end - start) as usize..position);
        position = places.start;
        copy(sorted.get(start as usize..end as usize)?, record.references.get_mut(places.clone())?);
        record.depths.get_mut(places)?.fill(UNSPLIT);
        *record.depths.get_mut(position)? = depth;
    }
    Some(())
}
