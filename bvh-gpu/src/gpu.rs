//! Calls on a device that give an [`Error`] where wgpu would panic or say nothing.

use std::{
    pin::pin,
    sync::mpsc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages, CommandEncoder, Device, ErrorFilter, Queue};

use crate::Error;

/// A device and its queue. A clone is the same device.
#[derive(Clone, Debug)]
pub struct Gpu {
    device: Device,
    queue: Queue,
}

impl Gpu {
    /// The caller's own device and its queue. It needs no optional feature, and only the default limits.
    pub fn new(device: &Device, queue: &Queue) -> Self {
        Self { device: device.clone(), queue: queue.clone() }
    }

    /// Opens the fastest adapter, for a program that has no device of its own. The device has the adapter's own limits, and
    /// timestamp queries if it can. wgpu's environment variables, such as `WGPU_BACKEND`, apply. It blocks.
    ///
    /// # Errors
    /// [`Error::NoAdapter`], or [`Error::Refused`] if the adapter gives no device.
    pub fn request() -> Result<Self, Error> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options)).map_err(|_| Error::NoAdapter)?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let opened = pollster::block_on(adapter.request_device(&descriptor));
        opened
            .map(|(device, queue)| Self { device, queue })
            .map_err(|error| Error::Refused(error.to_string()))
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its queue.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Whether the CPU stands in for a GPU. Answers are then right, and timings mean nothing.
    pub fn is_software(&self) -> bool {
        self.device.adapter_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Runs `work`, and returns any error that wgpu has for it. A browser reports its errors later, so there they are lost.
    pub(crate) fn checked<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let scopes = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        // A lost device reports no errors, but maps no buffer either.
        let probe = wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage: BufferUsages::MAP_WRITE,
            mapped_at_creation: true,
        };
        let is_lost = self.device.create_buffer(&probe).get_mapped_range_mut(..).is_err();
        let result = if is_lost { Err(Error::DeviceLost) } else { work() };
        // Scopes end in reverse. So a lack of memory comes first, as it should: it makes later calls invalid.
        let reported =
            scopes.into_iter().rev().fold(None, |first, scope| first.or(ready(scope.pop()).flatten()));
        result.and_then(|value| reported.map_or(Ok(value), |error| Err(error.into())))
    }

    /// The most bytes in a storage buffer. Shaders count words in 32 bits.
    pub(crate) fn storage_limit(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into())
    }

    /// A zeroed storage buffer of at least `bytes`, which can be copied to and from.
    pub(crate) fn storage(&self, label: &str, bytes: u64) -> Result<Buffer, Error> {
        // A binding must hold one element of its array.
        let (size, limit) = (bytes.max(1).next_multiple_of(64), self.storage_limit());
        if size > limit {
            return Err(Error::TooLarge { needed: size, limit });
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        }))
    }

    /// A [storage](Self::storage) buffer that starts with `data`.
    pub(crate) fn upload<T: Pod>(&self, label: &str, data: &[T]) -> Result<Buffer, Error> {
        let buffer = self.storage(label, size_of_val(data) as u64)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        Ok(buffer)
    }

    /// Submits the commands that `record` records.
    pub(crate) fn submit(
        &self,
        record: impl FnOnce(&mut CommandEncoder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder)?;
        self.queue.submit([encoder.finish()]);
        Ok(())
    }

    /// The first `len` elements of `buffer`, which has `COPY_SRC` usage, once all submitted work is done. It blocks.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`], or an error of the device.
    pub fn read_buffer<T: Pod>(&self, buffer: &Buffer, len: usize) -> Result<Vec<T>, Error> {
        let size = (len as u64).saturating_mul(size_of::<T>() as u64);
        if size > buffer.size() {
            return Err(Error::BufferTooSmall { needed: size });
        } else if size == 0 {
            return Ok(Vec::new());
        }
        let (sender, receiver) = mpsc::channel();
        let staging = self.checked(|| {
            let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("bvh read-back"),
                size: size.next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT),
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            self.submit(|encoder| {
                encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, staging.size());
                Ok(())
            })?;
            staging.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
            Ok(staging)
        })?;
        // `Device::poll` panics if the device is lost while it waits. A submission also runs callbacks, and does not.
        let mapped = loop {
            self.checked(|| self.queue.submit([]).ok_or(Error::DeviceLost))?;
            match receiver.recv_timeout(Duration::from_micros(100)) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                answer => break answer.is_ok_and(|result| result.is_ok()),
            }
        };
        let bytes = staging.get_mapped_range(..).ok().filter(|_| mapped).ok_or(Error::DeviceLost)?;
        Ok(bytemuck::pod_collect_to_vec(&bytes[..size as usize]))
    }

    /// Compiles WGSL. An error has the compiler's messages, which wgpu leaves out of its own.
    pub(crate) fn compile(&self, source: String) -> Result<wgpu::ShaderModule, Error> {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some("bvh"),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        let module = self.device.create_shader_module(descriptor);
        let errors = ready(module.get_compilation_info()).into_iter().flat_map(|info| info.messages);
        let mut errors = errors.filter(|message| message.message_type == wgpu::CompilationMessageType::Error);
        errors.next().map_or(Ok(module), |error| Err(Error::Refused(error.message)))
    }
}

/// The output of a future that needs no waiting, as wgpu's own do outside a browser.
fn ready<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}
