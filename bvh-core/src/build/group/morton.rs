//! The linear builder of Lauterbach et al., "Fast BVH Construction on GPUs" (2009). Codes are only as long as
//! the run needs; items that share one are sorted again, on a curve through their own box.

use fearless_simd::{prelude::*, u8x16};

use super::{
    mapping::{BinMapping, Spread, centres},
    radix::deal,
};
use crate::{
    build::{
        options::BuildOptions,
        reference::{Reference, sample},
        run::{Gap, Run, UNSPLIT, below},
    },
    node::{MAX_LEAF, swap_halves},
    simd::baseline,
    storage::{copy, take_mut},
};

/// A copy of the reference, four words, and the counts.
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
    let axis_bits = if run.len() > CACHED { ((magnitude - 8) / 2).min(4) } else { magnitude / 2 };
    if sort(&mut run, axis_bits)? && run.len() <= CACHED && options.full_block() == MAX_LEAF {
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
    let mapping = BinMapping::<8>::new(&centres, [centres.longest_side(); 3], 256);
    let (least, greatest) = (centres.to_vector(simd), -swap_halves(centres.to_vector(simd)));
    let bits = 3 * axis_bits.clamp(1, 8);
    let low_bits = if bits <= DIGIT_BITS && len >> (bits - 1) > 0 { 0 } else { bits / 2 };

    let spare = &mut &mut *run.spare;
    let counts: &mut [u32] = take_mut(spare, 1 << (bits - low_bits))?;
    let (unsorted, codes): (&mut [Reference], &mut [u32]) = (take_mut(spare, len)?, take_mut(spare, len)?);
    let ranks: &mut [u32] = take_mut(spare, len)?;
    let dropped = 24 - bits;
    for ((&reference, copy), code) in run.references.iter().zip(&mut *unsorted).zip(&mut *codes) {
        let [x, y, z] = mapping.slots(reference.centres(simd).max(least).min(greatest));
        // Levels are wide and flat more often than not, so y splits last.
        (*copy, *code) =
            (reference, (SPACED[x % 256] * 4 + SPACED[z % 256] * 2 + SPACED[y % 256]) >> dropped);
    }
    let gap = |before: u32, code: u32| match before ^ code {
        0 => UNSPLIT,
        differing => below(depth, (differing.leading_zeros() + bits - 32) as Gap),
    };

    if low_bits == 0 {
        let items = codes.iter().copied().zip(unsorted.iter());
        deal(items, counts, ranks, |position, reference| {
            run.references.get_mut(position).map(|to| *to = *reference)
        })?;
        let ends = counts.iter().skip(1).copied().chain([len as u32]);
        let filled = counts.iter().zip(ends).zip(0..).filter(|((start, end), _)| **start < *end);
        filled.fold(None, |before, ((&start, _), code)| {
            if let Some((before, between)) = before.zip(run.gaps.get_mut(start as usize)) {
                *between = gap(before, code);
            }
            Some(code)
        });
        return Some(true);
    }
    let half_sorted: &mut [[u32; 2]] = take_mut(spare, len)?;
    let items =
        codes.iter().zip(0..len as u32).map(|(&code, number)| (code % (1 << low_bits), [code, number]));
    deal(items, counts.get_mut(..1 << low_bits)?, ranks, |position, item| {
        half_sorted.get_mut(position).map(|to| *to = item)
    })?;
    let items = half_sorted.iter().map(|&item| (item[0] >> low_bits, item));
    deal(items, counts, ranks, |position, [code, number]| {
        (*run.references.get_mut(position)?, *codes.get_mut(position)?) =
            (*unsorted.get(number as usize)?, code);
        Some(())
    })?;
    for (between, &[before, code]) in run.gaps.iter_mut().skip(1).zip(codes.array_windows()) {
        *between = gap(before, code);
    }
    Some(true)
}

/// Takes back the splits of subtrees that fit in a leaf, which saves the planner most of its steps.
fn join_blocks(run: &mut Run<'_>) -> Option<()> {
    const REACH: usize = MAX_LEAF - 1;
    const WIDTH: usize = 16;
    let (inner, simd) = (run.gaps.get_mut(1..)?, baseline());
    let padded = run.spare.get_mut(..inner.len() + 2 * REACH + WIDTH)?;
    padded.fill(0);
    copy(inner, padded.get_mut(REACH..)?);
    for (gaps, start) in inner.chunks_mut(WIDTH).zip((0..).step_by(WIDTH)) {
        let window: &[Gap; 2 * REACH + WIDTH] = padded.get(start..)?.first_chunk()?;
        let at = |offset: usize| u8x16::from_slice(simd, &window[offset..offset + WIDTH]);
        // A subtree ends at the nearest shallower gap on each side. `before[n]` is the shallowest within `n + 1`.
        let mut before = [at(REACH - 1); REACH];
        for n in 1..REACH {
            before[n] = before[n - 1].min(at(REACH - 1 - n));
        }
        let (mut after, mut ends) = (u8x16::splat(simd, UNSPLIT), u8x16::splat(simd, UNSPLIT));
        for n in 0..REACH {
            after = after.min(at(REACH + 1 + n));
            ends = ends.min(after.max(before[REACH - 1 - n]));
        }
        let joined = ends.simd_lt(at(REACH)).select(u8x16::splat(simd, UNSPLIT), at(REACH)).to_array();
        match gaps.first_chunk_mut() {
            Some(whole) => *whole = joined,
            None => copy(&joined, gaps),
        }
    }
    Some(())
}
