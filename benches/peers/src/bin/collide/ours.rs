//! Our broad phase, through its public interface.

use std::collections::HashSet;

use bvh_core::storage::Heap;
use bvh_physics::{Body, Event, Handle, Kind, Pairing};
use peers::boxes;
use rivals::{Action, BroadPhase, Edit, Pair, pair};

use crate::Contestant;
use crate::script::{Pairs, Script};

pub const CONTESTANTS: [Contestant; 2] = [
    ("ours/exact", Pairs::Exact, |script| Some(Box::new(Ours::new(script, Pairing::Exact)))),
    ("ours/candidates", Pairs::Candidates, |script| Some(Box::new(Ours::new(script, Pairing::Candidates)))),
];

struct Ours {
    phase: bvh_physics::BroadPhase<Heap>,
    handles: Vec<Handle>,
    events: Vec<Event>,
    earlier: Vec<Event>,
    /// What the events add up to, which is what gets checked.
    pairs: HashSet<Pair>,
}

impl Ours {
    fn new(script: &Script, pairing: Pairing) -> Self {
        let mut phase = bvh_physics::BroadPhase::with_capacity(script.bodies as usize, script.pair_capacity);
        phase.set_pairing(pairing);
        let handles = vec![Handle::default(); script.bodies as usize];
        Self { phase, handles, events: Vec::new(), earlier: Vec::new(), pairs: Default::default() }
    }

    fn absorb_events(&mut self) {
        for Event { change, values: [a, b] } in self.earlier.drain(..).chain(self.events.drain(..)) {
            let balances = match change {
                bvh_physics::Change::Begin => self.pairs.insert(pair(a, b)),
                bvh_physics::Change::End => self.pairs.remove(&pair(a, b)),
            };
            assert!(balances, "the events of {a} and {b} do not balance");
        }
    }
}

impl BroadPhase for Ours {
    /// Adding the events up is left for later, since it would empty the caches between frames.
    fn prepare(&mut self, _edits: &[Edit]) {
        self.earlier.append(&mut self.events);
    }

    fn step(&mut self, edits: &[Edit]) {
        for &Edit { action, id, bounds } in edits {
            let (handle, bounds) = (&mut self.handles[id as usize], boxes::ours(bounds));
            let done = match action {
                Action::Move => self.phase.set_bounds(*handle, &bounds),
                Action::Remove => self.phase.remove(*handle).map(drop),
                Action::InsertDynamic | Action::InsertStatic => {
                    let kind = if action == Action::InsertStatic { Kind::Static } else { Kind::Dynamic };
                    self.phase.insert(&Body::new(bounds, id).with_kind(kind)).map(|new| *handle = new)
                }
            };
            done.expect("the edits are valid");
        }
        self.phase.update(|event| self.events.push(event));
    }

    fn pairs(&mut self) -> Vec<Pair> {
        self.absorb_events();
        self.pairs.iter().copied().collect()
    }
}
