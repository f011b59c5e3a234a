//! Meshes and scenes that own all that they need, for programs with a heap. They borrow nothing, so they can be kept in any
//! struct and sent to any thread, and their views take no checks.

mod mesh;
#[cfg(target_has_atomic = "ptr")]
mod meshes;
#[cfg(target_has_atomic = "ptr")]
mod scene;

pub use mesh::OwnedMesh;
#[cfg(target_has_atomic = "ptr")]
pub use scene::SharedScene;
