//! Measuring where references lie, and dealing their centres into equal slots.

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

/// The sides of a box, negated, in both halves. They are held to 2¹⁵ cells.
#[inline(always)]
fn negated_sides(bounds: &GridBox) -> i16x8<Baseline> {
    let lanes = bounds.to_vector(baseline());
    lanes.saturating_add(swap_halves(lanes))
}

/// Where references lie, and how large they are.
pub(super) struct Spread {
    pub(super) centres: GridBox,
    /// The longest side of any of them, up to 2¹⁵.
    pub(super) largest: i32,
}

impl Spread {
    #[inline(always)]
    pub(super) fn of(references: &[Reference]) -> Self {
        let simd = baseline();
        let (mut centres, mut sides) = (GridBox::EMPTY.to_vector(simd), i16x8::splat(simd, 0));
        for reference in references {
            (centres, sides) =
                (centres.min(reference.centres(simd)), sides.min(negated_sides(&reference.bounds)));
        }
        // Hidden, or the compiler takes the vector apart inside the loop.
        let sides = core::hint::black_box(sides);
        let largest = -i32::from(sides[0].min(sides[1]).min(sides[2]));
        Self { centres: GridBox::from_vector(centres), largest }
    }

    /// Puts the references first that span most of the others' range, if they are few, and counts them. No plane
    /// parts such a one from the rest: it would swell every node on its way down.
    #[inline(always)]
    pub(super) fn set_aside_huge(&self, references: &mut [Reference]) -> Option<usize> {
        if references.len() < 32 || 4 * self.largest <= 3 * self.centres.longest_side().min(1 << 15) {
            return None;
        }
        let huge = partition(references, |reference| 2 * reference.bounds.longest_side() > self.largest);
        (1..=references.len() / 8).contains(&huge).then_some(huge)
    }
}

/// Deals centres into at most `2^BITS` slots on each axis.
pub(super) struct BinMapping<const BITS: u32> {
    low: i16x8<Baseline>,
    /// Brings the longest range under 256.
    shift: u32,
    scale: u16x8<Baseline>,
}

impl<const BITS: u32> BinMapping<BITS> {
    /// `slots` across each of `sides`, from the least corner of `centres`.
    #[inline(always)]
    pub(super) fn new(centres: &GridBox, sides: [i32; 3], slots: usize) -> Self {
        let simd = baseline();
        let shift = 24 - (sides[0] | sides[1] | sides[2] | 0xff).leading_zeros();
        let span = ((slots as u32) << (16 - BITS)) - 1;
        let scale = |side: i32| span.checked_div((side as u32 >> shift) + 1).unwrap_or(0) as u16;
        let scale =
            u16x8::load_array(simd, [scale(sides[0]), scale(sides[1]), scale(sides[2]), 0, 0, 0, 0, 0]);
        Self { low: centres.to_vector(simd), shift, scale }
    }

    /// The slots of a centre within the range.
    #[inline(always)]
    pub(super) fn slots(&self, centre: i16x8<Baseline>) -> [usize; 3] {
        let offset: u16x8<_> = (centre - self.low).bitcast();
        let slots = ((offset >> self.shift) * self.scale) >> (16 - BITS);
        [slots[0].into(), slots[1].into(), slots[2].into()]
    }

    /// The least centre along `axis` that falls in `slot` or a later one.
    #[inline(always)]
    pub(super) fn start_of(&self, axis: usize, slot: usize) -> i32 {
        let steps = ((slot as u32) << (16 - BITS)).div_ceil(u32::from(self.scale[axis % 4]).max(1));
        i32::from(self.low[axis % 4]) + (steps << self.shift) as i32
    }
}
