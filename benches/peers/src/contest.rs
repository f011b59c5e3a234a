//! Timing contestants in turns and comparing their answers.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use rivals::Job;

use crate::options::Options;
use crate::table::Cells;

/// The seconds that `work` takes. Its result is dropped after the clock has stopped.
pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _result = std::hint::black_box(work());
    start.elapsed().as_secs_f64()
}

/// Each contestant's least time. They take turns, so that a slow spell of the machine falls on all alike.
pub fn best_times<T>(
    options: &Options,
    contestants: &mut [(&'static str, T)],
    time: impl Fn(&mut T) -> f64,
) -> Cells {
    let mut best: Cells = contestants.iter().map(|(name, _)| (*name, f64::INFINITY)).collect();
    for _ in 0..options.repeats {
        for ((_, contestant), (_, best)) in contestants.iter_mut().zip(&mut best) {
            *best = best.min(time(contestant));
        }
    }
    best
}

/// Times turned into millions of `items` a second.
pub fn rates(times: Cells, items: usize) -> Cells {
    times.into_iter().map(|(name, seconds)| (name, items as f64 / seconds / 1e6)).collect()
}

/// The jobs of one row. Ours are named `ours...` and come first.
pub struct Contest<'a> {
    options: &'a Options,
    jobs: Vec<(&'static str, Box<dyn Job + 'a>)>,
}

impl<'a> Contest<'a> {
    /// A contest with no one in it.
    pub fn new(options: &'a Options) -> Self {
        Self { options, jobs: Vec::new() }
    }

    /// Adds a contestant, if the options want it.
    pub fn enter(&mut self, name: &'static str, job: impl FnOnce() -> Box<dyn Job + 'a>) {
        if self.options.wants(name) {
            self.jobs.push((name, job()));
        }
    }

    /// Millions of queries a second. Answers within a thousandth, or within `tolerance`, count as the same.
    pub fn run(mut self, row: &str, tolerance: f32, agreement: &mut Agreement) -> Cells {
        let times = best_times(self.options, &mut self.jobs, |job| seconds(|| job.run()));
        let answers: Vec<_> = self.jobs.iter().map(|(name, job)| (*name, job.answers())).collect();
        agreement.compare(row, &answers, tolerance);
        rates(times, answers.first().map_or(0, |first| first.1.len()))
    }
}

/// How often each contestant's answers differ from those of the first in its row.
#[derive(Default)]
pub struct Agreement {
    differing_of_all: BTreeMap<&'static str, (usize, usize)>,
    faults: Vec<String>,
}

impl Agreement {
    /// Ours must agree exactly among themselves. Peers are not watertight and round in their own ways, so it is
    /// enough that one of them agrees on all but a thousandth.
    pub fn compare(&mut self, row: &str, answers: &[(&'static str, Vec<f32>)], tolerance: f32) {
        let Some(((first, expected), others)) = answers.split_first() else { return };
        let mut fewest = None;
        for (name, found) in others {
            let is_ours = name.starts_with("ours");
            let close = |a: f32, b: f32| !is_ours && (a - b).abs() <= tolerance.max(1e-3 * a.min(b));
            let differing = expected.iter().zip(found).filter(|&(&a, &b)| !(a == b || close(a, b))).count();
            let totals = self.differing_of_all.entry(name).or_default();
            *totals = (totals.0 + differing, totals.1 + found.len());
            if !is_ours {
                fewest = Some(fewest.unwrap_or(usize::MAX).min(differing));
            } else if differing > 0 {
                self.faults.push(format!("{row}: {name} differs from {first} in {differing}"));
            }
        }
        if let Some(fewest) = fewest.filter(|&fewest| fewest > expected.len() / 1000) {
            self.faults.push(format!("{row}: every peer differs from {first} in {fewest} or more"));
        }
    }

    /// Prints the counts, and fails if a row broke the rules of [`compare`](Self::compare).
    pub fn finish(self) -> Result<()> {
        let counts =
            self.differing_of_all.iter().map(|(name, (differing, all))| format!("{name} {differing}/{all}"));
        println!("\nAnswers that differ from the first column's: {}", counts.collect::<Vec<_>>().join(", "));
        ensure!(self.faults.is_empty(), "the answers disagree\n{}", self.faults.join("\n"));
        Ok(())
    }
}
