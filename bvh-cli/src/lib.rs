//! The library behind the `bvh` command.
#![cfg_attr(not(feature = "command"), no_std)]

pub mod suite;
