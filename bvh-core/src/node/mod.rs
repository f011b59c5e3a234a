//! The node, its links, and the grid that its boxes lie on.

mod grid;
mod layout;
mod link;

pub(crate) use grid::{Grid, GridBox, UNBOUNDED, swap_halves};
pub(crate) use layout::{LANES, Node, Subgrid};
pub(crate) use link::{INDEX_LIMIT, Leaf, Link, MAX_LEAF, Target};
