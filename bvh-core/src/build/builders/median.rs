//! Object median and spatial median splits, along the axis on which the centres lie farthest apart.

use super::bin_mapping::centres;
use crate::{
    build::{
        options::BuildOptions,
        reference::{Reference, longest_axis, partition},
    },
    invariant::Invariant,
};

/// Splits at the middle of the centres' range.
pub(crate) fn by_length(references: &mut [Reference], _: &BuildOptions) -> usize {
    let centres = centres(references.iter());
    let axis = longest_axis(&centres);
    let middle = centres.doubled_centre(axis) >> 1;
    partition(references, |reference| reference.centre(axis) <= middle)
}

/// Splits at the median, moved so that the first part fills whole blocks.
pub(super) fn by_count(references: &mut [Reference], options: &BuildOptions) -> usize {
    let centres = centres(references.iter());
    let axis = longest_axis(&centres);
    let half = (options.blocks(references.len() as u32 / 2) as usize) << (options.full_block() | 1).ilog2();
    // Finds the median by bisecting the range of centres, in linear time whatever the order of the input.
    let mut low = i32::from(centres.0[0][axis]);
    let mut high = low + centres.side(axis);
    let (mut undecided, mut wanted) = (references, half);
    while low < high && wanted > 0 && wanted < undecided.len() {
        let middle = (low + high) >> 1;
        let count = partition(undecided, |reference| reference.centre(axis) <= middle);
        let Some((first, second)) = undecided.split_at_mut_checked(count).asserted() else { break };
        if wanted < count {
            (undecided, high) = (first, middle);
        } else {
            (undecided, wanted, low) = (second, wanted - count, middle + 1);
        }
    }
    half
}
