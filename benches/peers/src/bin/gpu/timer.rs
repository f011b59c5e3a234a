//! A device with all that the peers can use, and its timestamp queries.

use anyhow::{Context, Result};
use bvh_gpu::Gpu;
use bvh_gpu::wgpu::util::{BufferInitDescriptor, DeviceExt};
use bvh_gpu::wgpu::{self, Buffer, BufferUsages, ComputePass, Features};

/// Timed passes in one submission. The first ones wake the GPU.
const PASSES: u32 = 3;

pub struct Timer {
    pub gpu: Gpu,
    queries: wgpu::QuerySet,
    ticks: Buffer,
    /// The counter that persistent threads take rays from. Each pass finds it at zero.
    pub next_ray: Buffer,
}

impl Timer {
    pub fn new() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).context("no GPU adapter")?;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: Features::TIMESTAMP_QUERY | Features::SUBGROUP,
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .context("the comparison needs timestamp queries and subgroups")?;
        let queries =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 * PASSES };
        let ticks = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 16 * u64::from(PASSES),
            usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        let gpu = Gpu::new(&device, &queue);
        Ok(Self { queries: device.create_query_set(&queries), ticks, next_ray: buffer(&gpu, &[0_u32]), gpu })
    }

    /// The least seconds that the GPU takes for what `record` puts in a pass.
    pub fn seconds(
        &self,
        record: impl Fn(&mut ComputePass<'_>) -> Result<(), bvh_gpu::Error>,
    ) -> Result<f64> {
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        for pass in 0..PASSES {
            encoder.clear_buffer(&self.next_ray, 0, None);
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(2 * pass),
                end_of_pass_write_index: Some(2 * pass + 1),
            });
            record(
                &mut encoder
                    .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
            )?;
        }
        encoder.resolve_query_set(&self.queries, 0..2 * PASSES, &self.ticks, 0);
        self.gpu.queue().submit([encoder.finish()]);
        let spans = self.gpu.read_buffer::<[u64; 2]>(&self.ticks, PASSES as usize)?;
        let ticks = spans.into_iter().map(|[start, end]| end.wrapping_sub(start)).min().unwrap_or(0);
        Ok(ticks as f64 * f64::from(self.gpu.queue().get_timestamp_period()) * 1e-9)
    }
}

/// A storage buffer that holds `data`.
pub fn buffer<T: bytemuck::Pod>(gpu: &Gpu, data: &[T]) -> Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    gpu.device().create_buffer_init(&BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(data),
        usage,
    })
}
