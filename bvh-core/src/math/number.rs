//! Coordinates, and the little arithmetic that trees need from them.

use core::fmt::Debug;

use bytemuck::Pod;

/// A type that coordinates are stored in. Bound generic code by [`Scalar`](crate::Scalar), which adds the
/// queries.
pub trait Number: Cells + Pod + PartialOrd + Default + Debug + Send + Sync {
    /// Three coordinates: [`Vec3`](crate::Vec3) for `f32`, an array for fixed point.
    type Vector: Point<Scalar = Self> + From<[Self; 3]> + PartialEq + Default + Debug + Send + Sync;

    /// Whether this is `f32`. Generic code hands its bits to `f32` kernels behind an `if const` on this.
    const IS_FLOAT: bool;
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;
    /// The distance that means "no limit".
    const UNLIMITED: Self;
    /// The greatest magnitude of a vertex's coordinate. Boxes and queries may lie anywhere.
    const LIMIT: Self;

    /// The nearest value; `None` if that is out of range. Infinity gives [`Self::UNLIMITED`].
    fn from_f32(value: f32) -> Option<Self>;
    /// The nearest `f32`.
    fn to_f32(self) -> f32;
    /// The sum, held within [`Self::MIN`] and [`Self::MAX`].
    fn saturating_add(self, other: Self) -> Self;
    /// The difference, held within [`Self::MIN`] and [`Self::MAX`].
    fn saturating_sub(self, other: Self) -> Self;

    /// Whether the magnitude is at most [`Self::LIMIT`]; false for NaN.
    fn is_within_limit(self) -> bool;

    /// Whether it is neither infinite nor NaN.
    #[inline(always)]
    fn is_finite(self) -> bool {
        (Self::MIN <= self) & (self <= Self::MAX)
    }

    /// The lesser of two values that are not NaN.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The greater of two values that are not NaN.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
}

/// Exact conversion between coordinates and cells whose side is `2^exponent`. It seals [`Number`].
pub trait Cells: Sized {
    /// The exponents that a grid may have.
    const EXPONENTS: core::ops::RangeInclusive<i32>;

    /// The smallest `m` with `|self| < 2^m`. Near zero it may be larger.
    fn magnitude(self) -> i32;
    /// `floor(value / 2^exponent)` for each lane, held within ±2³⁰.
    fn cells_below(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4];
    /// `floor(-value / 2^exponent)`, likewise: the ceiling, negated.
    fn negated_cells_above(values: [Self; 4], exponents: [i32; 4]) -> [i32; 4];
    /// Zero if `self / 2^exponent` is zero on a processor that flushes denormals, and else `self`.
    #[inline(always)]
    fn flushed(self, _exponent: i32) -> Self {
        self
    }
    /// No value larger than this underflows to zero when it is divided by `2^exponent`, unless it is denormal.
    fn underflow(exponent: i32) -> Self;
    /// The value nearest to `cell * 2^exponent`.
    fn from_cell(cell: i32, exponent: i32) -> Self;
}

/// A vertex that a [`Mesh`](crate::Mesh) can borrow, since it starts with its three coordinates: an array,
/// [`Vec3`](crate::Vec3) or `Vec3A`. Single points need only convert into an array, as those of any maths library do.
pub trait Point: Pod + Into<[Self::Scalar; 3]> {
    /// The type of each coordinate.
    type Scalar: Number;
}

impl<S: Number> Point for [S; 3] {
    type Scalar = S;
}

impl Point for glam::Vec3A {
    type Scalar = f32;
}

impl Point for glam::Vec3 {
    type Scalar = f32;
}

/// A value for each axis, written out so that it needs no loop.
#[inline(always)]
pub(crate) fn each_axis<T>(value: impl Fn(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}

#[inline(always)]
pub(crate) fn is_finite<S: Number>([x, y, z]: [S; 3]) -> bool {
    x.is_finite() & y.is_finite() & z.is_finite()
}
