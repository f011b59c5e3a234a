//! A table's ray, and the library's ray for it.

use bvh_core::Ray;
use bvh_core::image::ScalarKind;
use glam::DVec3;

use super::Coordinate;
use super::origin::is_far;

/// A ray in double precision, relative to the scene's origin.
#[derive(Clone, Copy)]
pub(crate) struct TableRay {
    pub start: DVec3,
    pub direction: DVec3,
    pub tmin: f64,
    pub tmax: f64,
}

impl TableRay {
    /// The `t` at which the library's ray starts, given the scene's `extent` from its origin.
    ///
    /// It is 0 unless the ray starts so far away that rounding its origin to `f32` would move its hit. Then it is
    /// advanced to just before the scene, by a multiple of a power of two so that simple coordinates stay exact.
    pub fn t_offset<S: Coordinate>(&self, extent: f64) -> f64 {
        if S::KIND == ScalarKind::Fixed || !is_far(self.start.abs().max_element(), extent) {
            return 0.0;
        }
        let nearest = -self.start.dot(self.direction) / self.direction.length_squared();
        let margin = 2.0 * extent / self.direction.length();
        let step = margin.log2().floor().exp2();
        Some(((nearest - margin) / step).floor() * step)
            .filter(|t_offset| t_offset.is_finite())
            .unwrap_or(0.0)
    }

    /// The ray whose `t` counts from [`Self::t_offset`].
    pub fn ray<S: Coordinate>(&self, extent: f64) -> Ray<S> {
        let t_offset = self.t_offset::<S>(extent);
        let start = if t_offset == 0.0 {
            self.start
        } else {
            self.direction.mul_add(DVec3::splat(t_offset), self.start)
        };
        let [start, direction] = [start, self.direction].map(|vector| vector.to_array().map(S::nearest));
        Ray::new(start, direction).between(S::nearest(self.tmin - t_offset), S::nearest(self.tmax - t_offset))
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
