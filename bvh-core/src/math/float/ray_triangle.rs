//! An `f32` ray against triangles: the shear test of Woop, Benthin and Wald, "Watertight Ray/Triangle
//! Intersection" (2013).
//!
//! Corners are moved and sheared so that the ray runs down the z axis. A shared corner lands on the same point
//! for each of its triangles, and an edge function has the true sign or is zero, so nothing slips between
//! neighbours. Nothing is fused: every level gives the same bits.

use core::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;

use super::number::power_of_two;
use crate::{
    config::HAS_SIMD,
    math::{
        number::Number,
        ray::Ray,
        triangle::{Corners, Crossing, Incidence},
    },
    simd::each,
};

/// Weights are trusted while the products that cancel in them are under 32 times their sum. Slivers and triangles seen
/// edge-on fail that, and are tested again in `f64`, where the products are exact.
const CANCELLATION: f32 = power_of_two(-5);
/// If a hit's z is below this fraction of its corners', as on a huge ground, cancellation has cost it bits. It is then
/// computed again in `f64`...
const CLOSE: f32 = power_of_two(-8);
/// ...which may move it by up to this fraction of the corners' z.
const CORRECTION: f32 = power_of_two(-19);
/// Below this, products may have lost bits to underflow.
const TINY: f32 = power_of_two(-100);

/// One number, or a vector of them: the test is written once for both.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}

impl<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>> Real for T {}

/// The x87 keeps more bits than `f32` has for as long as a number stays in a register, so two triangles could see their
/// shared edge differently. Memory rounds them off.
#[inline(always)]
fn rounded<T>(value: T) -> T {
    if cfg!(all(target_arch = "x86", not(target_feature = "sse2"))) {
        core::hint::black_box(value)
    } else {
        value
    }
}

/// A ray in its own axes. Its z is the world axis along which its direction is longest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShearedRay<T> {
    pub(crate) origin: [T; 3],
    /// Steps in x and y for each step in z.
    pub(crate) slope: [T; 2],
    /// The direction's z: steps in z for each unit of `t`.
    pub(crate) direction_z: T,
}

impl<T: Real> ShearedRay<T> {
    #[inline(always)]
    pub(crate) fn project(&self, [x, y, z]: [T; 3]) -> [T; 3] {
        let [x, y, z] = rounded([x - self.origin[0], y - self.origin[1], z - self.origin[2]]);
        rounded([x - rounded(self.slope[0] * z), y - rounded(self.slope[1] * z), z])
    }

    /// `corners` are along the ray's axes.
    #[inline(always)]
    pub(crate) fn project_triangle(&self, [a, b, c]: Corners<T>) -> ProjectedTriangle<T> {
        ProjectedTriangle::new([self.project(a), self.project(b), self.project(c)])
    }
}

impl ShearedRay<f32> {
    /// The same ray in every lane.
    #[inline(always)]
    pub(crate) fn splat<I: Simd, V: SimdFloat<I, Element = f32>>(&self, simd: I) -> ShearedRay<V> {
        let Self { origin: [x, y, z], slope: [slope_x, slope_y], direction_z } = *self;
        ShearedRay {
            origin: [V::splat(simd, x), V::splat(simd, y), V::splat(simd, z)],
            slope: [V::splat(simd, slope_x), V::splat(simd, slope_y)],
            direction_z: V::splat(simd, direction_z),
        }
    }
}

/// A triangle after the shear, so that the ray is at x = y = 0.
pub(crate) struct ProjectedTriangle<T> {
    corners: Corners<T>,
    pub(crate) weights: Weights<T>,
}

/// What decides whether and where a ray crosses a triangle, for each of its corners.
#[derive(Clone, Copy)]
pub(crate) struct Weights<T> {
    /// The corner's z, from the ray's origin.
    pub(crate) corner_z: [T; 3],
    /// The first product of each edge function, which bounds its rounding error.
    pub(crate) products: [T; 3],
    /// The edge function of the opposite edge: the corner's barycentric weight, times twice the triangle's signed area.
    pub(crate) edges: [T; 3],
}

