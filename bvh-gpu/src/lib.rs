//! Traces and builds `bvh-core`'s trees on a GPU, through [`wgpu`] and with no ray-tracing hardware.
//!
//! A [`GpuScene`] holds a mesh, an image or a scene on the caller's device. A [`Tracer`] runs batches of rays against it,
//! or a shader of the caller's does, by including [`wgsl`]. An [`Lbvh`] builds and refits a tree from buffers that are
//! already on the device.

// Layers, lowest first: each uses only those above it in this list.
mod error;

mod gpu;

mod scene;

mod build;
mod trace;

pub use build::{Lbvh, LbvhKernels, MeshBuffers};
use bvh_core::build::BuildOptions;
pub use error::Error;
pub use gpu::Gpu;
pub use scene::GpuScene;
pub use trace::{Batch, Hit, Query, Tracer, wgsl};
pub use wgpu;

/// The settings for a tree that a CPU builds and a GPU traces. Any other tree works too, more slowly.
pub const BUILD_OPTIONS: BuildOptions =
    BuildOptions::FAST_TRACE.with_leaf_size(4).with_block_size(1).with_costs(1, 1).with_reinsertion(2);

/// The manual's example, compiled as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/gpu.md")]
struct Manual;
