//! Generated scenes, broad-phase workloads and [microcontroller benchmarks](board) that need no allocator.
//!
//! Every scene and workload is a pure function of its arguments and uses only unfused IEEE arithmetic and
//! `libm`, so it gives the same bits on every target.
#![no_std]

pub mod board;
mod city;
mod mesh;
mod patch;
mod random;
mod rays;
mod room;
mod stage;
mod surface;
mod workload;

pub use city::{City, CityPart};
pub use mesh::{GeneratedMesh, MeshKind};
pub use random::Random;
pub use rays::{RayKind, SurfacePoint};
pub use stage::{Camera, Stage, tiled_pixels};
pub use workload::{Edit, Mobility, Workload, WorkloadKind};
