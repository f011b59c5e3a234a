//! What the comparisons share: options, scenes, timing and tables.

pub mod boxes;
pub mod contest;
pub mod options;
pub mod our_rays;
pub mod scenes;
pub mod table;
