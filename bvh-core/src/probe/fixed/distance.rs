//! A point against a node.

use fixed::types::I16F16;

use crate::{
    math::{
        each_axis,
        fixed::{bits, product},
    },
    node::{Grid, Link, Node, UNBOUNDED},
    probe::{DistanceProbe, Key, Lanes, Probe},
};

/// Wants the children within a distance of a point, by their exact squared distances.
#[derive(Debug)]
pub struct FixedPointProbe {
    centre: [i32; 3],
    limit: u64,
    limit_key: Key,
    /// The side of a cell, and the vector from the centre to code 0.
    cell: [i32; 3],
    offset: [i64; 3],
}

/// `squared` as a float would hold it, which keeps order: its number of bits, then its leading bits.
#[inline(always)]
fn key(squared: u64) -> Key {
    let zeros = (squared | 1).leading_zeros();
    ((63 - zeros) << 24 | (squared << zeros >> 40) as u32) as Key
}

impl DistanceProbe<I16F16> for FixedPointProbe {
    #[inline]
    fn new(point: [I16F16; 3], limit: u64) -> Self {
        let mut probe = Self { centre: bits(point), limit, limit_key: 0, cell: [0; 3], offset: [0; 3] };
        probe.shorten(limit);
        probe
    }

    /// Adds a margin, since squares whose square roots round alike differ by less than twice that root.
    #[inline]
    fn shorten(&mut self, limit: u64) {
        self.limit = if limit >> 61 == 0 { limit + (4 << ((limit | 1).ilog2() / 2)) } else { u64::MAX };
        self.limit_key = key(self.limit);
    }
}

impl Probe for FixedPointProbe {
    const ORDERED: bool = true;

    #[inline]
    fn enter(&mut self, grid: &Grid) {
        self.cell = each_axis(|axis| 1_i32.wrapping_shl((grid.exponent[axis] + 16) as u32));
        self.offset =
            each_axis(|axis| product(grid.base[axis], self.cell[axis]) - i64::from(self.centre[axis]));
    }

    #[inline]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        Lanes::from_fn(|lane| {
            (node.links[lane] != Link::EMPTY).then_some(())?;
            let beyond = |axis: usize, half: usize, offset: i64| match node.rows[axis][half][lane] {
                ..=UNBOUNDED => 0,
                code => product(code.into(), self.cell[axis]) + offset,
            };
            let [x, y, z] = each_axis(|axis| {
                let gap = beyond(axis, 0, self.offset[axis]).max(beyond(axis, 1, -self.offset[axis]));
                u64::from(gap.clamp(0, 1 << 31) as u32).pow(2)
            });
            (x + y + z <= self.limit).then(|| key(x + y + z))
        })
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        self.limit_key
    }
}
