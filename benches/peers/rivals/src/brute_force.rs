//! Every box against every other, which is hard to beat for a handful.

use crate::{Action, Bounds, BroadPhase, Edit, Pair};

/// Lists the exact pairs each frame, and is not charged for turning them into events.
pub struct BruteForce {
    bodies: Vec<Option<(Bounds, bool)>>,
    pairs: Vec<Pair>,
}

impl BruteForce {
    /// Room for ids below `bodies`.
    pub fn new(bodies: u32) -> Self {
        Self { bodies: vec![None; bodies as usize], pairs: Vec::new() }
    }
}

impl BroadPhase for BruteForce {
    fn step(&mut self, edits: &[Edit]) {
        for &Edit { action, id, bounds } in edits {
            self.bodies[id as usize] =
                (action != Action::Remove).then_some((bounds, action == Action::InsertStatic));
        }
        self.pairs.clear();
        for (second, body) in self.bodies.iter().enumerate() {
            let Some((bounds, is_static)) = body else { continue };
            for (first, other) in self.bodies[..second].iter().enumerate() {
                if other.is_some_and(|other| bounds.overlaps(&other.0) & !(is_static & other.1)) {
                    self.pairs.push([first as u32, second as u32]);
                }
            }
        }
    }

    fn pairs(&mut self) -> Vec<Pair> {
        self.pairs.clone()
    }
}
