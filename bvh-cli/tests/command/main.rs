//! The command, run as a user runs it.

mod access;
mod device;
mod folder;
mod habits;
mod reports;
mod scale;
mod scenes;
mod survey;
mod tables;

use folder::*;
