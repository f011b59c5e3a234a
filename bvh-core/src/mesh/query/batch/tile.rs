//! Up to 64 consecutive rays, transposed so that each ray has a lane.

use core::ops::Range;

use fearless_simd::{f32x4, f32x16, prelude::*};

use crate::{
    math::{Number, Ray},
    simd::{columns, each, pick_quads, vectorize},
};

/// The rays in a tile.
pub(super) const TILE: usize = 64;
/// The rays in a subpacket: one vector of the widest kind.
pub(super) const SUBPACKET: usize = 16;
pub(super) const SUBPACKETS: usize = TILE / SUBPACKET;

/// A subpacket's rays.
#[derive(Clone, Copy)]
pub(super) struct RayLanes<I: Simd> {
    pub(super) origin: [f32x16<I>; 3],
    pub(super) tmin: f32x16<I>,
    pub(super) direction: [f32x16<I>; 3],
    pub(super) tmax: f32x16<I>,
}

impl<I: Simd> RayLanes<I> {
    #[inline(always)]
    fn new(simd: I, rays: &[Ray; SUBPACKET]) -> Self {
        let [origins, directions] = each!(half in [0, 1] => {
            if const { I::f32s::LEN < SUBPACKET } {
                columns(each!(row in [0, 1, 2, 3] => {
                    let [a, b, c, d] = each!(at in [0, 4, 8, 12] => f32x4::load_array(simd, rays[at + row].quads()[half]));
                    a.combine(b).combine(c.combine(d))
                }))
            } else {
                let pairs: &[[f32; 16]; 8] = bytemuck::must_cast_ref(rays);
                let [a, b, c, d] = each!(at in [0, 1, 4, 5] => {
                    let (first, second) = (f32x16::load_array(simd, pairs[at]), f32x16::load_array(simd, pairs[at + 2]));
                    pick_quads(first, second, each!(quad in [0, 2, 4, 6] => quad + half as u8))
                });
                let (even, odd) = ([0, 2, 4, 6], [1, 3, 5, 7]);
                columns([pick_quads(a, c, even), pick_quads(a, c, odd), pick_quads(b, d, even), pick_quads(b, d, odd)])
            }
        });
        let ([ox, oy, oz, tmin], [dx, dy, dz, tmax]) = (origins, directions);
        Self { origin: [ox, oy, oz], tmin, direction: [dx, dy, dz], tmax }
    }

    /// [`is_ordinary`](crate::probe::is_ordinary), as a bit for each ray.
    #[inline(always)]
    fn valid(&self) -> u64 {
        let [x, y, z] = each!(axis in [0, 1, 2] => {
            self.origin[axis].abs().simd_le(f32::LIMIT) & self.direction[axis].abs().simd_le(f32::MAX)
        });
        (x & y & z & self.speed().simd_gt(0.0) & self.tmin.simd_le(self.tmax)).to_bitmask()
    }

    /// The direction's longest component.
    #[inline(always)]
    pub(super) fn speed(&self) -> f32x16<I> {
        self.direction[0].abs().max(self.direction[1].abs()).max(self.direction[2].abs())
    }
}

pub(super) struct Tile<I: Simd> {
    pub(super) subpackets: [RayLanes<I>; SUBPACKETS],
    /// A bit for each ray that exists and is ordinary.
    pub(super) valid: u64,
}

impl<I: Simd> Tile<I> {
    /// The first [`TILE`] of `rays`, or all if they are fewer.
    #[inline(always)]
    pub(super) fn new(simd: I, rays: &[Ray]) -> Option<Self> {
        let mut padded;
        let (whole, existing): (&[Ray; TILE], u64) = match rays.first_chunk() {
            Some(whole) => (whole, u64::MAX),
            None => {
                padded = [*rays.first()?; TILE];
                padded.get_mut(..rays.len())?.copy_from_slice(rays);
                (&padded, (1 << rays.len()) - 1)
            }
        };
        let subpackets = each!(at in [0, 1, 2, 3] => RayLanes::new(simd, whole.as_chunks().0.get(at)?));
        let [a, b, c, d] = each!(at in [0, 1, 2, 3] => subpackets[at].valid() << (at * SUBPACKET));
        Some(Self { subpackets, valid: (a | b | c | d) & existing })
    }
}

/// The lanes of a subpacket that are in its `register`.
#[inline(always)]
pub(super) fn lanes_of<I: Simd>(register: usize) -> Range<usize> {
    let start = register * I::f32s::LEN % SUBPACKET;
    start..start + I::f32s::LEN
}

/// One `register` of a subpacket's vector.
#[inline(always)]
pub(super) fn part<I: Simd>(all: &f32x16<I>, register: usize) -> I::f32s {
    I::f32s::from_slice(all.simd, &all.as_slice()[lanes_of::<I>(register)])
}

/// The minimum of each of four vectors.
#[inline(always)]
pub(super) fn min_of_each<I: Simd>([a, b, c, d]: [f32x16<I>; 4]) -> f32x4<I> {
    vectorize!(a.simd, {
        let [a, b, c, d] = columns([a, b, c, d]);
        let (low, high) = a.min(b).min(c.min(d)).split();
        let (low, high) = low.min(high).split();
        low.min(high)
    })
}
