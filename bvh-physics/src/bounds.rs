//! Boxes in registers and in memory, for either scalar.

use core::{
    any::TypeId,
    ops::{Add, Sub},
};

use bvh_core::{Aabb, Number};
use bytemuck::{Pod, Zeroable, must_cast};
use fearless_simd::{f32x4, i32x4, prelude::*};

use crate::simd::{Baseline, HAS_VECTORS, baseline};

/// Whether `S` is `f32`; the other scalar is an `i32` with a point in it. A constant.
#[inline(always)]
pub(crate) fn is_float<S: Number>() -> bool {
    TypeId::of::<S>() == TypeId::of::<f32>()
}

/// `value * 2^exponent`. The caller sees that it does not overflow.
#[inline(always)]
pub(crate) fn scaled<S: Number>(value: S, exponent: i32) -> S {
    if is_float::<S>() {
        return must_cast(must_cast::<S, f32>(value) * f32::from_bits(((127 + exponent) as u32) << 23));
    }
    let bits: i32 = must_cast(value);
    must_cast(if exponent < 0 { bits >> -exponent } else { bits << exponent })
}

/// A sum that may overflow: to infinity, or to the end of the fixed range.
#[inline(always)]
pub(crate) fn sum<S: Number>(a: S, b: S) -> S {
    if is_float::<S>() {
        must_cast(must_cast::<S, f32>(a) + must_cast::<S, f32>(b))
    } else {
        a.saturating_add(b)
    }
}

/// A difference that may overflow, like [`sum`].
#[inline(always)]
pub(crate) fn difference<S: Number>(a: S, b: S) -> S {
    if is_float::<S>() {
        must_cast(must_cast::<S, f32>(a) - must_cast::<S, f32>(b))
    } else {
        a.saturating_sub(b)
    }
}

/// Three coordinates, and a fourth lane that nothing depends on.
#[derive(Clone, Copy)]
pub(crate) struct Xyz<S>([S; 4]);

macro_rules! lanewise {
    ($($name:ident: $plain:expr, $float:ident, $fixed:ident;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(self, other: Self) -> Self {
            if !HAS_VECTORS {
                let ([a, b, c], [x, y, z]) = (self.to_array(), other.to_array());
                Self::new([$plain(a, x), $plain(b, y), $plain(c, z)])
            } else if is_float::<S>() {
                Self(must_cast(self.floats().$float(other.floats()).to_array()))
            } else {
                Self(must_cast(self.integers().$fixed(other.integers()).to_array()))
            }
        }
    )*};
}

impl<S: Number> Xyz<S> {
    lanewise! {
        min: S::lesser, min, min;
        max: S::greater, max, max;
        plus: sum, add, saturating_add;
        minus: difference, sub, saturating_sub;
    }

    #[inline(always)]
    pub(crate) fn new([x, y, z]: [S; 3]) -> Self {
        Self([x, y, z, z])
    }

    #[inline(always)]
    pub(crate) fn splat(value: S) -> Self {
        Self([value; 4])
    }

