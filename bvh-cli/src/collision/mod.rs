//! Moving boxes, from a table or a workload, replayed through the broad phase.

mod exact;
mod ledger;
mod remap;
mod replay;
mod table;
mod workload;

use std::borrow::Cow;

use bvh_core::image::ScalarKind;
use bvh_physics::Kind;
use bvh_suite::Workload;
use glam::DVec3;

pub(crate) use ledger::Ledger;
pub(crate) use replay::Changes;
pub(crate) use workload::Boxes;

use crate::files::Bounds;
use remap::Remap;

/// A body's place in the lists here, from 0. It is the value that the broad phase knows the body by.
pub(crate) type Slot = u32;

/// The corner that events are exact for: unchanged for `f32`, and for Q16.16 rounded to 65536ths at any range.
fn rounded(corner: DVec3, scalar: ScalarKind) -> DVec3 {
    match scalar {
        ScalarKind::Float => corner,
        ScalarKind::Fixed => corner.map(|value| (value * 65536.0).round_ties_even() / 65536.0),
    }
}

/// The edits of one frame, in the order in which they are made.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    pub number: u64,
    removals: Vec<Slot>,
    moves: Vec<(Slot, Bounds)>,
    new_kinds: Vec<(Slot, Kind)>,
    inserts: Vec<(Slot, Bounds, Kind)>,
}

impl Frame {
    /// The boxes that move, then those that are inserted.
    fn boxes(&self) -> impl Iterator<Item = (Slot, &Bounds)> + Clone {
        let inserted = self.inserts.iter().map(|(slot, bounds, _)| (*slot, bounds));
        self.moves.iter().map(|(slot, bounds)| (*slot, bounds)).chain(inserted)
    }
}

/// Frames of edits, all valid.
pub(crate) struct Script {
    pub name: String,
    /// The user's id of each slot.
    pub ids: Vec<u32>,
    /// The most bodies after any frame.
    pub max_bodies: usize,
    /// The capacity of the broad phase's pair cache.
    pair_capacity: usize,
    scalar: ScalarKind,
    remap: Remap,
    frames: Frames,
}

enum Frames {
    Stored(Vec<Frame>),
    /// This many, each made when its turn comes.
    Generated(Workload, u32),
}

impl Script {
    fn remapped(self) -> Self {
        Self { remap: Remap::new(&self), ..self }
    }

    pub fn frame_count(&self) -> usize {
        match &self.frames {
            Frames::Stored(frames) => frames.len(),
            Frames::Generated(_, count) => *count as usize,
        }
    }

    pub fn frames(&self) -> impl Iterator<Item = Cow<'_, Frame>> {
        (0..self.frame_count()).map(|position| match &self.frames {
            Frames::Stored(frames) => Cow::Borrowed(&frames[position]),
            Frames::Generated(workload, _) => {
                Cow::Owned(Frame::of_workload(workload, self.scalar, position as u32))
            }
        })
    }
}
