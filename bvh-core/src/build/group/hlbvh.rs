//! Morton treelets under a SAH top, after Garanzha, Pantaleoni and McAllister, "Simpler and Faster HLBVH with
//! Work Queues" (2011).

use super::{morton, top_down::split_down_to};
use crate::{
    build::{
        options::BuildOptions,
        reference::{Reference, union},
        run::{Run, UNSPLIT},
    },
    storage::{copy, take_mut},
};

/// Deals the items into treelets, and groups those. Their insides are left to the linear builder.
pub(super) fn begin(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    let len = run.len();
    // Huge items become a treelet of their own, and the rest is dealt without them.
    let axis_bits = (len.checked_ilog2()?.saturating_sub(5) / 2).clamp(1, 4);
    if !morton::sort(&mut run, axis_bits)? {
        let huge = run.next_split(1);
        morton::sort(&mut run.part(huge..len)?, axis_bits)?;
    }
    let count = run.gaps.iter().filter(|&&gap| gap != UNSPLIT).count();
    let spare = &mut core::mem::take(&mut run.spare);
    let (treelets, ranges): (&mut [Reference], &mut [[u32; 2]]) =
        (take_mut(spare, count)?, take_mut(spare, count)?);
    let dealt: &mut [Reference] = take_mut(spare, len)?;
    copy(run.references, dealt);
    let mut start = 0;
    for ((treelet, range), number) in treelets.iter_mut().zip(&mut *ranges).zip(0..) {
        let end = run.next_split(start + 1);
        (*treelet, *range) =
            (Reference::new(union(dealt.get(start..end)?), number), [start as u32, end as u32]);
        start = end;
    }

    let mut top = Run { references: &mut *treelets, gaps: run.gaps.get_mut(..count)?, ..Run::default() };
    top.clear();
    split_down_to(&mut top, 1, &options.with_leaf_size(1))?;
    // From the last treelet, so that each gap is read before its place is written.
    let mut position = len;
    for (turn, treelet) in treelets.iter().enumerate().rev() {
        let &[start, end] = ranges.get(treelet.item() as usize)?;
        let (gap, places) = (*run.gaps.get(turn)?, position - (end - start) as usize..position);
        position = places.start;
        copy(dealt.get(start as usize..end as usize)?, run.references.get_mut(places.clone())?);
        run.gaps.get_mut(places)?.fill(UNSPLIT);
        *run.gaps.get_mut(position)? = gap;
    }
    Some(())
}
