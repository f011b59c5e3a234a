//! Choosing the tree's own grid, and the finer ones of its subgrids.

use super::arena::Arena;
use crate::{
    math::{Aabb, Number},
    node::{Grid, GridBox},
};

/// An item with two sides of up to this many cells is much enlarged by rounding...
const SMALL_SIDE: i32 = 8;
/// ...and fits a finer grid if the third is no longer than this.
const SMALL_LENGTH: i32 = 256;
/// A subgrid is fine enough if a typical item spans `2^DETAIL` cells. A finer one would leave less room for more items.
const DETAIL: i32 = 6;
/// A subgrid's cells are at least `2^MIN_GAIN` times smaller than those around it.
const MIN_GAIN: i32 = 2;
/// About so many items are sampled to find where most of them lie.
const SAMPLES: usize = 32;
/// The tree's grid may leave so many items off. With more it covers them all, and subgrids provide the precision.
const MAX_OUTLIERS: usize = 8;

/// Whether an item's box is a candidate for a subgrid.
#[inline(always)]
pub(super) fn is_small(cells: &GridBox) -> bool {
    median([cells.side(0), cells.side(1), cells.side(2)]) <= SMALL_SIDE
        && cells.longest_side() <= SMALL_LENGTH
        && cells.is_bounded()
}

/// The median side stands for a box's size, since it ignores a flat box's thickness and a long one's length.
#[inline(always)]
fn median([x, y, z]: [i32; 3]) -> i32 {
    x.min(y).max(x.max(y).min(z))
}

/// A grid for `boxes`, if one is enough finer than `outer` to be worth a subgrid.
pub(super) fn finer_grid<S: Number>(
    boxes: impl Iterator<Item = Aabb<S>>,
    outer: &Grid,
    min_exponent: i32,
) -> Option<Grid> {
    let (mut all, mut magnitudes, mut count) = (Aabb::empty(), 0_i32, 0);
    for bounds in boxes {
        all = all.union(&bounds);
        // Enough of them for a mean, and too few for the sum to wrap.
        if count < 1 << 16 {
            let [min, max] = bounds.corners();
            magnitudes += median([0, 1, 2].map(|axis| max[axis].saturating_sub(min[axis]).magnitude()));
            count += 1;
        }
    }
    let (span, typical) = (all.longest_side(), magnitudes.checked_div(count)?);
    // A grid is 2¹⁶ cells wide, so this one is at least twice as wide as the boxes.
    let grid = Grid::with_cells(&all, (span.magnitude() - 15).max(typical - DETAIL).max(min_exponent));
    (span > S::ZERO && grid.finest_exponent() + MIN_GAIN <= outer.finest_exponent()).then_some(grid)
}

impl<S: Number> Arena<'_, S> {
    /// A grid over the items, with room for them to move. A few far or huge ones are left off, so that they do not coarsen it.
    pub(super) fn choose_grid(&self) -> Grid {
        // For each side of a box, the three most extreme values in the sample. The third ones bound the bulk of the items.
        let mut extremes = [Aabb::<S>::empty().corners(); 3];
        let stride = (self.slot_map.used() as usize / SAMPLES).max(1);
        let (mut all, mut countdown) = (Aabb::empty(), 0);
        for (_, bounds) in self.items() {
            all = all.union(&bounds);
            if countdown == 0 {
                countdown = stride;
                let [mut min, mut max] = bounds.corners();
                for [low, high] in &mut extremes {
                    for axis in 0..3 {
                        (low[axis], min[axis]) = (low[axis].lesser(min[axis]), low[axis].greater(min[axis]));
                        (high[axis], max[axis]) =
                            (high[axis].greater(max[axis]), high[axis].lesser(max[axis]));
                    }
                }
            }
            countdown -= 1;
        }
        let [min, max] = extremes[2];
        let bulk = Some(Aabb::new(min, max)).filter(|bulk| bulk.is_valid() && min != max).unwrap_or(all);
        let ([min, max], [all_min, all_max]) = (widened(&widened(&bulk)).corners(), all.corners());
        let near = widened(&Aabb::new::<[S; 3]>(
            core::array::from_fn(|axis| min[axis].greater(all_min[axis])),
            core::array::from_fn(|axis| max[axis].lesser(all_max[axis])),
        ));
        let mut outliers = self.items().filter(|(_, bounds)| !near.contains(bounds));
        let covered =
            if near.contains(&all) || outliers.nth(MAX_OUTLIERS).is_none() { near } else { widened(&all) };
        if all.is_valid() { Grid::cubic(&covered) } else { Grid::default() }
    }
}

/// `bounds`, grown each way by its longest side.
#[inline(never)]
fn widened<S: Number>(bounds: &Aabb<S>) -> Aabb<S> {
    bounds.grown(bounds.longest_side())
}
