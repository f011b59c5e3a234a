//! How much the boxes of nodes are grown for `f32` rays, so that no hit is ever culled.

use core::ops::Mul;

use crate::math::float::{Real, power_of_two};

/// The padding is this share of the distance from the ray's origin to the grid's centre...
pub(super) const PAD_PER_DISTANCE: f32 = power_of_two(-20);
/// ...and this share of a cell's longest side.
const PAD_PER_CELL: f32 = 0.625;
/// A tree of boxes may have long cells along one axis only. The other axes then get only this share of the excess.
const PAD_ACROSS: f32 = power_of_two(-6);

/// More than all the rounding of the slab test and the triangle test together, plus `extra`; `docs/architecture.md` has the
/// sum. `cell` is the longest side of a cell. The compiler leaves out an `extra` of -0.
#[inline(always)]
pub(crate) fn padding<T: Real + Mul<f32, Output = T>>(distance: T, cell: T, extra: T) -> T {
    // The distance is the last to be known, so it is added last.
    distance * PAD_PER_DISTANCE + (cell * PAD_PER_CELL + extra)
}

/// The negative `extra` for an axis of a tree of boxes, whose cells have this `side` and are `longest` along another.
#[inline(always)]
pub(super) fn across<T: Real + Mul<f32, Output = T>>(side: T, longest: T) -> T {
    (side - longest) * (PAD_PER_CELL - PAD_ACROSS)
}
