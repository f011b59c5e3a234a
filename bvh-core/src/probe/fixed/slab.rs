//! A Q16.16 ray against a node: the slab test, with no division.
//!
//! On each grid, distances from the ray's origin are scaled by a power of two until the farthest plane is just within the
//! [`HORIZON`]. The ray meets a plane at a *z* along its major axis: the high word of the plane's distance times that
//! axis's *inverse slope*, which is in inverse proportion to the direction's component. Taking the high word keeps order,
//! so it culls nothing. The rounded inverse slopes do describe a slightly different ray, so boxes are padded by more than
//! the two rays drift apart before the horizon.

use fixed::types::I16F16;

use crate::{
    math::{
        Ray, each_axis,
        fixed::{bits, product, stretched},
    },
    node::{Grid, Node, UNBOUNDED},
    probe::{Key, Lanes, Probe, RayProbe},
};

const HORIZON_BITS: u32 = 30;
const HORIZON: i32 = 1 << HORIZON_BITS;
/// A flatter ray is taken to have a slope of `2^-FLATTEST`, which leaves 15 bits to the smallest inverse slope.
const FLATTEST: u32 = 15;
/// The cells from a grid's centre to its edge.
const HALF_GRID: i32 = 1 << 15;

/// One axis, mirrored if need be so that the ray goes up it.
#[derive(Clone, Copy, Debug)]
struct Axis {
    /// The half of the node's row that the ray meets first.
    near_half: bool,
    inverse_slope: i32,
    /// A cell's scaled side.
    cell: i32,
    /// The scaled distance to code 0, less and plus the padding.
    entry_offset: i32,
    exit_offset: i32,
}

/// A ray as a probe. `OPEN` is for trees with items off the grid.
#[derive(Clone, Debug)]
pub struct FixedSlab<const OPEN: bool> {
    axes: [Axis; 3],
    origin: [i32; 3],
    half_extent: [i32; 3],
    tmin: i32,
    tmax: i32,
    /// The magnitude of the direction's longest component, and that axis's inverse slope, which is the smallest.
    direction_z: u32,
    major_inverse: i32,
    /// Turns `t * direction_z` into a scaled distance.
    shift: u32,
    start: Key,
    end: Key,
}

#[inline(always)]
fn z(distance: i32, inverse_slope: i32) -> Key {
    (product(distance, inverse_slope) >> 32) as Key
}

impl<const OPEN: bool> FixedSlab<OPEN> {
    /// The z of `t`, held to the horizon. Its scaled distance rounds down by less than the padding's slack.
    #[inline(always)]
    fn z_at(&self, t: i32) -> Key {
        let distance = (i64::from(t) * i64::from(self.direction_z)) >> (self.shift % 64);
        z(distance.clamp((-HORIZON).into(), HORIZON.into()) as i32, self.major_inverse)
    }

    /// The z at which the ray enters `lane`, if it does.
    #[inline(always)]
    fn entry(&self, node: &Node, lane: usize) -> Option<Key> {
        let (mut entry, mut exit) = (self.start, self.end);
        // Game worlds are mostly wide and flat, so y is the least likely to decide.
        for axis in [0, 2, 1] {
            let Axis { near_half, inverse_slope, cell, entry_offset, exit_offset } = self.axes[axis];
            let near = node.rows[axis][usize::from(near_half)][lane];
            let far = node.rows[axis][usize::from(!near_half)][lane];
            let mut enters = z(entry_offset + i32::from(near) * cell, inverse_slope);
            let mut leaves = z(exit_offset - i32::from(far) * cell, inverse_slope);
            if OPEN {
                // Past the horizon the padding is too small to tell values of z apart, so all count as one.
                let horizon = z(HORIZON, self.major_inverse);
                enters = if near <= UNBOUNDED { Key::MIN } else { enters.min(horizon) };
                leaves = if far <= UNBOUNDED { Key::MAX } else { leaves.max(-horizon) };
            }
            (entry, exit) = (entry.max(enters), exit.min(leaves));
            if entry > exit {
                return None;
            }
        }
        Some(entry)
    }
}

