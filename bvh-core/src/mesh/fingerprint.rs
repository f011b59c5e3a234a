//! Telling in constant time whether a mesh is the one that a tree was fitted to.
//!
//! The hashes rest on the values alone, not on strides or the width of indices. Each step is one to one, so a change to
//! any one coordinate or index always shows; any other goes unseen once in 2³² times.

use bytemuck::{Pod, Zeroable};

use crate::number::{Number, mix};

#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Fingerprint {
    pub(super) vertices: u32,
    /// The triangles' indices, in whatever order the triangles come...
    pub(super) triangles: u32,
    /// ...and that order.
    pub(super) order: u32,
}

impl Fingerprint {
    #[inline(always)]
    pub(super) fn add_triangle(&mut self, indices: [u32; 3]) {
        self.triangles = self.triangles.wrapping_add(mix(indices.into_iter().fold(1, mix), 0));
        self.order = self.order.wrapping_add(self.triangles);
    }
}

/// One lane for each coordinate of four vertices, so that vectors can work on it.
#[derive(Default)]
pub(super) struct VertexHash([u32; 12]);

impl VertexHash {
    #[inline(always)]
    pub(super) fn add<S: Number>(&mut self, lane: usize, coordinate: S) {
        if let Some(hash) = self.0.get_mut(lane) {
            // The one added keeps zeros from leaving it as it is.
            *hash = mix(hash.wrapping_add(1), bytemuck::must_cast(coordinate));
        }
    }

    pub(super) fn finish(&self) -> u32 {
        self.0.iter().copied().fold(0, mix)
    }
}
