//! Boxes, rays and triangles. They know no tree.

mod aabb;
mod ray;

pub use aabb::Aabb;
pub use ray::{Hit, Passage, Ray};

/// A triangle's three corners, each as three coordinates.
pub(crate) type Corners<S> = [[S; 3]; 3];
