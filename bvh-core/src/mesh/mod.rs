//! Triangle meshes: a layer on the tree that borrows the caller's vertices and indices.

mod batch;
mod buffers;
mod by_lane;
mod fingerprint;
mod gather;
mod leaf;
mod rays;
mod source;
mod tree;
mod triangles;
mod view;

pub use batch::BATCH_SCRATCH_BYTES;
pub(crate) use batch::checked;
pub(crate) use buffers::Buffers;
pub use buffers::Index;
pub(crate) use by_lane::{any_hit_by_lane, closest_hit_by_lane};
pub(crate) use leaf::{load, set_bits};
pub(crate) use rays::{MeshRays, trace_noting};
pub use source::Mesh;
pub use tree::*;
pub(crate) use triangles::{Tag, Triangles};
pub use view::MeshView;
