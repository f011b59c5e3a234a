//! The binned surface-area heuristic of Wald, "On fast Construction of SAH-based Bounding Volume
//! Hierarchies" (2007).

use super::reference::{Reference, partition};
use crate::grid::GridBox;

const BINS: usize = 16;

/// Splits where the expected cost is least, counting whole leaves of `leaf_size`. Returns the length of the first
/// part, which is zero if all centres are equal.
pub(super) fn split(references: &mut [Reference], leaf_size: usize) -> usize {
    let leaves = |count: u32| u64::from(count.div_ceil(leaf_size.max(1) as u32));
    let mut best = None;
    let mut least = u64::MAX;
    for axis in 0..3 {
        let centres = references.iter().map(|reference| reference.bounds.doubled_centre(axis));
        let (low, high) = centres.fold((i32::MAX, i32::MIN), |(low, high), c| (low.min(c), high.max(c)));
        let scale = ((BINS as u32) << 20) / (high.abs_diff(low).saturating_add(1));
        let bin_of = move |reference: &Reference| {
            (((reference.bounds.doubled_centre(axis) - low) as u32 * scale) >> 20) as usize % BINS
        };
        let mut bins = [(GridBox::EMPTY, 0_u32); BINS];
        for reference in references.iter() {
            let (bounds, count) = &mut bins[bin_of(reference)];
            (*bounds, *count) = (bounds.union(&reference.bounds), *count + 1);
        }
        let mut costs = [0; BINS];
        let (mut bounds, mut count) = (GridBox::EMPTY, 0);
        for (bin, cost) in bins.iter().zip(&mut costs).rev() {
            (bounds, count) = (bounds.union(&bin.0), count + bin.1);
            *cost = bounds.area() * leaves(count);
        }
        (bounds, count) = (GridBox::EMPTY, 0);
        for (last, (bin, rest)) in bins.iter().zip(&costs[1..]).enumerate() {
            (bounds, count) = (bounds.union(&bin.0), count + bin.1);
            let cost = bounds.area() * leaves(count) + rest;
            if cost < least && count > 0 && *rest > 0 {
                (least, best) = (cost, Some((bin_of, last)));
            }
        }
    }
    best.map_or(0, |(bin_of, last)| partition(references, |reference| bin_of(reference) <= last))
}