impl<T: Real> ProjectedTriangle<T> {
    #[inline(always)]
    fn new(corners: Corners<T>) -> Self {
        let [a, b, c] = corners;
        let products = rounded([c[0] * b[1], a[0] * c[1], b[0] * a[1]]);
        let others = rounded([c[1] * b[0], a[1] * c[0], b[1] * a[0]]);
        let edges = rounded([products[0] - others[0], products[1] - others[1], products[2] - others[2]]);
        Self { corners, weights: Weights { corner_z: [a[2], b[2], c[2]], products, edges } }
    }

    /// The lanes where the ray passes more than `width` outside an edge, in x or in y. Moving the ray by `width` changes an
    /// edge function by at most `width` times the sum of the sides of the triangle's box.
    #[inline(always)]
    pub(crate) fn outside_by<I: Simd>(&self, width: T) -> T::Mask
    where
        T: SimdFloat<I, Element = f32>,
    {
        let [a, b, c] = self.corners;
        let [x, y] =
            each!(axis in [0, 1] => a[axis].max(b[axis]).max(c[axis]) - a[axis].min(b[axis]).min(c[axis]));
        self.weights.beyond((x + y) * width)
    }
}

impl<T: Real> Weights<T> {
    #[inline(always)]
    fn area(&self) -> T {
        self.edges[0] + self.edges[1] + self.edges[2]
    }

    #[inline(always)]
    pub(crate) fn crossing(&self, direction_z: T) -> Crossing<T> {
        let [a, b, c] = self.corner_z;
        let (u, v) = (self.edges[1] / self.area(), self.edges[2] / self.area());
        Crossing { t: (a + (u * (b - a) + v * (c - a))) / direction_z, u, v }
    }

    /// The lanes where the ray passes outside an edge. A NaN from overflow never rules a lane out.
    #[inline(always)]
    pub(crate) fn outside<I: Simd>(&self) -> T::Mask
    where
        T: SimdFloat<I, Element = f32>,
    {
        let [min, max] = self.extremes();
        min.simd_lt(0.0) & max.simd_gt(0.0)
    }

    /// [`Self::outside`], where an edge function counts as zero up to `band`.
    #[inline(always)]
    pub(crate) fn beyond<I: Simd>(&self, band: T) -> T::Mask
    where
        T: SimdFloat<I, Element = f32>,
    {
        let [min, max] = self.extremes();
        min.simd_lt(-band) & max.simd_gt(band)
    }

    /// The lanes where the ray passes on or outside an edge.
    #[inline(always)]
    pub(crate) fn not_within<I: Simd>(&self) -> T::Mask
    where
        T: SimdFloat<I, Element = f32>,
    {
        let [min, max] = self.extremes();
        min.simd_le(0.0) & max.simd_ge(0.0)
    }

    /// The least and the greatest edge function.
    #[inline(always)]
    fn extremes<I: Simd>(&self) -> [T; 2]
    where
        T: SimdFloat<I, Element = f32>,
    {
        let [a, b, c] = self.edges;
        [a.min(b).min(c), a.max(b).max(c)]
    }

    /// A bit for each lane that is not [outside](Self::outside).
    #[inline(always)]
    pub(crate) fn inside<I: Simd>(&self) -> u32
    where
        T: SimdFloat<I, Element = f32>,
    {
        !self.outside().to_bitmask() as u32
    }

    /// The lanes whose [`Self::crossing`], at `t`, is final or is surely before `tmin`. The others need [`Shear::cross`].
    #[inline(always)]
    pub(crate) fn trusted<I: Simd>(&self, t: T, tmin: T, direction_z: T) -> T::Mask
    where
        T: SimdFloat<I, Element = f32>,
    {
        let ([a, b, c], area) = (self.products, self.area().abs());
        let has_area = ((a.abs() + b.abs() + (c.abs() + area)) * CANCELLATION + TINY).simd_lt(area);
        let ([a, b, c], scale) = (self.corner_z, direction_z.abs());
        let (size, z) = (a.abs() + b.abs() + c.abs(), t * scale);
        let is_close = z.abs().simd_lt(size * CLOSE);
        has_area & !(is_close & (z + size * (2.0 * CORRECTION)).simd_ge(tmin * scale))
    }
}

impl<T: Real + PartialOrd + Default> Weights<T> {
    #[inline(always)]
    fn is_outside(&self) -> bool {
        let ([a, b, c], zero) = (self.edges, T::default());
        (a < zero || b < zero || c < zero) && (a > zero || b > zero || c > zero)
    }
}

