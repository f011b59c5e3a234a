//! A minimal software float: the leading 32 bits of a wide integer, for quotients and square roots.
//!
//! Whatever can cancel is worked out exactly first, so these numbers have no sign and are never subtracted.

use fixed::types::I16F16;

use super::algebra::{dot, full_product, stretched};
use crate::math::number::each_axis;

/// `mantissa * 2^exponent`, never negative. Each operation rounds down, by less than one part in 2³¹.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SoftFloat {
    exponent: i32,
    /// Its top bit is set, unless it is zero; the exponent is then far below any other number's.
    mantissa: u32,
}

impl SoftFloat {
    const ZERO: Self = Self { exponent: -1 << 16, mantissa: 0 };

    /// The magnitude of `value`.
    #[inline(always)]
    pub(super) fn of(value: i128) -> Self {
        Self::of_unsigned(value.unsigned_abs())
    }

    #[inline]
    fn of_unsigned(value: u128) -> Self {
        let words = [(value >> 96) as u32, (value >> 64) as u32, (value >> 32) as u32, value as u32];
        let (high, low, exponent) = match words {
            [0, 0, 0, 0] => return Self::ZERO,
            [0, 0, 0, high] => (high, 0, 0),
            [0, 0, high, low] => (high, low, 32),
            [0, high, low, _] => (high, low, 64),
            [high, low, ..] => (high, low, 96),
        };
        let zeros = high.leading_zeros();
        Self { exponent: exponent - zeros as i32, mantissa: high << zeros | low >> 1 >> (31 - zeros) }
    }

    /// `|a * b| - |c * d|`, for products below 2²⁴⁰; `None` exactly when that is negative.
    #[inline(never)]
    pub(super) fn excess([a, b]: [i128; 2], [c, d]: [i128; 2]) -> Option<Self> {
        Self::difference(&full_product(a, b), &full_product(c, d))
    }

    /// The same for two [`full_product`]s.
    #[inline(never)]
    pub(super) fn difference(
        &(high, low): &(u128, u128),
        &(other_high, other_low): &(u128, u128),
    ) -> Option<Self> {
        let (low, borrow) = low.overflowing_sub(other_low);
        let high = high.checked_sub(other_high + u128::from(borrow))?;
        let (bits, dropped) = match high {
            0 => (low, 0),
            _ if high >> 64 == 0 => (high << 64 | low >> 64, 64),
            _ => (high, 128),
        };
        Some(Self::of_unsigned(bits).shifted(dropped))
    }

    #[inline(always)]
    pub(super) fn is_zero(self) -> bool {
        self.mantissa == 0
    }

    /// This times `2^bits`.
    #[inline(always)]
    pub(super) fn shifted(self, bits: i32) -> Self {
        Self { exponent: self.exponent + bits, ..self }
    }

    #[inline]
    pub(super) fn times(self, other: Self) -> Self {
        let (product, exponent) =
            (u64::from(self.mantissa) * u64::from(other.mantissa), self.exponent + other.exponent);
        match product >> 63 {
            0 => Self { exponent: exponent + 31, mantissa: (product >> 31) as u32 },
            _ => Self { exponent: exponent + 32, mantissa: (product >> 32) as u32 },
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        let (greater, lesser) = (self.max(other), self.min(other));
        let aligned = lesser.mantissa.unbounded_shr(greater.exponent.abs_diff(lesser.exponent));
        match greater.mantissa.overflowing_add(aligned) {
            (sum, false) => Self { mantissa: sum, ..greater },
            (sum, true) => Self { exponent: greater.exponent + 1, mantissa: 1 << 31 | sum >> 1 },
        }
    }

    /// One over a number that is not zero, short by less than one part in 2²⁹. It takes one 32-bit division; a
    /// wider one is a long routine.
    #[inline]
    pub(super) fn reciprocal(self) -> Self {
        // 2⁶³ / mantissa from below: a guess of 14 bits, then two steps of Newton's method.
        let mut mantissa = (u32::MAX / ((self.mantissa >> 16) + 1)) << 15;
        for _ in 0..2 {
            let shortfall = (((1 << 63) - 1 - u64::from(mantissa) * u64::from(self.mantissa)) >> 31) as u32;
            mantissa += ((u64::from(mantissa) * u64::from(shortfall)) >> 32) as u32;
        }
        // The true value is above 2³¹.
        Self { exponent: -63 - self.exponent, mantissa: mantissa.max(1 << 31) }
    }

    /// `self / divisor`, where that is not zero.
    #[inline(never)]
    pub(super) fn over(self, divisor: Self) -> Self {
        self.times(divisor.reciprocal())
    }

    #[inline(never)]
    pub(super) fn sqrt(self) -> Self {
        let room = 32 - (self.exponent & 1);
        Self {
            exponent: (self.exponent - room) / 2,
            mantissa: (u64::from(self.mantissa) << room).isqrt() as u32,
        }
    }

    /// The whole part, held to `u64::MAX`.
    pub(super) fn floor(self) -> u64 {
        match self.exponent {
            ..0 => self.mantissa.unbounded_shr(self.exponent.unsigned_abs()).into(),
            0..=32 => u64::from(self.mantissa) << self.exponent,
            _ => u64::MAX,
        }
    }

    /// The integer nearest to `self * factor`, held to `±i32::MAX`.
    #[inline]
    pub(super) fn multiple(self, factor: i128) -> i32 {
        let Self { exponent, mantissa } = self.times(Self::of(factor));
        let halves = if exponent < 0 { mantissa.unbounded_shr(!exponent as u32) } else { u32::MAX };
        let nearest = halves.div_ceil(2).min(i32::MAX as u32) as i32;
        if factor < 0 { -nearest } else { nearest }
    }

    /// [`Self::multiple`], held to ±2⁴⁰.
    pub(super) fn long_multiple(self, factor: i128) -> i64 {
        let nearest = self.times(Self::of(factor)).shifted(1).floor().min(1 << 41).div_ceil(2) as i64;
        if factor < 0 { -nearest } else { nearest }
    }
}

/// `vector` scaled to length one, to the nearest bit; zero stays zero.
pub(super) fn unit(vector: [i32; 3]) -> [I16F16; 3] {
    if vector == [0; 3] {
        return [I16F16::ZERO; 3];
    }
    let vector = stretched(vector);
    let halved = each_axis(|axis| vector[axis] >> 1);
    let scale = SoftFloat::of(dot(halved, halved).into()).sqrt().reciprocal().shifted(16);
    each_axis(|axis| I16F16::from_bits(scale.multiple(halved[axis].into())))
}
