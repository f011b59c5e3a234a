//! An `f32` ray against a node.
//!
//! It is the slab test of Kay and Kajiya (1986), in *z*: the distance along the ray's major axis, which is `t` times the
//! direction's longest component. That keeps the arithmetic in range whatever the direction's length.

use fearless_simd::{f32x4, f32x8, i16x8, i32x4, i32x8, prelude::*, u32x8, u64x2};

use super::padding::{PAD_PER_DISTANCE, across, padding};
use crate::{
    math::{Number, Ray, float::power_of_two},
    node::{Grid, LANES, Node, UNBOUNDED},
    probe::{Key, Lanes, Probe, RayProbe},
    simd::{Baseline, baseline, each, has_byte_shuffle, max_of_three, repeat, spread, widening},
};

/// A flatter ray is taken to go this far in z for one step sideways. On the grid, the padding covers the difference.
pub(crate) const MAX_INVERSE_SLOPE: f32 = power_of_two(30);
/// Off the grid it does not, so there a flat ray's slab is stretched by this much away from the origin.
pub(super) const STRETCH: f32 = power_of_two(127);

/// A grid as some rays see it, each in a quad: x, y, z, and a lane that means nothing.
pub(crate) struct RayOnGrid<V> {
    pub(crate) cell: V,
    pub(crate) to_centre: V,
}

impl<V> RayOnGrid<V> {
    #[inline(always)]
    pub(crate) fn new<I: Simd>(origin: V, grid: &Grid) -> Self
    where
        V: SimdFloat<I, Element = f32>,
    {
        let simd = origin.token();
        let cell: f32x4<I> = ((i32x4::load_array(simd, grid.exponent) + 127) << 23).bitcast();
        let centre = i32x4::load_array(simd, grid.base).to_float::<f32x4<I>>() * cell;
        let [cell, centre] = each!(quad in [cell, centre] => repeat::<I, V>(simd, quad.to_bits().to_array()));
        Self { cell, to_centre: centre - origin }
    }

    /// [`padding`] on each axis.
    #[inline(always)]
    pub(crate) fn padding<I: Simd>(&self, extra: V) -> V
    where
        V: SimdFloat<I, Element = f32>,
    {
        padding(max_of_three(self.to_centre.abs()), max_of_three(self.cell), extra)
    }
}

/// The z for each unit of distance along each axis, signed. `speed` is the direction's longest component.
#[inline(always)]
pub(crate) fn inverse_slopes<I: Simd, V: SimdFloat<I, Element = f32>>(speed: V, direction: V) -> V {
    (speed / direction).min(MAX_INVERSE_SLOPE).max(-MAX_INVERSE_SLOPE)
}

/// A ray as a probe. `OPEN` is for trees with items off the grid.
///
/// Wide vectors have the four children's entries in their first halves, and their negated exits in the second.
#[derive(Clone, Copy, Debug)]
pub struct Slab<I: Simd, const OPEN: bool> {
    origin: f32x4<I>,
    reach: Option<f32x4<I>>,
    inverse: f32x4<I>,
    /// The z for each unit of `t`.
    speed: f32,
    /// For each axis: a code times the step, plus the offset, is a z.
    steps: [f32x8<I>; 3],
    offsets: [f32x8<I>; 3],
    limits: f32x8<I>,
    limit: Key,
}

impl<I: Simd, const OPEN: bool> Slab<I, OPEN> {
    /// `ray` is [ordinary](is_ordinary).
    #[inline(always)]
    pub(crate) fn on(simd: I, ray: &Ray) -> Self {
        let [origin, direction] = each!(half in [0, 1] => f32x4::load_array_ref(simd, &ray.quads()[half]));
        let (speed, zero) = (max_of_three(direction.abs()), f32x8::splat(simd, 0.0));
        let start = spread(origin, 3) * speed;
        let mut slab = Self {
            origin,
            reach: None,
            inverse: inverse_slopes(speed, direction),
            speed: speed[0],
            steps: [zero; 3],
            offsets: [zero; 3],
            limits: start.combine(start),
            limit: 0,
        };
        slab.set_tmax(ray.tmax);
        slab
    }

    /// The same with node boxes grown by `reach` on each side.
    #[inline(always)]
    pub(crate) fn reaching(self, [x, y, z]: [f32; 3]) -> Self {
        Self { reach: Some(f32x4::load_array(self.inverse.simd, [x, y, z, z])), ..self }
    }

    #[inline(always)]
    pub(crate) fn set_tmax(&mut self, tmax: f32) {
        let end = tmax * self.speed;
        self.limits = self.limits.split().0.combine(f32x4::splat(self.inverse.simd, -end));
        // Values of z from zero up sort as their bits do. Those below zero have negative keys, which are never culled.
        self.limit = (end.to_bits() as Key).max(0);
    }

    /// What [`Self::codes`] are multiplied by.
    #[inline(always)]
    fn scale(&self) -> f32 {
        if has_byte_shuffle(self.inverse.simd) { power_of_two(16) } else { 1.0 }
    }

