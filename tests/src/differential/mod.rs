//! Rounds of the long run's rays. Each takes a random scene and build, and traces on every level and in every mode.

mod instances;
mod meshes;

use bvh_core::build::{BuildOptions, Builder, Layout};
use bvh_suite::Random;
pub use instances::instanced_round;
pub use meshes::{fixed_round, float_round};

/// What was compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Rays, each asked for its closest hit and for any hit.
    pub rays: u64,
    /// Those that hit.
    pub hits: u64,
    /// The hits that double precision could not call certain: on an edge, or edge-on.
    pub near_ties: u64,
}

fn options(random: &mut Random) -> BuildOptions {
    let layout = if random.chance(0.5) { Layout::Fast } else { Layout::Compact };
    let builder = Builder::ALL[random.below(Builder::ALL.len() as u32) as usize];
    let options = BuildOptions::default().with_layout(layout).with_builder(builder);
    let options = options.with_reinsertion(random.chance(0.2).into());
    if random.chance(0.5) { options.with_leaf_size(1 + random.below(8) as usize) } else { options }
}

fn power_of_two(random: &mut Random, least: i32, greatest: i32) -> f32 {
    2_f32.powi(least + random.below((greatest - least + 1) as u32) as i32)
}
