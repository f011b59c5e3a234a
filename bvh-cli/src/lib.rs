//! The library behind the `bvh` command.
#![cfg_attr(not(feature = "files"), no_std)]

pub mod suite;

#[cfg(feature = "files")]
pub mod files;
