//! The 16-bit grid that node boxes lie on. Boxes are rounded here and nowhere else, always outward.
//!
//! A *code* is a quantized coordinate: a number of cells from the grid's centre. A cell's side is a power of two and
//! the centre is a whole number of cells, so a code is the exact floor or ceiling of a coordinate.

use core::array::from_fn;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, i16x8, i32x4, prelude::*};

use crate::{
    math::{Aabb, Number, float::float_cells_below},
    simd::{baseline, each, is_plain},
};

/// The greatest code; a coordinate beyond the grid is clamped to it.
const MAX_CODE: i16 = i16::MAX - 1;
/// The least code. As a minimum or a negated maximum it means "unbounded".
pub(crate) const UNBOUNDED: i16 = -MAX_CODE;

/// Bases are multiples of this and at most 2²⁹ in magnitude, so each is exact as an `f32`.
const BASE_STEP: i32 = 128;
const BASE_BITS: i32 = 29;
/// The most cells that a grid's bounds may span. It leaves the end codes unused however the base is rounded.
const MAX_SPAN: i32 = 2 * (MAX_CODE as i32 - 2 * BASE_STEP);

/// Code `c` on an axis stands for the coordinate `(base + c) * 2^exponent`. The fourth lanes are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    pub(crate) exponent: [i32; 4],
    pub(crate) base: [i32; 4],
}

impl Grid {
    /// The finest grid over `bounds`, with a cell size for each axis.
    pub(crate) fn per_axis<S: Number>(bounds: &Aabb<S>) -> Self {
        let [min, max] = bounds.corners();
        Self::centred(bounds, from_fn(|axis| finest_exponent(min[axis], max[axis])))
    }

    /// The finest grid of cubic cells over `bounds`. Areas in its cells are in proportion to real areas.
    pub(crate) fn cubic<S: Number>(bounds: &Aabb<S>) -> Self {
        Self::centred(bounds, [Self::per_axis(bounds).coarsest_exponent(); 3])
    }

    /// A grid over `bounds` whose cells are `2^exponent` long, or the shortest that will do on an axis that needs longer ones.
    pub(crate) fn with_cells<S: Number>(bounds: &Aabb<S>, exponent: i32) -> Self {
        let [x, y, z, _] = Self::per_axis(bounds).exponent;
        let exponent = exponent.min(*S::EXPONENTS.end());
        Self::centred(bounds, [x.max(exponent), y.max(exponent), z.max(exponent)])
    }

    fn centred<S: Number>(bounds: &Aabb<S>, [x, y, z]: [i32; 3]) -> Self {
        let exponent = [x, y, z, 0];
        let (below, negated_above) = cells(bounds, exponent);
        let max_base = 1 << BASE_BITS;
        let centre = |axis: usize| (below[axis] >> 1) - (negated_above[axis] >> 1);
        Self { exponent, base: from_fn(|axis| centre(axis).clamp(-max_base, max_base) & -BASE_STEP) }
    }

    /// The exponent of the longest side of a cell.
    #[inline(always)]
    pub(crate) fn coarsest_exponent(&self) -> i32 {
        self.exponent[0].max(self.exponent[1]).max(self.exponent[2])
    }

    /// The exponent of the shortest side of a cell.
    #[inline(always)]
    pub(crate) fn finest_exponent(&self) -> i32 {
        self.exponent[0].min(self.exponent[1]).min(self.exponent[2])
    }

    /// The smallest box on this grid that holds `cells`, which are on `other`.
    #[inline(never)]
    pub(crate) fn regrid<S: Number>(&self, cells: &GridBox, other: &Self) -> GridBox {
        self.quantize(&other.bounds::<S>(cells))
    }

    /// Whether this module could have made the grid for `S`.
    pub(crate) fn is_valid<S: Number>(&self) -> bool {
        let fits = |base: i32| base % BASE_STEP == 0 && base.unsigned_abs() <= 1 << BASE_BITS;
        (0..3).all(|axis| S::EXPONENTS.contains(&self.exponent[axis]) && fits(self.base[axis]))
            && (self.exponent[3], self.base[3]) == (0, 0)
    }

