//! Running one check on every vector level.

use std::sync::{Mutex, PoisonError};

use bvh_core::VectorLevel;

/// Runs `check` on each level that the host has. The level is the whole program's, so callers take turns.
pub fn on_every_level(mut check: impl FnMut(VectorLevel)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for level in VectorLevel::available() {
        assert_eq!(level.select(), level);
        check(level);
    }
}
