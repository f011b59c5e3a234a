//! Two-level scenes: a tree of instances over the trees of shared meshes.
//!
//! A [`Scene`] needs no heap, and borrows no mesh. An instance names its mesh by a position in a slice of [`MeshView`](crate::MeshView)s, built or baked,
//! which the caller keeps and passes in. So meshes can be streamed in, refitted or rebuilt between frames. With a heap,
//! `SharedScene` keeps them for you.
//!
//! ```
//! use bvh_core::{Mesh, Ray, build::BuildOptions, glam::Affine3, inline_mesh_tree, inline_scene, mesh};
//! use bvh_core::{Vec3, scene::Instance};
//!
//! let vertices = [[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]];
//! let sail = Mesh::new(&vertices, &[[0_u16, 1, 2]])?;
//! let mut tree = <inline_mesh_tree!(1)>::new();
//! const OPTIONS: BuildOptions = BuildOptions::FAST_TRACE;
//! tree.build(&sail, &OPTIONS, &mut [0; mesh::scratch_bytes(1, &OPTIONS)])?;
//! let meshes = [tree.view(&sail)?];
//!
//! let mut scene = <inline_scene!(16)>::new();
//! scene.insert(&meshes, &Instance::new(0, Affine3::from_translation(Vec3::Z * 5.0)).with_value(7))?;
//! let hit = scene.view(&meshes)?.closest_hit(&Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0]));
//! assert_eq!(hit.map(|hit| (hit.value, hit.t)), Some((7, 5.0)));
//! # Ok::<(), bvh_core::Error>(())
//! ```

mod instance;
mod owner;
mod query;
mod record;
mod view;

pub use instance::{Instance, InstanceInfo, Placed};
pub use owner::Scene;
pub use query::BATCH_SCRATCH_BYTES;
pub use record::bytes;
pub use view::SceneView;
