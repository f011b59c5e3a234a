//! The builder's compiled shaders.

use wgpu::{BindGroupLayout, BufferBindingType, ComputePipeline};

use crate::{Error, Gpu};

/// The threads of a workgroup; the same as in `bindings.wgsl`.
pub(super) const THREADS: u32 = 256;
/// The items that a workgroup takes in the survey, likewise.
pub(super) const BLOCK: u32 = 8 * THREADS;

const SOURCE: [&str; 10] = [
    include_str!("wgsl/bindings.wgsl"),
    include_str!("wgsl/grid.wgsl"),
    include_str!("wgsl/order.wgsl"),
    include_str!("wgsl/morton.wgsl"),
    include_str!("wgsl/sort.wgsl"),
    include_str!("wgsl/hierarchy.wgsl"),
    include_str!("wgsl/fit.wgsl"),
    include_str!("wgsl/subgrids.wgsl"),
    include_str!("wgsl/slots.wgsl"),
    include_str!("wgsl/survey.wgsl"),
];

/// The shaders of an [`Lbvh`](super::Lbvh), compiled for one device. Any number of meshes can
/// [share](super::Lbvh::with_kernels) them, and a clone is the same shaders.
#[derive(Clone, Debug)]
pub struct LbvhKernels {
    pub(super) gpu: Gpu,
    pub(super) layout: BindGroupLayout,
    pub(super) survey: ComputePipeline,
    pub(super) start_build: ComputePipeline,
    pub(super) start_refit: ComputePipeline,
    pub(super) encode: ComputePipeline,
    pub(super) merge_runs: ComputePipeline,
    pub(super) split_level: ComputePipeline,
    pub(super) copy_triangles: ComputePipeline,
    pub(super) fit_level: ComputePipeline,
    pub(super) write_slots: ComputePipeline,
}

impl LbvhKernels {
    /// Compiles them.
    ///
    /// # Errors
    /// An error of the device.
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        gpu.checked(|| {
            let (module, layout) = (&gpu.compile(SOURCE.join("\n"))?, bind_group_layout(gpu));
            let pipeline_layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            });
            let kernel = |name| {
                gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: Some(&pipeline_layout),
                    module,
                    entry_point: Some(name),
                    // Where a driver cannot zero it, wgpu has one thread store every word, which is slow to compile and to run.
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: false,
                        ..Default::default()
                    },
                    cache: None,
                })
            };
            Ok(Self {
                gpu: gpu.clone(),
                layout,
                survey: kernel("survey"),
                start_build: kernel("start_build"),
                start_refit: kernel("start_refit"),
                encode: kernel("encode"),
                merge_runs: kernel("merge_runs"),
                split_level: kernel("split_level"),
                copy_triangles: kernel("copy_triangles"),
                fit_level: kernel("fit_level"),
                write_slots: kernel("write_slots"),
            })
        })
    }
}

/// The settings, the caller's two buffers, and six of the builder's: all eight storage buffers of the default limits.
fn bind_group_layout(gpu: &Gpu) -> BindGroupLayout {
    let entry = |binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: match binding {
                0 => BufferBindingType::Uniform,
                _ => BufferBindingType::Storage { read_only: binding <= 2 },
            },
            has_dynamic_offset: binding == 0,
            min_binding_size: None,
        },
        count: None,
    };
    let entries = &(0..9).map(entry).collect::<Vec<_>>();
    gpu.device()
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some("bvh build"), entries })
}
