//! Vector algebra that is written once for one number and for a SIMD vector with a lane for each triangle of a leaf. No
//! multiply and add are fused, so both give the same bits.

use core::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::{f32x8, f64x8, mask32x8, mask64x8, prelude::*};

use crate::{config::out_of_line, math::triangle::Corners};

/// A float, or a SIMD vector of them. What NaN does to `fast_min` and `fast_max` depends on the instruction set.
pub(crate) trait Float:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    type Element: From<f32>;
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    /// The least positive normal number.
    const TINY: Self::Element;

    /// `value` in every lane. `self` gives only the instruction set.
    fn splat_like(self, value: impl Into<Self::Element>) -> Self;
    fn fast_min(self, other: Self) -> Self;
    fn fast_max(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn below(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// A constant in every lane.
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        self.splat_like(Self::Element::from(value))
    }

    /// Runs `work` [`out_of_line`] for `f64`. Small chips do that in software, which spills every term of an inlined formula.
    #[inline(always)]
    fn compute<R>(work: impl FnOnce() -> R) -> R {
        if size_of::<Self>() == size_of::<f64>() { out_of_line(work) } else { work() }
    }
}

macro_rules! float {
    ($element:ty, $sqrt:path, $vector:ident, $mask:ident) => {
        impl Float for $element {
            type Element = Self;
            type Mask = bool;

            const TINY: Self = Self::MIN_POSITIVE;

            float!(@methods self;
                splat_like(value: impl Into<Self>) -> Self = value.into();
                fast_min(other: Self) -> Self = if self < other { self } else { other };
                fast_max(other: Self) -> Self = if self > other { self } else { other };
                abs() -> Self = self.abs();
                sqrt() -> Self = $sqrt(self);
                below(other: Self) -> bool = self < other;
                at_most(other: Self) -> bool = self <= other;
            );

            #[inline(always)]
            fn select(mask: bool, yes: Self, no: Self) -> Self {
                if mask { yes } else { no }
            }
        }

        impl<I: Simd> Float for $vector<I> {
            type Element = $element;
            type Mask = $mask<I>;

            const TINY: $element = <$element>::MIN_POSITIVE;

            float!(@methods self;
                splat_like(value: impl Into<$element>) -> Self = Self::splat(self.simd, value.into());
                fast_min(other: Self) -> Self = self.min(other);
                fast_max(other: Self) -> Self = self.max(other);
                abs() -> Self = SimdBase::abs(self);
                sqrt() -> Self = SimdFloat::sqrt(self);
                below(other: Self) -> $mask<I> = self.simd_lt(other);
                at_most(other: Self) -> $mask<I> = self.simd_le(other);
            );

            #[inline(always)]
            fn select(mask: $mask<I>, yes: Self, no: Self) -> Self {
                mask.select(yes, no)
            }
        }
    };
    (@methods $this:ident; $($name:ident($($argument:ident: $type:ty)?) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($this $(, $argument: $type)?) -> $result {
            $body
        }
    )*};
}

float!(f32, libm::sqrtf, f32x8, mask32x8);
float!(f64, libm::sqrt, f64x8, mask64x8);

/// Three coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Triple<T>(pub(crate) [T; 3]);

/// A point or a direction in `f64`. Differences of `f32` coordinates are exact in it, and their eighth powers
/// neither overflow nor vanish.
pub(crate) type Triple64 = Triple<f64>;

/// A triple, from one expression for its three axes.
macro_rules! triple {
    ($axis:ident => $value:expr) => {
        Triple($crate::simd::each!($axis in [0_usize, 1, 2] => $value))
    };
}
pub(crate) use triple;

impl<T: Float> Triple<T> {
    /// `values` in every lane of vectors such as `like`.
    #[inline(always)]
    pub(crate) fn splat(like: T, values: [f32; 3]) -> Self {
        triple!(axis => like.constant(values[axis]))
    }

