//! The library behind the `bvh` command.
#![cfg_attr(not(feature = "files"), no_std)]

pub mod suite;

#[cfg(feature = "files")]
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
