//! Volume, distance and sweep queries, and rays with more than a first hit.
//!
//! The queries are methods of [`MeshView`](crate::MeshView), [`TreeView`](crate::TreeView) and
//! [`SceneView`](crate::scene::SceneView); this module holds what they take and give. They share these habits:
//!
//! - One that finds many things hands each to `visit` once, in no set order, until `visit` breaks. It then
//!   returns the value that `visit` broke with.
//! - One that finds the best thing has a `_where` form with a filter, and gives ties to the lowest number. A filter
//!   may be asked about things that then lose, and about one thing twice.
//! - A shape, point or ray that is not valid finds nothing, but a sweep with one is an [`Error`](crate::Error): a way
//!   that is reported clear is clear.
//! - On a `metered` view, [`Meter::limit`](crate::Meter::limit) puts a budget on any of them.

mod boxes;
mod custom;
mod first_contact;
mod fixed;
pub(crate) mod float;
mod hits;
mod inner_edges;
mod lanes;
mod math;
mod mesh_pairs;
mod nearest;
mod overlap;
mod surface;
mod sweep;
mod volume;

use core::ops::ControlFlow;

pub(crate) use first_contact::sweep;
pub use hits::Faces;
pub(crate) use hits::Incidence;
pub(crate) use lanes::every_lane;
pub(crate) use math::{DistanceProbe, Measure, QueryMath};
pub(crate) use mesh_pairs::against_mesh;
pub use nearest::Nearest;
pub(crate) use nearest::{k_nearest, nearest};
pub use overlap::Triangle;
pub(crate) use surface::Surface;
pub(crate) use sweep::Path;
pub use sweep::{Contact, Sweep};
pub use volume::Volume;

/// What a visitor that never breaks returns.
pub(crate) const GO_ON: ControlFlow<()> = ControlFlow::Continue(());

/// Lets a walk's result end an outer walk.
#[inline(always)]
pub(crate) fn flow<B>(broke: Option<B>) -> ControlFlow<B> {
    broke.map_or(ControlFlow::Continue(()), ControlFlow::Break)
}
