//! Benchmark results: as aligned tables for people, and as JSON or CSV that `compare` reads back.

mod grid;
mod saved;
mod stats;
mod units;

use anyhow::Result;
use serde_json::{Map, Value};

pub(crate) use grid::Grid;
pub(crate) use saved::SavedRun;
pub(crate) use stats::Stats;
pub(crate) use units::Unit;

/// Values by key, in order.
pub(crate) type Record = Map<String, Value>;

/// The program and the machine that a run was made with.
pub(crate) fn environment() -> Record {
    let facts = [
        ("version", env!("CARGO_PKG_VERSION")),
        ("target", env!("BVH_TARGET")),
        ("cpu", &cpu_name()),
        ("vector_level", &bvh_core::VectorLevel::current().to_string()),
    ];
    let threads = ("threads".to_owned(), rayon::current_num_threads().into());
    facts.into_iter().map(|(key, value)| (key.to_owned(), value.into())).chain([threads]).collect()
}

fn cpu_name() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        let leaves = (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid);
        let bytes: Vec<u8> =
            leaves.flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx]).flat_map(u32::to_le_bytes).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let fields = info.lines().filter_map(|line| line.split_once(':'));
        let mut names =
            fields.filter(|(key, _)| matches!(key.trim(), "Model" | "model name" | "Hardware" | "cpu"));
        names.next().map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
    }
}

/// One value of a result, with all that is needed to show it.
pub(crate) struct Figure {
    key: &'static str,
    heading: &'static str,
    unit: Unit,
    value: Value,
}

impl Figure {
    /// `key` names the value in JSON and CSV, where it is in base units, and `heading` names it in tables.
    pub fn new(key: &'static str, heading: &'static str, unit: Unit, value: impl Into<Value>) -> Self {
        Self { key, heading, unit, value: value.into() }
    }

    /// A word that says what was measured.
    pub fn label(key: &'static str, value: &str) -> Self {
        Self::new(key, key, Unit::Text, value)
    }
}

/// The results of one benchmark. All rows have the same keys.
pub(crate) struct Section {
    pub benchmark: &'static str,
    pub title: String,
    pub rows: Vec<Vec<Figure>>,
}

impl Section {
    pub fn table(&self) -> String {
        let Some(first) = self.rows.first() else { return String::new() };
        let mut grid = Grid::new(first.iter().map(|figure| (figure.heading.to_owned(), figure.unit)));
        for row in &self.rows {
            grid.push(row.iter().map(|figure| figure.unit.show(&figure.value)));
        }
        format!("{}{grid}", heading(&self.title))
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.rows
            .iter()
            .map(|row| record([&Figure::label("benchmark", self.benchmark)].into_iter().chain(row)))
    }
}

/// The values of `figures` by key.
pub(crate) fn record<'a>(figures: impl IntoIterator<Item = &'a Figure>) -> Record {
    figures.into_iter().map(|figure| (figure.key.to_owned(), figure.value.clone())).collect()
}

/// A line for each figure, with its heading before it.
pub(crate) fn list(figures: &[Figure]) -> String {
    let width = figures.iter().map(|figure| figure.heading.len()).max().unwrap_or(0);
    let line =
        |figure: &Figure| format!("  {:width$}  {}\n", figure.heading, figure.unit.show(&figure.value));
    figures.iter().map(line).collect()
}

/// A line that opens a part of a report.
pub(crate) fn heading(title: &str) -> String {
    format!("\n{}\n", console::style(crate::output::printable(title)).bold())
}

/// Keys and values on one line.
pub(crate) fn summary(record: &Record) -> String {
    let fact = |(key, value): (&String, _)| format!("{} {}", key.replace('_', " "), Unit::Count.show(value));
    crate::output::printable(&record.iter().map(fact).collect::<Vec<_>>().join(", "))
}

/// Indented JSON with a final line end, in which nothing steers a terminal.
pub(crate) fn json(value: &impl serde::Serialize) -> Result<String> {
    let mut text = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        if c != '\n' && crate::output::steers(c) {
            text += &format!("\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    Ok(text + "\n")
}