impl Weights<f32> {
    /// Whether the ray is inside every edge, and on none.
    #[inline(always)]
    pub(super) fn is_well_inside(&self) -> bool {
        let [a, b, c] = self.edges;
        (a > 0.0 && b > 0.0 && c > 0.0) || (a < 0.0 && b < 0.0 && c < 0.0)
    }

    #[inline(always)]
    fn is_trusted(&self) -> bool {
        let ([a, b, c], area) = (self.products, self.area().abs());
        (a.abs() + b.abs() + (c.abs() + area)) * CANCELLATION + TINY < area
    }
}

impl ProjectedTriangle<f32> {
    /// The opposite of [`Self::outside_by`], with each edge's own length and so a little stricter.
    #[inline(always)]
    pub(super) fn is_within(&self, width: f32) -> bool {
        let [a, b, c] = each!(corner in [0, 1, 2] => {
            let (from, to) = (self.corners[(corner + 1) % 3], self.corners[(corner + 2) % 3]);
            (self.weights.edges[corner], ((to[0] - from[0]).abs() + (to[1] - from[1]).abs()) * width)
        });
        !((-a.0 > a.1 || -b.0 > b.1 || -c.0 > c.1) && (a.0 > a.1 || b.0 > b.1 || c.0 > c.1))
    }

    /// The weights, with edge functions whose signs are exact.
    #[inline]
    fn exact(&self) -> Weights<f64> {
        ProjectedTriangle::new(self.corners.map(|corner| corner.map(f64::from))).weights
    }

    /// Whether the ray would pass through the triangle if it moved by ε along its own x and ε² along its y.
    pub(crate) fn is_hit_when_nudged(&self) -> bool {
        let weights = self.exact().edges;
        let [a, b, c] = each!(corner in [0, 1, 2] => {
            let (from, to) = (self.corners[(corner + 1) % 3], self.corners[(corner + 2) % 3]);
            let terms = [weights[corner].partial_cmp(&0.0), to[1].partial_cmp(&from[1]), from[0].partial_cmp(&to[0])];
            terms.into_iter().flatten().find(|order| order.is_ne())
        });
        a.is_some() && a == b && b == c
    }

    #[cold]
    fn exact_crossing(&self, direction_z: f32) -> Option<Crossing<f32>> {
        Some(self.exact()).filter(|exact| !exact.is_outside())?.narrowed(direction_z)
    }
}

impl Weights<f64> {
    #[inline(never)]
    fn narrowed(&self, direction_z: f32) -> Option<Crossing<f32>> {
        if self.area() == 0.0 {
            return None;
        }
        let Crossing { t, u, v } = self.crossing(direction_z.into());
        Some(Crossing { t: t as f32, u: u as f32, v: v as f32 })
    }
}

/// A world axis. As an enum, it indexes three coordinates with no check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Axis {
    X,
    Y,
    Z,
}

/// A [`ShearedRay`], and which axes are its own.
#[derive(Clone, Copy, Debug)]
pub struct Shear {
    /// The world axes that are the ray's x, y and z: a rotation of the three.
    pub(crate) axes: [Axis; 3],
    pub(crate) sheared: ShearedRay<f32>,
}

impl Shear {
    #[inline(always)]
    pub(crate) fn new(ray: &Ray) -> Self {
        let size = ray.direction.abs();
        // Looked up, not branched on: the axis of a scattered ray cannot be predicted.
        let longest = usize::from(size.y > size.x) | usize::from(size.z > size.x.max(size.y)) << 1;
        let axes = Self::AXES[longest];
        let [origin, direction] = Self::along(axes, [ray.origin.as_ref(), ray.direction.as_ref()]);
        let slope = rounded([direction[0] / direction[2], direction[1] / direction[2]]);
        Self { axes, sheared: ShearedRay { origin, slope, direction_z: direction[2] } }
    }

    /// The ray's axes, by its longest one.
    pub(crate) const AXES: [[Axis; 3]; 4] = {
        use Axis::*;
        [[Y, Z, X], [Z, X, Y], [X, Y, Z], [X, Y, Z]]
    };

