//! Q16.16 coordinates.

use fixed::types::I16F16;

use crate::math::number::{Cells, Number};

const FRACTION_BITS: i32 = 16;
const FARTHEST_CELL: i32 = 1 << 30;

impl Number for I16F16 {
    type Vector = [Self; 3];

    const IS_FLOAT: bool = false;
    const ZERO: Self = Self::ZERO;
    const ONE: Self = Self::ONE;
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
    const UNLIMITED: Self = Self::MAX;
    const LIMIT: Self = Self::from_bits(1024 << FRACTION_BITS);

    fn from_f32(value: f32) -> Option<Self> {
        if value == f32::INFINITY { Some(Self::UNLIMITED) } else { Self::checked_from_num(value) }
    }

    fn to_f32(self) -> f32 {
        self.to_bits() as f32 / 65536.0
    }

    #[inline(always)]
    fn saturating_add(self, other: Self) -> Self {
        Self::saturating_add(self, other)
    }

    #[inline(always)]
    fn saturating_sub(self, other: Self) -> Self {
        Self::saturating_sub(self, other)
    }

    #[inline(always)]
    fn is_within_limit(self) -> bool {
        self.saturating_abs() <= Self::LIMIT
    }
}

#[inline(always)]
fn cell_below(bits: i32, exponent: i32) -> i32 {
    bits.wrapping_shr((exponent + FRACTION_BITS) as u32).clamp(-FARTHEST_CELL, FARTHEST_CELL)
}

impl Cells for I16F16 {
    const EXPONENTS: core::ops::RangeInclusive<i32> = -FRACTION_BITS..=1;

    fn magnitude(self) -> i32 {
        32 - self.to_bits().unsigned_abs().leading_zeros() as i32 - FRACTION_BITS
    }

    #[inline(always)]
    fn cells_below(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4] {
        core::array::from_fn(|lane| cell_below(values[lane].to_bits(), exponents[lane]))
    }

    #[inline(always)]
    fn negated_cells_above(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4] {
        core::array::from_fn(|lane| cell_below(values[lane].to_bits().saturating_neg(), exponents[lane]))
    }

    #[inline(always)]
    fn underflow(_: i32) -> Self {
        Self::ZERO
    }

    #[inline(always)]
    fn from_cell(cell: i32, exponent: i32) -> Self {
        let bits = i64::from(cell).wrapping_shl((exponent + FRACTION_BITS) as u32);
        Self::from_bits(bits.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }
}
