//! What rays are traced against: a mesh or a scene in two storage buffers.

mod instances;
mod meshes;
mod slots;

use bvh_core::{
    I16F16, MeshView, Scalar, SceneView,
    image::{self, ByteOrder, Info, ScalarKind},
};
use wgpu::{BindGroup, BindGroupLayout, Buffer};

use self::{
    instances::{TopLevel, UploadedMesh},
    meshes::Meshes,
};
pub(crate) use self::{
    meshes::TRIANGLE_WORDS,
    slots::{Slot, TAG_BITS, TreeSlot},
};
use crate::{Error, Gpu};

const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

/// A mesh, or instances of meshes, on a device. It borrows nothing.
#[derive(Debug)]
pub struct GpuScene {
    pub(crate) gpu: Gpu,
    slots: Buffer,
    triangles: Buffer,
    bind_group: BindGroup,
    pub(crate) features: Features,
    meshes: Vec<UploadedMesh>,
    /// The slots before the top level's.
    mesh_slots: usize,
    /// That of the deepest mesh.
    mesh_depth: usize,
}

/// What a scene needs of the shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Features {
    pub has_instances: bool,
    pub has_compact: bool,
    /// The most nodes and subgrids on a path, through both levels.
    pub depth: usize,
}

impl GpuScene {
    /// Uploads a mesh and its tree. Q16.16 vertices are rounded to `f32`.
    ///
    /// # Errors
    /// [`Error::TooLarge`], or an error of the device.
    pub fn from_mesh<S: Scalar>(gpu: &Gpu, mesh: &MeshView<'_, S>) -> Result<Self, Error> {
        let mut meshes = Meshes::default();
        meshes.push(mesh)?;
        gpu.checked(|| Self::upload(gpu, &meshes))
    }

    /// Checks and uploads a baked image, of either scalar and byte order and at any address. As on the CPU, coordinates
    /// are measured from the image's [origin](image::origin).
    ///
    /// # Errors
    /// As [`Self::from_mesh`], and [`Error::Image`].
    pub fn from_image(gpu: &Gpu, image: &[u8]) -> Result<Self, Error> {
        let info = Info::read(image)?;
        let mut words: Vec<u32> = bytemuck::pod_collect_to_vec(image);
        let aligned = &mut bytemuck::cast_slice_mut(&mut words)[..image.len()];
        if info.byte_order != ByteOrder::NATIVE {
            image::set_byte_order(aligned, ByteOrder::NATIVE)?;
        }
        match info.scalar {
            ScalarKind::Float => Self::from_mesh(gpu, &image::load::<f32>(aligned)?),
            ScalarKind::Fixed => Self::from_mesh(gpu, &image::load::<I16F16>(aligned)?),
        }
    }

    /// Uploads the view's meshes, and the instances that its mask sees.
    ///
    /// # Errors
    /// As [`Self::from_mesh`].
    pub fn from_scene(gpu: &Gpu, scene: &SceneView<'_>) -> Result<Self, Error> {
        let mut meshes = Meshes::below_instances();
        let uploaded = scene.meshes().iter().map(|mesh| Ok(UploadedMesh::new(mesh, meshes.push(mesh)?)));
        let uploaded = uploaded.collect::<Result<_, Error>>()?;
        let mut this = gpu.checked(|| Self::upload(gpu, &meshes))?;
        (this.meshes, this.features.has_instances) = (uploaded, true);
        this.update_instances(scene).map(|()| this)
    }

    /// Uploads only the top level, after instances have moved, come or gone. The meshes stay as they were uploaded. It
    /// may replace the [bind group](Self::bind_group), and takes effect with the next submission.
    ///
    /// # Errors
    /// As [`Self::from_mesh`], and [`WrongMesh`](bvh_core::Error::WrongMesh) if this did not come from a scene with as
    /// many meshes, of the same bounds.
    pub fn update_instances(&mut self, scene: &SceneView<'_>) -> Result<(), Error> {
        self.features.has_instances.then_some(()).ok_or(bvh_core::Error::WrongMesh)?;
        let top = TopLevel::new(scene, &self.meshes, self.mesh_slots)?;
        let (gpu, start) = (&self.gpu, self.mesh_slots as u64 * SLOT_BYTES);
        let needed = start + top.slots.len() as u64 * SLOT_BYTES;
        (self.slots, self.bind_group) = gpu.checked(|| {
            let (mut slots, mut bind_group) = (self.slots.clone(), self.bind_group.clone());
            if needed > slots.size() {
                // Half as many again fit before the next copy.
                let roomy = (needed + (needed - start) / 2).min(gpu.storage_limit() & !(SLOT_BYTES - 1));
                slots = gpu.storage("bvh slots", roomy.max(needed))?;
                gpu.submit(|encoder| {
                    encoder.copy_buffer_to_buffer(&self.slots, 0, &slots, 0, start);
                    Ok(())
                })?;
                bind_group = bind(gpu, &slots, &self.triangles);
            }
            gpu.queue().write_buffer(&slots, 0, bytemuck::bytes_of(&top.header));
            gpu.queue().write_buffer(&slots, start, bytemuck::cast_slice(&top.slots));
            Ok((slots, bind_group))
        })?;
        self.features.depth = top.depth + self.mesh_depth;
        Ok(())
    }

    /// The layout of every scene's [`Self::bind_group`]: three read-only storage buffers, for compute and fragment
    /// shaders.
    pub fn bind_group_layout(gpu: &Gpu) -> BindGroupLayout {
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: true },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        gpu.device().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("bvh"),
            entries: &entries,
        })
    }

    /// What a shader that includes [`wgsl`](crate::wgsl) must have bound.
    pub fn bind_group(&self) -> &BindGroup {
        &self.bind_group
    }

    /// Optional pipeline constants, which take from the shader what this scene does not need. A pipeline that has them
    /// serves only scenes with the same ones.
    pub fn constants(&self) -> [(&'static str, f64); 2] {
        let Features { has_instances, has_compact, .. } = self.features;
        [("BVH_INSTANCES", has_instances.into()), ("BVH_COMPACT", has_compact.into())]
    }

    /// The memory that it takes on the device.
    pub fn bytes(&self) -> u64 {
        self.slots.size() + self.triangles.size()
    }

    fn upload(gpu: &Gpu, meshes: &Meshes) -> Result<Self, Error> {
        let slots = gpu.upload("bvh slots", &meshes.slots)?;
        let triangles = gpu.upload("bvh triangles", &meshes.words)?;
        let mut this = Self::over(gpu, slots, triangles, meshes.depth);
        (this.features.has_compact, this.mesh_slots) = (meshes.has_compact, meshes.slots.len());
        Ok(this)
    }

    /// One mesh in the fast layout, whose [`TreeSlot`] is the first of `slots` and whose paths are at most `depth` long.
    pub(crate) fn over(gpu: &Gpu, slots: Buffer, triangles: Buffer, depth: usize) -> Self {
        let bind_group = bind(gpu, &slots, &triangles);
        let features = Features { depth, ..Features::default() };
        Self {
            gpu: gpu.clone(),
            slots,
            triangles,
            bind_group,
            features,
            meshes: Vec::new(),
            mesh_slots: 0,
            mesh_depth: depth,
        }
    }
}

/// The triangles are bound twice: as rows for the fast layout, and as words for the compact one.
fn bind(gpu: &Gpu, slots: &Buffer, triangles: &Buffer) -> BindGroup {
    let entries = [(0, slots), (1, triangles), (2, triangles)]
        .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
    let layout = &GpuScene::bind_group_layout(gpu);
    gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("bvh"),
        layout,
        entries: &entries,
    })
}
