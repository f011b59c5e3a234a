//! Baked images: a mesh and its tree as one block of bytes that is queried in place, from flash for instance.
//!
//! [`bake`] writes one, [`include_image!`](crate::include_image) puts it in a program, and [`load`] checks it and
//! gives a [`MeshView`](crate::MeshView). `docs/image-format.md` describes the bytes.
//!
//! ```
//! use bvh_core::{Mesh, Ray, build::BuildOptions, image, inline_mesh_tree, mesh};
//!
//! let vertices = [[0.0, 0.0, 3.0], [4.0, 0.0, 3.0], [0.0, 4.0, 3.0]];
//! let mesh = Mesh::new(&vertices, &[[0_u16, 1, 2]])?;
//! let mut tree = <inline_mesh_tree!(1)>::new();
//! const OPTIONS: BuildOptions = BuildOptions::FAST_TRACE;
//! tree.build(&mesh, &OPTIONS, &mut [0; mesh::scratch_bytes(1, &OPTIONS)])?;
//!
//! let mut flash = image::Aligned([0; 1024]);
//! let len = image::bake(&tree.view(&mesh)?, image::ByteOrder::NATIVE, &mut flash.0)?;
//!
//! let level = image::load::<f32>(&flash.0[..len])?;
//! assert_eq!(level.closest_hit(&Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0])).map(|hit| hit.t), Some(3.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod format;
mod header;
mod origin;
mod read;
mod slots;
mod write;

pub use error::ImageError;
pub use format::{ByteOrder, MAGIC, ScalarKind, VERSION};
pub use header::Info;
pub use origin::origin;
#[cfg(feature = "alloc")]
pub use origin::set_origin;
#[cfg(feature = "alloc")]
pub(crate) use read::borrow;
pub use read::load;
#[cfg(feature = "alloc")]
pub use write::to_vec;
pub use write::{bake, bytes, seal, set_byte_order};

/// The machine stack that a ray, a box overlap or a nearest point takes on a microcontroller in a release build,
/// whatever the size of the image.
pub const QUERY_STACK_BYTES: usize = 1536;

/// The same for all other queries on a mesh, and for an overlap on a tree with spatial splits.
pub const HEAVY_QUERY_STACK_BYTES: usize = 3072;

/// Bytes that are aligned for [`load`], and to a cache line on chips that have a cache.
#[cfg_attr(all(target_os = "none", target_pointer_width = "32"), repr(C, align(4)))]
#[cfg_attr(not(all(target_os = "none", target_pointer_width = "32")), repr(C, align(64)))]
#[derive(Debug)]
pub struct Aligned<B: ?Sized>(pub B);

/// Like [`include_bytes!`], giving a `&'static [u8]` that is aligned for [`image::load`](crate::image::load).
#[macro_export]
macro_rules! include_image {
    ($path:expr $(,)?) => {{
        static IMAGE: &$crate::image::Aligned<[u8]> = &$crate::image::Aligned(*::core::include_bytes!($path));
        &IMAGE.0
    }};
}
