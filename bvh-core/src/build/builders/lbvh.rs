//! LBVH, after Lauterbach et al., "Fast BVH Construction on GPUs" (2009). Morton codes are only as long as the number
//! of items needs. Items that share a code are sorted again, on a curve through their own box.

use fearless_simd::{prelude::*, u8x16};

use super::{
    bin_mapping::{BinMapping, ReferenceInfo, centres},
    radix_sort::counting_sort,
};
use crate::{
    build::{
        options::BuildOptions,
        record::{BuildRecord, SplitDepth, UNSPLIT, below},
        reference::{Reference, sample},
    },
    invariant::Checked,
    node::{MAX_LEAF, swap_halves},
    simd::baseline,
    storage::{copy, take_mut},
};

/// For each item: a copy of its reference, four words, and the counts.
pub(super) const SCRATCH: usize = 40;
/// The most items that are sorted in full, in the cache. More are first split into a few hundred ranges.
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

pub(super) fn advance(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    let magnitude = record.len().checked_ilog2()?;
    // A surface touches about `n²` of `n³` cells, so this gives about one item a cell.
    let axis_bits = if record.len() > CACHED { ((magnitude - 8) / 2).min(4) } else { magnitude / 2 };
    let is_sorted = sort(&mut record, axis_bits)? == Outcome::Sorted;
    if is_sorted && record.len() <= CACHED && options.full_block() == MAX_LEAF {
        join_blocks(&mut record)?;
    }
    Some(())
}

#[derive(PartialEq)]
pub(super) enum Outcome {
    Sorted,
    /// The only split is that between the huge items and the rest.
    HugeSetAside,
}

/// Sorts and splits `record` by Morton codes of 1 to 8 bits an axis.
pub(super) fn sort(record: &mut BuildRecord<'_>, axis_bits: u32) -> Checked<Outcome> {
    let (len, depth, simd) = (record.len(), record.next_depth(), baseline());
    // Huge items are looked for only near the root of a grid. Deeper down, centres are clamped to a sample's bounds.
    let centres = if depth > 2 {
        centres(sample(record.references, 64))
    } else {
        let info = ReferenceInfo::of(record.references);
        if let Some(huge) = info.set_aside_huge(record.references) {
            *record.depths.get_mut(huge)? = depth;
            return Some(Outcome::HugeSetAside);
        }
        info.centres
    };
    let mapping = BinMapping::<8>::new(&centres, [centres.longest_side(); 3], 256);
    let (min, max) = (centres.to_vector(simd), -swap_halves(centres.to_vector(simd)));
    let bits = 3 * axis_bits.clamp(1, 8);
    let low_bits = if bits <= DIGIT_BITS && len >> (bits - 1) > 0 { 0 } else { bits / 2 };

    let scratch = &mut &mut *record.scratch;
    let counts: &mut [u32] = take_mut(scratch, 1 << (bits - low_bits))?;
    let (unsorted, codes): (&mut [Reference], &mut [u32]) =
        (take_mut(scratch, len)?, take_mut(scratch, len)?);
    let ranks: &mut [u32] = take_mut(scratch, len)?;
    let dropped = 24 - bits;
    for ((&reference, copy), code) in record.references.iter().zip(&mut *unsorted).zip(&mut *codes) {
        let [x, y, z] = mapping.bins(reference.centres(simd).max(min).min(max));
        // Game levels are mostly wide and flat, so y splits last.
        (*copy, *code) =
            (reference, (SPACED[x % 256] * 4 + SPACED[z % 256] * 2 + SPACED[y % 256]) >> dropped);
    }
    // Two neighbours split at the highest bit in which their codes differ.
    let depth_between = |before: u32, code: u32| match before ^ code {
        0 => UNSPLIT,
        differing => below(depth, (differing.leading_zeros() + bits - 32) as SplitDepth),
    };

    // A radix sort, in one pass or two.
    if low_bits == 0 {
        let items = codes.iter().copied().zip(unsorted.iter());
        counting_sort(items, counts, ranks, |position, reference| {
            record.references.get_mut(position).map(|to| *to = *reference)
        })?;
        let ends = counts.iter().skip(1).copied().chain([len as u32]);
        let filled = counts.iter().zip(ends).zip(0..).filter(|((start, end), _)| **start < *end);
        let mut previous = None;
        for ((&start, _), code) in filled {
            if let Some(before) = previous.replace(code) {
                *record.depths.get_mut(start as usize)? = depth_between(before, code);
            }
        }
        return Some(Outcome::Sorted);
    }
    let half_sorted: &mut [[u32; 2]] = take_mut(scratch, len)?;
    let items =
        codes.iter().zip(0..len as u32).map(|(&code, number)| (code % (1 << low_bits), [code, number]));
    counting_sort(items, counts.get_mut(..1 << low_bits)?, ranks, |position, item| {
        half_sorted.get_mut(position).map(|to| *to = item)
    })?;
    let items = half_sorted.iter().map(|&item| (item[0] >> low_bits, item));
    counting_sort(items, counts, ranks, |position, [code, number]| {
        (*record.references.get_mut(position)?, *codes.get_mut(position)?) =
            (*unsorted.get(number as usize)?, code);
        Some(())
    })?;
    for (split, &[before, code]) in record.depths.iter_mut().skip(1).zip(codes.array_windows()) {
        *split = depth_between(before, code);
    }
    Some(Outcome::Sorted)
}

/// Removes the splits inside subtrees that fit in a leaf, which saves the collapse most of its steps.
fn join_blocks(record: &mut BuildRecord<'_>) -> Checked {
    const REACH: usize = MAX_LEAF - 1;
    const WIDTH: usize = 16;
    let (inner, simd) = (record.depths.get_mut(1..)?, baseline());
    let padded = record.scratch.get_mut(..inner.len() + 2 * REACH + WIDTH)?;
    padded.fill(0);
    copy(inner, padded.get_mut(REACH..)?);
    for (depths, start) in inner.chunks_mut(WIDTH).zip((0..).step_by(WIDTH)) {
        let window: &[SplitDepth; 2 * REACH + WIDTH] = padded.get(start..)?.first_chunk()?;
        let at = |offset: usize| u8x16::from_slice(simd, &window[offset..offset + WIDTH]);
        // A subtree ends at the nearest shallower split on each side. `before[n]` is the shallowest within `n + 1`.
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
        match depths.first_chunk_mut() {
            Some(whole) => *whole = joined,
            None => copy(&joined, depths),
        }
    }
    Some(())
}
