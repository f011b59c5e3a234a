//! The part of Embree 4's C interface that is used here, loaded at run time.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub type Handle = *mut c_void;
pub type Trace1 = unsafe extern "C" fn(Handle, *mut c_void, *const QueryArguments);
pub type TracePacket = unsafe extern "C" fn(*const i32, Handle, *mut c_void, *const QueryArguments);

pub const GEOMETRY_TRIANGLE: u32 = 0;
pub const GEOMETRY_INSTANCE: u32 = 121;
pub const BUFFER_INDEX: u32 = 0;
pub const BUFFER_VERTEX: u32 = 1;
pub const FORMAT_UINT3: u32 = 0x5003;
pub const FORMAT_FLOAT3: u32 = 0x9003;
pub const FORMAT_FLOAT3X4_COLUMNS: u32 = 0x9234;
pub const QUERY_COHERENT: u32 = 1 << 16;
pub const INVALID_ID: u32 = u32::MAX;

/// `RTCIntersectArguments` and `RTCOccludedArguments`.
#[repr(C)]
pub struct QueryArguments {
    pub flags: u32,
    pub feature_mask: u32,
    pub callbacks: [usize; 4],
}

/// `RTCPointQuery`.
#[repr(C, align(16))]
pub struct PointQuery {
    pub point: glam::Vec3,
    pub time: f32,
    pub radius: f32,
}

/// `RTCPointQueryContext`, with room for eight levels. Zero means that no instance has been entered.
#[repr(C, align(16))]
pub struct PointContext(pub [u32; 8 * 34 + 4]);

/// The start of `RTCPointQueryFunctionArguments`.
#[repr(C)]
pub struct PointVisit<'a> {
    pub query: &'a mut PointQuery,
    pub mesh: &'a crate::Mesh,
    pub triangle: u32,
}

macro_rules! functions {
    ($($field:ident = $symbol:literal: $signature:ty,)*) => {
        pub struct Api {
            $(pub $field: $signature,)*
            _library: Library,
        }

        impl Api {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those in Embree 4's headers, and the library outlives them.
                unsafe {
                    let library = Library::new(FILE)?;
                    Ok(Self { $($field: *library.get($symbol)?,)* _library: library })
                }
            }
        }
    };
}

const FILE: &str = if cfg!(target_os = "macos") { "libembree4.4.dylib" } else { "libembree4.so.4" };

pub static API: LazyLock<Result<Api, libloading::Error>> = LazyLock::new(Api::load);

functions! {
    new_device = "rtcNewDevice": unsafe extern "C" fn(*const c_char) -> Handle,
    release_device = "rtcReleaseDevice": unsafe extern "C" fn(Handle),
    device_error = "rtcGetDeviceError": unsafe extern "C" fn(Handle) -> u32,
    monitor_memory = "rtcSetDeviceMemoryMonitorFunction":
        unsafe extern "C" fn(Handle, extern "C" fn(*const c_void, isize, bool) -> bool, *const c_void),
    new_scene = "rtcNewScene": unsafe extern "C" fn(Handle) -> Handle,
    release_scene = "rtcReleaseScene": unsafe extern "C" fn(Handle),
    set_scene_flags = "rtcSetSceneFlags": unsafe extern "C" fn(Handle, u32),
    set_scene_quality = "rtcSetSceneBuildQuality": unsafe extern "C" fn(Handle, u32),
    commit_scene = "rtcCommitScene": unsafe extern "C" fn(Handle),
    new_geometry = "rtcNewGeometry": unsafe extern "C" fn(Handle, u32) -> Handle,
    release_geometry = "rtcReleaseGeometry": unsafe extern "C" fn(Handle),
    set_geometry_quality = "rtcSetGeometryBuildQuality": unsafe extern "C" fn(Handle, u32),
    share_buffer = "rtcSetSharedGeometryBuffer":
        unsafe extern "C" fn(Handle, u32, u32, u32, *const c_void, usize, usize, usize),
    update_buffer = "rtcUpdateGeometryBuffer": unsafe extern "C" fn(Handle, u32, u32),
    set_instanced_scene = "rtcSetGeometryInstancedScene": unsafe extern "C" fn(Handle, Handle),
    set_transform = "rtcSetGeometryTransform": unsafe extern "C" fn(Handle, u32, u32, *const f32),
    commit_geometry = "rtcCommitGeometry": unsafe extern "C" fn(Handle),
    attach_geometry = "rtcAttachGeometry": unsafe extern "C" fn(Handle, Handle) -> u32,
    point_query = "rtcPointQuery": unsafe extern "C" fn(
        Handle, *mut PointQuery, *mut PointContext, extern "C" fn(&mut PointVisit) -> bool, *const c_void,
    ) -> bool,
    intersect1 = "rtcIntersect1": Trace1,
    occluded1 = "rtcOccluded1": Trace1,
    intersect4 = "rtcIntersect4": TracePacket,
    occluded4 = "rtcOccluded4": TracePacket,
    intersect8 = "rtcIntersect8": TracePacket,
    occluded8 = "rtcOccluded8": TracePacket,
    intersect16 = "rtcIntersect16": TracePacket,
    occluded16 = "rtcOccluded16": TracePacket,
}
