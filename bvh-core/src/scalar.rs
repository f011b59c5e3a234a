//! The one bound that generic callers need.

use crate::{mesh::MeshRays, query::QueryMath};

/// A coordinate type that every tree and query works on: `f32`, or [`I16F16`](crate::I16F16) for chips
/// with no floating-point unit.
pub trait Scalar: MeshRays + QueryMath {}

impl<S: MeshRays + QueryMath> Scalar for S {}
