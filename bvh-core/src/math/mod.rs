//! Scalars, shapes, and the tests between shapes. Nothing here knows a tree.
//!
//! A scalar implements [`Number`] and [`Geometry`] in a folder of its own.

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
mod triangle;
mod volume;

pub use aabb::Aabb;
pub use contact::Contact;
pub(crate) use contact::{Path, centre_ray};
pub(crate) use geometry::Geometry;
pub(crate) use hash::{mix, scramble};
pub(crate) use number::each_axis;
pub use number::{Number, Point};
pub use ray::{Hit, Passage, Ray};
pub(crate) use shape::{Plane, is_finite};
pub use sweep::Sweep;
pub(crate) use sweep::{Body, height};
pub(crate) use triangle::{Corners, Crossing};
pub use triangle::{Faces, Triangle};
pub use volume::Volume;
pub(crate) use volume::{Facet, PlaneCulling};
