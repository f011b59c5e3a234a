//! Boxes and their edits, as each side takes them.

use bvh_core::Aabb;
use bvh_suite::{Mobility, Workload};
use rivals::{Action, Bounds, Edit};

/// A box for the peers.
pub fn theirs(Aabb { min, max }: Aabb) -> Bounds {
    Bounds { min, max }
}

/// A box for our libraries. The layouts are the same, so this costs nothing.
#[inline(always)]
pub fn ours(Bounds { min, max }: Bounds) -> Aabb {
    Aabb { min, max }
}

/// The edits of one frame of a workload.
pub fn edits(workload: Workload, frame: u32) -> Vec<Edit> {
    let convert = |edit| match edit {
        bvh_suite::Edit::Insert { id, bounds, mobility } => {
            let action =
                if mobility == Mobility::Static { Action::InsertStatic } else { Action::InsertDynamic };
            Edit { action, id, bounds: theirs(bounds) }
        }
        bvh_suite::Edit::Move { id, bounds } => Edit { action: Action::Move, id, bounds: theirs(bounds) },
        bvh_suite::Edit::Remove { id } => Edit { action: Action::Remove, id, bounds: Bounds::default() },
    };
    workload.edits(frame).map(convert).collect()
}
