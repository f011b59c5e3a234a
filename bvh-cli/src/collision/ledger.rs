//! A record of the bodies and their pairs that is rebuilt from the events alone, to check and draw them.

use anyhow::{Result, ensure};
use bvh_physics::Kind;
use bvh_suite::Random;

use super::{Changes, Frame, Slot};
use crate::files::Bounds;

pub(crate) struct Ledger {
    /// By slot.
    pub bodies: Vec<Option<(Bounds, Kind)>>,
    /// For each slot, the sum of the [`hash`]s of its partners.
    partners: Vec<u64>,
    pub pairs: u64,
}

/// Sums of these identify a set of slots, barring a 64-bit collision.
fn hash(slot: Slot) -> u64 {
    Random::new(slot.into()).bits()
}

impl Ledger {
    pub fn new(slots: usize) -> Self {
        Self { bodies: vec![None; slots], partners: vec![0; slots], pairs: 0 }
    }

    pub fn record(&mut self, frame: &Frame, changes: &Changes) {
        let bodies = &mut self.bodies;
        frame.removals.iter().for_each(|&slot| bodies[slot as usize] = None);
        for &(slot, bounds) in &frame.moves {
            bodies[slot as usize].iter_mut().for_each(|body| body.0 = bounds);
        }
        for &(slot, kind) in &frame.new_kinds {
            bodies[slot as usize].iter_mut().for_each(|body| body.1 = kind);
        }
        frame.inserts.iter().for_each(|&(slot, bounds, kind)| bodies[slot as usize] = Some((bounds, kind)));
        for (pairs, sign) in [(&changes.begun, 1), (&changes.ended, -1_i64 as u64)] {
            for (body, other) in pairs.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
                let sum = &mut self.partners[body as usize];
                *sum = sum.wrapping_add(hash(other).wrapping_mul(sign));
            }
            self.pairs = self.pairs.wrapping_add((pairs.len() as u64).wrapping_mul(sign));
        }
    }

    pub fn overlaps_any(&self, slot: usize) -> bool {
        self.partners[slot] != 0
    }

    /// Checks the partners of the body in `slot` against brute force.
    pub fn check(&self, slot: usize) -> Result<()> {
        let mut sum = 0_u64;
        if let Some((bounds, kind)) = &self.bodies[slot] {
            for (other, body) in self.bodies.iter().enumerate() {
                if let Some((its_bounds, its_kind)) = body
                    && bounds.overlaps(its_bounds)
                    && other != slot
                    && [*kind, *its_kind] != [Kind::Static; 2]
                {
                    sum = sum.wrapping_add(hash(other as Slot));
                }
            }
        }
        ensure!(sum == self.partners[slot], "brute force finds other pairs than the events give");
        Ok(())
    }
}
