//! A box in vector registers, for loops that do little but load, combine and compare boxes, as a broad phase does.
//!
//! An [`Aabb`] is the form to keep and to pass around. Here each corner takes one register, for either scalar. Where there
//! are no vectors, the tests are [`Aabb`]'s own.
//!
//! Unlike [`Number::saturating_add`], the arithmetic here lets an `f32` overflow to infinity, which saves two comparisons.

use core::{
    fmt,
    marker::PhantomData,
    ops::{Add, Sub},
};

use bytemuck::must_cast;
use fearless_simd::{f32x4, i32x4, mask32x4, prelude::*, u32x4};

use super::{aabb::Aabb, float::power_of_two, number::Number};
use crate::{
    config::HAS_SIMD,
    simd::{Baseline, baseline},
};

/// A box as bits, for storage that is the same for each scalar: its minima along x, y and z, then its maxima.
pub type AabbBits = [u32; 6];

/// `value * 2^exponent`, for an `exponent` within ±31. Fixed point rounds down, and wraps if it overflows.
#[inline(always)]
pub fn scaled<S: Number>(value: S, exponent: i32) -> S {
    if S::IS_FLOAT {
        return must_cast(must_cast::<S, f32>(value) * power_of_two(exponent));
    }
    let (bits, shift): (i32, _) = (must_cast(value), exponent.unsigned_abs());
    must_cast(if exponent < 0 { bits.wrapping_shr(shift) } else { bits.wrapping_shl(shift) })
}

/// `a + b`. It overflows to infinity, or to the end of the fixed range.
#[inline(always)]
pub fn sum<S: Number>(a: S, b: S) -> S {
    if S::IS_FLOAT { must_cast(must_cast::<S, f32>(a) + must_cast::<S, f32>(b)) } else { a.saturating_add(b) }
}

/// `a - b`. It overflows as [`sum`] does.
#[inline(always)]
pub fn difference<S: Number>(a: S, b: S) -> S {
    if S::IS_FLOAT { must_cast(must_cast::<S, f32>(a) - must_cast::<S, f32>(b)) } else { a.saturating_sub(b) }
}

/// Three coordinates in a register. Nothing depends on its fourth lane.
#[derive(Clone, Copy)]
pub struct SimdVec3<S>(u32x4<Baseline>, PhantomData<S>);

macro_rules! lanewise {
    ($($name:ident: $plain:path, $float:ident, $fixed:ident;)*) => {$(
        #[doc = concat!("[`", stringify!($plain), "`] on each axis.")]
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            if !HAS_SIMD {
                let ([a, b, c], [x, y, z]) = (self.to_array(), other.to_array());
                Self::new([$plain(a, x), $plain(b, y), $plain(c, z)])
            } else if S::IS_FLOAT {
                Self::of(self.floats().$float(other.floats()).bitcast())
            } else {
                Self::of(self.integers().$fixed(other.integers()).bitcast())
            }
        }
    )*};
}

impl<S: Number> SimdVec3<S> {
    lanewise! {
        min: Number::lesser, min, min;
        max: Number::greater, max, max;
        plus: sum, add, saturating_add;
        minus: difference, sub, saturating_sub;
    }

    /// From x, y and z.
    #[inline(always)]
    pub fn new([x, y, z]: [S; 3]) -> Self {
        Self::of(u32x4::load_array(baseline(), must_cast([x, y, z, z])))
    }

    /// From the bits of x, y and z and any word after them, in one load.
    #[inline(always)]
    pub fn load(words: &[u32; 4]) -> Self {
        Self::from_slice(words)
    }

    /// The same value on each axis.
    #[inline(always)]
    pub fn splat(value: S) -> Self {
        Self::of(u32x4::splat(baseline(), must_cast(value)))
    }

    /// Its x, y and z.
    #[inline(always)]
    pub fn to_array(self) -> [S; 3] {
        must_cast([self.0[0], self.0[1], self.0[2]])
    }

