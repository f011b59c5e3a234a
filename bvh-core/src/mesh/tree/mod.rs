//! The tree of one mesh, and the storage that it lives in.

mod arena;
mod build;
mod decay;
mod leaves;
mod owner;
mod refit;
mod reorder;
mod subgrids;
mod update;

pub use arena::bytes;
pub use build::scratch_bytes;
pub use owner::MeshTree;
pub use update::{Policy, Upkeep};
