//! An `f32` ray against a node.
//!
//! Distances here are *depths*: `t` times the direction's longest component. That keeps the arithmetic in range
//! whatever the direction's length. Boxes are padded by more than all the rounding of this test and of the
//! triangle test together, so no hit is ever culled; `docs/architecture.md` has the sum.

use fearless_simd::{f32x4, i16x8, i32x4, prelude::*, u64x2};

use super::{Key, Lanes, Probe};
use crate::{
    geometry::Ray,
    grid::{Grid, UNBOUNDED},
    node::{LANES, Node},
    number::{Number, power_of_two},
    vector::is_plain,
};

/// The padding: this share of the distance from the origin to the grid's centre...
pub(crate) const PAD_PER_DISTANCE: f32 = power_of_two(-20);
/// ...and this share of a cell.
pub(crate) const PAD_PER_CELL: f32 = 0.375;
/// A flatter ray is taken to run this far for one step sideways. On the grid, the padding covers the difference.
pub(crate) const LONGEST_RUN: f32 = power_of_two(30);
/// Off the grid it does not, so there a flat ray's slab is stretched by this much away from the origin.
const STRETCH: f32 = power_of_two(127);

/// A ray as a probe. `OPEN` is for trees with items off the grid.
#[derive(Clone, Copy)]
pub struct Slab<I: Simd, const OPEN: bool> {
    simd: I,
    origin: [f32; 3],
    reach: [f32; 3],
    /// Depth for each unit of `t`.
    speed: f32,
    /// Depth for each unit of distance along an axis, signed.
    run: [f32; 3],
    /// The half of each row that the ray meets first.
    near_half: [bool; 3],
    /// A code times `step`, plus an offset, is the depth of entry or the negated depth of exit.
    step: [f32; 3],
    entry_offset: [f32; 3],
    exit_offset: [f32; 3],
    start: f32,
    end: f32,
}

impl<I: Simd, const OPEN: bool> Slab<I, OPEN> {
    #[inline(always)]
    pub(crate) fn on(simd: I, ray: &Ray, reach: [f32; 3]) -> Self {
        let direction = ray.direction.to_array();
        let speed = direction[0].abs().greater(direction[1].abs()).greater(direction[2].abs());
        let run = each_axis(|axis| (speed / direction[axis]).lesser(LONGEST_RUN).greater(-LONGEST_RUN));
        Self {
            simd,
            origin: ray.origin.to_array(),
            reach,
            speed,
            run,
            near_half: each_axis(|axis| direction[axis].is_sign_negative()),
            step: [0.0; 3],
            entry_offset: [0.0; 3],
            exit_offset: [0.0; 3],
            start: ray.tmin * speed,
            end: ray.tmax * speed,
        }
    }

    #[inline(always)]
    pub(crate) fn set_tmax(&mut self, tmax: f32) {
        self.end = tmax * self.speed;
    }

