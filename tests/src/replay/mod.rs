//! Checks that any run of bytes drives: the fuzzer's, or seeded random ones in the tests and the long run.
//!
//! Each panics at the first difference from brute force.

mod broad_phase;
mod choices;
mod image;
mod space;
mod tree;

pub use broad_phase::{broad_phase_edits, damaged_snapshot, far_broad_phase_edits};
pub use choices::{Choices, random_bytes};
pub use image::{forged_image, reseal};
pub use tree::{far_tree_edits, tree_edits};
