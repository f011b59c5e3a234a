//! The queries of a [`MeshView`](super::MeshView). Each is written for any scalar; `f32` also has faster kernels, in `batch`,
//! `float` and `simd_*`.

mod answer;
mod batch;
mod custom;
mod float;
mod inner_edges;
mod nearest;
mod overlap;
mod pairs;
mod rays;
mod search;
mod simd_leaf;
mod simd_ray;
mod surface;
mod sweep;

pub(crate) use answer::Answer;
pub use batch::BATCH_SCRATCH_BYTES;
pub(crate) use batch::{checked, trace_batch};
pub(crate) use float::{Measure, search_along, search_near};
pub use nearest::Nearest;
pub(crate) use nearest::{k_nearest, nearest};
pub(crate) use pairs::against_mesh;
pub(crate) use simd_ray::trace_recording;
pub(crate) use surface::Surface;
pub(crate) use sweep::sweep;
