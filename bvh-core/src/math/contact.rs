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
    /// The unit direction that leads the shape away from the surface. On an inner edge, past which the surface goes on flat
    /// or falls away, it is a face's normal.
    pub normal: S::Vector,
    /// How far along the normal the shape must go to be clear; zero unless it starts in contact.
    pub depth: S,
    /// Whether the shape touched the triangle before it moved. Then `t` is zero.
    pub starts_in_contact: bool,
}

/// A sweep as the tree sees it: a moving box, and a moving ball with the same centre, that both hold the shape.
pub struct Path<S: Number> {
    /// The centre's ray, which is valid.
    pub(crate) ray: Ray<S>,
    pub(crate) half_extent: [S; 3],
    pub(crate) radius: S,
}

/// The ray of a centre that moves from `t` = 0 to `tmax`. If it stands still, the ray gets a dummy direction and `tmax` =
/// 0.
#[inline]
pub(crate) fn centre_ray<S: Number>(centre: [S; 3], direction: [S; 3], tmax: S) -> Result<Ray<S>, Error> {
    let ray = match direction == [S::ZERO; 3] && tmax >= S::ZERO {
        true => Ray::new(centre, [S::ONE, S::ZERO, S::ZERO]).between(S::ZERO, S::ZERO),
        false => Ray::new(centre, direction).between(S::ZERO, tmax),
    };
    ray.is_valid().then_some(ray).ok_or(Error::InvalidMotion)
}
