//! An `f32` ray against a node.
//!
//! Distances here are *depths*: `t` times the direction's longest component. That keeps the arithmetic in range
//! whatever the direction's length. Boxes are padded by more than all the rounding of this test and of the
//! triangle test together, so no hit is ever culled; `docs/architecture.md` has the sum.

use fearless_simd::{f32x4, f32x8, i16x8, i32x4, i32x8, prelude::*, u32x8, u64x2};

use crate::{
    math::{Number, Ray, float::power_of_two},
    node::{Grid, LANES, Node, UNBOUNDED},
    probe::{Key, Lanes, Probe, RayProbe},
    simd::{Baseline, baseline, each, greatest_of_three, has_byte_shuffle, repeat, spread, widening},
};

/// The padding: this share of the distance from the origin to the grid's centre...
pub(crate) const PAD_PER_DISTANCE: f32 = power_of_two(-20);
/// ...and this share of a cell.
pub(crate) const PAD_PER_CELL: f32 = 0.625;
/// A tree of boxes may have long cells along one axis only. Of those, the other axes get only this share.
pub(super) const PAD_ACROSS: f32 = power_of_two(-6);
/// A flatter ray is taken to run this far for one step sideways. On the grid, the padding covers the difference.
pub(crate) const LONGEST_RUN: f32 = power_of_two(30);
/// Off the grid it does not, so there a flat ray's slab is stretched by this much away from the origin.
pub(super) const STRETCH: f32 = power_of_two(127);

/// A grid as some rays see it, each in a quad: x, y, z, and a lane that means nothing.
pub(crate) struct RayOnGrid<V> {
    pub(crate) cell: V,
    pub(crate) to_centre: V,
    /// The two parts of the padding: for the distance, and for the cell.
    pub(crate) pads: [V; 2],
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
        let to_centre = centre - origin;
        let pads =
            [greatest_of_three(to_centre.abs()) * PAD_PER_DISTANCE, greatest_of_three(cell) * PAD_PER_CELL];
        Self { cell, to_centre, pads }
    }
}

/// The depth for each unit of distance along each axis, signed. `speed` is the direction's longest component.
#[inline(always)]
pub(crate) fn runs<I: Simd, V: SimdFloat<I, Element = f32>>(speed: V, direction: V) -> V {
    (speed / direction).min(LONGEST_RUN).max(-LONGEST_RUN)
}

/// A ray as a probe. `OPEN` is for trees with items off the grid.
///
/// Wide vectors have the four children's entries in their first halves, and their negated exits in the second.
#[derive(Clone, Copy, Debug)]
pub struct Slab<I: Simd, const OPEN: bool> {
    origin: f32x4<I>,
    reach: Option<f32x4<I>>,
    run: f32x4<I>,
    /// Depth for each unit of `t`.
    speed: f32,
    /// For each axis: a code times the step, plus the offset, is a depth.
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
        let (speed, zero) = (greatest_of_three(direction.abs()), f32x8::splat(simd, 0.0));
        let start = spread(origin, 3) * speed;
        let mut slab = Self {
            origin,
            reach: None,
            run: runs(speed, direction),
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
        Self { reach: Some(f32x4::load_array(self.run.simd, [x, y, z, z])), ..self }
    }

    #[inline(always)]
    pub(crate) fn set_tmax(&mut self, tmax: f32) {
        let end = tmax * self.speed;
        self.limits = self.limits.split().0.combine(f32x4::splat(self.run.simd, -end));
        // Depths from zero up sort as their bits do. Those below zero have negative keys, which are never culled.
        self.limit = (end.to_bits() as Key).max(0);
    }

    /// What [`Self::codes`] are multiplied by.
    #[inline(always)]
    fn scale(&self) -> f32 {
        if has_byte_shuffle(self.run.simd) { power_of_two(16) } else { 1.0 }
    }

    /// A row, with the half that the ray meets first in front.
    #[inline(always)]
    fn codes(&self, node: &Node, axis: u8) -> f32x8<I> {
        let (simd, row) = (self.run.simd, &node.rows[usize::from(axis)]);
        if !has_byte_shuffle(simd) {
            let near = usize::from(self.run[axis.into()].is_sign_negative());
            return widen(simd, &row[near]).combine(widen(simd, &row[1 - near]));
        }
        let swap = spread(self.run.to_bits() >> 31 << 3, axis) * 0x0101_0000;
        let pattern =
            u32x8::load_array(simd, bytemuck::must_cast([widening(0), widening(1)])) ^ swap.combine(swap);
        repeat::<I, i32x8<I>>(simd, bytemuck::must_cast(*row))
            .swizzle_dyn_within_blocks(pattern.to_bytes())
            .to_float()
    }

    #[inline(always)]
    fn depths(&self, node: &Node, axis: u8) -> f32x8<I> {
        let codes = self.codes(node, axis);
        let depths = codes.mul_add(self.steps[usize::from(axis)], self.offsets[usize::from(axis)]);
        if !OPEN {
            return depths;
        }
        let stretch = if self.run[axis.into()].abs() == LONGEST_RUN { STRETCH } else { 1.0 };
        let endless = f32x8::splat(self.run.simd, f32::NEG_INFINITY);
        codes.simd_le(f32::from(UNBOUNDED) * self.scale()).select(endless, depths.min(depths * stretch))
    }
}

impl<I: Simd, const OPEN: bool> Probe for Slab<I, OPEN> {
    const ORDERED: bool = true;

    #[inline(always)]
    fn enter(&mut self, grid: &Grid) {
        let (RayOnGrid { cell, to_centre, pads: [far, mut pad] }, size) =
            (RayOnGrid::new(self.origin, grid), self.run.abs());
        if OPEN {
            pad -= (greatest_of_three(cell) - cell) * (PAD_PER_CELL - PAD_ACROSS);
        }
        if let Some(reach) = self.reach {
            // Added to the part that is ready first. An infinite slack culls nothing, and makes no NaN below.
            pad += reach * (1.0 + PAD_PER_DISTANCE);
        }
        let slack = (far + pad) * size;
        let (step, centre) = (cell * self.scale().recip() * size, to_centre * self.run);
        let (steps, offsets) = (step.combine(step), (centre - slack).combine(-centre - slack));
        self.steps = each!(axis in [0, 1, 2] => spread(steps, axis));
        self.offsets = each!(axis in [0, 1, 2] => spread(offsets, axis));
    }

    #[inline(always)]
    fn test(&self, node: &Node, _: Key) -> Lanes {
        let [x, y, z] = each!(axis in [0, 1, 2] => self.depths(node, axis));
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
    within & 0x77 == 0x77 && greatest_of_three(direction)[0] > 0.0 && ray.tmin <= ray.tmax
}

/// Four codes as floats.
#[inline(always)]
pub(crate) fn widen<I: Simd>(simd: I, codes: &[i16; LANES]) -> f32x4<I> {
    let codes: i16x8<I> = u64x2::splat(simd, bytemuck::must_cast(*codes)).bitcast();
    codes.widen().0.to_float()
}
