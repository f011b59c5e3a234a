//! Probes in `f32`. They err on the side of looking further.

mod distance;
mod lane_slab;
mod planes;
mod slab;

use super::Probes;
use crate::simd::Baseline;
pub(crate) use distance::PointProbe;
pub(crate) use planes::{cull, inside_all};
pub(crate) use slab::{
    LONGEST_RUN, PAD_PER_CELL, PAD_PER_DISTANCE, RayOnGrid, Slab, is_ordinary, runs, widen,
};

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
