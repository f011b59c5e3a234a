//! The peers' shaders, in every tuning, and the search for the best one.

use anyhow::{Context, Result};
use bvh_gpu::wgpu::{self, BindGroup, ComputePass, ComputePipeline};
use bvh_gpu::{Batch, Gpu};
use rayon::prelude::*;

use crate::timer::Timer;
use crate::trees::{Shape, Tree};

/// The constants of `batch.wgsl` and of the tree's own file.
#[derive(Clone, Copy, Debug)]
struct Tuning {
    is_woop: bool,
    on_bits: bool,
    is_shared: bool,
    fetch: u32,
    inner_loop: u32,
}

/// Enough persistent threads to fill the largest GPU.
const PERSISTENT_WORKGROUPS: u32 = 132 * 32;

pub struct Rival {
    layout: wgpu::BindGroupLayout,
    pipelines: Vec<(Tuning, ComputePipeline)>,
}

/// One tuning on one tree, ready for one batch.
pub struct Entry {
    pub settings: String,
    pipeline: ComputePipeline,
    bind_group: BindGroup,
    workgroups: u32,
}

impl Rival {
    /// Compiles every tuning, for batches of so many `rays` and trees up to a `depth`.
    pub fn new(gpu: &Gpu, shape: Shape, rays: u32, depth: usize) -> Self {
        let device = gpu.device();
        let entries = [0, 1, 2, 3, 4, 5].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding < 4 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layouts =
            wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
        let layouts = device.create_pipeline_layout(&layouts);
        let (tree, loops) = match shape {
            Shape::Binary => (include_str!("wgsl/binary.wgsl"), 6),
            Shape::Wide => (include_str!("wgsl/wide.wgsl"), 4),
        };
        let compile = |number: u32| {
            let tuning = Tuning {
                is_woop: number & 1 == 1,
                on_bits: number & 2 == 2,
                is_shared: number & 4 == 4,
                fetch: number / 8 % 3,
                inner_loop: number / 24,
            };
            let Tuning { is_woop, on_bits, is_shared, fetch, inner_loop } = tuning;
            let source = format!(
                "const IS_WOOP = {is_woop}; const ON_BITS = {on_bits}; const FETCH = {fetch}; const LOOP = {inner_loop};
                const IS_SHARED = {is_shared}; const RAYS = {rays}; const DEPTH = {};\n{}{tree}",
                // Triangles that are put off take an entry on each level too.
                if shape == Shape::Wide && inner_loop == 1 { 2 * depth } else { depth + 1 },
                include_str!("wgsl/batch.wgsl"),
            );
            let source =
                wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) };
            // SAFETY: links stay inside their trees, which are no deeper than the stacks, and the loops end with them.
            let module = &unsafe {
                device.create_shader_module_trusted(source, wgpu::ShaderRuntimeChecks::unchecked())
            };
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layouts),
                module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            };
            (tuning, device.create_compute_pipeline(&descriptor))
        };
        // A software device runs a few threads at a time, and would cut a persistent one short.
        let numbers =
            (0..24 * loops).into_par_iter().filter(|number| number / 8 % 3 == 0 || !gpu.is_software());
        Self { pipelines: numbers.map(compile).collect(), layout }
    }

    /// The tree and the tuning that trace `batch` fastest.
    pub fn best(&self, timer: &Timer, trees: &[Tree], batch: &Batch<'_>) -> Result<Entry> {
        let mut timed = Vec::new();
        // Every tuning on the first tree, and the best dozen of them on the others.
        let mut tunings: Vec<_> = self.pipelines.iter().map(|pipeline| (0.0, pipeline)).collect();
        for tree in trees {
            for (seconds, (tuning, pipeline)) in &mut tunings {
                let triangles = &tree.triangles[usize::from(tuning.is_woop)];
                let buffers =
                    [&tree.nodes, triangles, &tree.numbers, batch.rays, batch.answers, &timer.next_ray];
                let entries = (0..).zip(buffers).map(|(binding, buffer)| wgpu::BindGroupEntry {
                    binding,
                    resource: buffer.as_entire_binding(),
                });
                let entries = &entries.collect::<Vec<_>>();
                let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries };
                let most = if tuning.fetch == 0 { u32::MAX } else { PERSISTENT_WORKGROUPS };
                let entry = Entry {
                    settings: format!("{}; {tuning:?}", tree.name),
                    pipeline: pipeline.clone(),
                    bind_group: timer.gpu.device().create_bind_group(&descriptor),
                    workgroups: (batch.len as u32).div_ceil(64).min(most),
                };
                *seconds = timer.seconds(|pass| entry.record(pass))?;
                timed.push((*seconds, entry));
            }
            tunings.sort_by(|a, b| f64::total_cmp(&a.0, &b.0));
            tunings.truncate(12);
        }
        let best = timed.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, entry)| entry).context("no tree of this mesh suits a peer's shader")
    }
}

impl Entry {
    pub fn record(&self, pass: &mut ComputePass<'_>) -> Result<(), bvh_gpu::Error> {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.workgroups, 1, 1);
        Ok(())
    }
}
