//! Exact products of integer vectors, and quotients of them, from the 32-bit operations of a small chip.

use fixed::types::I16F16;

#[inline(always)]
pub(crate) fn each_axis<T>(value: impl Fn(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}

#[inline(always)]
pub(crate) fn bits(vector: [I16F16; 3]) -> [i32; 3] {
    each_axis(|axis| vector[axis].to_bits())
}

/// `a - b` in bits, for points within the limit.
#[inline(always)]
pub(crate) fn difference(a: [I16F16; 3], b: [I16F16; 3]) -> [i32; 3] {
    each_axis(|axis| a[axis].to_bits() - b[axis].to_bits())
}

#[inline(always)]
pub(crate) fn product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

/// `a` is within 2³⁰.
#[inline(always)]
pub(crate) fn dot(a: [i32; 3], b: [i32; 3]) -> i64 {
    product(a[0], b[0]) + product(a[1], b[1]) + product(a[2], b[2])
}

/// `a` is within 2³⁰.
#[inline(always)]
pub(crate) fn cross(a: [i32; 3], b: [i32; 3]) -> [i64; 3] {
    let across = |i: usize, j: usize| product(a[i], b[j]) + product(-a[j], b[i]);
    [across(1, 2), across(2, 0), across(0, 1)]
}

/// `a` is within 2⁶⁰.
#[inline(always)]
pub(crate) fn long_dot(a: [i64; 3], b: [i32; 3]) -> i128 {
    let high = dot(each_axis(|axis| (a[axis] >> 30) as i32), b);
    let low = dot(each_axis(|axis| a[axis] as i32 & ((1 << 30) - 1)), b);
    (i128::from(high) << 30) + i128::from(low)
}

/// `vector` scaled down by a power of two, if it must be, to within 2³⁰.
#[inline(always)]
pub(crate) fn narrowed(vector: [i64; 3]) -> [i32; 3] {
    let size = vector[0].unsigned_abs() | vector[1].unsigned_abs() | vector[2].unsigned_abs();
    let excess = 34_u32.saturating_sub(size.leading_zeros());
    each_axis(|axis| (vector[axis] >> excess) as i32)
}

/// `vector` scaled up by a power of two until its longest component is at least 2³⁰; zero stays zero.
#[inline(always)]
pub(crate) fn stretched(vector: [i32; 3]) -> [i32; 3] {
    let size = vector[0].unsigned_abs() | vector[1].unsigned_abs() | vector[2].unsigned_abs();
    let room = size.leading_zeros().saturating_sub(1);
    each_axis(|axis| vector[axis] << room)
}

/// `vector` scaled to length one, to the nearest bit; zero stays zero.
pub(crate) fn unit(vector: [i32; 3]) -> [I16F16; 3] {
    let vector = stretched(vector);
    let halved = each_axis(|axis| vector[axis] >> 1);
    let length = Reciprocal::of((dot(halved, halved) as u64).isqrt().into());
    each_axis(|axis| {
        I16F16::from_bits(length.times(halved[axis].unsigned_abs().into()) as i32 * halved[axis].signum())
    })
}

/// The 32 leading bits of a value below 2⁹⁶, and the power of two that scales them back.
#[inline(always)]
fn leading(value: u128) -> (u32, i32) {
    let (high, low, exponent) = match [(value >> 64) as u32, (value >> 32) as u32, value as u32] {
        [0, 0, low] => (low, 0, 0),
        [0, high, low] => (high, low, 32),
        [high, low, _] => (high, low, 64),
    };
    let zeros = (high | 1).leading_zeros();
    (high << zeros | low >> 1 >> (31 - zeros), exponent - zeros as i32)
}

/// One over a positive number below 2⁹⁶, to 29 bits. It takes one 32-bit division; a wider one is a long routine.
#[derive(Clone, Copy)]
pub(crate) struct Reciprocal {
    mantissa: u32,
    exponent: i32,
}

impl Reciprocal {
    #[inline(always)]
    pub(crate) fn of(value: u128) -> Self {
        let (divisor, exponent) = leading(value);
        // 2⁶³ / divisor from below: a guess of 14 bits, then two steps of Newton's method.
        let mut mantissa = (u32::MAX / ((divisor >> 16) + 1)) << 15;
        for _ in 0..2 {
            let shortfall = (((1 << 63) - 1 - u64::from(mantissa) * u64::from(divisor)) >> 31) as u32;
            mantissa += ((u64::from(mantissa) * u64::from(shortfall)) >> 32) as u32;
        }
        Self { mantissa, exponent: -63 - exponent }
    }

    /// The quotient in bits: the nearest, give or take one part in 2²⁸, and `u32::MAX` if it is more.
    #[inline(always)]
    pub(crate) fn times(self, value: u128) -> u32 {
        let (mantissa, exponent) = leading(value);
        let high = ((u64::from(mantissa) * u64::from(self.mantissa)) >> 32) as u32;
        match -(exponent + self.exponent + 32 + 16) {
            _ if high == 0 => 0,
            33.. => 0,
            shift @ 1.. => (high >> (shift - 1)).div_ceil(2),
            shift @ -1.. => high.saturating_mul(1 << -shift),
            _ => u32::MAX,
        }
    }
}
