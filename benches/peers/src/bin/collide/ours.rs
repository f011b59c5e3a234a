//! Our broad phase.

use crate::Contestant;

pub const CONTESTANTS: [Contestant; 0] = [];
