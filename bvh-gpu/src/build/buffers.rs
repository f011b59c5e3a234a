//! The caller's buffers and the builder's own, and how the kernels see them.

use bytemuck::Zeroable;
use wgpu::{BindGroup, Buffer, BufferBinding, BufferSize, BufferUsages, IndexFormat};

use super::{kernels::LbvhKernels, shape};
use crate::{
    Error, Gpu,
    scene::{Slot, TRIANGLE_WORDS, TreeSlot},
};

/// The sizes of `Key`, `Node` and `Settings` in `bindings.wgsl`, and room for its `State`.
const KEY_BYTES: u64 = 16;
const NODE_BYTES: u64 = 48;
const SETTINGS_BYTES: u32 = 32;
const STATE_BYTES: u64 = 512;

/// A mesh in two buffers of the caller's, which have `STORAGE` usage. Each starts at its buffer's start.
#[derive(Clone, Copy, Debug)]
pub struct MeshBuffers<'a> {
    /// Each begins with x, y and z as `f32`s. The last needs only those three.
    pub vertices: &'a Buffer,
    /// The number of vertices. All of them are checked, whether or not a triangle names them.
    pub vertex_count: u32,
    /// The `f32`s from one vertex to the next, from 3 to 65,535.
    pub vertex_stride: u32,
    /// Three for each triangle. A shader reads whole words, so 16-bit indices are padded to a multiple of four bytes.
    pub indices: &'a Buffer,
    /// The size of an index.
    pub index_format: IndexFormat,
    /// The number of triangles.
    pub triangle_count: u32,
}

impl<'a> MeshBuffers<'a> {
    /// The parts of the two buffers that are read; `None` for an empty one.
    fn bindings(&self, gpu: &Gpu) -> Result<[Option<BufferBinding<'a>>; 2], Error> {
        (3..=65_535).contains(&self.vertex_stride).then_some(()).ok_or(bvh_core::Error::InvalidStride)?;
        let start_of = |buffer: &'a Buffer, needed: u64| match gpu.storage_limit() {
            _ if needed > buffer.size() => Err(Error::BufferTooSmall { needed }),
            limit if needed > limit => Err(Error::TooLarge { needed, limit }),
            _ => {
                Ok(BufferSize::new(needed).map(|size| BufferBinding { buffer, offset: 0, size: Some(size) }))
            }
        };
        let last_vertex = u64::from(self.vertex_count).checked_sub(1);
        let coordinates = last_vertex.map_or(0, |last| last * u64::from(self.vertex_stride) + 3);
        let index_bytes = 3 * u64::from(self.triangle_count) * self.index_format.byte_size() as u64;
        Ok([
            start_of(self.vertices, 4 * coordinates)?,
            start_of(self.indices, index_bytes.next_multiple_of(4))?,
        ])
    }
}

/// All that the builder keeps for one mesh.
#[derive(Debug)]
pub(super) struct Buffers {
    pub state: Buffer,
    pub slots: Buffer,
    pub rows: Buffer,
    /// The second has the key buffers exchanged. The sort alternates, and leaves its result as the first one's `keys`.
    pub bind_groups: [BindGroup; 2],
    /// The settings have a copy for each pass or level, this many bytes apart.
    pub settings_stride: u32,
}

impl Buffers {
    pub fn new(kernels: &LbvhKernels, mesh: &MeshBuffers<'_>) -> Result<Self, Error> {
        let (gpu, triangles) = (&kernels.gpu, u64::from(mesh.triangle_count));
        let inputs = mesh.bindings(gpu)?;
        // This is the largest. That it fits also keeps positions within a link's 28 bits.
        let rows = gpu.storage("bvh triangles", triangles * size_of::<[u32; TRIANGLE_WORDS]>() as u64)?;
        let slots = gpu
            .storage("bvh slots", (1 + shape::most_slots(mesh.triangle_count)) * size_of::<Slot>() as u64)?;
        gpu.queue().write_buffer(
            &slots,
            0,
            bytemuck::bytes_of(&TreeSlot { first_slot: 1, ..TreeSlot::zeroed() }),
        );
        let state = gpu.storage("bvh build state", STATE_BYTES)?;
        let keys = [
            gpu.storage("bvh keys", triangles * KEY_BYTES)?,
            gpu.storage("bvh keys", triangles * KEY_BYTES)?,
        ];
        let nodes = gpu.storage("bvh build nodes", shape::most_nodes(mesh.triangle_count) * NODE_BYTES)?;
        // A binding cannot be empty.
        let nothing = gpu.storage("bvh nothing", 0)?;
        let [vertices, indices] = inputs.map(|input| input.unwrap_or(nothing.as_entire_buffer_binding()));
        let settings_stride = gpu.device().limits().min_uniform_buffer_offset_alignment.max(SETTINGS_BYTES);
        let settings = upload_settings(gpu, mesh, settings_stride);

        let bind_groups = [0, 1].map(|from| {
            let settings =
                BufferBinding { buffer: &settings, offset: 0, size: BufferSize::new(SETTINGS_BYTES.into()) };
            let own = [&state, &slots, &rows, &keys[from], &keys[1 - from], &nodes];
            let bindings = [settings, vertices.clone(), indices.clone()]
                .into_iter()
                .chain(own.map(Buffer::as_entire_buffer_binding))
                .map(wgpu::BindingResource::Buffer);
            let entries =
                (0..).zip(bindings).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("bvh build"),
                layout: &kernels.layout,
                entries: &entries.collect::<Vec<_>>(),
            })
        });
        Ok(Self { state, slots, rows, bind_groups, settings_stride })
    }
}

fn upload_settings(gpu: &Gpu, mesh: &MeshBuffers<'_>, stride: u32) -> Buffer {
    let (levels, mut words) = (shape::most_levels(mesh.triangle_count), Vec::new());
    let is_short = u32::from(mesh.index_format == IndexFormat::Uint16);
    for step in 0..levels.max(shape::sort_passes(mesh.triangle_count)).max(1) {
        words.extend([mesh.vertex_count, mesh.vertex_stride, mesh.triangle_count, is_short, levels, step]);
        words.resize(words.len().next_multiple_of(stride as usize / 4), 0);
    }
    let buffer = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: Some("bvh build settings"),
        size: size_of_val(&words[..]) as u64,
        usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(&words));
    buffer
}
