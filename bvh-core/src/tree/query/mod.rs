//! The queries of a [`TreeView`](super::TreeView).

mod custom;
mod nearest;
mod overlap;
mod pairs;
mod rays;

pub(crate) use nearest::{keep, squared_limit};
