//! A primitive reference: an item's box and number, which is all that builders see of it.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i16x8, prelude::*};

use crate::{
    config::out_of_line,
    node::{GridBox, swap_halves},
    simd::baseline,
};

/// The fewest items that are worth a grid of their own.
pub(super) const SUBGRID_ITEMS: usize = 32;
/// Items are *blurred* if their grid is too coarse to tell them apart: if the box around them has no more than this
/// area for each, in cells.
const BLURRED_AREA: u64 = 64;
/// The longest side, in cells, of a subtree that gains enough from a grid of its own.
pub(crate) const SUBGRID_SIDE: i32 = 1 << 12;

/// An item's box, with its number in the box's two unused lanes, so that it fits one vector.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Reference {
    pub(crate) bounds: GridBox,
}

impl Reference {
    #[inline(always)]
    pub(crate) fn new(bounds: GridBox, item: u32) -> Self {
        let mut lanes = bounds.to_vector(baseline());
        (lanes[3], lanes[7]) = (item as i16, (item >> 16) as i16);
        Self { bounds: GridBox::from_vector(lanes) }
    }

    #[inline(always)]
    pub(crate) fn item(&self) -> u32 {
        u32::from(self.bounds.0[0][3] as u16) | u32::from(self.bounds.0[1][3] as u16) << 16
    }

    /// The centre's grid coordinate along `axis`, to within a cell.
    #[inline(always)]
    pub(super) fn centre(&self, axis: usize) -> i32 {
        i32::from(self.bounds.0[0][axis % 4] >> 1) - i32::from(self.bounds.0[1][axis % 4] >> 1)
    }

    /// [`Self::centre`] on all axes, as a box with no size.
    #[inline(always)]
    pub(super) fn centres<I: Simd>(&self, simd: I) -> i16x8<I> {
        let halved = self.bounds.to_vector(simd) >> 1;
        halved - swap_halves(halved)
    }
}

#[inline]
pub(crate) fn union(references: &[Reference]) -> GridBox {
    out_of_line(|| {
        references.iter().fold(GridBox::EMPTY, |bounds, reference| bounds.union(&reference.bounds))
    })
}

/// At least `count` references, evenly spaced, or all if they are fewer than twice that.
#[inline(always)]
pub(super) fn sample(references: &[Reference], count: usize) -> impl Iterator<Item = &Reference> {
    // An odd step avoids sampling the same column in each row of a regular mesh.
    let step = (references.len() / count.max(1)).saturating_sub(1) | 1;
    references.chunks(step).filter_map(<[Reference]>::first)
}

/// The box around a [`sample`].
pub(super) fn sampled_union(references: &[Reference], count: usize) -> GridBox {
    out_of_line(|| {
        sample(references, count).fold(GridBox::EMPTY, |bounds, reference| bounds.union(&reference.bounds))
    })
}

#[inline(always)]
pub(crate) fn longest_axis(bounds: &GridBox) -> usize {
    let longest = bounds.longest_side();
    if bounds.side(0) == longest { 0 } else { 2 - usize::from(bounds.side(1) == longest) }
}

/// Whether the grid is too coarse to tell so many `items` within `bounds` apart.
#[inline(always)]
pub(crate) fn blurs(bounds: &GridBox, items: usize) -> bool {
    bounds.longest_side() <= SUBGRID_SIDE && bounds.area() <= items as u64 * BLURRED_AREA
}

/// Whether the items are so small and so close that they need a finer grid.
pub(super) fn is_blurred(references: &[Reference]) -> bool {
    let is_small = |bounds: GridBox| blurs(&bounds, references.len());
    references.len() >= SUBGRID_ITEMS && is_small(sampled_union(references, 8)) && is_small(union(references))
}

/// Moves the references that `goes_first` picks to the front, with no branch on them, and counts them.
#[inline(always)]
pub(crate) fn partition(references: &mut [Reference], goes_first: impl Fn(&Reference) -> bool) -> usize {
    let cells = core::cell::Cell::from_mut(references).as_slice_of_cells();
    let mut front = 0;
    for cell in cells {
        let Some(other) = cells.get(front) else { break };
        let reference = cell.get();
        front += usize::from(goes_first(&reference));
        cell.set(other.get());
        other.set(reference);
    }
    front
}

/// The boxes must overlap.
pub(crate) fn intersection(a: &GridBox, b: &GridBox) -> GridBox {
    GridBox(core::array::from_fn(|half| core::array::from_fn(|axis| a.0[half][axis].max(b.0[half][axis]))))
}
