//! Embree 4.

mod api;
mod trace;

use std::error::Error;
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicIsize, Ordering};

use api::{API, Api, Handle};
use glam::{Affine3A, Vec3};

use crate::{Job, Mesh, one_by_one, triangle};

pub use trace::Call;

/// The widest instructions that Embree may use.
#[derive(Clone, Copy)]
pub enum Isa {
    Sse2,
    Sse42,
    Avx2,
    Best,
}

/// `RTCSceneFlags`.
#[derive(Clone, Copy)]
pub enum Mode {
    Default = 0,
    /// Keeps its memory from one build to the next.
    Dynamic = 1,
    Compact = 2,
    Robust = 4,
}

/// `RTCBuildQuality`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quality {
    Low = 0,
    Medium = 1,
    Refit = 3,
}

/// An `RTCDevice`.
pub struct Device {
    api: &'static Api,
    handle: Handle,
    isa: Isa,
    allocated: Box<AtomicIsize>,
}

impl Device {
    /// Loads Embree from the loader's path. The thread count holds for the whole process, so only one
    /// device should be alive at a time.
    pub fn new(isa: Isa, threads: usize) -> Result<Self, String> {
        extern "C" fn count(allocated: *const c_void, bytes: isize, _after: bool) -> bool {
            // SAFETY: this is the boxed counter, which outlives the device.
            unsafe { &*allocated.cast::<AtomicIsize>() }.fetch_add(bytes, Ordering::Relaxed);
            true
        }
        let api = API.as_ref().map_err(|error| error.source().unwrap_or(error).to_string())?;
        let limit = match isa {
            Isa::Sse2 => "max_isa=sse2",
            Isa::Sse42 => "max_isa=sse4.2",
            Isa::Avx2 => "max_isa=avx2,frequency_level=simd256",
            Isa::Best => "frequency_level=simd512",
        };
        let settings =
            CString::new(format!("threads={threads},{limit}")).map_err(|error| error.to_string())?;
        let allocated = Box::new(AtomicIsize::new(0));
        // SAFETY: the settings are a C string, and the handle is checked before use.
        unsafe {
            let handle = (api.new_device)(settings.as_ptr());
            if handle.is_null() {
                return Err(format!("it refused the settings {settings:?}"));
            }
            (api.monitor_memory)(handle, count, (&raw const *allocated).cast());
            Ok(Self { api, handle, isa, allocated })
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: scenes borrow the device, so none is left.
        unsafe { (self.api.release_device)(self.handle) }
    }
}

/// A committed `RTCScene`.
pub struct Scene<'a> {
    device: &'a Device,
    handle: Handle,
    /// The geometry and its mesh, unless the scene holds instances.
    triangles: Option<(Handle, &'a Mesh)>,
    bytes: isize,
}

impl<'a> Scene<'a> {
    /// Builds over `mesh` in place. Embree reads 16 bytes at the last vertex, so `vertices` needs spare capacity.
    pub fn new(device: &'a Device, mesh: &'a Mesh, mode: Mode, quality: Quality) -> Self {
        let api = device.api;
        let mut scene = Self::empty(device, mode);
        // SAFETY: the handles are live, and the scene borrows the mesh. It also keeps the geometry alive.
        unsafe {
            // Only a scene of low quality heeds the quality of its geometries.
            (api.set_scene_quality)(scene.handle, u32::from(quality == Quality::Medium));
            let geometry = (api.new_geometry)(device.handle, api::GEOMETRY_TRIANGLE);
            (api.set_geometry_quality)(geometry, quality as u32);
            let (indices, count) = (mesh.triangles.as_ptr().cast(), mesh.triangles.len());
            (api.share_buffer)(geometry, api::BUFFER_INDEX, 0, api::FORMAT_UINT3, indices, 0, 12, count);
            (api.attach_geometry)(scene.handle, geometry);
            (api.release_geometry)(geometry);
            scene.triangles = Some((geometry, mesh));
        }
        scene.update(&mesh.vertices);
        scene
    }

    /// Builds over placed copies of other scenes.
    pub fn of_instances(device: &'a Device, instances: &[(&'a Scene, Affine3A)], mode: Mode) -> Self {
        let api = device.api;
        let mut scene = Self::empty(device, mode);
        for (shared, transform) in instances {
            // SAFETY: the handles are live, and the transform is copied.
            unsafe {
                let geometry = (api.new_geometry)(device.handle, api::GEOMETRY_INSTANCE);
                (api.set_instanced_scene)(geometry, shared.handle);
                (api.set_transform)(
                    geometry,
                    0,
                    api::FORMAT_FLOAT3X4_COLUMNS,
                    transform.to_cols_array().as_ptr(),
                );
                (api.commit_geometry)(geometry);
                (api.attach_geometry)(scene.handle, geometry);
                (api.release_geometry)(geometry);
            }
        }
        scene.commit();
        scene
    }

    /// Builds again, or refits if that is the quality, from other positions of the same vertices.
    #[allow(clippy::ptr_arg, reason = "the capacity matters")]
    pub fn update(&mut self, vertices: &'a Vec<Vec3>) {
        let (api, (geometry, mesh)) = (self.device.api, self.triangles.expect("a scene of triangles"));
        assert!(vertices.len() == mesh.vertices.len() && vertices.capacity() > vertices.len());
        // SAFETY: the scene borrows the vertices, and Embree's read past the last stays in their allocation.
        unsafe {
            let (data, count) = (vertices.as_ptr().cast(), vertices.len());
            (api.share_buffer)(geometry, api::BUFFER_VERTEX, 0, api::FORMAT_FLOAT3, data, 0, 12, count);
            (api.update_buffer)(geometry, api::BUFFER_VERTEX, 0);
            (api.commit_geometry)(geometry);
        }
        self.commit();
    }

    /// The distance from each point to the mesh.
    pub fn nearest(&self, points: &[Vec3]) -> Box<dyn Job + '_> {
        extern "C" fn visit(visit: &mut api::PointVisit) -> bool {
            let corners = visit.mesh.corners(visit.triangle as usize);
            let distance = triangle::distance_squared(corners, visit.query.point).sqrt();
            let nearer = distance < visit.query.radius;
            if nearer {
                visit.query.radius = distance;
            }
            nearer
        }
        let (_, mesh) = self.triangles.expect("a scene of triangles");
        let mut context = api::PointContext([0; _]);
        one_by_one(points.to_vec(), move |&point| {
            let mut query = api::PointQuery { point, time: 0.0, radius: f32::INFINITY };
            let mesh = (&raw const *mesh).cast();
            // SAFETY: the scene is committed, and `visit` gets back the pointers given here.
            unsafe { (self.device.api.point_query)(self.handle, &mut query, &mut context, visit, mesh) };
            query.radius
        })
    }

    fn empty(device: &'a Device, mode: Mode) -> Self {
        // SAFETY: the device is live.
        unsafe {
            let handle = (device.api.new_scene)(device.handle);
            (device.api.set_scene_flags)(handle, mode as u32);
            Self { device, handle, triangles: None, bytes: 0 }
        }
    }

    fn commit(&mut self) {
        let Device { api, handle, allocated, .. } = self.device;
        let before = allocated.load(Ordering::Relaxed);
        // SAFETY: both handles are live.
        let error = unsafe {
            (api.commit_scene)(self.handle);
            (api.device_error)(*handle)
        };
        assert_eq!(error, 0, "Embree reported an error");
        self.bytes += allocated.load(Ordering::Relaxed) - before;
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { (self.device.api.release_scene)(self.handle) }
    }
}
