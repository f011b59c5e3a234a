//! A linear BVH (LBVH), built and refitted on the device. This module records the dispatches; `wgsl/` has a file for each
//! stage.

mod bake;
mod buffers;
mod kernels;
mod shape;

use bytemuck::{Pod, Zeroable};
use wgpu::{ComputePass, ComputePipeline};

use self::{
    buffers::Buffers,
    kernels::{BLOCK, THREADS},
};
pub use self::{buffers::MeshBuffers, kernels::LbvhKernels};
use crate::{Error, Gpu, GpuScene, scene::Slot};

/// The tree of a mesh whose buffers are on the device, built and refitted there. It keeps those buffers, and reads them
/// anew for each build or refit.
///
/// One that meets a bad vertex or index leaves the tree as it was, which before the first build is empty. Only
/// [`Self::check`] tells.
///
/// Each build and each refit gives a subgrid to every subtree of 32 or more triangles that is too small for its grid, as
/// for a small model on a vast ground or a vertex that flies off. They nest at most six deep. Below that, triangles
/// that are smaller than 1/65,536 of the innermost one share their boxes, and a ray tests all that do.
///
/// Smaller subtrees stay on the coarse grid. So if a vertex flies off after the build, rays near the model do about ten
/// times the work until the next build.
#[derive(Debug)]
pub struct Lbvh {
    kernels: LbvhKernels,
    buffers: Buffers,
    scene: GpuScene,
    vertex_count: u32,
    triangle_count: u32,
    /// The most workgroups along one dimension of a dispatch.
    most_workgroups: u32,
}

/// The start of `State` in `bindings.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Report {
    /// The complement of the first that is at fault, so 0 for none.
    bad_vertex: u32,
    bad_triangle: u32,
    nodes: u32,
    subgrids: u32,
}

impl Lbvh {
    /// Compiles the shaders, allocates all that builds and refits need, and submits the first build. It does not wait.
    ///
    /// # Errors
    /// [`InvalidStride`](bvh_core::Error::InvalidStride), [`Error::BufferTooSmall`], [`Error::TooLarge`],
    /// [`Error::Refused`] for a buffer without `STORAGE` usage, or an error of the device.
    pub fn new(gpu: &Gpu, mesh: &MeshBuffers<'_>) -> Result<Self, Error> {
        Self::with_kernels(&LbvhKernels::new(gpu)?, mesh)
    }