    /// [`scaled`] on each axis.
    #[inline(always)]
    pub fn scaled(self, exponent: i32) -> Self {
        if HAS_SIMD && S::IS_FLOAT {
            return Self::of((self.floats() * power_of_two(exponent)).bitcast());
        }
        let [x, y, z] = self.to_array();
        Self::new([scaled(x, exponent), scaled(y, exponent), scaled(z, exponent)])
    }

    /// How far apart the two are on each axis.
    #[inline(always)]
    pub fn abs_diff(self, other: Self) -> Self {
        self.max(other).minus(self.min(other))
    }

    /// The greatest coordinate.
    #[inline(always)]
    pub fn max_element(self) -> S {
        let [x, y, z] = self.to_array();
        x.greater(y).greater(z)
    }

    /// The least coordinate.
    #[inline(always)]
    pub fn min_element(self) -> S {
        let [x, y, z] = self.to_array();
        x.lesser(y).lesser(z)
    }

    #[inline(always)]
    fn of(bits: u32x4<Baseline>) -> Self {
        Self(bits, PhantomData)
    }

    #[inline(always)]
    fn from_slice(words: &[u32]) -> Self {
        Self::of(u32x4::from_slice(baseline(), words))
    }

    /// False for NaN.
    #[inline(always)]
    fn at_most(self, other: Self) -> mask32x4<Baseline> {
        if S::IS_FLOAT {
            self.floats().simd_le(other.floats())
        } else {
            self.integers().simd_le(other.integers())
        }
    }

    #[inline(always)]
    fn floats(self) -> f32x4<Baseline> {
        self.0.bitcast()
    }

    #[inline(always)]
    fn integers(self) -> i32x4<Baseline> {
        self.0.bitcast()
    }
}

impl<S: Number> fmt::Debug for SimdVec3<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_array().fmt(f)
    }
}

/// The bits of x, y and z in a mask of lanes.
const XYZ: u8 = 0b111;

/// A bit for each lane that is set in all `masks`.
#[inline(always)]
fn lanes_of_all<const N: usize>(masks: [mask32x4<Baseline>; N]) -> u8 {
    let (mut all, mut bits) = (mask32x4::splat(baseline(), true), u8::MAX);
    for mask in masks {
        // With debug assertions the `&` of two masks is a call, which would slow a debug build's frame by half.
        if cfg!(debug_assertions) { bits &= mask.to_bitmask() as u8 } else { all &= mask }
    }
    if cfg!(debug_assertions) { bits } else { all.to_bitmask() as u8 }
}

/// An [`Aabb`] in two registers. Its tests are false for NaN.
#[derive(Clone, Copy, Debug)]
pub struct SimdAabb<S: Number = f32> {
    /// The least corner.
    pub min: SimdVec3<S>,
    /// The greatest corner.
    pub max: SimdVec3<S>,
}

impl<S: Number> SimdAabb<S> {
    /// [`Aabb::empty`].
    #[inline(always)]
    pub fn empty() -> Self {
        Self { min: SimdVec3::splat(S::MAX), max: SimdVec3::splat(S::MIN) }
    }

    /// Loads `aabb`.
    #[inline(always)]
    pub fn new(aabb: &Aabb<S>) -> Self {
        Self::load(&must_cast(aabb.corners()))
    }

    /// From its bits, in two loads that overlap and one shuffle.
    #[inline(always)]
    pub fn load(bits: &AabbBits) -> Self {
        let [.., x, y, z] = *bits;
        let max = match HAS_SIMD {
            true => SimdVec3::of(
                SimdVec3::<S>::from_slice(&bits[2..]).floats().rotate_elements_left::<1>().bitcast(),
            ),
            false => SimdVec3::new(must_cast([x, y, z])),
        };
        Self { min: SimdVec3::from_slice(&bits[..4]), max }
    }

    /// From its bits and any word after them, which saves the shuffle.
    #[inline(always)]
    pub fn load_padded(words: &[u32; 7]) -> Self {
        Self { min: SimdVec3::from_slice(&words[..4]), max: SimdVec3::from_slice(&words[3..]) }
    }

