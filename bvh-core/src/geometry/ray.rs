//! Rays and what they hit.

use crate::number::{Number, Point};

/// The points `origin + t * direction` for `t` from `tmin` to `tmax`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
// `V` is never anything else. Without it, rustc 1.95 crashes on `Ray { tmax, ..ray }` inside a closure.
pub struct Ray<S: Number = f32, V = <S as Number>::Vector> {
    /// Where `t` is zero.
    pub origin: V,
    /// The least `t` that counts.
    pub tmin: S,
    /// Of any length but zero; `t` is in units of it.
    pub direction: V,
    /// The greatest `t` that counts.
    pub tmax: S,
}

impl<S: Number> Ray<S> {
    /// A ray from `t` = 0 with no far limit.
    #[inline]
    pub fn new<P: Point<Scalar = S>>(origin: P, direction: P) -> Self {
        let (origin, direction) = (origin.into().into(), direction.into().into());
        Self { origin, tmin: S::ZERO, direction, tmax: S::UNLIMITED }
    }

    /// The same ray between other limits.
    #[inline]
    #[must_use]
    pub fn between(self, tmin: S, tmax: S) -> Self {
        Self { tmin, tmax, ..self }
    }

    /// Whether the ray can hit anything: its origin is within [`Number::LIMIT`], its direction is finite and not
    /// zero, and `tmin <= tmax`. Any other ray misses at once.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        let ([ox, oy, oz], [dx, dy, dz]) = (self.origin.into(), self.direction.into());
        let finite = |value: S| (S::MIN <= value) & (value <= S::MAX);
        (ox.is_within_limit() & oy.is_within_limit() & oz.is_within_limit())
            & (finite(dx) & finite(dy) & finite(dz))
            & ((dx != S::ZERO) | (dy != S::ZERO) | (dz != S::ZERO))
            & (self.tmin <= self.tmax)
    }
}

impl Ray {
    /// The origin and `tmin`, then the direction and `tmax`.
    #[inline(always)]
    pub(crate) fn quads(&self) -> &[[f32; 4]; 2] {
        bytemuck::must_cast_ref(self)
    }
}

#[allow(unsafe_code, reason = "lets a vector load several rays at once; the derive takes no generic type")]
mod plain_data {
    // SAFETY: `Ray<f32>` is `repr(C)` and eight `f32`s with no padding, as the cast in `quads` checks.
    unsafe impl bytemuck::Zeroable for super::Ray {}
    // SAFETY: as above.
    unsafe impl bytemuck::Pod for super::Ray {}
}

/// Where a ray meets a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit<S: Number = f32> {
    /// How far along the ray, in units of its direction.
    pub t: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// The weight of the triangle's second corner.
    pub u: S,
    /// The weight of its third corner; the first has `1 - u - v`.
    pub v: S,
    /// A positive multiple of the normal; most callers never pay for the square root.
    pub(crate) perpendicular: [S; 3],
}
