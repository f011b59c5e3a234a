//! Loading `f32` triangles from the caller's mesh into vectors.

use fearless_simd::{f32x4, f32x8, prelude::*};

use super::{
    buffers::{Buffers, Indices},
    triangles::Tag,
};
use crate::{
    invariant::Checked,
    node::MAX_LEAF,
    simd::{columns, each},
};

/// Eight triangles. For each of the three corners there are four vectors; vector `i` holds that corner of triangles
/// `i` and `i + 4`.
pub(super) struct Gathered<I: Simd>([[f32x8<I>; 4]; 3]);

impl Buffers<'_> {
    /// A vertex, and anything in the fourth lane.
    #[inline(always)]
    fn wide_vertex<I: Simd>(&self, simd: I, index: u32) -> Checked<f32x4<I>> {
        let start = self.vertex_start(index);
        if let Some(padded) = self.coordinates.get(start..start.wrapping_add(4)) {
            return Some(f32x4::from_slice(simd, padded));
        }
        core::hint::cold_path();
        let &[x, y, z] = self.vertex(index)?;
        Some(f32x4::load_array(simd, [x, y, z, 0.0]))
    }

    /// The minimum and the maximum corner of a triangle's box.
    #[inline(always)]
    pub(super) fn extremes<I: Simd>(&self, simd: I, tag: Tag) -> Checked<[f32x4<I>; 2]> {
        let [a, b, c] = self.vertex_indices(tag.triangle())?;
        let [a, b, c] = each!(index in [a, b, c] => self.wide_vertex(simd, index)?);
        Some([a.min(b).min(c), a.max(b).max(c)])
    }

    /// The first `count` triangles that `tag_of` names. Lanes past them repeat the last, so nothing branches on `count`.
    #[inline(always)]
    pub(super) fn gather<I: Simd>(
        &self,
        simd: I,
        count: usize,
        tag_of: impl Fn(usize) -> Checked<Tag>,
    ) -> Checked<Gathered<I>> {
        let last = count.checked_sub(1)? % MAX_LEAF;
        macro_rules! gather {
            () => {{
                let [a, b, c, d] = each!(first in [0, 1, 2, 3] => {
                    let [low, high] = each!(lane in [first, first + 4] => self.vertex_indices(tag_of(last.min(lane))?.triangle())?);
                    each!(at in [0, 1, 2] => self.wide_vertex(simd, low[at])?.combine(self.wide_vertex(simd, high[at])?))
                });
                Some(Gathered(each!(at in [0, 1, 2] => [a[at], b[at], c[at], d[at]])))
            }};
        }
        // Each arm is compiled for one index width, so the width is tested once and not for each triangle.
        match self.indices {
            Indices::Short(_) => gather!(),
            Indices::Long(_) => gather!(),
        }
    }
}

impl<I: Simd> Gathered<I> {
    /// The x of the three corners, then y, then z, with one triangle a lane.
    #[inline(always)]
    pub(super) fn rows(&self) -> [f32x8<I>; 9] {
        let [a, b, c] = each!(at in [0, 1, 2] => columns(self.0[at]));
        [a[0], b[0], c[0], a[1], b[1], c[1], a[2], b[2], c[2]]
    }

    /// [`Buffers::extremes`] of them all.
    #[inline(always)]
    pub(super) fn extremes(&self) -> [f32x4<I>; 2] {
        let [a, b, c] = self.0;
        let min = each!(at in [0, 1, 2, 3] => a[at].min(b[at]).min(c[at]));
        let max = each!(at in [0, 1, 2, 3] => a[at].max(b[at]).max(c[at]));
        let min = min[0].min(min[1]).min(min[2].min(min[3])).split();
        let max = max[0].max(max[1]).max(max[2].max(max[3])).split();
        [min.0.min(min.1), max.0.max(max.1)]
    }
}
