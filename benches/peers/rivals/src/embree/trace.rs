//! Embree's ray queries.

use std::array::from_fn;
use std::ffi::c_void;

use super::api::{INVALID_ID, QUERY_COHERENT, QueryArguments};
use super::{Isa, Scene};
use crate::{Job, MISS, Ray, RayQuery, Tracer, all_at_once};

/// How packets of rays are handed to Embree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Incoherent,
    Coherent,
}

/// `RTCRayHitN`: the twelve fields of `N` rays, then those of their hits.
#[repr(C, align(64))]
struct Packet<const N: usize> {
    rays: [[u32; N]; 12],
    hits: [[u32; N]; 24],
}

const T_FAR: usize = 8;
const GEOMETRY_ID: usize = 6;

#[repr(C, align(64))]
struct Valid([i32; 16]);

impl Tracer for Scene<'_> {
    fn bytes(&self) -> usize {
        self.bytes as usize
    }

    fn trace(&self, rays: &[Ray], query: RayQuery) -> Box<dyn Job + '_> {
        let api = self.device.api;
        let trace = if query == RayQuery::Any { api.occluded1 } else { api.intersect1 };
        // SAFETY: the scene is committed, and a packet of one is an `RTCRayHit`.
        job::<1>(rays, query, move |packet| unsafe { trace(self.handle, packet, std::ptr::null()) })
    }
}

impl Scene<'_> {
    /// The job of tracing `rays` in the widest packets that the device's instructions take.
    pub fn trace_packets(&self, rays: &[Ray], query: RayQuery, call: Call) -> Box<dyn Job + '_> {
        let api = self.device.api;
        let flags = if call == Call::Coherent { QUERY_COHERENT } else { 0 };
        let caller = |[intersect, occluded]: [super::api::TracePacket; 2]| {
            let trace = if query == RayQuery::Any { occluded } else { intersect };
            let (valid, arguments) =
                (Valid([-1; 16]), QueryArguments { flags, feature_mask: !0, callbacks: [0; 4] });
            // SAFETY: the scene is committed, and each arm below pairs a width with its functions.
            move |packet| unsafe {
                trace(std::hint::black_box(&valid).0.as_ptr(), self.handle, packet, &arguments)
            }
        };
        match self.device.isa {
            Isa::Sse2 | Isa::Sse42 => job::<4>(rays, query, caller([api.intersect4, api.occluded4])),
            Isa::Avx2 => job::<8>(rays, query, caller([api.intersect8, api.occluded8])),
            Isa::Best => job::<16>(rays, query, caller([api.intersect16, api.occluded16])),
        }
    }
}

/// The rays are transposed beforehand, so Embree is not charged for it.
fn job<'a, const N: usize>(
    rays: &[Ray],
    query: RayQuery,
    trace: impl Fn(*mut c_void) + 'a,
) -> Box<dyn Job + 'a> {
    let fields = |&Ray { origin: o, direction: d, t_max }: &Ray| {
        [o.x, o.y, o.z, 0.0, d.x, d.y, d.z, 0.0, t_max, f32::from_bits(!0), 0.0, 0.0].map(f32::to_bits)
    };
    let transposed = |rays: &[Ray]| from_fn(|field| from_fn(|lane| fields(&rays[lane % rays.len()])[field]));
    let packets: Vec<[[u32; N]; 12]> = rays.chunks(N).map(transposed).collect();
    all_at_once(packets, rays.len(), move |packets, answers| {
        let _flushed = FlushedDenormals::new();
        let mut packet = Packet { rays: [[0; N]; 12], hits: [[0; N]; 24] };
        for (rays, answers) in packets.iter().zip(answers.chunks_mut(N)) {
            packet.rays = *rays;
            packet.hits[GEOMETRY_ID] = [INVALID_ID; N];
            trace((&raw mut packet).cast());
            for (lane, answer) in answers.iter_mut().enumerate() {
                let t = f32::from_bits(packet.rays[T_FAR][lane]);
                *answer = match query {
                    RayQuery::Any if t < 0.0 => 0.0,
                    RayQuery::Closest if packet.hits[GEOMETRY_ID][lane] != INVALID_ID => t,
                    _ => MISS,
                };
            }
        }
    })
}

/// While it lives, denormal numbers count as zero, as Embree's manual asks.
struct FlushedDenormals;

impl FlushedDenormals {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    const FLUSHING_MXCSR: u32 = Self::DEFAULT_MXCSR | 0x8040;

    fn new() -> Self {
        Self::set(Self::FLUSHING_MXCSR);
        Self
    }

    fn set(_mxcsr: u32) {
        // SAFETY: until the default is back, Rust code only copies floats and compares them with zero.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &_mxcsr);
        }
    }
}

impl Drop for FlushedDenormals {
    fn drop(&mut self) {
        Self::set(Self::DEFAULT_MXCSR);
    }
}
