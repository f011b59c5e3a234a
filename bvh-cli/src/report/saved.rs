//! A benchmark run on disk: JSON, CSV, or a board's log with a line of JSON for each result.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Record;
use crate::files::{self, text};
use crate::output::printable;

/// Whether a spreadsheet would run `text` as a formula unless an apostrophe comes first. Those that it has already
/// are passed over, so that the added one can be told from them.
fn is_formula(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\'');
    start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct SavedRun {
    /// The machine and the settings.
    #[serde(flatten)]
    pub environment: Record,
    /// Each has the key `benchmark`.
    pub results: Vec<Record>,
}

impl SavedRun {
    /// One row a result. The environment fills the columns before `benchmark`, where a result has no value of its own.
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let mut keys: Vec<&String> = self.environment.keys().collect();
        for key in self.results.iter().flat_map(Record::keys) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&keys)?;
        for result in &self.results {
            writer.write_record(keys.iter().map(
                |&key| match result.get(key).or(self.environment.get(key)) {
                    None | Some(Value::Null) => String::new(),
                    Some(Value::String(text)) if is_formula(text) => format!("'{}", printable(text)),
                    Some(Value::String(text)) => printable(text),
                    Some(other) => other.to_string(),
                },
            ))?;
        }
        Ok(writer.into_inner()?)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let parse = |bytes: Vec<u8>| Self::parse(&text::decode(&bytes));
        files::read(path).and_then(parse).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let run = if text.trim_start().starts_with('{') && text.contains("\"results\"") {
            serde_json::from_str(text).context("this is not the JSON of `bvh bench --json`")?
        } else if text.contains("\"benchmark\":") {
            Self::from_log(text)?
        } else {
            Self::from_csv(text)?
        };
        ensure!(
            !run.results.is_empty(),
            "there are no results; save some with `bvh bench --json` or `--csv`"
        );
        Ok(run)
    }

    fn from_log(text: &str) -> Result<Self> {
        let mut run = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let Some(start) = line.find("{\"") else { continue };
            let record: Record = serde_json::from_str(&line[start..])
                .with_context(|| format!("line {number}: the result is damaged"))?;
            if record.contains_key("benchmark") {
                run.results.push(record)
            } else {
                run.environment.extend(record)
            }
        }
        Ok(run)
    }

    fn from_csv(text: &str) -> Result<Self> {
        let mut run = Self::default();
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let keys = reader.headers()?.clone();
        let Some(split) = keys.iter().position(|key| key == "benchmark") else { return Ok(run) };
        let value = |cell: &str| match cell.strip_prefix('\'') {
            Some(text) if is_formula(text) => text.into(),
            _ => cell.parse::<serde_json::Number>().map_or_else(|_| cell.into(), Value::Number),
        };
        for row in reader.records() {
            let (row, mut result) = (row?, Record::new());
            for (column, (key, cell)) in
                keys.iter().zip(&row).enumerate().filter(|(_, (_, cell))| !cell.is_empty())
            {
                // In the builders' benchmark, the `builder` column holds each row's builder and not the run's setting.
                let is_own = key == "builder" && row.get(split) == Some("build");
                if column < split && !is_own { &mut run.environment } else { &mut result }
                    .insert(key.to_owned(), value(cell));
            }
            run.results.push(result);
        }
        Ok(run)
    }
}
