//! Running a script's frames, with the clock around the library's calls alone.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::{Context, Result};
use bvh_core::Error;
use bvh_core::storage::{Heap, Lent, Storage};
use bvh_physics::{Body, BroadPhase, Change, Event, Handle};

use super::{Frame, Script, Slot};
use crate::files::limits;
use crate::scene::{Coordinate, Timed};

/// The pairs that began and ended in one frame, in any order.
#[derive(Default)]
pub(crate) struct Changes {
    pub begun: Vec<[Slot; 2]>,
    pub ended: Vec<[Slot; 2]>,
}

/// Takes a frame, its changes and their seconds.
type Watcher<'a, S> = dyn FnMut(&Frame<S>, &Changes, f64) -> Result<()> + 'a;

/// A broad phase, and what is needed to drive it.
struct Replay<'a, S: Coordinate> {
    phase: BroadPhase<Lent<'a>, S>,
    handles: Vec<Handle>,
    events: Vec<Event>,
}

/// What ends an update whose events are past the limit.
struct TooManyPairs;

impl<S: Coordinate> Script<S> {
    /// The memory that the broad phase gets.
    pub fn bytes(&self) -> usize {
        bvh_physics::bytes(self.most_bodies, self.pair_room)
    }

    /// Hands `watch` each frame up to the one numbered `last`, with its changes and their time.
    pub fn replay(&self, last: u64, watch: &mut Watcher<'_, S>) -> Result<()> {
        limits::check_memory(self.bytes() + 4 * self.most_bodies * size_of::<Event>())
            .context(self.name.clone())?;
        let mut memory = Heap::new(self.bytes(), 0);
        let phase = BroadPhase::lent(memory.bytes_mut(), self.most_bodies, self.pair_room)?;
        // Filled, so that no frame pays for touching it.
        let events = vec![Event { change: Change::End, values: [Slot::MAX; 2] }; 4 * self.most_bodies];
        let mut replay = Replay { phase, handles: vec![Handle::default(); self.ids.len()], events };
        let mut changes = Changes::default();
        for frame in self.frames().take_while(|frame| frame.number <= last) {
            let seconds =
                replay.run(&frame).with_context(|| format!("{}: frame {}", self.name, frame.number))?;
            for (change, pairs) in [(Change::Begin, &mut changes.begun), (Change::End, &mut changes.ended)] {
                pairs.clear();
                pairs.extend(
                    replay.events.iter().filter(|event| event.change == change).map(|event| event.values),
                );
            }
            watch(&frame, &changes, seconds)?;
        }
        Ok(())
    }
}

impl<S: Coordinate> Replay<'_, S> {
    fn run(&mut self, frame: &Frame<S>) -> Result<f64> {
        self.events.clear();
        // An update runs to its end, which with a million equal boxes would take hours. Only unwinding stops it.
        match catch_unwind(AssertUnwindSafe(|| Timed::run(|| self.apply(frame)))) {
            Ok(Timed { value, seconds }) => Ok(value.map(|()| seconds)?),
            Err(cause) if cause.is::<TooManyPairs>() => Err(limits::PAIRS.exceeded()),
            Err(cause) => resume_unwind(cause),
        }
    }

    fn apply(&mut self, frame: &Frame<S>) -> Result<(), Error> {
        let Self { phase, handles, events } = self;
        for &slot in &frame.removals {
            phase.remove(handles[slot as usize])?;
        }
        for (slot, bounds) in &frame.moves {
            phase.set_bounds(handles[*slot as usize], bounds)?;
        }
        for &(slot, kind) in &frame.new_kinds {
            phase.set_kind(handles[slot as usize], kind)?;
        }
        for &(slot, bounds, kind) in &frame.inserts {
            handles[slot as usize] = phase.insert(&Body::new(bounds, slot).with_kind(kind))?;
        }
        phase.update(|event| {
            if events.len() as u64 == limits::PAIRS.most {
                resume_unwind(Box::new(TooManyPairs));
            }
            events.push(event);
        });
        Ok(())
    }
}
