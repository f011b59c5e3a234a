//! The command's own calls to wgpu: buffers, and passes with a clock around them.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bvh_gpu::wgpu::{self, Buffer, BufferUsages, ComputePass};
use bvh_gpu::{Error, Gpu};

/// A device whose errors are kept, where wgpu would panic.
#[derive(Clone)]
pub(super) struct Context {
    pub gpu: Gpu,
    failure: Arc<OnceLock<Error>>,
}

impl Context {
    pub fn new(gpu: Gpu) -> Self {
        let failure = Arc::new(OnceLock::new());
        let kept = Arc::clone(&failure);
        gpu.device().on_uncaptured_error(Arc::new(move |error| _ = kept.set(Error::from(error))));
        Self { gpu, failure }
    }

    /// Keeps the first error, since later ones follow from it.
    pub fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// A storage buffer that can be written and read back.
    pub fn storage(&self, bytes: u64) -> Result<Buffer, Error> {
        let limits = self.gpu.device().limits();
        let limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        if bytes > limit {
            return Err(Error::TooLarge { needed: bytes, limit });
        }
        self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_DST)
    }

    pub fn upload<T: bytemuck::Pod>(&self, data: &[T]) -> Result<Buffer, Error> {
        let buffer = self.storage(size_of_val(data) as u64)?;
        self.gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        self.check().map(|()| buffer)
    }

    /// Runs the pass that `record` fills, and gives its seconds: by timestamp queries, or else by the CPU's clock.
    pub fn time(&self, record: impl FnOnce(&mut ComputePass) -> Result<(), Error>) -> Result<f64, Error> {
        let (device, queue) = (self.gpu.device(), self.gpu.queue());
        let stamps = self.buffer(size_of::<[u64; 2]>() as u64, BufferUsages::QUERY_RESOLVE)?;
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let has_timestamps = device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let queries = has_timestamps.then(|| device.create_query_set(&descriptor));
        let timestamp_writes = queries.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        record(
            &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
        )?;
        if let Some(queries) = &queries {
            encoder.resolve_query_set(queries, 0..2, &stamps, 0);
        }
        let commands = encoder.finish();
        self.check()?;
        // A read waits for all earlier work, so this one keeps uploads off the clock.
        self.gpu.read_buffer::<u64>(&stamps, 2)?;
        let start = Instant::now();
        queue.submit([commands]);
        let stamps = self.gpu.read_buffer::<u64>(&stamps, 2)?;
        let waited = start.elapsed().as_secs_f64();
        self.check()?;
        Ok(match stamps[1].saturating_sub(stamps[0]) {
            0 => waited,
            ticks => ticks as f64 * f64::from(queue.get_timestamp_period()) * 1e-9,
        })
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> Result<Buffer, Error> {
        let usage = usage | BufferUsages::COPY_SRC;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer = self.gpu.device().create_buffer(&descriptor);
        self.check().map(|()| buffer)
    }
}
