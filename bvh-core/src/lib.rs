//! A bounding volume hierarchy that needs no allocator.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Layers, lowest first: each uses only those above it in this list.
mod error;

pub mod storage;

#[doc(hidden)]
pub mod vector;

mod quads;

mod number;

mod geometry;

pub mod shape;

mod grid;

mod node;

mod kernel;

mod walk;

pub mod build;

pub mod tree;

pub mod mesh;

pub mod query;

mod scalar;

pub mod image;

pub mod scene;

#[cfg(feature = "rayon")]
mod parallel;

pub use error::{Error, Flaw};
pub use fixed::types::I16F16;
pub use geometry::{Aabb, Hit, Ray};
pub use glam::{self, Vec3};
pub use heapless;
pub use mesh::{Mesh, MeshTree, MeshView};
pub use number::{Number, Point};
pub use scalar::Scalar;
pub use scene::{Scene, SceneView};
pub use tree::{Tree, TreeView};
pub use vector::VectorLevel;
pub use walk::{Child, Content, Hierarchy, MAX_DEPTH, Meter, NodeInfo, RanOut, Stats, Visits, Watch};
