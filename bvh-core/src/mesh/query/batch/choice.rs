//! Whether runs go as bundles or into flight, by the work that earlier ones took. Answers never depend on it.

use super::bundle::Outcome;
use crate::{
    math::Ray,
    mesh::{query::answer::Answer, view::MeshView},
    walk::Meter,
};

/// What a run costs in flight, in a bundle's units of work: to start, and for each step of one of its rays.
const START_WORK: u32 = 12;
const STEP_WORK: u32 = 16;
/// One ray in this many costly bundles is traced alone, to count its steps.
const SAMPLE_PERIOD: u32 = 8;
/// The most runs that go by before bundles, having not paid, are tried again.
const LONGEST_PAUSE: u32 = 127;

pub(super) struct Choice {
    /// What a run is expected to cost in flight.
    fair_work: u32,
    bundles: u32,
    pause: u32,
    /// The runs that are still to go into flight.
    wait: u32,
}

impl Choice {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { fair_work: START_WORK + 10 * STEP_WORK, bundles: 0, pause: 0, wait: 0 }
    }

    #[inline(always)]
    pub(super) fn tries_bundle(&mut self) -> bool {
        let wait = self.wait;
        self.wait = wait.saturating_sub(1);
        wait == 0
    }

    /// Beyond this, finishing a bundle would cost more than starting again in flight.
    #[inline(always)]
    pub(super) fn most_work(&self) -> u32 {
        3 * self.fair_work.max(START_WORK + 6 * STEP_WORK)
    }

    /// `sample` is a ray from the middle of the bundle's run.
    pub(super) fn learn<A: Answer>(&mut self, outcome: &Outcome, view: &MeshView<'_>, sample: &Ray) {
        let work = match *outcome {
            Outcome::Answered(work) => work,
            Outcome::Abandoned => u32::MAX,
            Outcome::Unsuited => return,
        };
        if work > START_WORK + STEP_WORK {
            if self.bundles.is_multiple_of(SAMPLE_PERIOD) || self.pause > 1 {
                let (_, visits) = Meter::count(|meter| match A::ANY {
                    true => view.metered(meter).any_hit(sample),
                    false => view.metered(meter).closest_hit(sample).is_some(),
                });
                let steps = (visits.nodes + visits.leaves).min(1 << 12) as u32;
                self.fair_work = (self.fair_work + START_WORK + steps * STEP_WORK) / 2;
            }
            self.bundles = self.bundles.wrapping_add(1);
        }
        self.pause = if work < self.fair_work { 0 } else { (2 * self.pause + 1).min(LONGEST_PAUSE) };
        // One costly run is an edge of something; only several say that the rays are too far apart.
        self.wait = self.pause / 4;
    }
}
