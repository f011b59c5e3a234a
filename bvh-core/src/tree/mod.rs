//! The editable tree: boxes, each with an integer, that come, go and move.
//!
//! ```
//! use bvh_core::{Aabb, inline_tree};
//! use core::ops::ControlFlow;
//!
//! let mut tree = <inline_tree!(64)>::new();
//! let barrel = tree.insert(&Aabb::new([0.0; 3], [1.0; 3]), 7)?;
//! tree.update(barrel, &Aabb::new([4.0; 3], [5.0; 3]))?;
//! let found = tree.view().overlapping(&Aabb::new([5.0; 3], [6.0; 3]), |item| ControlFlow::Break(item.value));
//! assert_eq!(found, Some(7));
//! # Ok::<(), bvh_core::Error>(())
//! ```

mod arena;
mod compact;
mod edit;
mod grids;
mod insert;
mod owner;
mod query;
mod rebuild;
mod refine;
mod refit;
mod topology;
mod triggers;
mod upkeep;
mod validate;
mod view;

pub use arena::{Handle, MAX_ITEMS, bytes};
pub use owner::Tree;
pub(crate) use query::{keep, squared_limit};
pub use view::{Item, TreeView};
