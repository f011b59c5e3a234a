//! Probes in Q16.16.

mod distance;
mod slab;

use super::Probes;

impl Probes for fixed::types::I16F16 {
    type MeshProbe = slab::FixedSlab<false>;
    type OpenProbe = slab::FixedSlab<true>;
    type PlainProbe = Self::MeshProbe;
    type DistanceProbe = distance::FixedPointProbe;
}
