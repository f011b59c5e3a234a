//! Triangle meshes: a layer on the tree that borrows the caller's vertices and indices.

mod buffers;
mod fingerprint;
mod gather;
pub(crate) mod query;
mod source;
mod tree;
mod triangles;
mod view;

pub(crate) use buffers::Buffers;
pub use buffers::Index;
pub use query::BATCH_SCRATCH_BYTES;
pub(crate) use query::{
    Answer, Measure, Nearest, Surface, against_mesh, checked, k_nearest, nearest, search_along, search_near,
    sweep, trace_batch, trace_recording,
};
pub use source::Mesh;
pub use tree::{MeshTree, Policy, Upkeep, bytes, scratch_bytes};
pub(crate) use triangles::{Lookup, Triangles};
pub use view::MeshView;
