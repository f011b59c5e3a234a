//! The WGSL module, and the pipelines that batches make of it.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use wgpu::{BindGroupLayout, ComputePipeline};

use crate::{Error, Gpu, GpuScene, scene::Features};

/// `THREADS` in `batch.wgsl`.
pub(super) const WORKGROUP_SIZE: u32 = 64;

/// The WGSL module, with a scene's bindings in `group`. A shader that includes it defines
/// `fn bvh_accept(hit: BvhHit) -> bool`, and calls `bvh_closest_hit`, `bvh_any_hit` and `bvh_normal`.
pub fn wgsl(group: u32) -> String {
    with_stack(group, include_str!("wgsl/private_stack.wgsl"))
}

/// The module's layers, lowest first, and then a file that holds the walk's stack.
fn with_stack(group: u32, stack: &str) -> String {
    let layers = [
        include_str!("wgsl/scene.wgsl"),
        include_str!("wgsl/triangle.wgsl"),
        include_str!("wgsl/slab.wgsl"),
        include_str!("wgsl/walk.wgsl"),
        stack,
    ];
    format!("const BVH_GROUP = {group};\n\n{}\n", layers.join("\n"))
}

#[derive(Debug)]
pub(super) struct Pipelines {
    /// That of group 1: the rays, the answers and the settings.
    pub layout: BindGroupLayout,
    /// By the scene's needs, and by whether any hit will do.
    compiled: Mutex<HashMap<(Features, bool), ComputePipeline>>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let entries = &[0, 1, 2].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("bvh batch"), entries };
        let layout = gpu.checked(|| Ok(gpu.device().create_bind_group_layout(&descriptor)))?;
        Ok(Self { layout, compiled: Mutex::default() })
    }

    pub fn get(&self, gpu: &Gpu, scene: &GpuScene, is_any: bool) -> Result<ComputePipeline, Error> {
        // Rounded up, so that scenes share pipelines and a tree of instances may grow.
        let depth = scene.features.depth.max(1).next_multiple_of(8);
        let key = (Features { depth, ..scene.features }, is_any);
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = compiled.get(&key) {
            return Ok(pipeline.clone());
        }
        let pipeline = gpu.checked(|| {
            let layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&GpuScene::bind_group_layout(gpu)), Some(&self.layout)],
                ..Default::default()
            });
            // naga panics on an array whose length is worked out from a pipeline constant.
            let batch = format!("const DEPTH = {depth}u;\n{}", include_str!("wgsl/batch.wgsl"));
            Ok(gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("bvh batch"),
                layout: Some(&layout),
                module: &gpu.compile(with_stack(0, &batch))?,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[&scene.constants()[..], &[("IS_ANY", is_any.into())]].concat(),
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            }))
        })?;
        compiled.insert(key, pipeline.clone());
        Ok(pipeline)
    }
}
