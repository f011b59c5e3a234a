//! The benchmarks of `bvh bench`. Each gives rows of figures, and fails if an answer is wrong.

mod build;
mod city;
mod collide;
mod queries;
mod rays;

use anyhow::Result;

pub(crate) use build::builders;
pub(crate) use city::city;
pub(crate) use collide::collide;
pub(crate) use queries::queries;
pub(crate) use rays::rays;

use crate::report::{Figure, Unit};
use crate::scene::{Scene, Settings};

/// The figures of one result.
pub(crate) type Row = Vec<Figure>;

/// What all benchmarks are run with.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub settings: Settings,
    /// The timed runs of each thing; if not given, as many as fit in a moment.
    pub repeats: Option<u32>,
    pub seed: u64,
    /// The size of a set of rays.
    pub rays: usize,
}

/// The times of repeated runs.
#[derive(Clone, Copy)]
struct Timing {
    median: f64,
    /// From the first quartile to the third, over the median.
    spread: f64,
}

impl Plan {
    /// Refuses a scene whose sets of rays would take too long. Each is traced many times, to time and to check it.
    pub fn check_step_budget(&self, scene: Scene) -> Result<()> {
        scene.check_step_budget(32 * self.rays as u64, "--rays")
    }

    /// Runs `work`, which gives its own time, once to warm up and then repeatedly.
    fn measure(&self, work: &mut dyn FnMut() -> Result<f64>) -> Result<Timing> {
        const MOMENT: f64 = 0.15;
        let warm_up = work()?;
        let repeats = self.repeats.unwrap_or(if warm_up > 5.0 * MOMENT {
            1
        } else {
            (MOMENT / warm_up).clamp(3.0, 15.0) as u32
        });
        Ok(Timing::of((0..repeats).map(|_| work()).collect::<Result<_>>()?))
    }
}

impl Timing {
    fn of(mut seconds: Vec<f64>) -> Self {
        seconds.sort_by(f64::total_cmp);
        let (last, quarter) = (seconds.len() - 1, seconds.len() / 4);
        let median = seconds[last / 2].midpoint(seconds[last.div_ceil(2)]);
        Self { median, spread: (seconds[last - quarter] - seconds[quarter]) / median }
    }

    fn rate(self, rays: usize) -> Figure {
        Figure::new("mrays_per_second", "Mrays/s", Unit::Number, rays as f64 / self.median / 1e6)
    }

    fn spread(self) -> Figure {
        Figure::new("spread", "spread", Unit::Share, self.spread)
    }
}
