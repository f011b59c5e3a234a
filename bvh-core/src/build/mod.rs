//! Building a whole tree at once.
//!
//! Builders work on items' boxes after rounding to the grid, in integers alone, so they serve both scalars and
//! give the same tree on every target.

mod binned;
mod driver;
mod median;
mod options;
mod reference;

pub(crate) use driver::{Built, Refine, build, worst_case_nodes};
pub use options::{BuildOptions, Builder, Layout};
pub(crate) use reference::Reference;
