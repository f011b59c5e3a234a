//! `f32` coordinates.

use fearless_simd::{f32x4, i32x4, prelude::*};

use crate::{
    math::number::{Cells, Number},
    simd::{baseline, is_plain},
};

const FARTHEST_CELL: f32 = (1 << 30) as f32;

/// `2^exponent`, for the exponents of normal numbers.
#[inline(always)]
pub(crate) const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

impl Number for f32 {
    type Vector = glam::Vec3;

    const IS_FLOAT: bool = true;
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
    const UNLIMITED: Self = Self::INFINITY;
    // Leaves the slab test room to multiply a distance by the steepest reciprocal slope.
    const LIMIT: Self = power_of_two(80);

    #[inline]
    fn from_f32(value: f32) -> Option<Self> {
        Some(value)
    }

    #[inline]
    fn to_f32(self) -> f32 {
        self
    }

    #[inline(always)]
    fn saturating_add(self, other: Self) -> Self {
        (self + other).greater(Self::MIN).lesser(Self::MAX)
    }

    #[inline(always)]
    fn saturating_sub(self, other: Self) -> Self {
        self.saturating_add(-other)
    }

    #[inline(always)]
    fn is_within_limit(self) -> bool {
        self.abs() <= Self::LIMIT
    }
}

/// [`Cells::cells_below`], in a vector.
#[inline(always)]
pub(crate) fn float_cells_below<I: Simd>(values: f32x4<I>, exponents: [i32; 4]) -> i32x4<I> {
    let simd = values.simd;
    let scale: f32x4<I> = ((i32x4::splat(simd, 127) - i32x4::load_array(simd, exponents)) << 23).bitcast();
    let scaled = (values * scale).max(-FARTHEST_CELL).min(FARTHEST_CELL);
    let truncated: i32x4<I> = scaled.to_int();
    truncated + truncated.to_float::<f32x4<I>>().simd_gt(scaled).to_vector()
}

impl Cells for f32 {
    const EXPONENTS: core::ops::RangeInclusive<i32> = -90..=66;

    #[inline]
    fn magnitude(self) -> i32 {
        (self.to_bits() >> 23 & 0xff) as i32 - 126
    }

    /// Scaling by a power of two is exact, so the floor is the only rounding.
    #[inline(always)]
    fn cells_below(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4] {
        let simd = baseline();
        if is_plain(simd) {
            return core::array::from_fn(|lane| {
                let scaled = values[lane] * power_of_two(-exponents[lane]);
                let scaled = scaled.greater(-FARTHEST_CELL).lesser(FARTHEST_CELL);
                scaled as i32 - i32::from(scaled as i32 as f32 > scaled)
            });
        }
        float_cells_below(f32x4::load_array(simd, values), exponents).to_array()
    }

    #[inline(always)]
    fn negated_cells_above(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4] {
        Self::cells_below([-values[0], -values[1], -values[2], -values[3]], exponents)
    }

    #[inline(always)]
    fn flushed(self, exponent: i32) -> Self {
        if self.magnitude() <= exponent.max(0) - 126 { 0.0 } else { self }
    }

    #[inline(always)]
    fn underflow(exponent: i32) -> Self {
        if exponent > 0 { power_of_two(exponent - 126) } else { 0.0 }
    }

    #[inline(always)]
    fn from_cell(cell: i32, exponent: i32) -> Self {
        cell as f32 * power_of_two(exponent)
    }
}
