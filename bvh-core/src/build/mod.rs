//! Building a whole tree at once: the settings, and the threads that may share the work.
//!
//! Builders work on items' boxes after rounding to the grid, in integers alone, so they serve both scalars and
//! give the same tree on every target and with any number of threads. `docs/building.md` compares them.

// A build has two halves. A builder in `group` puts the items in order and notes a binary tree over them, as a
// `Run`. Then `nodes` turns that into four-wide nodes, in the same way for all builders.
mod options;

mod reference;

mod run;

mod workers;

mod group;

mod nodes;

pub(crate) use group::{by_length, group, regroup};
pub(crate) use nodes::{
    Fitted, Region, Top, Treelet, build_boxes, emit, fit, join_treelets, ratio, worst_case_nodes,
};
pub use options::{BuildOptions, Builder, Layout};
pub(crate) use reference::{Reference, SUBGRID_SIDE, blurs, common, longest_axis, partition, union};
pub(crate) use run::{Gap, Run};
#[cfg(feature = "rayon")]
pub use workers::Rayon;
pub(crate) use workers::{Executor, Serial};
pub use workers::{Job, Workers};
