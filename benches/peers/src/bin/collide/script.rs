//! The frames that every broad phase is given, and the pairs that it must find.

use anyhow::{Result, ensure};
use bvh_suite::Workload;
use rivals::recording::Simulation;
use rivals::{Action, BroadPhase, Edit, Pair, parry};

/// Frames at the start that are not timed: the first inserts every body.
pub const WARM_UP: usize = 8;

/// A workload or recording.
pub struct Script {
    /// Ids are below this.
    pub bodies: u32,
    /// More pairs than overlap in any frame.
    pub pair_capacity: usize,
    pub frames: Vec<Vec<Edit>>,
    /// For each frame of a recording, the contacts that Rapier found.
    pub contacts: Vec<Vec<Pair>>,
    /// The sorted overlapping pairs of a few frames.
    expected: Vec<(usize, Vec<Pair>)>,
}

/// What a broad phase promises of its pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pairs {
    Exact,
    /// The overlapping pairs and maybe more.
    Candidates,
}

impl Script {
    pub fn generated(workload: Workload, timed_frames: u32) -> Self {
        let frames = (0..WARM_UP as u32 + timed_frames).map(|frame| peers::boxes::edits(workload, frame));
        Self { pair_capacity: workload.pair_capacity(), ..Self::new(frames.collect()) }
    }

    pub fn recorded(simulation: Simulation, bodies: u32, timed_frames: u32) -> Self {
        let steps = simulation.record(bodies, WARM_UP + timed_frames as usize);
        let (frames, contacts) = steps.into_iter().map(|step| (step.edits, step.contacts)).unzip();
        Self { contacts, ..Self::new(frames) }
    }

    fn new(frames: Vec<Vec<Edit>>) -> Self {
        let mut bodies = frames[0].clone();
        let mut expected = Vec::new();
        for (frame, edits) in frames.iter().enumerate() {
            for edit in edits.iter().filter(|edit| edit.action != Action::Remove) {
                bodies[edit.id as usize].bounds = edit.bounds;
            }
            if [WARM_UP, frames.len() / 2, frames.len() - 1].contains(&frame) {
                let mut fresh = parry::Tuned::new(bodies.len() as u32, 1);
                fresh.step(&bodies);
                expected.push((frame, sorted_pairs(&mut fresh)));
            }
        }
        let pair_capacity = 16 * bodies.len();
        Self { bodies: bodies.len() as u32, pair_capacity, frames, contacts: Vec::new(), expected }
    }

    /// Compares the pairs after `frame` with those of a fresh tree, if that is one of the frames checked.
    pub fn check_pairs(&self, frame: usize, phase: &mut dyn BroadPhase, promise: Pairs) -> Result<()> {
        let Some((_, expected)) = self.expected.iter().find(|checked| checked.0 == frame) else {
            return Ok(());
        };
        let found = sorted_pairs(phase);
        let missed = missing(expected, &found);
        ensure!(missed == 0, "frame {frame}: missed {missed} of {} pairs", expected.len());
        let extra = found.len() - expected.len();
        ensure!(promise == Pairs::Candidates || extra == 0, "frame {frame}: {extra} pairs too many");
        Ok(())
    }

    /// Sees that each of Rapier's contacts in `frame` is among the pairs.
    pub fn check_contacts(&self, frame: usize, phase: &mut dyn BroadPhase) -> Result<()> {
        let missed = self.contacts.get(frame).map_or(0, |contacts| missing(contacts, &sorted_pairs(phase)));
        ensure!(missed == 0, "frame {frame}: missed {missed} of Rapier's contacts");
        Ok(())
    }
}

fn sorted_pairs(phase: &mut dyn BroadPhase) -> Vec<Pair> {
    let mut pairs = phase.pairs();
    pairs.sort_unstable();
    pairs
}

fn missing(wanted: &[Pair], sorted: &[Pair]) -> usize {
    wanted.iter().filter(|pair| sorted.binary_search(pair).is_err()).count()
}
