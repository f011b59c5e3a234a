//! What queries take and give.
//!
//! The queries are methods of [`MeshView`](crate::MeshView), [`TreeView`](crate::TreeView) and
//! [`SceneView`](crate::scene::SceneView), with the same names on each. They share these habits:
//!
//! - One that finds many things hands each to `visit` once, in no set order, until `visit` breaks. It then
//!   returns the value that `visit` broke with.
//! - One that finds the best thing has a `_where` form with a filter, and gives ties to the lowest number. A filter
//!   may be asked about things that then lose, and about one thing twice.
//! - A shape, point or ray that is not valid finds nothing, but a sweep with one is an [`Error`](crate::Error): a way
//!   that is reported clear is clear.
//! - On a `metered` view, [`Meter::limit`](crate::Meter::limit) puts a budget on any of them.

pub use crate::{
    math::{Contact, Faces, Sweep, Triangle, Volume},
    mesh::query::Nearest,
};
