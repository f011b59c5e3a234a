//! The geometric tests that each scalar implements, and the methods of hits and boxes that need them.

use core::{array::from_fn, cmp::Ordering};

use bytemuck::Pod;

use super::{
    aabb::Aabb,
    contact::{Contact, centre_ray},
    float::Shear,
    number::Number,
    ray::{Hit, Ray},
    shape::Sphere,
    triangle::{Corners, Crossing, Incidence},
};
use crate::error::Error;

/// Each scalar's tests between shapes and triangles. Triangles' corners are within [`Number::LIMIT`]. Shapes are valid, and
/// may lie anywhere in the scalar's range.
pub trait Geometry: Number {
    /// A ray with what the triangle test precomputes.
    type Line;
    /// A squared distance, wide enough never to overflow.
    type Squared: Pod + PartialOrd + core::fmt::Debug + Send + Sync;

    /// The slope up to which two directions count as one: 2⁻¹².
    const FLAT: Self;

    /// `ray` is valid.
    fn line(ray: &Ray<Self>) -> Self::Line;

    /// `line`, if the vector kernels can take it.
    #[inline(always)]
    fn shear(_line: &Self::Line) -> Option<&Shear> {
        None
    }

    /// The watertight, two-sided triangle test, between `tmin` and `tmax`. Edges and corners, as rounded, count as hits.
    fn cross(line: &Self::Line, corners: &Corners<Self>, tmin: Self, tmax: Self) -> Option<Crossing<Self>>;

    /// Which of two triangles that [`Self::cross`] gave the same `t` comes first, where `t` is too coarse to say.
    #[inline(always)]
    fn break_tie(_: &Self::Line, _first: &Corners<Self>, _second: &Corners<Self>) -> Ordering {
        Ordering::Equal
    }

    /// A positive multiple of `(b - a) × (c - a)`.
    fn perpendicular(corners: &Corners<Self>) -> [Self; 3];

    /// `vector` scaled to length one; zero stays zero.
    fn normalize(vector: [Self; 3]) -> [Self; 3];

    /// The square of a length that is not negative. No squared distance exceeds the square of `UNLIMITED`.
    fn square(length: Self) -> Self::Squared;

    /// The length nearest to the square root.
    fn from_squared(squared: Self::Squared) -> Self;

    /// The squared distance between any two points.
    fn squared_distance(a: [Self; 3], b: [Self; 3]) -> Self::Squared;

    /// A value half way from `a` to `b`, rounded either way.
    fn middle(a: Self, b: Self) -> Self;

    /// An integer that sorts as `self` does.
    fn sort_key(self) -> i32;

    /// The product, rounded either way. In Q16.16 it is held within range.
    fn product(a: Self, b: Self) -> Self;

    /// A tolerance for coordinates up to this `magnitude`: a few times their rounding error.
    fn rounding(magnitude: Self) -> Self;

    /// The triangle's closest point to `point`, and its squared distance. Triangles that have it on a shared edge
    /// or corner give the same distance. The triangle may have no area.
    fn closest_point(point: [Self; 3], corners: &Corners<Self>) -> (Self::Squared, [Self; 3]);

    /// Whether a box and a triangle share a point.
    fn box_touches(bounds: &Aabb<Self>, corners: &Corners<Self>) -> bool;

    /// The least `t` between `path`'s limits at which `moving`, shifted by `t` times `path`'s direction, touches
    /// `target`. `path`'s origin plays no part. Its direction is not zero.
    fn box_entry(moving: &Aabb<Self>, path: &Ray<Self>, target: &Aabb<Self>) -> Option<Self>;

    /// The first contact of `sphere`, shifted by `t` times `direction`, for `t` from zero to `tmax`. `direction`
    /// is not zero. The contact's `triangle` is left at zero.
    fn sweep_sphere(
        sphere: &Sphere<Self>,
        direction: [Self; 3],
        tmax: Self,
        corners: &Corners<Self>,
    ) -> Option<Contact<Self>>;

    /// Exactly how `line` meets a triangle that [`Geometry::cross`] says it hits.
    fn incidence(line: &Self::Line, corners: &Corners<Self>) -> Incidence;

    /// Whether `line` would hit a triangle if it were moved aside infinitesimally, the same way for all triangles, so that
    /// it meets no edge: Edelsbrunner and Mücke's simulation of simplicity (1990).
    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<Self>) -> bool;
}

impl<S: Geometry> Hit<S> {
    #[inline(always)]
    pub(crate) fn new(triangle: u32, corners: &Corners<S>, Crossing { t, u, v }: Crossing<S>) -> Self {
        Self { t, triangle, u, v, passage: None, perpendicular: S::perpendicular(corners) }
    }

    /// The triangle's unit normal, on the side from which its corners run anticlockwise.
    #[inline]
    pub fn normal(&self) -> S::Vector {
        S::normalize(self.perpendicular).into()
    }
}

impl<S: Geometry> Aabb<S> {
    /// How far `point` is from the box; zero inside it.
    #[inline]
    pub fn distance(&self, point: impl Into<[S; 3]>) -> S {
        let point = point.into();
        S::from_squared(S::squared_distance(point, self.clamp(point)))
    }

    /// The least `t` at which `ray` is in the box.
    #[inline]
    pub fn entry(&self, ray: &Ray<S>) -> Option<S> {
        ray.is_valid().then(|| S::box_entry(&Self::new(ray.origin, ray.origin), ray, self))?
    }

    /// The least `t` from zero to `tmax` at which this box, moved by `t` times `direction`, touches `target`.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`]. `target` may be endless.
    #[inline]
    pub fn sweep(&self, direction: impl Into<[S; 3]>, tmax: S, target: &Self) -> Result<Option<S>, Error> {
        (self.is_valid() && target.overlaps(target)).then_some(()).ok_or(Error::InvalidShape)?;
        Ok(S::box_entry(self, &centre_ray([S::ZERO; 3], direction.into(), tmax)?, target))
    }

    /// A rounded centre, and half sides that are long enough to make up for its rounding.
    #[inline]
    pub(super) fn centre_and_half_extent(&self) -> ([S; 3], [S; 3]) {
        let [min, max] = self.corners();
        let centre = from_fn(|axis| S::middle(min[axis], max[axis]));
        let half_extent = |axis: usize| {
            max[axis].saturating_sub(centre[axis]).greater(centre[axis].saturating_sub(min[axis]))
        };
        (centre, from_fn(half_extent))
    }

    /// The ray of its centre as it moves, and its half extent.
    #[inline]
    pub(crate) fn path(&self, direction: [S; 3], tmax: S) -> Result<(Ray<S>, [S; 3]), Error> {
        let (centre, half_extent) =
            self.is_valid().then(|| self.centre_and_half_extent()).ok_or(Error::InvalidShape)?;
        Ok((centre_ray(centre, direction, tmax)?, half_extent))
    }
}
