//! The queries of a [`SceneView`](super::SceneView).

mod batch;
mod rays;
mod seams;
mod trace;
mod volumes;
mod walk;

pub use batch::BATCH_SCRATCH_BYTES;
