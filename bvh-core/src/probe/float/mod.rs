//! Probes in `f32`. They err on the side of looking further.

mod distance;
mod lane_slab;
mod padding;
mod planes;
mod slab;

use super::Probes;
use crate::simd::Baseline;
pub(crate) use distance::PointProbe;
pub(crate) use padding::padding;
pub(crate) use planes::{cull, inside_all};
pub(crate) use slab::{MAX_INVERSE_SLOPE, RayOnGrid, Slab, inverse_slopes, is_ordinary, widen};

cfg_select! {
    all(
        not(bvh_no_simd),
        any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon"), target_feature = "simd128")
    ) => {
        type FloatProbe<const OPEN: bool> = slab::Slab<crate::simd::Baseline, OPEN>;
    }
    _ => {
        type FloatProbe<const OPEN: bool> = lane_slab::LaneSlab<OPEN>;
    }
}

impl Probes for f32 {
    type MeshProbe = FloatProbe<false>;
    type OpenProbe = FloatProbe<true>;
    type PlainProbe = lane_slab::LaneSlab<false>;
    type DistanceProbe = PointProbe<Baseline, true>;
}
