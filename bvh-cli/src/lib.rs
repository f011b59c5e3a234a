//! The mesh readers and, with the default `command` feature, the rest of the `bvh` command.

pub mod files;

// The layers of the command, lowest first: each uses only those before it.
#[cfg(feature = "command")]
mod output;

#[cfg(feature = "command")]
mod table;

#[cfg(feature = "command")]
mod report;

#[cfg(feature = "command")]
mod scene;

#[cfg(feature = "command")]
mod analysis;

#[cfg(feature = "command")]
mod collision;

#[cfg(feature = "command")]
mod picture;

#[cfg(feature = "command")]
mod bench;

#[cfg(feature = "command")]
pub mod command;
