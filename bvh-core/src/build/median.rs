//! Halving by count, which also serves the other builders when they cannot split or run short of depth.

use super::reference::{Reference, partition};
use crate::grid::GridBox;

/// Puts the lower half along the longest side of `bounds` first, and returns its length.
pub(super) fn split(references: &mut [Reference], bounds: &GridBox) -> usize {
    let axis = (0..3).max_by_key(|&axis| bounds.side(axis)).unwrap_or(0) % 3;
    let half = references.len() / 2;
    // Selects by the bits of the centre, highest first: linear whatever the order of the input.
    let (mut undecided, mut wanted) = (references, half);
    for bit in (0..17).rev() {
        let is_low =
            |reference: &Reference| (reference.bounds.doubled_centre(axis) + 0x1_0000) >> bit & 1 == 0;
        let count = partition(undecided, is_low);
        let Some((low, high)) = undecided.split_at_mut_checked(count) else { break };
        (undecided, wanted) = if wanted < count { (low, wanted) } else { (high, wanted - count) };
        if wanted == 0 {
            break;
        }
    }
    half
}
