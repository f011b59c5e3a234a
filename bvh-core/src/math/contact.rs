//! The path of a moving shape, and its contact with a triangle.

use super::{number::Number, ray::Ray};
use crate::error::Error;

/// Where a moving shape first touches a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact<S: Number = f32> {
    /// How far the shape has moved, in units of its direction.
    pub t: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// A point of the triangle that the shape touches.
    pub point: S::Vector,
    /// The unit direction that leads the shape away from the surface. On an edge that the surface goes on from, flat or
    /// falling away, it is a face's normal.
    pub normal: S::Vector,
    /// How far along the normal the shape must go to be clear; zero unless it starts in contact.
    pub depth: S,
    /// Whether the shape touched the triangle before it moved. Then `t` is zero.
    pub starts_in_contact: bool,
}

/// The way that a shape goes.
pub struct Path<S: Number> {
    /// That of its centre. It is valid.
    pub(crate) ray: Ray<S>,
    /// The half sides of a box around the shape, and the radius of a ball.
    pub(crate) reach: [S; 3],
    pub(crate) radius: S,
}

/// The ray of a centre that moves from `t` = 0 to `tmax`. One that stands still gets any
/// direction and no time.
#[inline]
pub(crate) fn centre_ray<S: Number>(centre: [S; 3], direction: [S; 3], tmax: S) -> Result<Ray<S>, Error> {
    let ray = match direction == [S::ZERO; 3] && tmax >= S::ZERO {
        true => Ray::new(centre, [S::ONE, S::ZERO, S::ZERO]).between(S::ZERO, S::ZERO),
        false => Ray::new(centre, direction).between(S::ZERO, tmax),
    };
    ray.is_valid().then_some(ray).ok_or(Error::InvalidMotion)
}