    #[inline(always)]
    fn along<const N: usize>([x, y, z]: [Axis; 3], points: [&[f32; 3]; N]) -> [[f32; 3]; N] {
        let mut turned = [[0.0; 3]; N];
        let mut turn = |[x, y, z]: [Axis; 3]| {
            for (turned, point) in turned.iter_mut().zip(points) {
                *turned = [point[x as usize], point[y as usize], point[z as usize]];
            }
        };
        // On a small chip, a branch costs less than indexing by axis.
        match z {
            _ if HAS_SIMD => turn([x, y, z]),
            Axis::X => turn(Self::AXES[0]),
            Axis::Y => turn(Self::AXES[1]),
            Axis::Z => turn(Self::AXES[2]),
        }
        turned
    }

    #[inline(always)]
    pub(crate) fn project_triangle(&self, [a, b, c]: &Corners<f32>) -> ProjectedTriangle<f32> {
        self.sheared.project_triangle(Self::along(self.axes, [a, b, c]))
    }

    /// How far a point moves in the ray's x or y if it moves by up to `margin` along each world axis.
    #[inline(always)]
    pub(crate) fn width(&self, margin: &[f32; 4]) -> f32 {
        let [x, y, z] = each!(along in [0, 1, 2] => margin[self.axes[along] as usize]);
        (x + self.sheared.slope[0].abs() * z).greater(y + self.sheared.slope[1].abs() * z)
    }

    /// Where the ray's whole line crosses a triangle. This defines the answer; the vector kernels match it.
    #[inline(always)]
    pub(crate) fn cross(&self, corners: &Corners<f32>) -> Option<Crossing<f32>> {
        let projected = self.project_triangle(corners);
        let coarse = if projected.weights.is_outside() {
            return None;
        } else if projected.weights.is_trusted() {
            projected.weights.crossing(self.sheared.direction_z)
        } else {
            projected.exact_crossing(self.sheared.direction_z)?
        };
        let [a, b, c] = projected.weights.corner_z;
        let size = a.abs() + b.abs() + c.abs();
        let is_close = (coarse.t * self.sheared.direction_z).abs() < size * CLOSE;
        Some(if is_close { self.corrected(coarse, size * CORRECTION, corners) } else { coarse })
    }

    /// Exactly how the ray meets a triangle that [`Self::cross`] says it hits.
    pub(super) fn incidence(&self, corners: &Corners<f32>) -> Incidence {
        let weights = self.project_triangle(corners).exact().edges;
        let sign = 1_f64.copysign(weights[0] + weights[1] + weights[2]);
        // The rounded test may have let in a ray that passes just outside an edge, which counts as on it.
        let weighted = weights.map(|weight| weight * sign > 0.0);
        Incidence { front: (sign > 0.0) == (self.sheared.direction_z > 0.0), weighted }
    }

    /// `coarse`, moved by up to `z` toward where the unrounded corners put the triangle's plane. It stays a hit even if
    /// they put it outside an edge, or it could miss the neighbouring triangle too.
    #[cold]
    #[inline(never)]
    fn corrected(&self, coarse: Crossing<f32>, z: f32, [a, b, c]: &Corners<f32>) -> Crossing<f32> {
        let ShearedRay { origin, slope, direction_z } = self.sheared;
        let (origin, slope) = (origin.map(f64::from), slope.map(f64::from));
        let sheared = ShearedRay { origin, slope, direction_z: direction_z.into() };
        let corners = Self::along(self.axes, [a, b, c]).map(|corner| corner.map(f64::from));
        let weights = sheared.project_triangle(corners).weights;
        let Some(fine) = weights.narrowed(direction_z) else { return coarse };
        let max_shift = z / direction_z.abs();
        Crossing { t: fine.t.greater(coarse.t - max_shift).lesser(coarse.t + max_shift), ..coarse }
    }
}

/// A positive multiple of `(b - a) × (c - a)`.
#[inline(always)]
pub(crate) fn perpendicular(corners: &Corners<f32>) -> [f32; 3] {
    let [a, b, c] = [corners[0].into(), corners[1].into(), glam::Vec3::from(corners[2])];
    let (first, second): (glam::Vec3, glam::Vec3) = (b - a, c - a);
    let size = first.cross(second).abs().max_element();
    if size.to_bits().wrapping_sub(TINY.to_bits()) < f32::MAX.to_bits() - TINY.to_bits() {
        return first.cross(second).into();
    }
    // The area has overflowed or vanished.
    core::hint::cold_path();
    let unit = |edge: glam::Vec3| edge * edge.abs().max_element().max(f32::MIN_POSITIVE).recip();
    unit(first).cross(unit(second)).into()
}