    #[inline(always)]
    pub(crate) fn dot(self, Self(b): Self) -> T {
        T::compute(
            #[inline(always)]
            || self.0[0] * b[0] + self.0[1] * b[1] + self.0[2] * b[2],
        )
    }

    #[inline(always)]
    pub(crate) fn cross(self, Self(b): Self) -> Self {
        let Self(a) = self;
        T::compute(
            #[inline(always)]
            || Self([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]),
        )
    }

    /// The squared length.
    #[inline(always)]
    pub(crate) fn square(self) -> T {
        self.dot(self)
    }

    #[inline(always)]
    pub(crate) fn abs(self) -> Self {
        triple!(axis => self.0[axis].abs())
    }

    /// The greatest magnitude of a coordinate.
    #[inline(always)]
    pub(crate) fn max_abs(self) -> T {
        self.0[0].abs().fast_max(self.0[1].abs()).fast_max(self.0[2].abs())
    }

    #[inline(always)]
    pub(crate) fn fast_min(self, other: Self) -> Self {
        triple!(axis => self.0[axis].fast_min(other.0[axis]))
    }

    #[inline(always)]
    pub(crate) fn fast_max(self, other: Self) -> Self {
        triple!(axis => self.0[axis].fast_max(other.0[axis]))
    }

    /// Whether no coordinate is above `other`'s.
    #[inline(always)]
    pub(crate) fn at_most(self, Self(b): Self) -> T::Mask {
        self.0[0].at_most(b[0]) & self.0[1].at_most(b[1]) & self.0[2].at_most(b[2])
    }

    #[inline(always)]
    pub(crate) fn select(mask: T::Mask, yes: Self, no: Self) -> Self {
        triple!(axis => T::select(mask, yes.0[axis], no.0[axis]))
    }

    /// The interval that a triangle projects to on this axis, times the axis's length.
    #[inline(always)]
    pub(crate) fn dot_range(self, [a, b, c]: &[Self; 3]) -> [T; 2] {
        let (a, b, c) = (self.dot(*a), self.dot(*b), self.dot(*c));
        [a.fast_min(b).fast_min(c), a.fast_max(b).fast_max(c)]
    }
}

impl Triple64 {
    pub(crate) const AXES: [Self; 3] = [Self([1.0, 0.0, 0.0]), Self([0.0, 1.0, 0.0]), Self([0.0, 0.0, 1.0])];

    #[inline(always)]
    pub(crate) fn new(values: impl Into<[f32; 3]>) -> Self {
        Self::splat(0.0, values.into())
    }

    #[inline(always)]
    pub(crate) fn narrow(self) -> [f32; 3] {
        triple!(axis => self.0[axis] as f32).0
    }

    /// Scaled to length one. It must not be zero.
    #[inline]
    pub(crate) fn unit(self) -> Self {
        let length = self.square().sqrt();
        triple!(axis => self.0[axis] / length)
    }

    /// `corners` relative to this point.
    #[inline(always)]
    pub(crate) fn relative(self, corners: &Corners<f32>) -> [Self; 3] {
        triple!(at => Self::new(corners[at]) - self).0
    }
}

impl<I: Simd> Triple<f32x8<I>> {
    #[inline(always)]
    pub(crate) fn widen(self) -> Triple<f64x8<I>> {
        triple!(axis => self.0[axis].combine(self.0[axis]).widen().0)
    }
}

impl<T: Float> Add for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        triple!(axis => self.0[axis] + other.0[axis])
    }
}

impl<T: Float> Sub for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        triple!(axis => self.0[axis] - other.0[axis])
    }
}

impl<T: Float> Mul<T> for Triple<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: T) -> Self {
        triple!(axis => self.0[axis] * factor)
    }
}

/// A triangle's edges. Edge `i` starts at corner `i`.
#[inline(always)]
pub(crate) fn edges<T: Float>(&[a, b, c]: &[Triple<T>; 3]) -> [Triple<T>; 3] {
    [b - a, c - b, a - c]
}
