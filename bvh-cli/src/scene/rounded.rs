//! A fixed-point scene that takes `f32` queries, for pictures and benchmarks.

use bvh_core::image::ScalarKind;
use bvh_core::{I16F16, Number, Ray, Visits};
use glam::Vec3;

use super::{Coordinate, CountedQuery, Mode, Queries, RayQuery, SceneHit, SceneNearest, Timed, Trees};

/// Rounds each query to Q16.16, off the clock.
pub(super) struct Rounded<'a>(pub &'a dyn Queries<I16F16>);

fn number(value: f32) -> I16F16 {
    I16F16::nearest(value.into())
}

fn point(point: Vec3) -> [I16F16; 3] {
    point.to_array().map(number)
}

fn rounded(rays: &[Ray]) -> Vec<Ray<I16F16>> {
    let round = |ray: &Ray| {
        Ray::new(point(ray.origin), point(ray.direction)).between(number(ray.tmin), number(ray.tmax))
    };
    rays.iter().map(round).collect()
}

impl Trees<'_> {
    /// Whether `ray` is within the range of the scalar.
    pub fn can_start(&self, ray: &Ray) -> bool {
        match self.scalar {
            ScalarKind::Float => ray.origin.abs().max_element() <= f32::REACH && ray.is_valid(),
            ScalarKind::Fixed => {
                ray.origin.abs().max_element() < I16F16::REACH.to_f32() && rounded(&[*ray])[0].is_valid()
            }
        }
    }

    /// The ray that the library gets for `ray`. It has no more digits, so an `f32` holds it exactly.
    pub fn rounded(&self, ray: &Ray) -> Ray {
        if self.scalar == ScalarKind::Float {
            return *ray;
        }
        let round = |value: f32| if value.is_finite() { number(value).to_f32() } else { value };
        Ray::new(ray.origin.map(round), ray.direction.map(round)).between(round(ray.tmin), round(ray.tmax))
    }
}

impl Queries<f32> for Rounded<'_> {
    fn closest_hits(&self, rays: &[Ray], mode: Mode) -> Timed<Vec<Option<SceneHit>>> {
        self.0.closest_hits(&rounded(rays), mode)
    }

    fn any_hits(&self, rays: &[Ray], mode: Mode) -> Timed<Vec<bool>> {
        self.0.any_hits(&rounded(rays), mode)
    }

    fn visits(&self, rays: &[Ray], query: RayQuery) -> Vec<Visits> {
        self.0.visits(&rounded(rays), query)
    }

    fn nearest(&self, points: &[[f32; 3]]) -> Timed<Vec<Option<SceneNearest>>> {
        self.0.nearest(&points.iter().map(|point| point.map(number)).collect::<Vec<_>>())
    }

    fn nearest_visits(&self, points: &[[f32; 3]]) -> Vec<Visits> {
        self.0.nearest_visits(&points.iter().map(|point| point.map(number)).collect::<Vec<_>>())
    }

    fn count(&self, query: CountedQuery, rays: &[Ray], radius: f32) -> Timed<Vec<usize>> {
        self.0.count(query, &rounded(rays), number(radius))
    }
}
