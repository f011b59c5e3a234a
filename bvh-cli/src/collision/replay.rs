//! Running a script's frames, with the clock around the library's calls alone.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::{Context, Result};
use bvh_core::image::ScalarKind;
use bvh_core::storage::{Heap, Lent, Storage};
use bvh_core::{Aabb, Error, I16F16};
use bvh_physics::{Body, BroadPhase, Change, Event, Handle};

use super::exact::NarrowPhase;
use super::{Frame, Remap, Script, Slot};
use crate::files::limits;
use crate::scene::{Coordinate, Timed};

/// The pairs that began and ended in one frame, in any order.
#[derive(Default)]
pub(crate) struct Changes {
    pub begun: Vec<[Slot; 2]>,
    pub ended: Vec<[Slot; 2]>,
}

/// Takes a frame, its changes and their seconds.
type Watcher<'a> = dyn FnMut(&Frame, &Changes, f64) -> Result<()> + 'a;

/// A broad phase, and what is needed to drive it.
struct Replay<'a, S: Coordinate> {
    phase: BroadPhase<Lent<'a>, S>,
    handles: Vec<Handle>,
    events: Vec<Event>,
    /// The frame's boxes as the library gets them: those that move, then those that are inserted.
    boxes: Vec<Aabb<S>>,
}

/// What ends an update whose events are past the limit.
struct TooManyPairs;

impl Script {
    /// The memory that the broad phase gets.
    pub fn bytes(&self) -> usize {
        bvh_physics::bytes(self.max_bodies, self.pair_capacity)
    }

    /// Hands `watch` each frame up to the one numbered `last`, with its changes and their time.
    pub fn replay(&self, last: u64, watch: &mut Watcher<'_>) -> Result<()> {
        match self.scalar {
            ScalarKind::Float => self.replay_in::<f32>(last, watch),
            ScalarKind::Fixed => self.replay_in::<I16F16>(last, watch),
        }
    }

    fn replay_in<S: Coordinate>(&self, last: u64, watch: &mut Watcher<'_>) -> Result<()> {
        let mut memory = Heap::new(self.bytes(), 0);
        let phase = BroadPhase::lent(memory.bytes_mut(), self.max_bodies, self.pair_capacity)?;
        // Filled, so that no frame pays for touching it.
        let events = vec![Event { change: Change::End, values: [Slot::MAX; 2] }; 4 * self.max_bodies];
        let handles = vec![Handle::default(); self.ids.len()];
        let mut replay = Replay::<S> { phase, handles, events, boxes: Vec::new() };
        let mut narrow_phase = self.remap.merges_faces.then(|| NarrowPhase::new(self.ids.len()));
        let mut changes = Changes::default();
        for frame in self.frames().take_while(|frame| frame.number <= last) {
            let seconds = replay
                .run(&frame, &self.remap)
                .with_context(|| format!("{}: frame {}", self.name, frame.number))?;
            for (change, pairs) in [(Change::Begin, &mut changes.begun), (Change::End, &mut changes.ended)] {
                pairs.clear();
                pairs.extend(
                    replay.events.iter().filter(|event| event.change == change).map(|event| event.values),
                );
            }
            if let Some(narrow_phase) = &mut narrow_phase {
                narrow_phase.correct(&frame, &replay.boxes, &mut replay.phase, &mut changes);
            }
            watch(&frame, &changes, seconds)?;
        }
        Ok(())
    }
}

impl<S: Coordinate> Replay<'_, S> {
    fn run(&mut self, frame: &Frame, remap: &Remap) -> Result<f64> {
        self.boxes.clear();
        self.boxes.extend(frame.boxes().map(|(_, bounds)| remap.place(bounds)));
        self.events.clear();
        // An update runs to its end, which with a million equal boxes would take hours. Only unwinding stops it.
        match catch_unwind(AssertUnwindSafe(|| Timed::run(|| self.apply(frame)))) {
            Ok(Timed { value, seconds }) => Ok(value.map(|()| seconds)?),
            Err(cause) if cause.is::<TooManyPairs>() => Err(limits::PAIRS.exceeded()),
            Err(cause) => resume_unwind(cause),
        }
    }

    fn apply(&mut self, frame: &Frame) -> Result<(), Error> {
        let Self { phase, handles, events, boxes } = self;
        for &slot in &frame.removals {
            phase.remove(handles[slot as usize])?;
        }
        for ((slot, _), bounds) in frame.moves.iter().zip(&*boxes) {
            phase.set_bounds(handles[*slot as usize], bounds)?;
        }
        for &(slot, kind) in &frame.new_kinds {
            phase.set_kind(handles[slot as usize], kind)?;
        }
        for (&(slot, _, kind), &bounds) in frame.inserts.iter().zip(&boxes[frame.moves.len()..]) {
            handles[slot as usize] = phase.insert(&Body::new(bounds, slot).with_kind(kind))?;
        }
        phase.update(|event| {
            if events.len() as u64 == limits::PAIRS.max {
                resume_unwind(Box::new(TooManyPairs));
            }
            events.push(event);
        });
        Ok(())
    }
}
