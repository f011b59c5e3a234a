//! An `f32` point against a node. Keys are the bits of squared distances, never too great.

use fearless_simd::{f32x4, i32x4, prelude::*};
use glam::Vec3;

use super::slab::widen;
use crate::{
    math::float::{Placement, Triple, power_of_two, triple},
    node::{Grid, Node, UNBOUNDED},
    probe::{DistanceProbe, Key, Lanes, Probe},
    simd::{Baseline, baseline},
};

/// Covers the rounding of an offset, as a fraction of the distance to the far side of the grid.
const PAD: f32 = power_of_two(-21);
/// Covers the rounding of the squares and their sum, and distances that round to the same `f32`.
const TOLERANCE: f32 = 1.0 + power_of_two(-19);

/// `OPEN` is for trees with items off the grid.
#[derive(Clone, Debug)]
pub struct PointProbe<I: Simd, const OPEN: bool> {
    simd: I,
    point: [f32; 3],
    /// For a placed mesh, along each axis: the point's rounding error, and the least length in the world of a unit step.
    error: [f32; 3],
    min_scale: [f32; 3],
    /// A code times `step`, plus the offset for minima or for negated maxima, is how far the point is outside that side.
    step: [f32; 3],
    offsets: [[f32; 2]; 3],
    /// Rounded up.
    pub(crate) squared_limit: f32,
}

impl<I: Simd, const OPEN: bool> PointProbe<I, OPEN> {
    #[inline(always)]
    pub(crate) fn on(simd: I, point: [f32; 3], placement: Option<&Placement>, limit: f64) -> Self {
        let (point, error, min_scale) = match placement {
            None => (point, [0.0; 3], [1.0; 3]),
            Some(placement) => {
                let (point, error) = placement.extent_to_local(point.into(), Vec3::ZERO);
                let has_overflowed = !(point.is_finite() && error.is_finite());
                let (point, error) =
                    if has_overflowed { (Vec3::ZERO, Vec3::INFINITY) } else { (point, error) };
                (point.into(), error.into(), placement.min_scale.into())
            }
        };
        let (step, offsets) = Default::default();
        let mut probe = Self { simd, point, error, min_scale, step, offsets, squared_limit: 0.0 };
        probe.set_limit(limit);
        probe
    }

    #[inline(always)]
    pub(crate) fn set_limit(&mut self, limit: f64) {
        self.squared_limit = limit as f32 * TOLERANCE + f32::MIN_POSITIVE;
    }

    #[inline(always)]
    fn beyond(&self, node: &Node, axis: usize, half: usize) -> f32x4<I> {
        let codes = widen(self.simd, &node.rows[axis][half]);
        let gap = codes.mul_add(self.step[axis], self.offsets[axis][half]);
        if OPEN { codes.simd_le(f32::from(UNBOUNDED)).select(f32x4::splat(self.simd, 0.0), gap) } else { gap }
    }
}

impl<I: Simd, const OPEN: bool> Probe for PointProbe<I, OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let cell = triple!(axis => power_of_two(grid.exponent[axis])).0;
        self.step = triple!(axis => cell[axis] * self.min_scale[axis]).0;
        self.offsets = triple!(axis => {
            let to_centre = grid.base[axis] as f32 * cell[axis] - self.point[axis];
            let pad = (to_centre.abs() + cell[axis] * 32768.0) * PAD + self.error[axis];
            [(to_centre - pad) * self.min_scale[axis], (-to_centre - pad) * self.min_scale[axis]]
        })
        .0;
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        let Triple([x, y, z]) =
            triple!(axis => self.beyond(node, axis, 0).max(self.beyond(node, axis, 1)).max(0.0));
        let squared = z.mul_add(z, y.mul_add(y, x * x));
        let is_used = widen(self.simd, &node.rows[0][0]).simd_lt(f32::from(i16::MAX));
        let mask = (squared.simd_le(self.squared_limit) & is_used).to_bitmask() as u32;
        Lanes { mask, keys: squared.bitcast::<i32x4<I>>().to_array() }
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        self.squared_limit.to_bits() as Key
    }
}

impl DistanceProbe<f32> for PointProbe<Baseline, true> {
    #[inline(always)]
    fn new(point: [f32; 3], limit: f64) -> Self {
        Self::on(baseline(), point, None, limit)
    }

    #[inline(always)]
    fn shorten(&mut self, limit: f64) {
        self.set_limit(limit);
    }
}