    #[inline(always)]
    pub(crate) fn to_array(self) -> [S; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    #[inline(always)]
    fn floats(self) -> f32x4<Baseline> {
        f32x4::load_array(baseline(), must_cast(self.0))
    }

    #[inline(always)]
    fn integers(self) -> i32x4<Baseline> {
        i32x4::load_array(baseline(), must_cast(self.0))
    }

    #[inline(always)]
    pub(crate) fn scaled(self, exponent: i32) -> Self {
        let [x, y, z, w] = self.0;
        Self([scaled(x, exponent), scaled(y, exponent), scaled(z, exponent), scaled(w, exponent)])
    }

    #[inline(always)]
    pub(crate) fn distance(self, other: Self) -> Self {
        self.max(other).minus(self.min(other))
    }

    #[inline(always)]
    pub(crate) fn greatest(self) -> S {
        self.0[0].greater(self.0[1]).greater(self.0[2])
    }

    #[inline(always)]
    pub(crate) fn least(self) -> S {
        self.0[0].lesser(self.0[1]).lesser(self.0[2])
    }
}

/// Whether each first is at most its second on every axis; false for NaN.
#[inline(always)]
pub(crate) fn in_order<S: Number>([a, b]: [Xyz<S>; 2], [c, d]: [Xyz<S>; 2]) -> bool {
    if !HAS_VECTORS {
        let holds = |axis: usize| a.0[axis] <= b.0[axis] && c.0[axis] <= d.0[axis];
        // Levels are wide and flat more often than not, so y is the least likely to decide.
        return holds(0) && holds(2) && holds(1);
    }
    if is_float::<S>() {
        (a.floats().simd_le(b.floats()) & c.floats().simd_le(d.floats())).to_bitmask() & 7 == 7
    } else {
        (a.integers().simd_gt(b.integers()) | c.integers().simd_gt(d.integers())).to_bitmask() & 7 == 0
    }
}

/// A closed box.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<S> {
    pub(crate) min: Xyz<S>,
    pub(crate) max: Xyz<S>,
}

impl<S: Number> Bounds<S> {
    /// Leaves any box as it is in a union.
    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Self { min: Xyz::splat(S::MAX), max: Xyz::splat(S::MIN) }
    }

    #[inline(always)]
    pub(crate) fn of(aabb: &Aabb<S>) -> Self {
        Packed::of(aabb).get()
    }

    #[inline(always)]
    pub(crate) fn to_aabb(self) -> Aabb<S> {
        Aabb::new(self.min.to_array(), self.max.to_array())
    }

    #[inline(always)]
    pub(crate) fn pack(self) -> Packed {
        Packed(must_cast([self.min.to_array(), self.max.to_array()]))
    }

    #[inline(always)]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        in_order([self.min, other.max], [other.min, self.max])
    }

    #[inline(always)]
    pub(crate) fn contains(&self, other: &Self) -> bool {
        in_order([self.min, other.min], [other.max, self.max])
    }

    #[inline(always)]
    pub(crate) fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Wider by `margin` on every side, and still finite.
    #[inline(always)]
    pub(crate) fn grown(&self, margin: S) -> Self {
        let (margin, Self { min: greatest, max: least }) = (Xyz::splat(margin), Self::empty());
        let (min, max) = (self.min.minus(margin), self.max.plus(margin));
        if is_float::<S>() { Self { min: min.max(least), max: max.min(greatest) } } else { Self { min, max } }
    }

    /// Narrower by `margin` on every side, which may invert it.
    #[inline(always)]
    pub(crate) fn shrunk(&self, margin: S) -> Self {
        Self { min: self.min.plus(Xyz::splat(margin)), max: self.max.minus(Xyz::splat(margin)) }
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> Xyz<S> {
        self.max.minus(self.min)
    }

    #[inline(always)]
    pub(crate) fn centre(&self) -> Xyz<S> {
        self.min.scaled(-1).plus(self.max.scaled(-1))
    }
}

/// A box in memory: the bits of its minima, then of its maxima.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Packed(pub(crate) [u32; 6]);

impl Packed {
    #[inline(always)]
    pub(crate) fn of<S: Number>(aabb: &Aabb<S>) -> Self {
        Self(must_cast(aabb.corners()))
    }

    /// Two loads that overlap, and one shuffle.
    #[inline(always)]
    pub(crate) fn get<S: Number>(&self) -> Bounds<S> {
        let [a, b, c, d, e, f] = self.0;
        let (min, max) = (Xyz(must_cast([a, b, c, d])), Xyz::<S>(must_cast([c, d, e, f])));
        if !HAS_VECTORS {
            return Bounds { min, max: Xyz(must_cast([d, e, f, f])) };
        }
        Bounds { min, max: Xyz(must_cast(max.floats().rotate_elements_left::<1>().to_array())) }
    }

    #[inline(always)]
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let differs = |word: usize| self.0[word] ^ other.0[word];
        differs(0) | differs(1) == 0 && differs(2) | differs(3) | differs(4) | differs(5) == 0
    }
}
