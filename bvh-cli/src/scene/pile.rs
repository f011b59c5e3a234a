//! Piles: scenes in which so many triangles overlap that no tree separates them, and each ray takes thousands of steps.

use anyhow::{Context, Result};
use bvh_core::Ray;
use bvh_suite::Random;
use glam::DVec3;

use super::{RayQuery, Scene};
use crate::files::limits;

/// More steps than any ray takes in a scene that is merely large.
const PILE: u64 = 5000;

impl Scene<'_> {
    /// The nodes and leaves that a ray visits, from a few that are aimed at triangles; at least one.
    pub fn steps_per_ray(&self) -> u64 {
        const PROBES: u64 = 8;
        let mut random = Random::new(1);
        let toward = |[a, b, c]: [DVec3; 3]| {
            let direction = random.direction() * (a.distance(b) + a.distance(c)) as f32;
            Ray::new(((a + b + c) / 3.0).as_vec3() - direction, direction)
        };
        let rays: Vec<Ray> = self.source.samples(PROBES).into_iter().map(toward).collect();
        let visits = self.queries.visits(&rays, RayQuery::Closest);
        (visits.iter().map(|visits| visits.nodes + visits.leaves).sum::<u64>() / PROBES).max(1)
    }

    pub(super) fn is_pile(&self) -> bool {
        self.steps_per_ray() > PILE
    }

    /// Fails if tracing `rays` rays into a pile would take many minutes. `fewer` names the option to lower.
    pub fn check_step_budget(&self, rays: u64, fewer: &str) -> Result<()> {
        let (name, steps) = (&self.source.name, self.steps_per_ray());
        if steps > PILE && steps.saturating_mul(rays) > limits::PILE_STEPS.max {
            let cause =
                format!("{name}: so much lies in one place that a ray takes {steps} steps; lower {fewer}");
            return Err(limits::PILE_STEPS.exceeded()).context(cause);
        }
        Ok(())
    }
}
