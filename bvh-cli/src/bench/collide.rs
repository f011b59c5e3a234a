//! The time that the broad phase takes for a frame.

use anyhow::{Context, Result};
use bvh_suite::Random;

use super::{Plan, Row, Timing};
use crate::collision::{Ledger, Script};
use crate::report::{Figure, Stats, Unit};

/// The box tests that brute force gets for each script.
const CHECK_TESTS: usize = 10_000_000;

/// The row of one script. Its first frame, which fills the broad phase, is timed apart from the others.
pub(crate) fn collide(script: &Script, plan: &Plan, stats: &mut Stats) -> Result<Row> {
    let count = script.frame_count();
    anyhow::ensure!(count > 0, "{}: there are no frames to time", script.name);
    let later = usize::from(count > 1)..count;
    let (mut ledger, mut random) = (Ledger::new(script.ids.len()), Random::new(plan.seed));
    let samples = (CHECK_TESTS / count / script.ids.len()).clamp(1, script.ids.len());
    let (mut events, mut runs) = (Vec::new(), Vec::<Vec<f64>>::new());
    let timing = plan.measure(&mut || {
        let mut times = Vec::new();
        script.replay(u64::MAX, &mut |frame, changes, seconds| {
            times.push(seconds);
            if runs.is_empty() {
                events.push(changes.begun.len() + changes.ended.len());
                ledger.record(frame, changes);
                for slot in (0..samples).map(|_| random.below(script.ids.len() as u32) as usize) {
                    let place =
                        || format!("{}: frame {}: id {}", script.name, frame.number, script.ids[slot]);
                    ledger.check(slot).with_context(place)?;
                }
            }
            Ok(())
        })?;
        let total = times[later.clone()].iter().sum();
        runs.push(times);
        Ok(total)
    })?;
    // A frame's median over the runs leaves out what the machine did, and keeps what the library did.
    let frames: Vec<f64> =
        (0..count).map(|n| Timing::of(runs[1..].iter().map(|run| run[n]).collect()).median).collect();
    stats.seconds += frames.iter().sum::<f64>();
    let each = |total: f64| total / later.len() as f64;
    let worst = frames[later.clone()].iter().copied().fold(0.0, f64::max);
    Ok(vec![
        Figure::label("workload", &script.name),
        Figure::new("bodies", "bodies", Unit::Count, script.max_bodies),
        Figure::new("frame_seconds", "frame", Unit::Seconds, each(timing.median)),
        timing.spread(),
        Figure::new("worst_frame_seconds", "worst", Unit::Seconds, worst),
        Figure::new("first_frame_seconds", "first", Unit::Seconds, frames[0]),
        Figure::new("pairs", "pairs", Unit::Count, ledger.pairs),
        Figure::new(
            "events",
            "events/frame",
            Unit::Number,
            each(events[later.clone()].iter().sum::<usize>() as f64),
        ),
        Figure::new("bytes", "memory", Unit::Bytes, script.bytes()),
        Figure::new("checked", "checked", Unit::Count, samples * count),
    ])
}
