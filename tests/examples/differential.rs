//! The long run against brute force: `cargo run --release -p bvh-tests --example differential [PERCENT [SEED]]`.
//!
//! It panics at the first difference. `docs/testing.md` says what is compared and how.

use std::{error::Error, time::Instant};

use bvh_core::I16F16;
use bvh_tests::{
    differential::{Tally, fixed_round, float_round, instanced_round},
    replay::{Choices, broad_phase_edits, far_broad_phase_edits, far_tree_edits, random_bytes, tree_edits},
};

/// Runs of 64 rays for each vector level, on one scene.
const RUNS: usize = 32;
/// Enough decisions for a few thousand operations.
const BYTES: usize = 1 << 16;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let percent: f64 = arguments.next().map_or(Ok(100.0), |text| text.parse())?;
    let first_seed: u64 = arguments.next().map_or(Ok(0), |text| text.parse())?;
    let part = |name: &str, millions: f64, round: &mut dyn FnMut(u64) -> u64| {
        let (start, mut done, mut seed) = (Instant::now(), 0, Seed(first_seed));
        while (done as f64) < millions * 1e4 * percent {
            done += round(seed.0);
            seed.0 += 1;
        }
        let (rounds, seconds) = (seed.0 - first_seed, start.elapsed().as_secs());
        println!("{done:>10} {name} in {rounds} rounds, {seconds} s: no difference");
    };

    for (name, millions, round) in [
        ("f32 rays", 80.0, float_round as fn(_, _, &mut _)),
        ("Q16.16 rays", 20.0, fixed_round),
        ("rays among instances", 10.0, instanced_round),
    ] {
        let mut tally = Tally::default();
        part(name, millions, &mut |seed| {
            let before = tally.rays;
            round(seed, RUNS, &mut tally);
            tally.rays - before
        });
        println!("{:>10} of them hit, {} on an edge or edge-on", tally.hits, tally.near_ties);
    }
    for (name, millions, replay) in [
        ("f32 tree edits", 3.0, tree_edits::<f32> as fn(&mut Choices<'_>) -> u64),
        ("Q16.16 tree edits", 2.0, tree_edits::<I16F16>),
        ("f32 broad-phase operations", 3.0, broad_phase_edits::<f32>),
        ("Q16.16 broad-phase operations", 2.0, broad_phase_edits::<I16F16>),
        ("f32 tree edits, far apart", 1.0, far_tree_edits::<f32>),
        ("Q16.16 tree edits, far apart", 1.0, far_tree_edits::<I16F16>),
        ("f32 broad-phase operations, far apart", 1.0, far_broad_phase_edits::<f32>),
        ("Q16.16 broad-phase operations, far apart", 1.0, far_broad_phase_edits::<I16F16>),
    ] {
        part(name, millions, &mut |seed| replay(&mut Choices::new(&random_bytes(seed, BYTES))));
    }
    Ok(())
}

/// Names the round that a panic came from.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to start at the round that failed, give the seed {}", self.0);
        }
    }
}
