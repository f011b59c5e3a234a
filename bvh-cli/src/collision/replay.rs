//! Running a script's frames, with the clock around the library's calls alone.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::{Context, Result};
use bvh_core::Error;
use bvh_core::storage::Lent;
use bvh_physics::{Body, BroadPhase, Change, Handle};

use super::{Frame, Script, Slot};
use crate::files::limits;
use crate::scene::{Coordinate, Timed};

/// The pairs that began and ended in one frame, in any order.
#[derive(Default)]
pub(crate) struct Changes {
    pub begun: Vec<[Slot; 2]>,
    pub ended: Vec<[Slot; 2]>,
}

/// A broad phase, and what is needed to drive it.
struct Replay<'a, S: Coordinate> {
    phase: BroadPhase<Lent<'a>, S>,
    handles: Vec<Option<Handle>>,
    changes: Changes,
}

/// What ends an update whose events are past the limit.
struct TooManyPairs;

impl<S: Coordinate> Script<S> {
    /// The memory that the broad phase gets.
    pub fn bytes(&self) -> usize {
        bvh_physics::bytes(self.most_bodies, self.pair_room)
    }

    /// Hands `watch` each frame up to the one numbered `last`, with its changes and their time.
    pub fn replay(
        &self,
        last: u64,
        watch: &mut dyn FnMut(&Frame<S>, &Changes, f64) -> Result<()>,
    ) -> Result<()> {
        let mut memory = vec![0; self.bytes()];
        let phase = BroadPhase::lent(&mut memory, self.most_bodies, self.pair_room)?;
        let touched = || vec![[Slot::MAX; 2]; 4 * self.most_bodies];
        let changes = Changes { begun: touched(), ended: touched() };
        let mut replay = Replay { phase, handles: vec![None; self.ids.len()], changes };
        for frame in self.frames().take_while(|frame| frame.number <= last) {
            let seconds =
                replay.run(&frame).with_context(|| format!("{}: frame {}", self.name, frame.number))?;
            watch(&frame, &replay.changes, seconds)?;
        }
        Ok(())
    }
}

impl<S: Coordinate> Replay<'_, S> {
    fn run(&mut self, frame: &Frame<S>) -> Result<f64> {
        self.changes.begun.clear();
        self.changes.ended.clear();
        // An update runs to its end, which with a million equal boxes would take hours. Only unwinding stops it.
        match catch_unwind(AssertUnwindSafe(|| Timed::run(|| self.apply(frame)))) {
            Ok(Timed { value, seconds }) => Ok(value.map(|()| seconds)?),
            Err(cause) if cause.is::<TooManyPairs>() => Err(limits::PAIRS.exceeded()),
            Err(cause) => resume_unwind(cause),
        }
    }

    fn apply(&mut self, frame: &Frame<S>) -> Result<(), Error> {
        let Self { phase, handles, changes } = self;
        let handle = |slot: Slot| handles[slot as usize].ok_or(Error::StaleHandle);
        for &slot in &frame.removals {
            phase.remove(handle(slot)?)?;
        }
        for (slot, bounds) in &frame.moves {
            phase.set_bounds(handle(*slot)?, bounds)?;
        }
        for &(slot, kind) in &frame.new_kinds {
            phase.set_kind(handle(slot)?, kind)?;
        }
        for &(slot, bounds, kind) in &frame.inserts {
            handles[slot as usize] = Some(phase.insert(&Body::new(bounds, slot).with_kind(kind))?);
        }
        phase.update(|event| {
            let pairs = if event.change == Change::Begin { &mut changes.begun } else { &mut changes.ended };
            if pairs.len() as u64 == limits::PAIRS.most {
                resume_unwind(Box::new(TooManyPairs));
            }
            pairs.push(event.values);
        });
        Ok(())
    }
}