impl<const OPEN: bool> RayProbe<I16F16> for FixedSlab<OPEN> {
    #[inline(always)]
    fn new(ray: &Ray<I16F16>, half_extent: [I16F16; 3]) -> Self {
        let direction = bits(ray.direction);
        let longest = |[x, y, z]: [i32; 3]| x.unsigned_abs().max(y.unsigned_abs()).max(z.unsigned_abs());
        let scaled = stretched(direction);
        let min_component = (longest(scaled) >> FLATTEST) + 1;
        let [x, y, z] = each_axis(|axis| u64::from(scaled[axis].unsigned_abs().max(min_component)));
        // One component is at least 2³⁰ and another 2¹⁵, so the greatest of these reaches the high word.
        let inverses = [y * z, z * x, x * y];
        let excess = 33 - (((inverses[0] | inverses[1] | inverses[2]) >> 32) as u32).leading_zeros();
        let inverses = each_axis(|axis| (inverses[axis] >> excess) as i32);
        let axis = |axis: usize| Axis {
            near_half: direction[axis] < 0,
            inverse_slope: inverses[axis],
            cell: 0,
            entry_offset: 0,
            exit_offset: 0,
        };
        Self {
            axes: each_axis(axis),
            origin: bits(ray.origin),
            half_extent: bits(half_extent),
            tmin: ray.tmin.to_bits(),
            tmax: ray.tmax.to_bits(),
            direction_z: longest(direction),
            major_inverse: inverses[0].min(inverses[1]).min(inverses[2]),
            shift: 0,
            start: 0,
            end: 0,
        }
    }

    /// Hits round `t` down, so all of the bit after `tmax` stays.
    #[inline(always)]
    fn shorten(&mut self, tmax: I16F16) {
        self.tmax = tmax.to_bits();
        self.end = self.tmax.checked_add(1).map_or(z(HORIZON, self.major_inverse), |t| self.z_at(t));
    }
}

impl<const OPEN: bool> Probe for FixedSlab<OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let cells = each_axis(|axis| 1_i32.wrapping_shl((grid.exponent[axis] + 16) as u32));
        let centres = each_axis(|axis| product(grid.base[axis], cells[axis]) - i64::from(self.origin[axis]));
        let farthest = |axis: usize| {
            centres[axis].abs() + product(cells[axis], HALF_GRID) + i64::from(self.half_extent[axis])
        };
        // At least 16 bits, since a cell is at least one.
        let size = 64 - (farthest(0) | farthest(1) | farthest(2)).leading_zeros();
        let (up, down) = (HORIZON_BITS.saturating_sub(size), size.saturating_sub(HORIZON_BITS));
        let scaled = |distance: i64| ((distance >> down) as i32) << up;
        // Before the horizon, an inverse slope that is out by one moves the ray by `HORIZON / major_inverse`. Steepening a
        // flat ray, whose `major_inverse` is below 2¹⁶, moves it by 2¹⁵. Scaling down may round a whole cell away.
        let drift = (3_u32 << HORIZON_BITS >> (self.major_inverse | 1).unsigned_abs().ilog2()) as i32;
        let pad = drift + 4 + if down > 0 { HALF_GRID } else { 0 };
        for (index, axis) in self.axes.iter_mut().enumerate() {
            let centre = if axis.near_half { -scaled(centres[index]) } else { scaled(centres[index]) };
            let slack = pad + scaled(self.half_extent[index].into());
            axis.cell = scaled(cells[index].into());
            (axis.entry_offset, axis.exit_offset) = (centre - slack, centre + slack);
        }
        self.shift = 16 + down - up;
        self.start = self.z_at(self.tmin);
        self.shorten(I16F16::from_bits(self.tmax));
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        Lanes::from_fn(
            #[inline(always)]
            |lane| self.entry(node, lane),
        )
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        self.end
    }
}
