//! Closest-hit and any-hit rays share their code, which is generic in the answer.

use bytemuck::must_cast;

use crate::math::{Hit, Number};

/// What a query wants to know of a ray: `Option<Hit>` for the closest hit, `bool` for any hit.
pub(crate) trait Answer: Copy + Send {
    const ANY: bool;
    const MISS: Self;
    /// For any hit: the answer if there is one.
    const BLOCKED: Self;

    /// `hit` has the answer's own scalar.
    fn from_hit<S: Number>(hit: Hit<S>) -> Self;

    fn is_hit(&self) -> bool;

    /// The `t` of a closest hit.
    fn t(&self) -> Option<f32>;
}

impl<T: Number> Answer for Option<Hit<T>> {
    const ANY: bool = false;
    const MISS: Self = None;
    const BLOCKED: Self = None;

    #[inline(always)]
    fn from_hit<S: Number>(Hit { t, triangle, u, v, passage, perpendicular }: Hit<S>) -> Self {
        let (t, u, v, perpendicular) = (must_cast(t), must_cast(u), must_cast(v), must_cast(perpendicular));
        Some(Hit { t, triangle, u, v, passage, perpendicular })
    }

    #[inline(always)]
    fn is_hit(&self) -> bool {
        self.is_some()
    }

    #[inline(always)]
    fn t(&self) -> Option<f32> {
        self.as_ref().map(|hit| hit.t.to_f32())
    }
}

impl Answer for bool {
    const ANY: bool = true;
    const MISS: Self = false;
    const BLOCKED: Self = true;

    #[inline(always)]
    fn from_hit<S: Number>(_: Hit<S>) -> Self {
        true
    }

    #[inline(always)]
    fn is_hit(&self) -> bool {
        *self
    }

    #[inline(always)]
    fn t(&self) -> Option<f32> {
        None
    }
}