    /// [`Self::new`], with shaders that are already compiled.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn with_kernels(kernels: &LbvhKernels, mesh: &MeshBuffers<'_>) -> Result<Self, Error> {
        let gpu = &kernels.gpu;
        let this = gpu.checked(|| {
            let buffers = Buffers::new(kernels, mesh)?;
            Ok(Self {
                kernels: kernels.clone(),
                scene: GpuScene::over(
                    gpu,
                    buffers.slots.clone(),
                    buffers.rows.clone(),
                    shape::most_depth(mesh.triangle_count),
                ),
                buffers,
                vertex_count: mesh.vertex_count,
                triangle_count: mesh.triangle_count,
                most_workgroups: gpu.device().limits().max_compute_workgroups_per_dimension.max(1),
            })
        })?;
        gpu.checked(|| {
            gpu.submit(|encoder| this.build(&mut encoder.begin_compute_pass(&Default::default())))
        })?;
        Ok(this)
    }

    /// Records a new build from what the mesh's buffers then hold. It sets the pipeline and bind group 0.
    ///
    /// # Errors
    /// An error of the device.
    pub fn build(&self, pass: &mut ComputePass<'_>) -> Result<(), Error> {
        let (kernels, triangles) = (&self.kernels, self.triangle_count);
        kernels.gpu.checked(|| {
            self.survey(pass, &kernels.start_build);
            if triangles > 0 {
                self.sort(pass);
                self.each_level(pass, &kernels.split_level, 0..shape::most_levels(triangles));
                self.fit(pass);
            }
            Ok(())
        })
    }

    /// Records a refit, likewise: the triangles keep their leaves, and get new grids and new boxes. Rays slow down as
    /// the mesh moves away from the shape that it was built in.
    ///
    /// # Errors
    /// An error of the device.
    pub fn refit(&self, pass: &mut ComputePass<'_>) -> Result<(), Error> {
        self.kernels.gpu.checked(|| {
            self.survey(pass, &self.kernels.start_refit);
            if self.triangle_count > 0 {
                self.fit(pass);
            }
            Ok(())
        })
    }

    /// What rays are traced against. Its bind group stays the same through builds and refits.
    pub fn scene(&self) -> &GpuScene {
        &self.scene
    }

    /// The outcome of the last build or refit that was submitted. It blocks.
    ///
    /// # Errors
    /// [`IndexOutOfRange`](bvh_core::Error::IndexOutOfRange) or [`InvalidVertex`](bvh_core::Error::InvalidVertex), for
    /// the first at fault, or an error of the device. Until a build has succeeded, a refit clears no error.
    pub fn check(&self) -> Result<(), Error> {
        match self.report()? {
            Report { bad_vertex: 0, bad_triangle: 0, .. } => Ok(()),
            Report { bad_vertex, bad_triangle: 0, .. } => {
                Err(bvh_core::Error::InvalidVertex { vertex: !bad_vertex }.into())
            }
            Report { bad_triangle, .. } => {
                Err(bvh_core::Error::IndexOutOfRange { triangle: !bad_triangle }.into())
            }
        }
    }

    /// The tree as it stands, as an [image](bvh_core::image) in the fast layout and the native byte order. On one device,
    /// equal input gives equal bytes. It blocks.
    ///
    /// # Errors
    /// An error of the device.
    pub fn read_image(&self) -> Result<Vec<u8>, Error> {
        let (gpu, Report { nodes, subgrids, .. }) = (&self.kernels.gpu, self.report()?);
        let slots: Vec<Slot> =
            gpu.read_buffer(&self.buffers.slots, 1 + nodes as usize + subgrids as usize)?;
        let positions = if nodes == 0 { 0 } else { self.triangle_count as usize };
        bake::image(
            &bytemuck::must_cast(slots[0]),
            &slots[1..],
            &gpu.read_buffer(&self.buffers.rows, positions)?,
        )
    }

    fn report(&self) -> Result<Report, Error> {
        Ok(self.kernels.gpu.read_buffer(&self.buffers.state, 1)?[0])
    }

    fn survey(&self, pass: &mut ComputePass<'_>, start: &ComputePipeline) {
        self.bind(pass, 0, 0);
        self.dispatch(pass, &self.kernels.survey, self.vertex_count.max(self.triangle_count).div_ceil(BLOCK));
        self.dispatch(pass, start, 1);
    }

    fn sort(&self, pass: &mut ComputePass<'_>) {
        let (triangles, passes) = (self.triangle_count, shape::sort_passes(self.triangle_count));
        self.bind(pass, passes as usize % 2, 0);
        self.dispatch(pass, &self.kernels.encode, triangles.div_ceil(THREADS));
        for step in 0..passes {
            self.bind(pass, (passes - step) as usize % 2, step);
            self.dispatch(
                pass,
                &self.kernels.merge_runs,
                shape::sort_threads(step, triangles).div_ceil(THREADS),
            );
        }
    }

    fn fit(&self, pass: &mut ComputePass<'_>) {
        self.dispatch(pass, &self.kernels.copy_triangles, self.triangle_count.div_ceil(THREADS));
        self.each_level(pass, &self.kernels.fit_level, (0..shape::most_levels(self.triangle_count)).rev());
        let workgroups = shape::most_nodes(self.triangle_count).div_ceil(THREADS.into());
        self.dispatch(pass, &self.kernels.write_slots, workgroups as u32);
    }

    /// A thread for each node that a level could have. That is cheaper than an indirect dispatch, which wgpu validates
    /// with a dispatch of its own.
    fn each_level(
        &self,
        pass: &mut ComputePass<'_>,
        kernel: &ComputePipeline,
        levels: impl Iterator<Item = u32>,
    ) {
        for level in levels {
            self.bind(pass, 0, level);
            self.dispatch(pass, kernel, shape::most_nodes_on(level, self.triangle_count).div_ceil(THREADS));
        }
    }

    fn bind(&self, pass: &mut ComputePass<'_>, keys: usize, step: u32) {
        pass.set_bind_group(0, &self.buffers.bind_groups[keys], &[step * self.buffers.settings_stride]);
    }

    /// At least `workgroups`, in two dimensions if one is too short.
    fn dispatch(&self, pass: &mut ComputePass<'_>, kernel: &ComputePipeline, workgroups: u32) {
        let height = workgroups.div_ceil(self.most_workgroups).max(1);
        pass.set_pipeline(kernel);
        pass.dispatch_workgroups(workgroups.div_ceil(height), height, 1);
    }
}
