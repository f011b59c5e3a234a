//! A bounding volume hierarchy that needs no allocator.
//!
//! A [`MeshTree`] holds the triangles of a borrowed [`Mesh`], a [`Tree`] holds boxes that come and go, and a [`Scene`]
//! holds instances of meshes. Each lives in one [`storage`], and is [queried](query) through its view: [`MeshView`],
//! [`TreeView`] or [`SceneView`]. An [`image`] is a mesh and its tree as bytes that are queried in place. Coordinates
//! are `f32` or [`I16F16`]. With a heap, an `OwnedMesh` and a `SharedScene` own all that they need.
//!
//! Nothing panics or recurses, and a call that returns an [`Error`] has changed nothing.
//!
//! # Features
//!
//! - `alloc`: trees that own memory on the heap.
//! - `std`: also picks the best [`VectorLevel`] at run time. Without it, the level is the one that the compiler is
//!   told of.
//! - `rayon`: also runs builds and ray batches on rayon's threads.
//! - `mint`: other maths libraries' matrices as a [`Transform`], and conversions from our results.
//! - `defmt`: `defmt::Format` for errors and results.
#![no_std]
#![warn(missing_debug_implementations, unused_results)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Layers, lowest first: each uses only those above it in this list.
pub mod config;

mod error;

mod invariant;

mod debug;

pub mod storage;

pub mod simd;

mod math;

mod node;

mod probe;

mod walk;

pub mod build;

pub mod tree;

pub mod mesh;

pub mod image;

pub mod scene;

#[cfg(feature = "alloc")]
mod owned;

pub mod query;

#[cfg(feature = "rayon")]
mod parallel;

#[cfg(precompiled)]
#[doc(hidden)]
pub mod precompile;

pub use error::{Error, Flaw};
pub use fixed::types::I16F16;
pub use glam::{self, Vec3};
pub use heapless;
pub use math::{Aabb, Hit, Number, Passage, Point, Ray, Transform, shape, simd_aabb};
pub use mesh::{Mesh, MeshTree, MeshView};
#[cfg(feature = "alloc")]
pub use owned::*;
pub use probe::Scalar;
pub use scene::{Scene, SceneView};
pub use simd::VectorLevel;
pub use tree::{Tree, TreeView};
pub use walk::{
    Child, Content, Hierarchy, MAX_DEPTH, Meter, NodeInfo, RanOut, RawHierarchy, Stats, StepCounter, Visits,
};
