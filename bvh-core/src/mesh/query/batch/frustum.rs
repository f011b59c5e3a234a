//! Four planes around a packet, as a probe.
//!
//! Everything is measured from the first ray's origin, with z along the major axis in the direction of travel. The rays' least and
//! greatest x and y at two values of z bound them everywhere between, since rays are straight.

use fearless_simd::{f32x4, f32x8, i32x4, prelude::*};

use crate::{
    math::{
        Corners, Number,
        float::{Axis, power_of_two},
    },
    node::{Grid, Node},
    probe::{Key, Lanes, MAX_INVERSE_SLOPE, Probe, padding, widen},
    simd::each,
};

/// The minima of x, y, -x and -y of some rays, at the near and at the far z.
pub(super) type Extents<I> = [f32x4<I>; 2];

/// What the planes of a packet and of its subpackets share.
#[derive(Clone, Copy)]
pub(super) struct PacketSpace {
    pub(super) axes: [Axis; 3],
    pub(super) origin: [f32; 3],
    /// 1 or -1: the sign of z's change along the rays.
    pub(super) forward: f32,
    pub(super) near: f32,
    pub(super) far: f32,
    /// The greatest distance of a ray's origin or of the near z, which the planes' rounding grows with.
    pub(super) spread: f32,
    /// How far from a ray a triangle is still of interest, in x or y and in z.
    pub(super) width: f32,
}

/// Each of x, y, -x and -y is at least `at_near + slope * (z - near)`.
#[derive(Clone, Copy)]
pub(super) struct SidePlanes<I: Simd> {
    at_near: f32x4<I>,
    slope: f32x4<I>,
}

impl<I: Simd> SidePlanes<I> {
    #[inline(always)]
    pub(super) fn new([at_near, at_far]: Extents<I>, space: &PacketSpace) -> Self {
        Self { at_near, slope: (at_far - at_near) / (space.far - space.near) }
    }
}

/// A leaf's triangles in a [`PacketSpace`], with z counted from the near z.
pub(super) struct LocalTriangles<I: Simd> {
    corners: Corners<f32x8<I>>,
    pad: f32,
}

impl<I: Simd> LocalTriangles<I> {
    /// The lanes that may meet rays within `planes` and between two values of z, which count from the near z.
    #[inline(always)]
    pub(super) fn within(&self, planes: &SidePlanes<I>, [start, end]: [f32; 2]) -> u32 {
        let [a, b, c] = self.corners;
        let mut inside = a[2].min(b[2]).min(c[2]).simd_le(end + self.pad)
            & a[2].max(b[2]).max(c[2]).simd_ge(start - self.pad);
        each!(side in [0, 1, 2, 3] => {
            let [a, b, c] = each!(corner in [a, b, c] => {
                corner[2].mul_add(-planes.slope[side], if side < 2 { corner[side % 2] } else { -corner[side % 2] })
            });
            inside &= a.max(b).max(c).simd_ge(planes.at_near[side] - self.pad);
        });
        inside.to_bitmask() as u32
    }
}

/// A packet as a probe. Its z counts from the near z.
pub(super) struct PacketProbe<I: Simd> {
    space: PacketSpace,
    planes: SidePlanes<I>,
    pad: f32,
    /// For the four planes, then the near and the far face: a code times `step`, plus `offset`, is a z.
    step: [f32; 6],
    offset: [f32; 6],
    /// For each plane: infinity if boxes are entered there, and its negative if they are left.
    cap: [f32; 4],
    pub(super) end: f32,
}

impl<I: Simd> PacketProbe<I> {
    #[inline(always)]
    pub(super) fn new(space: PacketSpace, planes: SidePlanes<I>) -> Self {
        Self {
            space,
            planes,
            pad: 0.0,
            step: [0.0; 6],
            offset: [0.0; 6],
            cap: [0.0; 4],
            end: space.far - space.near,
        }
    }

    #[inline(always)]
    pub(super) fn to_local(&self, [a, b, c]: Corners<f32x8<I>>) -> LocalTriangles<I> {
        let PacketSpace { origin, forward, near, .. } = self.space;
        let corners = each!([x, y, z] in [a, b, c] => [x - origin[0], y - origin[1], (z - origin[2]).mul_add(forward, -near)]);
        LocalTriangles { corners, pad: self.pad }
    }

    #[inline(always)]
    fn zs(&self, node: &Node, along: usize, half: bool, bound: usize) -> f32x4<I> {
        let codes = &node.rows[self.space.axes[along] as usize][usize::from(half)];
        widen(self.planes.slope.simd, codes).mul_add(self.step[bound], self.offset[bound])
    }
}

impl<I: Simd> Probe for PacketProbe<I> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let PacketSpace { axes, origin, forward, near, spread, .. } = self.space;
        let (mut cell, mut to_centre, mut distance) = ([0.0; 3], [0.0; 3], 0.0);
        for (along, axis) in axes.into_iter().enumerate() {
            cell[along] = power_of_two(grid.exponent[axis as usize]);
            to_centre[along] = grid.base[axis as usize] as f32 * cell[along] - origin[along];
            distance = to_centre[along].abs().greater(distance);
        }
        // More than a single ray's padding, for the planes' own rounding.
        self.pad = padding(
            4.0 * (distance + spread),
            1.2 * power_of_two(grid.coarsest_exponent()),
            self.space.width,
        );
        let inverses = self.planes.slope.recip().min(MAX_INVERSE_SLOPE).max(-MAX_INVERSE_SLOPE);
        for side in 0..4 {
            let centre = if side < 2 { to_centre[side] } else { -to_centre[side - 2] };
            self.step[side] = -cell[side % 2] * inverses[side];
            self.offset[side] = (centre + self.pad - self.planes.at_near[side]) * inverses[side];
            self.cap[side] = f32::INFINITY.copysign(-inverses[side]);
        }
        (self.step[4], self.offset[4]) = (cell[2], to_centre[2] * forward - near - self.pad);
        (self.step[5], self.offset[5]) = (-cell[2], to_centre[2] * forward - near + self.pad);
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        let backward = self.space.forward < 0.0;
        let mut entry = self.zs(node, 2, backward, 4).max(0.0);
        let mut exit = self.zs(node, 2, !backward, 5).min(self.end + self.pad);
        each!(side in [0, 1, 2, 3] => {
            let z = self.zs(node, side % 2, side < 2, side);
            (entry, exit) = (entry.max(z.min(self.cap[side])), exit.min(z.max(self.cap[side])));
        });
        Lanes { mask: entry.simd_le(exit).to_bitmask() as u32, keys: entry.bitcast::<i32x4<I>>().to_array() }
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        (self.end + self.pad).to_bits() as Key
    }
}
