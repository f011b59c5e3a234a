//! The test of [`slab`](super::slab) for chips with no vectors: a child at a time, leaving at the first axis that fails.

use super::{
    padding::{PAD_PER_DISTANCE, across, padding},
    slab::{MAX_INVERSE_SLOPE, STRETCH, within_limit},
};
use crate::{
    math::{Number, Ray, each_axis, float::power_of_two},
    node::{Grid, LANES, Node, UNBOUNDED},
    probe::{Key, Lanes, Probe, RayProbe},
};

/// A ray as a probe. `OPEN` is for trees with items off the grid.
#[derive(Clone, Copy, Debug)]
pub struct LaneSlab<const OPEN: bool> {
    origin: [f32; 3],
    reach: [f32; 3],
    /// The z for each unit of `t`.
    speed: f32,
    /// The z for each unit of distance along an axis, signed.
    inverse: [f32; 3],
    /// The half of each row that the ray meets first.
    near_half: [bool; 3],
    /// A code times `step`, plus an offset, is the z of entry or the negated z of exit.
    step: [f32; 3],
    entry_offset: [f32; 3],
    exit_offset: [f32; 3],
    start: f32,
    end: f32,
}

impl<const OPEN: bool> RayProbe<f32> for LaneSlab<OPEN> {
    #[inline(always)]
    fn new(ray: &Ray, reach: [f32; 3]) -> Self {
        let (ray, reach) = within_limit(ray, reach);
        let direction = ray.direction.to_array();
        let speed = direction[0].abs().greater(direction[1].abs()).greater(direction[2].abs());
        let inverse =
            each_axis(|axis| (speed / direction[axis]).lesser(MAX_INVERSE_SLOPE).greater(-MAX_INVERSE_SLOPE));
        Self {
            origin: ray.origin.to_array(),
            reach,
            speed,
            inverse,
            near_half: each_axis(|axis| direction[axis].is_sign_negative()),
            step: [0.0; 3],
            entry_offset: [0.0; 3],
            exit_offset: [0.0; 3],
            start: ray.tmin * speed,
            end: ray.tmax * speed,
        }
    }

    #[inline(always)]
    fn shorten(&mut self, tmax: f32) {
        self.end = tmax * self.speed;
    }
}

impl<const OPEN: bool> LaneSlab<OPEN> {
    /// The codes that give entry (`exit` false) or exit along `axis`.
    #[inline(always)]
    fn codes<'a>(&self, node: &'a Node, axis: usize, exit: bool) -> &'a [i16; LANES] {
        &node.rows[axis][usize::from(self.near_half[axis] ^ exit)]
    }

    #[inline(always)]
    fn stretch(&self, axis: usize) -> f32 {
        if self.inverse[axis].abs() == MAX_INVERSE_SLOPE { STRETCH } else { 1.0 }
    }

    #[inline(always)]
    fn z(&self, code: i16, axis: usize, offset: f32) -> f32 {
        let z = f32::from(code) * self.step[axis] + offset;
        match OPEN {
            false => z,
            true if code <= UNBOUNDED => f32::NEG_INFINITY,
            true => z.lesser(z * self.stretch(axis)),
        }
    }
}

impl<const OPEN: bool> Probe for LaneSlab<OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let cell = each_axis(|axis| power_of_two(grid.exponent[axis]));
        let to_centre = each_axis(|axis| grid.base[axis] as f32 * cell[axis] - self.origin[axis]);
        let distance = to_centre[0].abs().greater(to_centre[1].abs()).greater(to_centre[2].abs());
        let longest = power_of_two(grid.coarsest_exponent());
        for axis in 0..3 {
            let pad = padding(distance, longest, if OPEN { across(cell[axis], longest) } else { -0.0 });
            let inverse = self.inverse[axis];
            // Held finite, so that no sum below is NaN.
            let reach = (self.reach[axis] * (1.0 + PAD_PER_DISTANCE) * inverse.abs()).lesser(f32::MAX);
            let slack =
                if self.reach[axis] == 0.0 { pad * inverse.abs() } else { pad * inverse.abs() + reach };
            self.step[axis] = cell[axis] * inverse.abs();
            self.entry_offset[axis] = to_centre[axis] * inverse - slack;
            self.exit_offset[axis] = -(to_centre[axis] * inverse) - slack;
        }
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        let mut lanes = Lanes { mask: 0, keys: [0; LANES] };
        'lanes: for lane in 0..LANES {
            let (mut entry, mut exit) = (self.start, self.end);
            // Levels are wide and flat more often than not, so y is the least likely to decide.
            for axis in [0, 2, 1] {
                entry =
                    entry.greater(self.z(self.codes(node, axis, false)[lane], axis, self.entry_offset[axis]));
                exit = exit.lesser(-self.z(self.codes(node, axis, true)[lane], axis, self.exit_offset[axis]));
                if entry > exit {
                    continue 'lanes;
                }
            }
            lanes.mask |= 1 << lane;
            lanes.keys[lane] = entry.to_bits() as Key;
        }
        lanes
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        (self.end.to_bits() as Key).max(0)
    }
}
