//! Traversing one tree: with a probe, or node by node to inspect it.
//!
//! Single queries and ray packets go through [`Hierarchy::walk`]. Ray streams and pairs of trees have traversals of their
//! own, beside their queries.

mod hierarchy;
mod inspect;
mod meter;
mod stack;
mod stats;
mod traverse;

pub use hierarchy::{Hierarchy, MAX_DEPTH};
pub use inspect::{Child, Content, NodeInfo, RawHierarchy};
pub use meter::{Meter, RanOut, StepCounter, Visits};
pub(crate) use stack::Stack;
pub use stats::Stats;
pub(crate) use traverse::STACK_ENTRIES;
