//! The GPU behind `--device gpu`.

mod context;
mod rays;
mod tree;

use std::fmt;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail};
use bvh_core::image::ScalarKind;
use bvh_gpu::{Error, LbvhKernels, Tracer};

use self::context::Context;
use self::rays::Uploaded;
use self::tree::Tree;
use super::device::GpuTree;
use super::{Gpu, Queries, Scene, Trees, Work};
use crate::output;

struct Adapter {
    context: Context,
    /// It keeps its shaders from scene to scene.
    tracer: Tracer,
    /// The builder's shaders, compiled for the first mesh that needs them.
    kernels: OnceLock<Result<LbvhKernels, Error>>,
}

/// The process's one adapter, which is named on standard error when it is opened.
pub(super) fn open() -> Result<&'static dyn Gpu> {
    static ADAPTER: OnceLock<Result<Adapter, Error>> = OnceLock::new();
    match ADAPTER
        .get_or_init(|| Adapter::new().inspect(|adapter| output::tell(format_args!("GPU: {adapter}"))))
    {
        Ok(adapter) => Ok(adapter),
        Err(error @ Error::NoAdapter) => {
            bail!("--device gpu: {error}; install a Vulkan, Metal or DirectX 12 driver, or use --device cpu")
        }
        Err(error) => bail!("--device gpu: {error}; use --device cpu"),
    }
}

impl Adapter {
    fn new() -> Result<Self, Error> {
        let context = Context::new(bvh_gpu::Gpu::request()?);
        Ok(Self { tracer: Tracer::new(&context.gpu)?, kernels: OnceLock::new(), context })
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.context.gpu.device().adapter_info();
        let kind = if self.is_software() { ", a software adapter that runs on the CPU" } else { "" };
        write!(f, "{} ({}{kind})", info.name, info.backend)
    }
}

impl Gpu for Adapter {
    fn is_software(&self) -> bool {
        self.context.gpu.is_software()
    }

    fn build(&self, vertices: &[[f32; 3]], triangles: &[[u32; 3]]) -> Result<Box<dyn GpuTree>> {
        let kernels = self.kernels.get_or_init(|| LbvhKernels::new(&self.context.gpu)).clone()?;
        Ok(Box::new(Tree::new(&self.context, &kernels, vertices, triangles)?))
    }

    fn lend(&self, scene: Scene, work: &mut Work<f32>) -> Result<()> {
        let uploaded = Uploaded::new(self, scene).with_context(|| scene.source.name.clone())?;
        // Rays are not rounded to Q16.16, whatever the tree was built in.
        let trees = Trees { scalar: ScalarKind::Float, ..scene.trees.clone() };
        let result = work(Scene { trees: &trees, queries: &uploaded, ..scene });
        // A failure of the device is the cause of any other.
        uploaded.check().and(result)
    }
}
