//! `bvh collide`: the events of a table of moving boxes.

use std::path::PathBuf;

use anyhow::Result;
use bvh_core::image::ScalarKind;
use rayon::prelude::*;

use crate::collision::{Script, Slot};
use crate::output;
use crate::report::Stats;
use crate::scene::ScalarOption;
use crate::table::Lines;

#[derive(clap::Args)]
#[command(
    after_help = "A row inserts or moves its id; one with an empty box removes it. After each frame, prints
frame,event,a,b for every pair of ids that began or ceased to overlap.

Examples:
  bvh collide boxes.csv > events.csv
  bvh collide boxes.csv --scalar fixed --stats times.json"
)]
pub(super) struct Collide {
    /// A table with the columns frame,id,min_x,min_y,min_z,max_x,max_y,max_z and optionally static, or - for
    /// standard input
    #[arg(value_name = "BOXES.csv")]
    pub boxes: PathBuf,
    #[command(flatten)]
    number: ScalarOption,
}

impl Collide {
    pub fn run(self, stats: &mut Stats) -> Result<()> {
        print_events(&Script::read(&self.boxes, self.number.scalar.unwrap_or(ScalarKind::Float))?, stats)
    }
}

fn print_events(script: &Script, stats: &mut Stats) -> Result<()> {
    let (mut lines, mut times) = (Lines::new("frame,event,a,b"), Vec::new());
    let progress =
        output::progress("replaying", if script.max_bodies > 50_000 { script.frame_count() } else { 0 });
    script.replay(u64::MAX, &mut |frame, changes, seconds| {
        times.push(seconds);
        progress.inc(1);
        for (event, pairs) in [("end", &changes.ended), ("begin", &changes.begun)] {
            for pair in in_order(pairs, &script.ids) {
                lines.cell(frame.number).cell(event).cell(pair >> 32).cell(pair as u32).end();
                if lines.is_long() {
                    progress.suspend(|| lines.print())?;
                }
            }
        }
        Ok(())
    })?;
    drop(progress);
    stats.seconds = times.iter().fold(0.0, |sum, seconds| sum + seconds);
    stats.frame_seconds = Some(times);
    lines.print()
}

/// The pairs of ids in rising order, each with the lower id in its high half.
fn in_order(pairs: &[[Slot; 2]], ids: &[u32]) -> Vec<u64> {
    let packed = |pair: &[Slot; 2]| {
        let [a, b] = pair.map(|slot| u64::from(ids[slot as usize]));
        a.min(b) << 32 | a.max(b)
    };
    let mut pairs: Vec<u64> = pairs.iter().map(packed).collect();
    pairs.par_sort_unstable();
    pairs
}
