//! One mesh's tree, built on the CPU or on a GPU.

use anyhow::{Result, anyhow};
use bvh_core::build::{BuildOptions, Rayon};
use bvh_core::storage::Heap;
use bvh_core::{Error, Mesh, MeshTree, MeshView};
use glam::DVec3;
use rayon::prelude::*;

use super::baked::Image;
use super::device::GpuTree;
use super::{Coordinate, Gpu, GpuJob, Timed};
use crate::files::TriangleMesh;

/// A mesh in the library's scalar.
pub(super) struct MeshData<'a, S> {
    vertices: Vec<[S; 3]>,
    triangles: &'a [[u32; 3]],
}

impl<'a, S: Coordinate> MeshData<'a, S> {
    /// A refusal gives coordinates with `origin` added.
    pub fn new(mesh: &'a TriangleMesh<DVec3>, origin: DVec3) -> Result<Self> {
        let sizes = mesh.vertices.iter().map(|vertex| vertex.abs().max_element());
        if let Some((vertex, _)) =
            sizes.enumerate().reduce(|far, next| if next.1 > far.1 { next } else { far })
        {
            let (what, far) =
                (format!("a coordinate of vertex {vertex} (counting from 0)"), mesh.vertices[vertex]);
            let axis = far.abs().max_position();
            S::within(S::LIMIT, &what, far[axis] + origin[axis], origin[axis])?;
        }
        let vertices = mesh.vertices.iter().map(|vertex| vertex.to_array().map(S::nearest)).collect();
        Ok(Self { vertices, triangles: &mesh.triangles })
    }

    /// The CPU builds side by side, and a GPU one after another.
    pub fn build_all<'m>(
        all: &'m [Self],
        options: &BuildOptions,
        gpu: Option<&dyn Gpu>,
    ) -> Result<Timed<Vec<Built<'m, S>>>> {
        if gpu.is_some() {
            let each = all.iter().map(|data| data.build(options, gpu)).collect::<Result<Vec<_>>>()?;
            let seconds = each.iter().map(|built| built.seconds).sum();
            return Ok(Timed { value: each.into_iter().map(|built| built.value).collect(), seconds });
        }
        let Timed { value, seconds } =
            Timed::run(|| all.par_iter().map(|data| data.build_on_cpu(options)).collect::<Vec<_>>());
        Ok(Timed { value: value.into_iter().collect::<Result<_>>()?, seconds })
    }

    pub fn build(&self, options: &BuildOptions, gpu: Option<&dyn Gpu>) -> Result<Timed<Built<'_, S>>> {
        let Some(gpu) = gpu.filter(|_| !self.triangles.is_empty()) else {
            let Timed { value, seconds } = Timed::run(|| self.build_on_cpu(options));
            return Ok(Timed { value: value?, seconds });
        };
        // `Source::scalar` is `f32` wherever the GPU builds.
        let tree = gpu.build(bytemuck::cast_slice(&self.vertices), self.triangles)?;
        // The first build waited for its shaders, so a second is timed.
        let seconds = tree.time(GpuJob::Build)?;
        Ok(Timed { value: Built::Gpu(Image::new(&tree.image()?)?, tree), seconds })
    }

    fn build_on_cpu(&self, options: &BuildOptions) -> Result<Built<'_, S>> {
        let mesh = Mesh::new(&self.vertices, self.triangles)?;
        let tree = MeshTree::from_mesh_on(&mesh, options, &Rayon).map_err(|error| match error {
            // Each option's own range has been checked.
            Error::InvalidOptions => anyhow!("--max-depth is too low for {} triangles", mesh.len()),
            error => error.into(),
        })?;
        Ok(Built::Cpu(mesh, tree))
    }
}

/// A mesh's tree. A GPU's is read back, for the figures and the instances that the CPU makes of it.
pub(super) enum Built<'a, S: Coordinate> {
    Cpu(Mesh<'a, S>, MeshTree<Heap, S>),
    Gpu(Image, Box<dyn GpuTree>),
}

impl<S: Coordinate> Built<'_, S> {
    pub fn view(&self) -> Result<MeshView<'_, S>> {
        match self {
            Self::Cpu(mesh, tree) => Ok(tree.view(mesh)?),
            Self::Gpu(image, _) => image.load(),
        }
    }

    pub fn on_gpu(&self) -> Option<&dyn GpuTree> {
        match self {
            Self::Cpu(..) => None,
            Self::Gpu(_, tree) => Some(tree.as_ref()),
        }
    }
}