    /// The smallest box of whole cells that holds `aabb`. Boxes that overlap still do afterwards, off the grid too.
    #[inline(always)]
    pub(crate) fn quantize<S: Number>(&self, aabb: &Aabb<S>) -> GridBox {
        let simd = baseline();
        // Cells are at most 2³⁰ and bases 2²⁹ in magnitude, so their sums cannot wrap.
        if is_plain(simd) {
            // A pointer to the caller's own box would force the whole struct that holds it out of registers.
            return self.quantize_by_axis(&{ *aabb });
        }
        let (below, negated_above) = cells(aabb, self.exponent);
        self.codes([i32x4::load_array(simd, below), i32x4::load_array(simd, negated_above)])
    }

    /// [`Self::quantize`] as a processor that flushes denormals does it, whatever this one does. The tree that is
    /// being checked may have been built on one.
    pub(crate) fn quantize_flushed<S: Number>(&self, aabb: &Aabb<S>) -> GridBox {
        let [min, max] = aabb.corners();
        let flushed = |corner: [S; 3]| each!(axis in [0, 1, 2] => corner[axis].flushed(self.exponent[axis]));
        self.quantize(&Aabb::new(flushed(min), flushed(max)))
    }

    #[inline(never)]
    fn quantize_by_axis<S: Number>(&self, aabb: &Aabb<S>) -> GridBox {
        let (below, negated_above) = cells(aabb, self.exponent);
        let code = |cell: i32| cell.clamp(UNBOUNDED.into(), MAX_CODE.into()) as i16;
        let min = |axis: usize| code(below[axis] - self.base[axis]);
        let negated_max = |axis: usize| code(negated_above[axis] + self.base[axis]);
        GridBox([[min(0), min(1), min(2), 0], [negated_max(0), negated_max(1), negated_max(2), 0]])
    }

    /// [`Self::quantize`] for the corners of an `f32` box. Their fourth lanes may hold anything.
    #[inline(always)]
    pub(crate) fn quantize_vectors<I: Simd>(&self, [min, max]: [f32x4<I>; 2]) -> GridBox {
        self.codes([float_cells_below(min, self.exponent), float_cells_below(-max, self.exponent)])
    }

    #[inline(always)]
    fn codes<I: Simd>(&self, [below, negated_above]: [i32x4<I>; 2]) -> GridBox {
        let base = i32x4::load_array(below.simd, self.base);
        GridBox::from_vector(
            (below - base).saturating_narrow(negated_above + base).max(UNBOUNDED).min(MAX_CODE),
        )
    }

    /// A box that holds every box that quantizes to within `cells`.
    #[inline(always)]
    pub(crate) fn bounds<S: Number>(&self, cells: &GridBox) -> Aabb<S> {
        let line = |axis: usize, code: i32, outward: fn(S, S) -> S| match self.base[axis] + code {
            0 => outward(S::ZERO, S::underflow(self.exponent[axis])),
            cell => S::from_cell(cell, self.exponent[axis]),
        };
        let [min, negated_max] = cells.0;
        Aabb::new::<[S; 3]>(
            from_fn(|axis| {
                if min[axis] <= UNBOUNDED { S::MIN } else { line(axis, min[axis].into(), S::saturating_sub) }
            }),
            from_fn(|axis| {
                if negated_max[axis] <= UNBOUNDED {
                    S::MAX
                } else {
                    line(axis, -i32::from(negated_max[axis]), S::saturating_add)
                }
            }),
        )
    }
}

/// The floors of the minima and the negated ceilings of the maxima, in cells from the origin.
#[inline(always)]
fn cells<S: Number>(aabb: &Aabb<S>, exponent: [i32; 4]) -> ([i32; 4], [i32; 4]) {
    let [min, max] = aabb.corners();
    (
        S::cells_below([min[0], min[1], min[2], S::ZERO], exponent),
        S::negated_cells_above([max[0], max[1], max[2], S::ZERO], exponent),
    )
}

