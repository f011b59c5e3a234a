//! Shapes that queries ask about. They know no tree.
//!
//! Every shape is solid and closed, so touching counts. One that is not valid overlaps nothing, and sweeping it is an error.

mod oriented_box;
mod planes;
mod round;

pub use oriented_box::OrientedBox;
pub use planes::{ClipDepth, DOP_14, DOP_18, DOP_26, Dop, Frustum, Plane};
pub use round::{Capsule, Sphere};
