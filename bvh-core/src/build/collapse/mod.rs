//! Collapses a builder's binary tree into four-wide nodes.
//!
//! The `top` is collapsed greedily, down to treelets. Each treelet is then collapsed alone, in three steps: `decide` which
//! binary nodes to keep, write the `links`, and `refit` the boxes.

mod decide;
mod links;
mod refit;
mod top;
mod treelet;

pub(crate) use links::{collapse, worst_case_nodes};
pub(crate) use refit::refit_nodes;
pub(crate) use top::Top;
pub(crate) use treelet::{Treelet, join_treelets, ratio};