#[inline(never)]
fn finest_exponent<S: Number>(min: S, max: S) -> i32 {
    let (finest, coarsest) = S::EXPONENTS.into_inner();
    let for_base = min.magnitude().max(max.magnitude()) - BASE_BITS;
    let exponent = (max.saturating_sub(min).magnitude() - 16).max(for_base).max(finest).min(coarsest);
    let (below, negated_above) = cells(&Aabb::new([min; 3], [max; 3]), [exponent; 4]);
    let too_wide = below[0].saturating_add(negated_above[0]) < -MAX_SPAN;
    (exponent + i32::from(too_wide)).min(coarsest)
}

/// `lanes` with its halves exchanged.
#[inline(always)]
pub(crate) fn swap_halves<I: Simd>(lanes: i16x8<I>) -> i16x8<I> {
    lanes.bitcast::<f32x4<I>>().rotate_elements_left::<2>().bitcast()
}

/// A box in codes: the minima, then the maxima negated, so that a union is one minimum over all lanes. The
/// fourth lane of each half is spare, and comparisons ignore it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct GridBox(pub(crate) [[i16; 4]; 2]);

impl GridBox {
    /// Overlaps nothing, not even a box that covers the grid, and leaves a union as it is.
    pub(crate) const EMPTY: Self = Self([[i16::MAX; 4]; 2]);

    #[inline(always)]
    pub(crate) fn to_vector<I: Simd>(self, simd: I) -> i16x8<I> {
        i16x8::load_array(simd, bytemuck::must_cast(self))
    }

    #[inline(always)]
    pub(crate) fn from_vector<I: Simd>(lanes: i16x8<I>) -> Self {
        bytemuck::must_cast(lanes.to_array())
    }

    #[inline(always)]
    pub(crate) fn union(&self, other: &Self) -> Self {
        let simd = baseline();
        if is_plain(simd) {
            let min = |half: usize, axis: usize| self.0[half][axis].min(other.0[half][axis]);
            return Self(each!(half in [0, 1] => [min(half, 0), min(half, 1), min(half, 2), 0]));
        }
        Self::from_vector(self.to_vector(simd).min(other.to_vector(simd)))
    }

    #[inline(always)]
    pub(crate) fn contains(&self, other: &Self) -> bool {
        let simd = baseline();
        if is_plain(simd) {
            let within = |a: &[i16; 4], b: &[i16; 4]| a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2];
            return within(&self.0[0], &other.0[0]) && within(&self.0[1], &other.0[1]);
        }
        self.to_vector(simd).simd_gt(other.to_vector(simd)).to_bitmask() & 0x77 == 0
    }

    /// The box with its minima and maxima exchanged. Exactly the boxes that overlap `self` [contain](Self::contains) it.
    #[inline(always)]
    pub(crate) fn inverted(&self) -> Self {
        Self([self.0[1].map(i16::wrapping_neg), self.0[0].map(i16::wrapping_neg)])
    }

    #[inline(always)]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.contains(&other.inverted())
    }

    /// Whether the box lies wholly on the grid: no side of it is [`UNBOUNDED`].
    #[inline(always)]
    pub(crate) fn is_bounded(&self) -> bool {
        Self([[UNBOUNDED + 1; 4]; 2]).contains(self)
    }

    /// The side along `axis`, in cells; negative for [`Self::EMPTY`].
    #[inline(always)]
    pub(crate) fn side(&self, axis: usize) -> i32 {
        -i32::from(self.0[0][axis]) - i32::from(self.0[1][axis])
    }

    /// The longest [`Self::side`].
    #[inline(always)]
    pub(crate) fn longest_side(&self) -> i32 {
        self.side(0).max(self.side(1)).max(self.side(2))
    }

    /// Twice the centre's code along `axis`.
    #[inline(always)]
    pub(crate) fn doubled_centre(&self, axis: usize) -> i32 {
        i32::from(self.0[0][axis]) - i32::from(self.0[1][axis])
    }

    /// Half the surface area in cells, below 2³⁴. Each side counts one cell more, so that points and lines
    /// still differ in size; zero for [`Self::EMPTY`].
    #[inline(always)]
    pub(crate) fn area(&self) -> u64 {
        let side = |axis| (self.side(axis) + 1).max(0) as u64;
        side(0) * side(1) + side(2) * (side(0) + side(1))
    }
}
