//! Batches of rays, from a buffer or a slice.

mod shader;

use std::ops::Range;

use bvh_core::Ray;
use bytemuck::{Pod, Zeroable};
use wgpu::{Buffer, ComputePass};

pub use self::shader::wgsl;
use self::shader::{Pipelines, WORKGROUP_SIZE};
use crate::{Error, Gpu, GpuScene};

/// The most rays in a dispatch. At two million rays a second, that is half of Windows' watchdog.
const MOST_RAYS: u64 = 1 << 21;

/// What a batch asks of each ray.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Query {
    /// The nearest hit, as a [`Hit`].
    #[default]
    Closest,
    /// Whether there is any, as a `u32`: 0 or 1.
    Any,
}

impl Query {
    /// The size of one answer.
    pub const fn answer_bytes(self) -> u64 {
        match self {
            Self::Closest => size_of::<Hit>() as u64,
            Self::Any => size_of::<u32>() as u64,
        }
    }
}

/// Where a ray meets a triangle, as it lies in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// How far along the ray, in units of its direction.
    pub t: f32,
    /// The triangle's number in its mesh, or [`Self::MISS`]. After a miss, the other fields mean nothing.
    pub triangle: u32,
    /// The weight of the triangle's second corner.
    pub u: f32,
    /// The weight of its third corner; the first has `1 - u - v`.
    pub v: f32,
    /// The [index](bvh_core::tree::Handle::index) of the instance's handle; 0 for a bare mesh.
    pub instance: u32,
    /// The instance's [value](bvh_core::scene::Instance::value); 0 for a bare mesh.
    pub value: u32,
}

impl Hit {
    /// The [`triangle`](Self::triangle) of a ray that hits nothing.
    pub const MISS: u32 = u32::MAX;
    /// The `triangle`, or the answer to [`Query::Any`], of a ray that the driver stopped early. Mesa's software device does
    /// so after 65,535 steps.
    pub const UNFINISHED: u32 = u32::MAX - 1;
}

/// Rays in one buffer of the caller's, and room for their answers in another. Both have `STORAGE` usage.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// Each a [`Ray`], which is `BvhRay` in WGSL.
    pub rays: &'a Buffer,
    /// Each as `query` says.
    pub answers: &'a Buffer,
    /// The number of rays.
    pub len: u64,
    /// What is asked.
    pub query: Query,
    /// The rays see the instances whose masks share a bit with this. A bare mesh is always seen.
    pub mask: u32,
}

/// Traces batches on one device. It compiles a shader the first time that a query meets a kind of scene, so keep it.
#[derive(Debug)]
pub struct Tracer {
    gpu: Gpu,
    pipelines: Pipelines,
}

