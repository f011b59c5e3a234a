//! A tree that the GPU builds.

use anyhow::Result;
use bvh_gpu::{Lbvh, LbvhKernels, MeshBuffers, wgpu};

use super::context::Context;
use crate::scene::GpuJob;
use crate::scene::device::GpuTree;

pub(super) struct Tree {
    context: Context,
    lbvh: Lbvh,
}

impl Tree {
    pub fn new(
        context: &Context,
        kernels: &LbvhKernels,
        vertices: &[[f32; 3]],
        triangles: &[[u32; 3]],
    ) -> Result<Self> {
        let mesh = MeshBuffers {
            vertices: &context.upload(vertices)?,
            vertex_count: vertices.len().try_into()?,
            vertex_stride: 3,
            indices: &context.upload(triangles)?,
            index_format: wgpu::IndexFormat::Uint32,
            triangle_count: triangles.len().try_into()?,
        };
        Ok(Self { context: context.clone(), lbvh: Lbvh::with_kernels(kernels, &mesh)? })
    }
}

impl GpuTree for Tree {
    fn time(&self, job: GpuJob) -> Result<f64> {
        let seconds = self.context.time(|pass| match job {
            GpuJob::Build => self.lbvh.build(pass),
            GpuJob::Refit => self.lbvh.refit(pass),
        })?;
        self.lbvh.check()?;
        Ok(seconds)
    }

    fn image(&self) -> Result<Vec<u8>> {
        Ok(self.lbvh.read_image()?)
    }
}
