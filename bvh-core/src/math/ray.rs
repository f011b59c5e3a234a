//! Rays and what they hit.

use super::number::Number;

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
    pub fn new(origin: impl Into<[S; 3]>, direction: impl Into<[S; 3]>) -> Self {
        let (origin, direction) = (origin.into().into(), direction.into().into());
        Self { origin, tmin: S::ZERO, direction, tmax: S::UNLIMITED }
    }

    /// The same ray between other limits.
    #[inline]
    #[must_use]
    pub fn between(self, tmin: S, tmax: S) -> Self {
        Self { tmin, tmax, ..self }
    }

    /// Whether the ray can hit anything: its origin and its direction are finite, the direction is not zero, and
    /// `tmin <= tmax`. Any other ray misses at once.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        let ([ox, oy, oz], [dx, dy, dz]) = (self.origin.into(), self.direction.into());
        (ox.is_finite() & oy.is_finite() & oz.is_finite())
            & (dx.is_finite() & dy.is_finite() & dz.is_finite())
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
    // SAFETY: a ray is `repr(C)`, and eight scalars with no padding, since the sealed `Number`s have vectors of three.
    unsafe impl<S: super::Number> bytemuck::Zeroable for super::Ray<S> {}
    // SAFETY: as above.
    unsafe impl<S: super::Number> bytemuck::Pod for super::Ray<S> {}
}

/// Whether a ray goes through a surface where it meets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Passage {
    /// It comes out on the other side. A ray from inside a closed mesh has an odd number of these.
    Crossing,
    /// It only meets an edge or a corner, and stays on its side.
    Touch,
}

/// Where a ray meets a triangle. Two are equal whether or not their [`passage`](Self::passage) is known.
#[derive(Clone, Copy, Debug)]
pub struct Hit<S: Number = f32> {
    /// How far along the ray, in units of its direction.
    pub t: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// The weight of the triangle's second corner.
    pub u: S,
    /// The weight of its third corner; the first has `1 - u - v`.
    pub v: S,
    /// Known for the hits of `all_hits`, which looks at the triangles around each.
    pub passage: Option<Passage>,
    /// A positive multiple of the normal; most callers never pay for the square root.
    pub(crate) perpendicular: [S; 3],
}

impl<S: Number> PartialEq for Hit<S> {
    fn eq(&self, other: &Self) -> bool {
        let place = |hit: &Self| (hit.t, hit.triangle, hit.u, hit.v, hit.perpendicular);
        place(self) == place(other)
    }
}
