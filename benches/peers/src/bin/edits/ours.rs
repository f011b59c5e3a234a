//! Our editable tree.

use crate::Contestant;

pub const CONTESTANTS: [Contestant; 0] = [];
