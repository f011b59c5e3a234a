//! The binned surface-area heuristic of Wald, "On fast Construction of SAH-based Bounding Volume
//! Hierarchies" (2007).

use super::bin_mapping::{BinMapping, ReferenceInfo};
use crate::{
    build::{
        options::BuildOptions,
        reference::{Reference, partition, sample},
    },
    node::GridBox,
    simd::baseline,
};

/// If all references are small, a sample of about this many is binned.
const SAMPLES: usize = 128;
/// References are small if this many of the largest fit across their range.
const SMALL_ACROSS: i32 = 8;

/// Splits where the expected cost is least, with up to `BINS` bins on each axis.
pub(super) fn split<const BINS: usize>(references: &mut [Reference], options: &BuildOptions) -> usize {
    let info = ReferenceInfo::of(references);
    if let Some(huge) = info.set_aside_huge(references) {
        return huge;
    }
    let (simd, centres) = (baseline(), &info.centres);
    let used = options.bins().min(3 + references.len() / 4).min(BINS);
    let mapping = BinMapping::<6>::new(centres, [centres.side(0), centres.side(1), centres.side(2)], used);
    // Built as constants, or the compiler makes a second copy on the stack.
    let mut boxes = const { [[GridBox::EMPTY; BINS]; 3] };
    let mut counts = const { [[0; BINS]; 3] };
    let all_small = SMALL_ACROSS * info.max_side <= centres.longest_side();
    for reference in sample(references, if all_small { SAMPLES } else { usize::MAX }) {
        let [x, y, z] = mapping.bins(reference.centres(simd));
        for (axis, bin) in [(0, x % BINS), (1, y % BINS), (2, z % BINS)] {
            boxes[axis][bin] = boxes[axis][bin].union(&reference.bounds);
            counts[axis][bin] += 1;
        }
    }
    let mut best = (u64::MAX, 0, 0);
    for axis in 0..3 {
        let (cost, bin) = cheapest(&boxes[axis], &counts[axis], &counts[axis], used, options);
        if cost < best.0 {
            best = (cost, axis, bin);
        }
    }
    let (axis, boundary) = (best.1, mapping.start_of(best.1, best.2));
    partition(references, |reference| reference.centre(axis) < boundary)
}

/// The least cost of a split between the first `used` bins, and the first bin after it. An item counts on the first
/// side from the bin that it `enters`, and on the second up to the one that it `exits`.
#[inline(always)]
pub(super) fn cheapest<const BINS: usize>(
    boxes: &[GridBox; BINS],
    enters: &[u32; BINS],
    exits: &[u32; BINS],
    used: usize,
    options: &BuildOptions,
) -> (u64, usize) {
    // A side with no items costs more than any real split.
    let cost =
        |bounds: &GridBox, count| if count == 0 { 1 << 62 } else { bounds.area() * options.blocks(count) };
    let (mut second, used) = ([0; BINS], used.min(BINS));
    let (mut bounds, mut count) = (GridBox::EMPTY, 0);
    for bin in (1..used).rev().map(|bin| bin % BINS) {
        (bounds, count) = (bounds.union(&boxes[bin]), count + exits[bin]);
        second[bin] = cost(&bounds, count);
    }
    let mut best = (u64::MAX, 0);
    (bounds, count) = (GridBox::EMPTY, 0);
    for bin in 1..used {
        (bounds, count) = (bounds.union(&boxes[(bin - 1) % BINS]), count + enters[(bin - 1) % BINS]);
        let total = cost(&bounds, count) + second[bin % BINS];
        best = core::hint::select_unpredictable(total < best.0, (total, bin), best);
    }
    best
}