impl Tracer {
    /// A tracer for the scenes on `gpu`.
    ///
    /// # Errors
    /// An error of the device.
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        Ok(Self { gpu: gpu.clone(), pipelines: Pipelines::new(gpu)? })
    }

    /// Submits a batch, in parts of at most 2²¹ rays, so that no submission runs long. It does not wait for them.
    ///
    /// # Errors
    /// [`Error::BufferTooSmall`], or an error of the device.
    pub fn trace(&self, scene: &GpuScene, batch: &Batch<'_>) -> Result<(), Error> {
        self.gpu.checked(|| {
            self.parts(batch)?.try_for_each(|part| {
                self.gpu.submit(|encoder| {
                    self.dispatch(&mut encoder.begin_compute_pass(&Default::default()), scene, batch, part)
                })
            })
        })
    }

    /// Records a batch in the caller's pass, as one dispatch for each part of [`Self::trace`]. It sets the pipeline and
    /// bind groups 0 and 1.
    ///
    /// # Errors
    /// As [`Self::trace`]. What goes wrong later, as when a buffer is destroyed before the submission, wgpu reports to
    /// the caller.
    pub fn record(
        &self,
        pass: &mut ComputePass<'_>,
        scene: &GpuScene,
        batch: &Batch<'_>,
    ) -> Result<(), Error> {
        self.gpu.checked(|| self.parts(batch)?.try_for_each(|part| self.dispatch(pass, scene, batch, part)))
    }

    /// The nearest hit of each ray, among the instances that share a bit with `mask`. It blocks.
    ///
    /// # Errors
    /// [`Error::Unfinished`], or an error of the device.
    pub fn closest_hits(&self, scene: &GpuScene, rays: &[Ray], mask: u32) -> Result<Vec<Option<Hit>>, Error> {
        self.round_trip(scene, rays, Query::Closest, mask, |hit: Hit| {
            (hit.triangle != Hit::UNFINISHED).then_some((hit.triangle != Hit::MISS).then_some(hit))
        })
    }

    /// Whether each ray hits anything, likewise.
    ///
    /// # Errors
    /// As [`Self::closest_hits`].
    pub fn any_hits(&self, scene: &GpuScene, rays: &[Ray], mask: u32) -> Result<Vec<bool>, Error> {
        self.round_trip(scene, rays, Query::Any, mask, |answer: u32| {
            (answer != Hit::UNFINISHED).then_some(answer == 1)
        })
    }

    fn round_trip<A: Pod, B>(
        &self,
        scene: &GpuScene,
        rays: &[Ray],
        query: Query,
        mask: u32,
        finished: impl Fn(A) -> Option<B>,
    ) -> Result<Vec<B>, Error> {
        let (gpu, mut all) = (&self.gpu, Vec::with_capacity(rays.len()));
        for part in rays.chunks(self.part_len() as usize) {
            let len = part.len() as u64;
            let (rays, answers) = &gpu.checked(|| {
                Ok((gpu.upload("bvh rays", part)?, gpu.storage("bvh answers", len * query.answer_bytes())?))
            })?;
            self.trace(scene, &Batch { rays, answers, len, query, mask })?;
            for answer in gpu.read_buffer(answers, part.len())? {
                all.push(finished(answer).ok_or(Error::Unfinished)?);
            }
        }
        Ok(all)
    }

    /// A multiple of 64, so that every part starts at a multiple of 256 bytes in both buffers.
    fn part_len(&self) -> u64 {
        let workgroups = u64::from(self.gpu.device().limits().max_compute_workgroups_per_dimension);
        let most =
            (self.gpu.storage_limit() / size_of::<Ray>() as u64).min(workgroups * u64::from(WORKGROUP_SIZE));
        (most.min(MOST_RAYS) & !63).max(64)
    }

    fn parts(&self, batch: &Batch<'_>) -> Result<impl Iterator<Item = Range<u64>>, Error> {
        for (buffer, each) in
            [(batch.rays, size_of::<Ray>() as u64), (batch.answers, batch.query.answer_bytes())]
        {
            let needed = batch.len.saturating_mul(each);
            (needed <= buffer.size()).then_some(()).ok_or(Error::BufferTooSmall { needed })?;
        }
        let (len, step) = (batch.len, self.part_len());
        Ok((0..len).step_by(step as usize).map(move |start| start..len.min(start + step)))
    }

    fn dispatch(
        &self,
        pass: &mut ComputePass<'_>,
        scene: &GpuScene,
        batch: &Batch<'_>,
        part: Range<u64>,
    ) -> Result<(), Error> {
        // wgpu would find these only when the pass's encoder is finished.
        if scene.gpu.device() != self.gpu.device() {
            return Err(Error::Refused("the scene is on another device".into()));
        } else if batch.rays == batch.answers {
            return Err(Error::Refused("the rays and the answers are in one buffer".into()));
        }
        let len = part.end - part.start;
        let slice = |buffer, each: u64| {
            let size = wgpu::BufferSize::new(len * each);
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: part.start * each, size })
        };
        let settings = self.gpu.upload("bvh batch", &[len as u32, batch.mask])?;
        let resources = [
            (0, slice(batch.rays, size_of::<Ray>() as u64)),
            (1, slice(batch.answers, batch.query.answer_bytes())),
            (2, settings.as_entire_binding()),
        ];
        let entries = &resources.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some("bvh batch"), layout: &self.pipelines.layout, entries };
        let bind_group = self.gpu.checked(|| Ok(self.gpu.device().create_bind_group(&descriptor)))?;
        pass.set_pipeline(&self.pipelines.get(&self.gpu, scene, batch.query == Query::Any)?);
        pass.set_bind_group(0, scene.bind_group(), &[]);
        pass.set_bind_group(1, &bind_group, &[]);
        pass.dispatch_workgroups((len as u32).div_ceil(WORKGROUP_SIZE), 1, 1);
        Ok(())
    }
}
