//! Moving boxes, from a table or a workload, replayed through the broad phase.

mod ledger;
mod replay;
mod table;
mod workload;

use std::borrow::Cow;

use bvh_core::{Aabb, Number};
use bvh_physics::Kind;

pub(crate) use ledger::Ledger;
pub(crate) use replay::Changes;
pub(crate) use workload::Boxes;

use crate::scene::Coordinate;
use crate::suite::Workload;

/// A body's place in the lists here, from 0. It is the value that the broad phase knows the body by.
pub(crate) type Slot = u32;

/// The edits of one frame, in the order in which they are made.
#[derive(Clone, Default)]
pub(crate) struct Frame<S: Number> {
    pub number: u64,
    removals: Vec<Slot>,
    moves: Vec<(Slot, Aabb<S>)>,
    new_kinds: Vec<(Slot, Kind)>,
    inserts: Vec<(Slot, Aabb<S>, Kind)>,
}

/// Frames of edits, all valid.
pub(crate) struct Script<S: Number> {
    pub name: String,
    /// The user's id of each slot.
    pub ids: Vec<u32>,
    /// The most bodies after any frame.
    pub most_bodies: usize,
    /// The pairs that the broad phase gets room to cache.
    pair_room: usize,
    frames: Frames<S>,
}

enum Frames<S: Number> {
    Stored(Vec<Frame<S>>),
    /// This many, each made when its turn comes.
    Generated(Workload, u32),
}

impl<S: Coordinate> Script<S> {
    pub fn frame_count(&self) -> usize {
        match &self.frames {
            Frames::Stored(frames) => frames.len(),
            Frames::Generated(_, count) => *count as usize,
        }
    }

    pub fn frames(&self) -> impl Iterator<Item = Cow<'_, Frame<S>>> {
        (0..self.frame_count()).map(|position| match &self.frames {
            Frames::Stored(frames) => Cow::Borrowed(&frames[position]),
            Frames::Generated(workload, _) => Cow::Owned(Frame::of_workload(workload, position as u32)),
        })
    }
}
