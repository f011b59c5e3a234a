//! Telling in constant time whether a mesh is the one that a tree was fitted to.
//!
//! The hashes depend on the values alone, not on strides or the width of indices. Each step is one to one, so a change
//! to any one coordinate or index always shows. Any other change is missed about once in 2³² times; only reordering
//! triangles that have exact copies is missed more often.

use bytemuck::{Pod, Zeroable};

use super::buffers::Index;
use crate::{
    invariant::Invariant,
    math::{Number, mix},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Fingerprint {
    pub(super) vertices: u32,
    /// A hash of the triangles' indices that ignores the order of the triangles.
    pub(super) triangles: u32,
    /// One that depends on it.
    pub(super) order: u32,
}

impl Fingerprint {
    /// The hashes of `triangles` alone, and their highest index. The loop has no branch, so that it vectorises.
    #[inline(always)]
    pub(super) fn of_triangles<'a, I: Index + 'a>(
        triangles: impl Iterator<Item = &'a [I; 3]>,
    ) -> (Self, u32) {
        let (mut hashes, mut max_index) = (Self::default(), 0);
        for (position, &[a, b, c]) in triangles.enumerate() {
            let [a, b, c]: [u32; 3] = [a.into(), b.into(), c.into()];
            let hash = mix(mix(mix(mix(1, a), b), c), 0);
            hashes.triangles = hashes.triangles.wrapping_add(hash);
            hashes.order = hashes.order.wrapping_add(hash.wrapping_mul(position as u32));
            max_index = max_index.max(a).max(b).max(c);
        }
        (hashes, max_index)
    }
}

/// One lane for each coordinate of four vertices, so that the loop vectorises.
#[derive(Default)]
pub(super) struct VertexHash([u32; 12]);

impl VertexHash {
    #[inline(always)]
    pub(super) fn add<S: Number>(&mut self, lane: usize, coordinate: S) {
        if let Some(hash) = self.0.get_mut(lane).asserted() {
            // Adding one makes a coordinate of zero change a hash of zero.
            *hash = mix(hash.wrapping_add(1), bytemuck::must_cast(coordinate));
        }
    }

    pub(super) fn finish(&self) -> u32 {
        self.0.iter().copied().fold(0, mix)
    }
}
