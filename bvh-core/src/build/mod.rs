//! Building a whole tree at once: the settings, and the threads that may share the work.
//!
//! Builders work on items' boxes after rounding to the grid, in integers alone, so they serve both scalars and
//! give the same tree on every target and with any number of threads. `docs/building.md` compares them.

// A build has two stages. One of the `builders`, driven by `splitting`, orders the items and writes a binary tree over
// them to a `BuildRecord`. Then `collapse` turns that into four-wide nodes, in the same way for all builders.
//
// A new builder is a file in `builders/`, a variant of `Builder`, and an arm in `builders/select.rs`.
mod boxes;
mod builders;
mod collapse;
mod options;
mod record;
mod reference;
mod splitting;
mod workers;

pub(crate) use boxes::build_boxes;
pub(crate) use builders::by_length;
pub(crate) use collapse::{Top, Treelet, collapse, join_treelets, ratio, worst_case_nodes};
pub use options::{BuildOptions, Builder, Layout};
pub(crate) use record::{BuildRecord, SplitDepth};
pub(crate) use reference::{Reference, SUBGRID_SIDE, blurs, intersection, longest_axis, partition, union};
pub(crate) use splitting::{resume_splitting, start_splitting};
#[cfg(feature = "rayon")]
pub use workers::Rayon;
pub(crate) use workers::{Executor, Serial};
pub use workers::{Job, Workers};