    /// Writes its bits, in two stores that overlap.
    #[inline(always)]
    pub fn store(self, to: &mut AabbBits) {
        if !HAS_SIMD {
            return *to = self.to_bits();
        }
        self.min.0.store_slice(&mut to[..4]);
        let last_four = self.min.floats().rotate_elements_right::<1>().slide::<3>(self.max.floats());
        last_four.to_bits().store_slice(&mut to[2..]);
    }

    /// Its bits.
    #[inline(always)]
    pub fn to_bits(self) -> AabbBits {
        must_cast([self.min.to_array(), self.max.to_array()])
    }

    /// The same box in memory.
    #[inline(always)]
    pub fn to_aabb(self) -> Aabb<S> {
        Aabb::new(self.min.to_array(), self.max.to_array())
    }

    /// [`Aabb::is_valid`].
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        if !HAS_SIMD {
            return self.to_aabb().is_valid();
        }
        let (floor, ceiling) = (SimdVec3::splat(S::MIN), SimdVec3::splat(S::MAX));
        lanes_of_all([floor.at_most(self.min), self.min.at_most(self.max), self.max.at_most(ceiling)]) & XYZ
            == XYZ
    }

    /// Whether the two have the same bits.
    #[inline(always)]
    pub fn is_identical(&self, other: &Self) -> bool {
        if !HAS_SIMD {
            return self.to_bits().iter().zip(other.to_bits()).all(|(&a, b)| a == b);
        }
        let same = |a: SimdVec3<S>, b: SimdVec3<S>| a.integers().simd_eq(b.integers());
        lanes_of_all([same(self.min, other.min), same(self.max, other.max)]) & XYZ == XYZ
    }

    /// [`Aabb::overlaps`].
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        if !HAS_SIMD {
            return self.to_aabb().overlaps(&other.to_aabb());
        }
        self.overlapping_axes(other) & XYZ == XYZ
    }

    /// Bits 0 to 2 are set for the axes on which the two overlap. Bit 3 means nothing.
    #[inline(always)]
    pub fn overlapping_axes(&self, other: &Self) -> u8 {
        lanes_of_all([self.min.at_most(other.max), other.min.at_most(self.max)])
    }

    /// [`Aabb::contains`].
    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        if !HAS_SIMD {
            return self.to_aabb().contains(&other.to_aabb());
        }
        lanes_of_all([self.min.at_most(other.min), other.max.at_most(self.max)]) & XYZ == XYZ
    }

    /// Whether it contains `inner`, and `outer` contains it.
    #[inline(always)]
    pub fn is_between(&self, inner: &Self, outer: &Self) -> bool {
        if !HAS_SIMD {
            return outer.contains(self) && self.contains(inner);
        }
        let Self { min, max } = *self;
        lanes_of_all([
            outer.min.at_most(min),
            max.at_most(outer.max),
            min.at_most(inner.min),
            inner.max.at_most(max),
        ]) & XYZ
            == XYZ
    }

    /// [`Aabb::union`].
    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Wider by `margin` on every side, and still finite.
    #[inline(always)]
    pub fn grown(&self, margin: S) -> Self {
        let (margin, Self { min: ceiling, max: floor }) = (SimdVec3::splat(margin), Self::empty());
        let (min, max) = (self.min.minus(margin), self.max.plus(margin));
        if S::IS_FLOAT { Self { min: min.max(floor), max: max.min(ceiling) } } else { Self { min, max } }
    }

    /// Narrower by `margin` on every side, which may invert it.
    #[inline(always)]
    pub fn shrunk(&self, margin: S) -> Self {
        Self { min: self.min.plus(SimdVec3::splat(margin)), max: self.max.minus(SimdVec3::splat(margin)) }
    }

    /// The lengths of its sides.
    #[inline(always)]
    pub fn size(&self) -> SimdVec3<S> {
        self.max.minus(self.min)
    }

    /// Its centre. The corners are halved first, so it cannot overflow.
    #[inline(always)]
    pub fn centre(&self) -> SimdVec3<S> {
        self.min.scaled(-1).plus(self.max.scaled(-1))
    }
}
