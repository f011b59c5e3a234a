//! Exact products of integer vectors, from the 32-bit operations of a small chip.

use fixed::types::I16F16;

use crate::math::number::each_axis;

#[inline(always)]
pub(crate) fn bits(vector: [I16F16; 3]) -> [i32; 3] {
    each_axis(|axis| vector[axis].to_bits())
}

/// `a - b` in bits, for points within the limit.
#[inline(always)]
pub(super) fn difference(a: [I16F16; 3], b: [I16F16; 3]) -> [i32; 3] {
    each_axis(|axis| a[axis].to_bits() - b[axis].to_bits())
}

#[inline(always)]
pub(crate) fn product(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

/// `a` is within 2³⁰.
#[inline(always)]
pub(super) fn dot(a: [i32; 3], b: [i32; 3]) -> i64 {
    product(a[0], b[0]) + product(a[1], b[1]) + product(a[2], b[2])
}

/// `a` is within 2³⁰.
#[inline(always)]
pub(super) fn cross(a: [i32; 3], b: [i32; 3]) -> [i64; 3] {
    let across = |i: usize, j: usize| product(a[i], b[j]) + product(-a[j], b[i]);
    [across(1, 2), across(2, 0), across(0, 1)]
}

#[inline(always)]
pub(super) fn wide_bits(value: I16F16) -> i64 {
    value.to_bits().into()
}

#[inline(always)]
pub(super) fn widened(vector: [i32; 3]) -> [i64; 3] {
    each_axis(|axis| vector[axis].into())
}

/// An edge of a triangle, within 2²⁷, times an offset from it, within 2³³.
#[inline(always)]
pub(super) fn edge_dot(edge: [i32; 3], offset: [i64; 3]) -> i64 {
    let edge = widened(edge);
    edge[0] * offset[0] + edge[1] * offset[1] + edge[2] * offset[2]
}

/// As [`edge_dot`].
#[inline(never)]
pub(super) fn edge_cross(edge: &[i32; 3], offset: &[i64; 3]) -> [i64; 3] {
    let across = |i: usize, j: usize| i64::from(edge[i]) * offset[j] - i64::from(edge[j]) * offset[i];
    [across(1, 2), across(2, 0), across(0, 1)]
}

/// `a` is within 2⁶⁰.
#[inline(always)]
pub(super) fn long_dot(a: [i64; 3], b: [i32; 3]) -> i128 {
    let high = dot(each_axis(|axis| (a[axis] >> 30) as i32), b);
    let low = dot(each_axis(|axis| a[axis] as i32 & ((1 << 30) - 1)), b);
    (i128::from(high) << 30) + i128::from(low)
}

/// `vector` scaled down by a power of two, if it must be, to within 2³⁰.
#[inline(always)]
pub(super) fn narrowed(vector: [i64; 3]) -> [i32; 3] {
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

/// `a` and `b` are within 2⁶².
#[inline(never)]
pub(super) fn wide_dot(a: &[i64; 3], b: &[i64; 3]) -> i128 {
    a.iter().zip(b).map(|(&a, &b)| i128::from(a) * i128::from(b)).sum()
}

/// The magnitude of a product, high half first.
#[inline(never)]
pub(super) fn full_product(a: i128, b: i128) -> (u128, u128) {
    let (low, high) = a.unsigned_abs().carrying_mul(b.unsigned_abs(), 0);
    (high, low)
}
