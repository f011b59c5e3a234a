//! A cluster: sixteen boxes side by side, so that one box meets them all in six comparisons.

use bvh_core::Number;
use bytemuck::{Pod, Zeroable, must_cast};
use fearless_simd::{f32x16, i32x16, prelude::*};

use crate::{
    bounds::{Bounds, Packed, Xyz, is_float},
    simd::is_plain,
};

pub(super) const LANES: usize = 16;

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
    pub(super) fn union<S: Number>(&self) -> Bounds<S> {
        #[inline(always)]
        fn fold<S: Number>(row: &Row, pick: impl Fn(S, S) -> S) -> S {
            let [mut quad, rest @ ..]: [[S; 4]; 4] = must_cast(*row);
            for next in rest {
                quad = core::array::from_fn(|lane| pick(quad[lane], next[lane]));
            }
            pick(pick(quad[0], quad[2]), pick(quad[1], quad[3]))
        }
        let [a, b, c, d, e, f] = &self.rows;
        Bounds {
            min: Xyz::new([a, b, c].map(|row| fold(row, S::lesser))),
            max: Xyz::new([d, e, f].map(|row| fold(row, S::greater))),
        }
    }

    /// Those of the `wanted` lanes that overlap `query`.
    #[inline(always)]
    pub(super) fn overlapping<S: Number, I: Simd>(&self, simd: I, query: &Packed, wanted: u16) -> u16 {
        if is_plain(simd) {
            return self.overlapping_by_lane::<S>(query, wanted);
        }
        let ([a, b, c, d, e, f], [min_x, min_y, min_z, max_x, max_y, max_z]) = (&self.rows, query.0);
        macro_rules! overlapping {
            ($vector:ident) => {{
                macro_rules! row {
                    ($row:ident.$compare:ident($bits:ident)) => {
                        $vector::load_array(simd, must_cast(*$row))
                            .$compare($vector::splat(simd, must_cast($bits)))
                    };
                }
                let minima = row!(a.simd_le(max_x)) & row!(b.simd_le(max_y)) & row!(c.simd_le(max_z));
                (minima & row!(d.simd_ge(min_x)) & row!(e.simd_ge(min_y)) & row!(f.simd_ge(min_z)))
                    .to_bitmask()
            }};
        }
        wanted & if is_float::<S>() { overlapping!(f32x16) } else { overlapping!(i32x16) } as u16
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

/// Writes the `values` that `mask` picks to the front of `out`, and anything after them. Gives their count.
#[inline(always)]
pub(super) fn compress<I: Simd>(simd: I, mask: u16, values: impl Fn(usize) -> u32, out: &mut Row) -> usize {
    let width = <I::u32s as SimdBase<I>>::LEN;
    let mut count = 0;
    if const { <I::u32s as SimdBase<I>>::LEN < 8 } {
        for lane in each_lane(mask) {
            out[count % LANES] = values(lane);
            count += 1;
        }
        return count;
    }
    let mut row = [0; LANES];
    for (lane, value) in row.iter_mut().enumerate() {
        *value = values(lane);
    }
    for (part, values) in row.chunks_exact(width).enumerate() {
        let bits = u64::from(mask) >> (part * width) & ((1 << width) - 1);
        let picked = I::u32s::from_slice(simd, values).compress(I::mask32s::from_bitmask(simd, bits));
        picked.store_slice(&mut out[count.min(LANES - width)..][..width]);
        count += bits.count_ones() as usize;
    }
    count
}
