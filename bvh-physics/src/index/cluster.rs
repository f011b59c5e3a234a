//! A cluster: sixteen boxes side by side, so that one box meets them all in six comparisons.

use bvh_core::{
    Number,
    config::{HAS_SIMD, out_of_line},
    simd::is_plain,
};
use bytemuck::{Pod, Zeroable, must_cast};
use fearless_simd::prelude::*;

use crate::bounds::{Bounds, Packed, Xyz};

pub(crate) const LANES: usize = 16;

/// One coordinate's bits, or one item, for each lane.
pub(super) type Row = [u32; LANES];

/// An unused lane holds [`Bounds::empty`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cluster {
    /// The minima along x, y and z, then the maxima.
    rows: [Row; 6],
    pub(super) items: Row,
}

/// The numbers of the set bits, lowest first.
#[inline(always)]
pub(super) fn each_lane(mut mask: u16) -> impl Iterator<Item = usize> {
    core::iter::from_fn(
        #[inline(always)]
        move || {
            let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
            mask &= mask.wrapping_sub(1);
            lane
        },
    )
}

impl Cluster {
    pub(super) fn clear<S: Number>(&mut self) {
        for (row, bits) in self.rows.iter_mut().zip(Bounds::<S>::empty().pack().0) {
            *row = [bits; LANES];
        }
    }

    #[inline(always)]
    pub(super) fn bounds(&self, lane: usize) -> Packed {
        let ([a, b, c, d, e, f], lane) = (&self.rows, lane % LANES);
        Packed([a[lane], b[lane], c[lane], d[lane], e[lane], f[lane]])
    }

    #[inline(always)]
    pub(super) fn set_bounds(&mut self, lane: usize, bounds: &Packed) {
        let ([a, b, c, d, e, f], lane) = (&mut self.rows, lane % LANES);
        [a[lane], b[lane], c[lane], d[lane], e[lane], f[lane]] = bounds.0;
    }

    /// The box around all lanes.
    #[inline(never)]
    pub(super) fn union<S: Number>(&self) -> Bounds<S> {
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
        Bounds {
            min: Xyz::new([fold(a, S::lesser), fold(b, S::lesser), fold(c, S::lesser)]),
            max: Xyz::new([fold(d, S::greater), fold(e, S::greater), fold(f, S::greater)]),
        }
    }

    /// Those of the `wanted` lanes that overlap `query`.
    #[inline(always)]
    pub(super) fn overlapping<S: Number, I: Simd>(&self, simd: I, query: &Packed, wanted: u16) -> u16 {
        if is_plain(simd) {
            return self.overlapping_by_lane::<S>(query, wanted);
        }
        let ([a, b, c, d, e, f], [min_x, min_y, min_z, max_x, max_y, max_z]) = (&self.rows, query.0);
        // A register at a time, which compiles to less than one wide vector does.
        let (width, mut mask) = (<I::u32s as SimdBase<I>>::LEN, 0);
        for start in (0..LANES).step_by(width) {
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
    fn overlapping_by_lane<S: Number>(&self, query: &Packed, wanted: u16) -> u16 {
        let query: [S; 6] = must_cast(query.0);
        let mut mask = 0;
        for lane in (0..LANES).take_while(|lane| wanted >> lane != 0) {
            let at = |row: usize| must_cast::<u32, S>(self.rows[row][lane]);
            let meets = |axis: usize| at(axis) <= query[axis + 3] && at(axis + 3) >= query[axis];
            if meets(0) && meets(2) && meets(1) {
                mask |= 1 << lane;
            }
        }
        mask & wanted
    }
}
