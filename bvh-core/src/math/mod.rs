//! Scalars, shapes, and the tests between shapes. Nothing here knows a tree.
//!
//! A scalar implements [`Number`] and [`Geometry`] in a folder of its own. Files of the same name in `float` and `fixed` do
//! the same job. The *height* of a point is its signed distance from a plane, often times the length of the normal.

mod aabb;
mod contact;
pub(crate) mod fixed;
pub(crate) mod float;
mod geometry;
mod hash;
mod number;
mod ray;
pub mod shape;
pub mod simd_aabb;
mod sweep;
mod transform;
mod triangle;
mod volume;

pub use aabb::Aabb;
pub use contact::Contact;
pub(crate) use contact::{Path, centre_ray};
pub(crate) use geometry::Geometry;
pub(crate) use hash::{mix, scramble};
pub use number::{Number, Point};
pub(crate) use number::{each_axis, is_finite};
pub use ray::{Hit, Passage, Ray};
pub(crate) use shape::Plane;
pub use sweep::Sweep;
pub(crate) use sweep::{SealedSweep, height};
pub use transform::Transform;
pub(crate) use transform::affine;
pub(crate) use triangle::{Corners, Crossing};
pub use triangle::{Faces, Triangle};
pub use volume::Volume;
pub(crate) use volume::{PlaneCulling, TriangleVolume};