    /// The codes that give entry (`exit` false) or exit along `axis`.
    #[inline(always)]
    fn codes<'a>(&self, node: &'a Node, axis: usize, exit: bool) -> &'a [i16; LANES] {
        &node.rows[axis][usize::from(self.near_half[axis] ^ exit)]
    }

    #[inline(always)]
    fn stretch(&self, axis: usize) -> f32 {
        if self.run[axis].abs() == LONGEST_RUN { STRETCH } else { 1.0 }
    }

    #[inline(always)]
    fn depths(&self, codes: &[i16; LANES], axis: usize, offset: f32) -> f32x4<I> {
        let codes = widen(self.simd, codes);
        let depths = codes.mul_add(self.step[axis], offset);
        if !OPEN {
            return depths;
        }
        let endless = f32x4::splat(self.simd, f32::NEG_INFINITY);
        codes.simd_le(f32::from(UNBOUNDED)).select(endless, depths.min(depths * self.stretch(axis)))
    }

    #[inline(always)]
    fn depth(&self, code: i16, axis: usize, offset: f32) -> f32 {
        let depth = f32::from(code) * self.step[axis] + offset;
        match OPEN {
            false => depth,
            true if code <= UNBOUNDED => f32::NEG_INFINITY,
            true => depth.lesser(depth * self.stretch(axis)),
        }
    }

    #[inline(always)]
    fn test_each_lane(&self, node: &Node) -> Lanes {
        let mut lanes = Lanes { mask: 0, keys: [0; LANES] };
        'lanes: for lane in 0..LANES {
            let (mut entry, mut exit) = (self.start, self.end);
            // Levels are wide and flat more often than not, so y is the least likely to decide.
            for axis in [0, 2, 1] {
                entry = entry.greater(self.depth(
                    self.codes(node, axis, false)[lane],
                    axis,
                    self.entry_offset[axis],
                ));
                exit = exit.lesser(-self.depth(
                    self.codes(node, axis, true)[lane],
                    axis,
                    self.exit_offset[axis],
                ));
                if entry > exit {
                    continue 'lanes;
                }
            }
            lanes.mask |= 1 << lane;
            lanes.keys[lane] = entry.to_bits() as Key;
        }
        lanes
    }
}

impl<I: Simd, const OPEN: bool> Probe for Slab<I, OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let cell = each_axis(|axis| power_of_two(grid.exponent[axis]));
        let to_centre = each_axis(|axis| grid.base[axis] as f32 * cell[axis] - self.origin[axis]);
        let distance = to_centre[0].abs().greater(to_centre[1].abs()).greater(to_centre[2].abs());
        let pad = distance * PAD_PER_DISTANCE + power_of_two(grid.coarsest_exponent()) * PAD_PER_CELL;
        for axis in 0..3 {
            let run = self.run[axis];
            // Held finite, so that no sum below is NaN.
            let reach = (self.reach[axis] * (1.0 + PAD_PER_DISTANCE) * run.abs()).lesser(f32::MAX);
            let slack = if self.reach[axis] == 0.0 { pad * run.abs() } else { pad * run.abs() + reach };
            self.step[axis] = cell[axis] * run.abs();
            self.entry_offset[axis] = to_centre[axis] * run - slack;
            self.exit_offset[axis] = -(to_centre[axis] * run) - slack;
        }
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        if is_plain(self.simd) {
            return self.test_each_lane(node);
        }
        let entry_x = self.depths(self.codes(node, 0, false), 0, self.entry_offset[0]);
        let entry_y = self.depths(self.codes(node, 1, false), 1, self.entry_offset[1]);
        let entry_z = self.depths(self.codes(node, 2, false), 2, self.entry_offset[2]);
        let exit_x = self.depths(self.codes(node, 0, true), 0, self.exit_offset[0]);
        let exit_y = self.depths(self.codes(node, 1, true), 1, self.exit_offset[1]);
        let exit_z = self.depths(self.codes(node, 2, true), 2, self.exit_offset[2]);
        let entry = entry_x.max(entry_y).max(entry_z.max(self.start));
        let exit = -exit_x.max(exit_y).max(exit_z.max(-self.end));
        Lanes { mask: entry.simd_le(exit).to_bitmask() as u32, keys: entry.bitcast::<i32x4<I>>().to_array() }
    }

    /// Depths from zero up sort as their bits do. Those below zero have negative keys, which are never culled.
    #[inline(always)]
    fn limit(&self) -> Key {
        (self.end.to_bits() as Key).max(0)
    }
}

/// Four codes as floats.
#[inline(always)]
pub(crate) fn widen<I: Simd>(simd: I, codes: &[i16; LANES]) -> f32x4<I> {
    let codes: i16x8<I> = u64x2::splat(simd, bytemuck::must_cast(*codes)).bitcast();
    codes.widen().0.to_float()
}

#[inline(always)]
fn each_axis<T>(value: impl Fn(usize) -> T) -> [T; 3] {
    [value(0), value(1), value(2)]
}
