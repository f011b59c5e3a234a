//! Whether a tile goes as a packet or joins the stream, by the work that earlier ones took. Answers never depend on it.

use super::packet::Outcome;
use crate::{
    math::Ray,
    mesh::{query::answer::Answer, view::MeshView},
    walk::Meter,
};

/// What a tile costs in the stream, in a packet's units of work: to start, and for each step of one of its rays.
const START_WORK: u32 = 12;
const STEP_WORK: u32 = 16;
/// One ray in this many costly packets is traced alone, to count its steps.
const SAMPLE_PERIOD: u32 = 8;
/// The most tiles that go by before packets, having not paid, are tried again.
const LONGEST_PAUSE: u32 = 127;

pub(super) struct Choice {
    /// What a tile is expected to cost in the stream.
    stream_work: u32,
    packets: u32,
    pause: u32,
    /// The tiles that are still to join the stream.
    wait: u32,
}

impl Choice {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { stream_work: START_WORK + 10 * STEP_WORK, packets: 0, pause: 0, wait: 0 }
    }

    #[inline(always)]
    pub(super) fn tries_packet(&mut self) -> bool {
        let wait = self.wait;
        self.wait = wait.saturating_sub(1);
        wait == 0
    }

    /// Beyond this, finishing a packet would cost more than starting again in the stream.
    #[inline(always)]
    pub(super) fn max_work(&self) -> u32 {
        3 * self.stream_work.max(START_WORK + 6 * STEP_WORK)
    }

    /// `sample` is a ray from the middle of the packet's tile.
    pub(super) fn learn<A: Answer>(&mut self, outcome: &Outcome, view: &MeshView<'_>, sample: &Ray) {
        let work = match *outcome {
            Outcome::Answered(work) => work,
            Outcome::Abandoned => u32::MAX,
            Outcome::Unsuited => return,
        };
        if work > START_WORK + STEP_WORK {
            if self.packets.is_multiple_of(SAMPLE_PERIOD) || self.pause > 1 {
                let (_, visits) = Meter::count(|meter| match A::ANY {
                    true => view.metered(meter).any_hit(sample),
                    false => view.metered(meter).closest_hit(sample).is_some(),
                });
                let steps = (visits.nodes + visits.leaves).min(1 << 12) as u32;
                self.stream_work = (self.stream_work + START_WORK + steps * STEP_WORK) / 2;
            }
            self.packets = self.packets.wrapping_add(1);
        }
        self.pause = if work < self.stream_work { 0 } else { (2 * self.pause + 1).min(LONGEST_PAUSE) };
        // One costly tile may lie on a silhouette; only several say that the rays are too far apart.
        self.wait = self.pause / 4;
    }
}