    /// A row, with the half that the ray meets first in front.
    #[inline(always)]
    fn codes(&self, node: &Node, axis: u8) -> f32x8<I> {
        let (simd, row) = (self.inverse.simd, &node.rows[usize::from(axis)]);
        if !has_byte_shuffle(simd) {
            let near = usize::from(self.inverse[axis.into()].is_sign_negative());
            return widen(simd, &row[near]).combine(widen(simd, &row[1 - near]));
        }
        let swap = spread(self.inverse.to_bits() >> 31 << 3, axis) * 0x0101_0000;
        let pattern =
            u32x8::load_array(simd, bytemuck::must_cast([widening(0), widening(1)])) ^ swap.combine(swap);
        repeat::<I, i32x8<I>>(simd, bytemuck::must_cast(*row))
            .swizzle_dyn_within_blocks(pattern.to_bytes())
            .to_float()
    }

    #[inline(always)]
    fn zs(&self, node: &Node, axis: u8) -> f32x8<I> {
        let codes = self.codes(node, axis);
        let zs = codes.mul_add(self.steps[usize::from(axis)], self.offsets[usize::from(axis)]);
        if !OPEN {
            return zs;
        }
        let stretch = if self.inverse[axis.into()].abs() == MAX_INVERSE_SLOPE { STRETCH } else { 1.0 };
        let endless = f32x8::splat(self.inverse.simd, f32::NEG_INFINITY);
        codes.simd_le(f32::from(UNBOUNDED) * self.scale()).select(endless, zs.min(zs * stretch))
    }
}

impl<I: Simd, const OPEN: bool> Probe for Slab<I, OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let (on_grid, size) = (RayOnGrid::new(self.origin, grid), self.inverse.abs());
        let RayOnGrid { cell, to_centre } = on_grid;
        let mut extra = if OPEN { across(cell, max_of_three(cell)) } else { f32x4::splat(cell.simd, -0.0) };
        if let Some(reach) = self.reach {
            // An infinite padding culls nothing, and makes no NaN below.
            extra += reach * (1.0 + PAD_PER_DISTANCE);
        }
        let slack = on_grid.padding(extra) * size;
        let (step, centre) = (cell * self.scale().recip() * size, to_centre * self.inverse);
        let (steps, offsets) = (step.combine(step), (centre - slack).combine(-centre - slack));
        self.steps = each!(axis in [0, 1, 2] => spread(steps, axis));
        self.offsets = each!(axis in [0, 1, 2] => spread(offsets, axis));
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        let [x, y, z] = each!(axis in [0, 1, 2] => self.zs(node, axis));
        let (entry, negated_exit) = x.max(self.limits).max(y.max(z)).split();
        let mask = entry.simd_le(-negated_exit).to_bitmask() as u32;
        Lanes { mask, keys: entry.bitcast::<i32x4<I>>().to_array() }
    }

    #[inline(always)]
    fn limit(&self) -> Key {
        self.limit
    }
}

impl<const OPEN: bool> RayProbe<f32> for Slab<Baseline, OPEN> {
    #[inline(always)]
    fn new(ray: &Ray, reach: [f32; 3]) -> Self {
        let (ray, reach) = within_limit(ray, reach);
        let slab = Self::on(baseline(), &ray);
        if reach == [0.0; 3] { slab } else { slab.reaching(reach) }
    }

    #[inline(always)]
    fn shorten(&mut self, tmax: f32) {
        self.set_tmax(tmax);
    }
}

/// `ray` and its `reach`, or if its origin is too far out for this test, a stand-in that culls nothing. From there the
/// padding would be as large as any mesh.
#[inline(always)]
pub(super) fn within_limit(ray: &Ray, reach: [f32; 3]) -> (Ray, [f32; 3]) {
    if ray.origin.to_array().into_iter().all(f32::is_within_limit) {
        return (*ray, reach);
    }
    core::hint::cold_path();
    (Ray { origin: glam::Vec3::ZERO, tmin: f32::NEG_INFINITY, ..*ray }, [f32::MAX; 3])
}

/// Whether `ray` is valid and its origin is within the limit, as [`Slab::on`] needs.
#[inline(always)]
pub(crate) fn is_ordinary<I: Simd>(simd: I, ray: &Ray) -> bool {
    const LIMITS: [f32; 8] = [f32::LIMIT, f32::LIMIT, f32::LIMIT, 0.0, f32::MAX, f32::MAX, f32::MAX, 0.0];
    let [origin, direction] = each!(half in [0, 1] => f32x4::load_array_ref(simd, &ray.quads()[half]).abs());
    let within = origin.combine(direction).simd_le(f32x8::load_array(simd, LIMITS)).to_bitmask();
    within & 0x77 == 0x77 && max_of_three(direction)[0] > 0.0 && ray.tmin <= ray.tmax
}

/// Four codes as floats.
#[inline(always)]
pub(crate) fn widen<I: Simd>(simd: I, codes: &[i16; LANES]) -> f32x4<I> {
    let codes: i16x8<I> = u64x2::splat(simd, bytemuck::must_cast(*codes)).bitcast();
    codes.widen().0.to_float()
}
