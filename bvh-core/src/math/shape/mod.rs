//! Shapes that queries ask about. They know no tree.
//!
//! Every shape is solid and closed, so touching counts. One that is not valid overlaps nothing, and sweeping it is an error.

mod oriented_box;
mod planes;
mod round;

use super::number::Number;
pub use oriented_box::OrientedBox;
pub use planes::{ClipDepth, DOP_14, DOP_18, DOP_26, Dop, Frustum, Plane};
pub use round::{Capsule, Sphere};

#[inline(always)]
pub(crate) fn is_finite<S: Number>([x, y, z]: [S; 3]) -> bool {
    x.is_finite() & y.is_finite() & z.is_finite()
}

#[inline(always)]
fn is_length<S: Number>(length: S) -> bool {
    length.is_finite() & (length >= S::ZERO)
}
