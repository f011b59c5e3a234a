//! Shapes that queries ask about. They know no tree.
//!
//! Every shape is solid and closed, so touching counts. One that is not valid touches nothing.

mod oriented_box;
mod planes;
mod round;

pub use oriented_box::OrientedBox;
pub use planes::{ClipDepth, DOP_14, DOP_18, DOP_26, Dop, Frustum, Plane};
pub use round::{Capsule, Sphere};

use crate::number::Number;

/// Whether every coordinate is within [`Number::LIMIT`].
#[inline(always)]
pub(crate) fn is_in_range<S: Number>([x, y, z]: [S; 3]) -> bool {
    x.is_within_limit() & y.is_within_limit() & z.is_within_limit()
}

#[inline(always)]
fn is_length<S: Number>(length: S) -> bool {
    length.is_within_limit() & (length >= S::ZERO)
}
