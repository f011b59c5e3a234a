//! A cluster: sixteen boxes side by side, so that one box meets them all in six comparisons.

use bvh_core::{
    Number,
    config::{HAS_SIMD, out_of_line},
    simd::{is_plain, set_bits},
    simd_aabb::{AabbBits, SimdAabb, SimdVec3},
};
use bytemuck::{Pod, Zeroable, must_cast};
use fearless_simd::prelude::*;

pub(crate) const CLUSTER_SIZE: usize = 16;

/// One coordinate's bits, or one item, for each lane.
pub(super) type Row = [u32; CLUSTER_SIZE];

/// An unused lane holds [`SimdAabb::empty`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cluster {
    /// The minima along x, y and z, then the maxima.
    rows: [Row; 6],
    pub(super) items: Row,
}

/// The lanes of a mask, lowest first. The remainder spares callers a bounds check.
#[inline(always)]
pub(super) fn each_lane(mask: u16) -> impl Iterator<Item = usize> {
    set_bits(mask.into()).map(|lane| lane % CLUSTER_SIZE)
}

impl Cluster {
    pub(super) fn clear<S: Number>(&mut self) {
        for (row, bits) in self.rows.iter_mut().zip(SimdAabb::<S>::empty().to_bits()) {
            *row = [bits; CLUSTER_SIZE];
        }
    }

    #[inline(always)]
    pub(super) fn bounds(&self, lane: usize) -> AabbBits {
        let ([a, b, c, d, e, f], lane) = (&self.rows, lane % CLUSTER_SIZE);
        [a[lane], b[lane], c[lane], d[lane], e[lane], f[lane]]
    }

    #[inline(always)]
    pub(super) fn set_bounds(&mut self, lane: usize, bounds: &AabbBits) {
        let ([a, b, c, d, e, f], lane) = (&mut self.rows, lane % CLUSTER_SIZE);
        [a[lane], b[lane], c[lane], d[lane], e[lane], f[lane]] = *bounds;
    }

    #[inline(always)]
    pub(super) fn clear_lane<S: Number>(&mut self, lane: usize) {
        self.set_bounds(lane, &SimdAabb::<S>::empty().to_bits());
    }

    /// The box around all lanes.
    #[inline(never)]
    pub(super) fn union<S: Number>(&self) -> SimdAabb<S> {
        #[inline(always)]
        fn fold<S: Number>(row: &Row, pick: impl Fn(S, S) -> S) -> S {
            if !HAS_SIMD {
                return out_of_line(|| {
                    row.iter().fold(must_cast(row[0]), |best, &bits| pick(best, must_cast(bits)))
                });
            }
            let both =
                |[a, b, c, d]: [S; 4], [e, f, g, h]: [S; 4]| [pick(a, e), pick(b, f), pick(c, g), pick(d, h)];
            let [a, b, c, d] = must_cast(*row);
            let [a, b, c, d] = both(both(a, b), both(c, d));
            pick(pick(a, c), pick(b, d))
        }
        let [a, b, c, d, e, f] = &self.rows;
        SimdAabb {
            min: SimdVec3::new([fold(a, S::lesser), fold(b, S::lesser), fold(c, S::lesser)]),
            max: SimdVec3::new([fold(d, S::greater), fold(e, S::greater), fold(f, S::greater)]),
        }
    }

    /// Those of the `wanted` lanes that overlap `query`.
    #[inline(always)]
    pub(super) fn overlapping<S: Number, I: Simd>(&self, simd: I, query: &AabbBits, wanted: u16) -> u16 {
        if is_plain(simd) {
            return self.overlapping_by_lane::<S>(query, wanted);
        }
        let ([a, b, c, d, e, f], [min_x, min_y, min_z, max_x, max_y, max_z]) = (&self.rows, *query);
        // A register at a time, which compiles to less than one wide vector does.
        let (width, mut mask) = (<I::u32s as SimdBase<I>>::LEN, 0);
        for start in (0..CLUSTER_SIZE).step_by(width) {
            macro_rules! overlapping {
                ($vector:ident) => {{
                    let row = |row: &Row| {
                        I::u32s::from_slice(simd, &row[start..start + width]).bitcast::<I::$vector>()
                    };
                    let all = |bits: u32| I::u32s::splat(simd, bits).bitcast::<I::$vector>();
                    let minima =
                        all(max_x).simd_ge(row(a)) & all(max_y).simd_ge(row(b)) & all(max_z).simd_ge(row(c));
                    let maxima =
                        all(min_x).simd_le(row(d)) & all(min_y).simd_le(row(e)) & all(min_z).simd_le(row(f));
                    (minima & maxima).to_bitmask()
                }};
            }
            mask |= (if S::IS_FLOAT { overlapping!(f32s) } else { overlapping!(i32s) }) << start;
        }
        wanted & mask as u16
    }

    #[inline(never)]
    fn overlapping_by_lane<S: Number>(&self, query: &AabbBits, wanted: u16) -> u16 {
        let (query, mut mask) = (SimdAabb::<S>::load(query).to_aabb(), 0);
        for lane in (0..CLUSTER_SIZE).take_while(|lane| wanted >> lane != 0) {
            if SimdAabb::load(&self.bounds(lane)).to_aabb().overlaps(&query) {
                mask |= 1 << lane;
            }
        }
        mask & wanted
    }
}
