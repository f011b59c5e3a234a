//! The linear builder of Lauterbach et al., "Fast BVH Construction on GPUs" (2009). Codes are only as long as
//! the run needs; items that share one are sorted again, on a curve through their own box.

use fearless_simd::prelude::*;

use super::{
    radix::{accumulate, claim},
    ruler::{Ruler, Spread, centres},
};
use crate::{
    build::{
        BuildOptions, Gap, Reference, Run, UNSPLIT,
        options::BLOCK,
        reference::{copy, longest_side, sample},
        run::below,
    },
    storage::take_mut,
    vector::baseline,
};

/// A copy of the reference, three words, and the counts.
pub(super) const SPARE_BYTES: usize = 40;
/// The longest run that is sorted in full, in the cache. Longer ones are first dealt into a few hundred parts.
const CACHED: usize = 1 << 14;
/// The most bits of a code that one pass sorts by.
const DIGIT_BITS: u32 = 12;

/// Each byte with two zeros after every bit.
static SPACED: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = table[byte / 2] << 3 | byte as u32 & 1;
        byte += 1;
    }
    table
};

pub(super) fn advance(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    let magnitude = run.len().checked_ilog2()?;
    // A surface meets about the square of the cells on an axis.
    let axis_bits = if run.len() > CACHED { ((magnitude - 9) / 2).min(4) } else { magnitude.div_ceil(2) };
    if sort(&mut run, axis_bits)? && run.len() <= CACHED && options.atom() == BLOCK {
        join_blocks(&mut run);
    }
    Some(())
}

/// Sorts and splits `run` by codes of 1 to 8 `axis_bits`; `false` if it set huge items aside instead.
pub(super) fn sort(run: &mut Run<'_>, axis_bits: u32) -> Option<bool> {
    let (len, depth, simd) = (run.len(), run.depth(), baseline());
    // Only the first sort on a grid, and those after it that may have met huge items, look at all the items.
    let centres = if depth > 2 {
        centres(sample(run.references, 64))
    } else {
        let spread = Spread::of(run.references);
        if let Some(huge) = spread.set_aside_huge(run.references) {
            *run.gaps.get_mut(huge)? = depth;
            return Some(false);
        }
        spread.centres
    };
    let ruler = Ruler::<8>::new(&centres, [longest_side(&centres); 3], 256);
    let (least, greatest) =
        (centres.to_vector(simd), -centres.to_vector(simd).slide::<4>(centres.to_vector(simd)));
    let bits = 3 * axis_bits.clamp(1, 8);
    let low_bits = if bits <= DIGIT_BITS && len >> (bits - 1) > 0 { 0 } else { bits / 2 };

    let spare = &mut &mut *run.spare;
    let low_starts: &mut [u32] = take_mut(spare, 1 << low_bits)?;
    let high_starts: &mut [u32] = take_mut(spare, 1 << (bits - low_bits))?;
    let (unsorted, codes): (&mut [Reference], &mut [u32]) = (take_mut(spare, len)?, take_mut(spare, len)?);
    let digits = |code: u32| ((code >> low_bits) as usize, (code & ((1 << low_bits) - 1)) as usize);
    low_starts.fill(0);
    high_starts.fill(0);
    copy(run.references, unsorted);
    for (reference, code) in unsorted.iter().zip(&mut *codes) {
        let [x, y, z] = ruler.slots(reference.centres(simd).max(least).min(greatest));
        // Levels are wide and flat more often than not, so y splits last.
        *code = (SPACED[x % 256] << 2 | SPACED[z % 256] << 1 | SPACED[y % 256]) >> (24 - bits);
        *high_starts.get_mut(digits(*code).0)? += 1;
        if low_bits > 0 {
            *low_starts.get_mut(digits(*code).1)? += 1;
        }
    }
    accumulate(high_starts);
    let gap = |before: u32, code: u32| match before ^ code {
        0 => UNSPLIT,
        differing => below(depth, (differing.leading_zeros() + bits - 32) as Gap),
    };

    if low_bits == 0 {
        for (reference, &code) in unsorted.iter().zip(&*codes) {
            *run.references.get_mut(claim(high_starts, code as usize)?)? = *reference;
        }
        let (mut start, mut before) = (0, 0);
        for (&end, code) in high_starts.iter().zip(0..) {
            if end > start {
                if start > 0 {
                    *run.gaps.get_mut(start as usize)? = gap(before, code);
                }
                (start, before) = (end, code);
            }
        }
        return Some(true);
    }
    let (order, sorted): (&mut [u32], &mut [u32]) = (take_mut(spare, len)?, take_mut(spare, len)?);
    accumulate(low_starts);
    for (&code, number) in codes.iter().zip(0..) {
        *order.get_mut(claim(low_starts, digits(code).1)?)? = number;
    }
    for &number in &*order {
        let code = *codes.get(number as usize)?;
        let position = claim(high_starts, digits(code).0)?;
        (*run.references.get_mut(position)?, *sorted.get_mut(position)?) =
            (*unsorted.get(number as usize)?, code);
    }
    for (between, &[before, code]) in run.gaps.iter_mut().skip(1).zip(sorted.array_windows()) {
        *between = gap(before, code);
    }
    Some(true)
}

/// Takes back the splits of subtrees that fit in a block, which saves the planner three quarters of its steps.
fn join_blocks(run: &mut Run<'_>) -> Option<()> {
    let inner = run.gaps.get_mut(1..)?;
    let padded = run.spare.get_mut(..inner.len() + 6)?;
    padded.fill(0);
    copy(inner, padded.get_mut(3..)?);
    for (gap, &[l3, l2, l1, own, r1, r2, r3]) in inner.iter_mut().zip(padded.array_windows()) {
        // A subtree ends at the nearest shallower gap on each side.
        let (l2, r2) = (l2.min(l1), r2.min(r1));
        let ends = l1.max(r3.min(r2)).min(l2.max(r2)).min(l3.min(l2).max(r1));
        *gap = if ends < own { UNSPLIT } else { own };
    }
    Some(())
}
