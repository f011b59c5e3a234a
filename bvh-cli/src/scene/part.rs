//! The tree of one mesh, whatever its scalar.

use std::ops::Range;

use bvh_core::image::{self, ByteOrder, ImageError};
use bvh_core::{Flaw, Hierarchy, MeshView};
use glam::{DVec3, Vec3};

use super::coordinate::{Coordinate, to_vec3};

/// What figures, pictures and images need of a mesh's tree.
pub(crate) trait MeshPart: Sync {
    fn triangles(&self) -> usize;
    fn hierarchy(&self) -> Hierarchy<'_>;
    fn bytes(&self) -> usize;
    fn validate(&self) -> Result<(), Flaw>;
    /// Hands `visit` the number and the corners of each triangle of a leaf.
    fn leaf(&self, positions: Range<usize>, visit: &mut dyn FnMut(u32, [Vec3; 3]));
    fn image_bytes(&self) -> usize;
    fn image(&self, order: ByteOrder, origin: DVec3) -> Result<Vec<u8>, ImageError>;
    #[cfg(feature = "gpu")]
    fn upload(&self, gpu: &bvh_gpu::Gpu) -> Result<bvh_gpu::GpuScene, bvh_gpu::Error>;
}

impl<S: Coordinate> MeshPart for MeshView<'_, S> {
    fn triangles(&self) -> usize {
        self.len()
    }

    fn hierarchy(&self) -> Hierarchy<'_> {
        self.hierarchy()
    }

    fn bytes(&self) -> usize {
        self.bytes()
    }

    fn validate(&self) -> Result<(), Flaw> {
        self.validate()
    }

    fn leaf(&self, positions: Range<usize>, visit: &mut dyn FnMut(u32, [Vec3; 3])) {
        self.leaf(positions).for_each(|(triangle, corners)| visit(triangle, corners.map(to_vec3::<S>)));
    }

    fn image_bytes(&self) -> usize {
        image::bytes(self)
    }

    fn image(&self, order: ByteOrder, origin: DVec3) -> Result<Vec<u8>, ImageError> {
        let mut bytes = image::to_vec(self, order);
        if origin != DVec3::ZERO {
            image::set_origin(&mut bytes, origin.to_array())?;
        }
        Ok(bytes)
    }

    #[cfg(feature = "gpu")]
    fn upload(&self, gpu: &bvh_gpu::Gpu) -> Result<bvh_gpu::GpuScene, bvh_gpu::Error> {
        bvh_gpu::GpuScene::from_mesh(gpu, self)
    }
}
