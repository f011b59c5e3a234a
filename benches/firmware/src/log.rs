//! The suite's results, from a board or from this machine.

use anyhow::{Result, anyhow};
use bvh_suite::board::{self, Board, Scale};
use serde_json::Value;

use crate::chip::Chip;

/// One JSON object for each result.
pub struct Log(pub Vec<Value>);

impl Log {
    /// Runs a built `program`, and keeps what it prints beside it for `bvh compare`.
    pub fn from_chip(chip: Chip, program: &str) -> Result<Self> {
        let text = chip.run(program)?;
        std::fs::write(chip.file(program).with_extension("log"), &text)?;
        Self::parse(&text)
    }

    /// Runs the suite here, for its answers alone.
    pub fn from_host(scale: Scale) -> Result<Self> {
        let mut host = Host(String::new());
        board::run_both(&mut host, scale, &mut vec![0; Scale::STANDARD_BYTES])
            .map_err(|failure| anyhow!("the suite failed on the host: {failure:?}"))?;
        Self::parse(&host.0)
    }

    fn parse(text: &str) -> Result<Self> {
        Ok(Self(text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
    }

    /// The result of a benchmark on a case; null if there is none.
    pub fn get(&self, benchmark: &str, case: &str) -> &Value {
        self.0.iter().find(|row| row["benchmark"] == benchmark && row["case"] == case).unwrap_or(&Value::Null)
    }

    /// The names of the results whose checksum is not the same in `other`.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let differs = |row: &&Value| {
            let (benchmark, case) = key(row);
            row["checksum"] != other.get(benchmark, case)["checksum"]
        };
        self.0.iter().filter(differs).map(|row| <[_; 2]>::from(key(row)).join(", ")).collect()
    }
}

/// A result's benchmark and case.
pub fn key(row: &Value) -> (&str, &str) {
    (row["benchmark"].as_str().unwrap_or_default(), row["case"].as_str().unwrap_or_default())
}

struct Host(String);

impl Board for Host {
    fn unit(&self) -> &'static str {
        "uncounted"
    }

    fn counter(&self) -> fn() -> u32 {
        || 0
    }

    fn write(&mut self, text: &str) {
        self.0 += text;
    }
}
