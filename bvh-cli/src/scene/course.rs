//! A table's ray, and the library's ray for it.

use bvh_core::Ray;
use bvh_core::image::ScalarKind;
use glam::DVec3;

use super::Coordinate;
use super::origin::is_far;

/// A ray in double precision, about the scene's origin.
#[derive(Clone, Copy)]
pub(crate) struct Course {
    pub start: DVec3,
    pub direction: DVec3,
    pub tmin: f64,
    pub tmax: f64,
}

impl Course {
    /// The `t` at which the library's ray starts, given the scene's `reach` from its origin.
    ///
    /// It is 0 unless the ray comes from so far that rounding it to `f32` would spoil its aim. Then it lies shortly
    /// before the scene, and is a round number so that a ray of round numbers stays exact.
    pub fn lead<S: Coordinate>(&self, reach: f64) -> f64 {
        if S::KIND == ScalarKind::Fixed || !is_far(self.start.abs().max_element(), reach) {
            return 0.0;
        }
        let nearest = -self.start.dot(self.direction) / self.direction.length_squared();
        let margin = 2.0 * reach / self.direction.length();
        let step = margin.log2().floor().exp2();
        Some(((nearest - margin) / step).floor() * step).filter(|lead| lead.is_finite()).unwrap_or(0.0)
    }

    /// The ray whose `t` counts from [`Self::lead`].
    pub fn ray<S: Coordinate>(&self, reach: f64) -> Ray<S> {
        let lead = self.lead::<S>(reach);
        let start =
            if lead == 0.0 { self.start } else { self.direction.mul_add(DVec3::splat(lead), self.start) };
        let [start, direction] = [start, self.direction].map(|vector| vector.to_array().map(S::nearest));
        Ray::new(start, direction).between(S::nearest(self.tmin - lead), S::nearest(self.tmax - lead))
    }

    /// The same ray with a direction so long that `S` holds the `t` of any hit, and the factor between their `t`s.
    pub fn lengthened<S: Coordinate>(&self) -> (Self, f64) {
        let direction = S::rounded(self.direction);
        let factor = (2.0 / direction.abs().max_element()).log2().ceil().clamp(0.0, 160.0).exp2();
        (
            Self {
                direction: direction * factor,
                tmin: self.tmin / factor,
                tmax: self.tmax / factor,
                ..*self
            },
            factor,
        )
    }
}
