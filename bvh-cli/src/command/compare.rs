//! `bvh compare`: saved runs side by side.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use console::style;
use serde_json::Value;

use crate::output::{self, printable};
use crate::report::{self, Grid, Record, SavedRun, Unit};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  bvh bench --json > before.json
  bvh compare before.json after.json --fail-on-regression 10")]
pub(super) struct Compare {
    /// Output of `bvh bench --json` or `--csv`, or a board's log; the first is the baseline
    #[arg(value_name = "RUN", required = true, num_args = 2..)]
    pub runs: Vec<PathBuf>,
    /// Fail if a figure is worse than the baseline's by more than this and than the runs' spreads, or is missing, or a
    /// checksum differs
    #[arg(long, value_name = "PERCENT")]
    fail_on_regression: Option<f64>,
}

/// The keys that say what a result is about. Results match if these are equal.
const IDENTITY: [&str; 10] =
    ["benchmark", "scene", "workload", "case", "kind", "builder", "strategy", "keeping", "query", "bodies"];

#[derive(Clone, Copy)]
enum Better {
    Higher,
    Lower,
}

impl Better {
    /// Which way the figure called `key` should go. Extremes and spreads are too noisy to judge.
    fn of(key: &str) -> Option<Self> {
        let has = |words: &[&str]| key.split('_').any(|part| words.contains(&part));
        if has(&["spread", "worst", "max", "p95", "share", "first"]) {
            None
        } else if key.ends_with("per_second") {
            Some(Self::Higher)
        } else {
            has(&["seconds", "nanoseconds", "bytes", "cost", "steps", "instructions", "ticks", "cycles"])
                .then_some(Self::Lower)
        }
    }

    /// The fraction by which `new` is worse than `old`; negative if it is better.
    fn loss(self, old: f64, new: f64) -> f64 {
        match self {
            Self::Higher => (old - new) / old,
            Self::Lower => (new - old) / old,
        }
    }
}

impl Compare {
    pub fn run(self) -> Result<()> {
        let tolerance = self.fail_on_regression.unwrap_or(5.0) / 100.0;
        ensure!(tolerance >= 0.0, "--fail-on-regression needs a percentage from 0 up");
        let runs = self.runs.iter().map(|path| SavedRun::load(path)).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> =
            self.runs.iter().map(|path| printable(&path.display().to_string())).collect();
        let mut text = String::new();
        for (name, run) in names.iter().zip(&runs) {
            text += &format!("{name}: {}\n", report::summary(&run.environment));
        }
        let comparison = Comparison::new(&runs, &names, tolerance);
        ensure!(comparison.compared > 0, "{} have no result in common", names.join(" and "));
        let printed = output::print(format!("{text}\n{}", comparison.grid));
        if let (Some(percent), Some(first)) = (self.fail_on_regression, comparison.regressions.first()) {
            let count = comparison.regressions.len();
            anyhow::bail!("{count} regression(s) beyond {percent}%, the first in {first}");
        }
        printed
    }
}

struct Comparison {
    grid: Grid,
    compared: usize,
    regressions: Vec<String>,
}

impl Comparison {
    fn new(runs: &[SavedRun], names: &[String], tolerance: f64) -> Self {
        let mut columns = vec![("result".to_owned(), Unit::Text), ("figure".to_owned(), Unit::Text)];
        columns.push((names[0].clone(), Unit::Number));
        for name in &names[1..] {
            columns.extend([(name.clone(), Unit::Number), ("change".to_owned(), Unit::Text)]);
        }
        let mut this = Self { grid: Grid::new(columns), compared: 0, regressions: Vec::new() };
        for baseline in &runs[0].results {
            let name = identity(baseline);
            let others: Vec<_> = runs[1..].iter().map(|run| counterpart(run, &name)).collect();
            for (key, old) in
                baseline.iter().filter(|(key, _)| Better::of(key).is_some() || *key == "checksum")
            {
                let new = others
                    .iter()
                    .map(|&result| Some((result?.get(key)?, spread(baseline, key) + spread(result?, key))));
                this.add_row(&name, key, old, new, tolerance);
            }
        }
        this
    }

    /// `others` has each run's value, if it has one, with the sum of its spread and the baseline's.
    fn add_row<'a>(
        &mut self,
        name: &str,
        key: &str,
        old: &Value,
        others: impl Iterator<Item = Option<(&'a Value, f64)>>,
        tolerance: f64,
    ) {
        let unit = if key.split('_').any(|word| word == "seconds") { Unit::Seconds } else { Unit::Number };
        let mut cells = vec![name.to_owned(), printable(key), unit.show(old)];
        for new in others {
            let Some((new, noise)) = new else {
                self.regressions.push(format!("{key} of {name}, which is missing"));
                cells.extend(["-".to_owned(), "not run".to_owned()]);
                continue;
            };
            self.compared += 1;
            let (change, loss) = match (Better::of(key), old.as_f64(), new.as_f64()) {
                (Some(better), Some(old), Some(new)) if old != new => {
                    let change = format!("{:+.1}%", 100.0 * (new - old) / old);
                    if is_noise(old, new, noise) {
                        (change + " within the spread", 0.0)
                    } else {
                        (change, better.loss(old, new))
                    }
                }
                (None, ..) if old != new => ("differs,".to_owned(), f64::INFINITY),
                _ => (String::new(), 0.0),
            };
            let verdict = if loss > tolerance {
                self.regressions.push(format!("{key} of {name}"));
                style(format!("{change} worse")).red()
            } else if loss < -tolerance {
                style(format!("{change} better")).green()
            } else {
                style(change)
            };
            cells.extend([unit.show(new), verdict.to_string()]);
        }
        self.grid.push(cells);
    }
}

/// The saved spread of a result's figure. Counts and sizes have none.
fn spread(result: &Record, key: &str) -> f64 {
    let is_timed = key.split('_').any(|word| matches!(word, "second" | "seconds" | "nanoseconds"));
    let spread = result.get(&format!("{key}_spread")).or(result.get("spread").filter(|_| is_timed));
    spread.and_then(Value::as_f64).unwrap_or(0.0)
}

/// Whether spreads that add up to `noise` account for a change. No fall exceeds 100%, so one is judged by its factor too.
fn is_noise(old: f64, new: f64, noise: f64) -> bool {
    (new - old).abs() <= noise * old && old <= new * (1.0 + noise).powi(2)
}

fn identity(result: &Record) -> String {
    let words: Vec<_> =
        IDENTITY.iter().filter_map(|&key| result.get(key)).map(|v| Unit::Count.show(v)).collect();
    words.join(" ")
}

fn counterpart<'a>(run: &'a SavedRun, name: &str) -> Option<&'a Record> {
    run.results.iter().find(|result| identity(result) == name)
}
