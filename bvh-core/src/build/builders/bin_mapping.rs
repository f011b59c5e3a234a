//! Measuring where references lie, and mapping their centres to equal bins.

use fearless_simd::{i16x8, prelude::*, u16x8};

use crate::{
    build::reference::{Reference, partition},
    node::{GridBox, swap_halves},
    simd::{Baseline, baseline},
};

/// The box around the references' centres.
#[inline(always)]
pub(super) fn centres<'a>(references: impl Iterator<Item = &'a Reference>) -> GridBox {
    let simd = baseline();
    let empty = GridBox::EMPTY.to_vector(simd);
    GridBox::from_vector(references.fold(empty, |centres, reference| centres.min(reference.centres(simd))))
}

/// The sides of a box, negated, in both halves. They saturate at 2¹⁵ cells.
#[inline(always)]
fn negated_sides(bounds: &GridBox) -> i16x8<Baseline> {
    let lanes = bounds.to_vector(baseline());
    lanes.saturating_add(swap_halves(lanes))
}

/// Where references lie and how large they are, like Embree's `PrimInfo`.
pub(super) struct ReferenceInfo {
    pub(super) centres: GridBox,
    /// The longest side of any of them, up to 2¹⁵.
    pub(super) max_side: i32,
}

impl ReferenceInfo {
    #[inline(always)]
    pub(super) fn of(references: &[Reference]) -> Self {
        let simd = baseline();
        let (mut centres, mut sides) = (GridBox::EMPTY.to_vector(simd), i16x8::splat(simd, 0));
        for reference in references {
            (centres, sides) =
                (centres.min(reference.centres(simd)), sides.min(negated_sides(&reference.bounds)));
        }
        // Without this, the compiler splits the vector into scalars inside the loop.
        let sides = core::hint::black_box(sides);
        let max_side = -i32::from(sides[0].min(sides[1]).min(sides[2]));
        Self { centres: GridBox::from_vector(centres), max_side }
    }

    /// Moves *huge* references to the front and counts them, if there are a few. Those span most of the others' range:
    /// no plane separates one from the rest, so it would enlarge every node above it.
    #[inline(always)]
    pub(super) fn set_aside_huge(&self, references: &mut [Reference]) -> Option<usize> {
        if references.len() < 32 || 4 * self.max_side <= 3 * self.centres.longest_side().min(1 << 15) {
            return None;
        }
        let huge = partition(references, |reference| 2 * reference.bounds.longest_side() > self.max_side);
        (1..=references.len() / 8).contains(&huge).then_some(huge)
    }
}

/// Maps centres to at most `2^BITS` bins on each axis.
pub(super) struct BinMapping<const BITS: u32> {
    low: i16x8<Baseline>,
    /// Brings the longest range under 256.
    shift: u32,
    scale: u16x8<Baseline>,
}

impl<const BITS: u32> BinMapping<BITS> {
    /// `bins` across each of `sides`, from the minimum corner of `centres`.
    #[inline(always)]
    pub(super) fn new(centres: &GridBox, sides: [i32; 3], bins: usize) -> Self {
        let simd = baseline();
        let shift = 24 - (sides[0] | sides[1] | sides[2] | 0xff).leading_zeros();
        let span = ((bins as u32) << (16 - BITS)) - 1;
        let scale = |side: i32| span.checked_div((side as u32 >> shift) + 1).unwrap_or(0) as u16;
        let scale =
            u16x8::load_array(simd, [scale(sides[0]), scale(sides[1]), scale(sides[2]), 0, 0, 0, 0, 0]);
        Self { low: centres.to_vector(simd), shift, scale }
    }

    /// The bins of a centre within the range.
    #[inline(always)]
    pub(super) fn bins(&self, centre: i16x8<Baseline>) -> [usize; 3] {
        let offset: u16x8<_> = (centre - self.low).bitcast();
        let bins = ((offset >> self.shift) * self.scale) >> (16 - BITS);
        [bins[0].into(), bins[1].into(), bins[2].into()]
    }

    /// The least centre along `axis` that falls in `bin` or a later one.
    #[inline(always)]
    pub(super) fn start_of(&self, axis: usize, bin: usize) -> i32 {
        let steps = ((bin as u32) << (16 - BITS)).div_ceil(u32::from(self.scale[axis % 4]).max(1));
        i32::from(self.low[axis % 4]) + (steps << self.shift) as i32
    }
}
