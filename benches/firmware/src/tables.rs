//! The benchmark tables, in Markdown.

use anyhow::{Context, Result, ensure};
use bvh_suite::board::Scale;
use serde_json::Value;

use crate::{
    chip::Chip,
    elf::Elf,
    log::{Log, key},
};

/// Runs the suite on `chips`, and parry3d on those that it is compared on.
pub fn print(chips: &[Chip]) -> Result<()> {
    let host = Log::from_host(Scale::STANDARD)?;
    let mut runs = Vec::new();
    for &chip in chips {
        eprintln!("Building and running for {}", chip.name);
        let jobs: &[_] = if chip == Chip::WASM { &[] } else { &["jobs-float", "jobs-fixed"] };
        chip.build("programs", &[&["suite"], jobs].concat())?;
        runs.push((chip, Log::from_chip(chip, "suite")?));
    }
    print_suite(&host, &runs)?;
    println!("\n| Against parry3d | Ours | parry3d | Ratio |\n| --- | ---: | ---: | ---: |");
    for (chip, scalar, jobs) in [(Chip::M4F, "f32", "jobs-float"), (Chip::M3, "fixed", "jobs-fixed")] {
        if let Some((_, log)) = runs.iter().find(|run| run.0 == chip) {
            print_against_parry(chip, log, scalar, jobs)?;
        }
    }
    for (chip, log) in &runs {
        let differences = host.differences(log);
        ensure!(differences.is_empty(), "{} and the host disagree on {differences:?}", chip.name);
    }
    Ok(())
}

fn print_suite(host: &Log, runs: &[(Chip, Log)]) -> Result<()> {
    let each_chip = |cell: &dyn Fn(Chip, &Log) -> String| -> String {
        runs.iter().map(|(chip, log)| format!(" {} |", cell(*chip, log))).collect()
    };
    let heads =
        each_chip(&|chip, _| format!("{}{}", chip.name, if chip == Chip::WASM { ", ns" } else { "" }));
    println!("| Instructions an operation |{heads} RAM | Scratch | Stack |");
    println!("| --- |{}", " ---: |".repeat(runs.len() + 3));
    for (benchmark, case) in host.0.iter().map(key) {
        let counts = each_chip(&|chip, log| {
            cell(&log.get(benchmark, case)[if chip == Chip::WASM { "nanoseconds" } else { "instructions" }])
        });
        let [ram, scratch, stack] = ["ram_bytes", "scratch_bytes", "stack_bytes"].map(|key| {
            let chips = runs.iter().filter(|(chip, _)| *chip != Chip::WASM);
            cell(&chips.filter_map(|(_, log)| log.get(benchmark, case)[key].as_u64()).max().into())
        });
        println!("| {benchmark}, {case} |{counts} {ram} | {scratch} | {stack} |");
    }
    for (scalar, program) in [("f32", "jobs-float"), ("fixed", "jobs-fixed")] {
        print!("| flash bytes, {scalar} |");
        for &(chip, _) in runs {
            let bytes = (chip != Chip::WASM).then(|| flash_bytes(chip, program)).transpose()?;
            print!(" {} |", cell(&bytes.into()));
        }
        println!(" | | |");
    }
    let verdicts =
        each_chip(&|_, log| if host.differences(log).is_empty() { "equal" } else { "DIFFER" }.into());
    println!("| checksums and the host's |{verdicts} | | |");
    Ok(())
}

fn print_against_parry(chip: Chip, ours: &Log, scalar: &str, jobs: &str) -> Result<()> {
    chip.build("parry", &["parry-suite", "parry-jobs"])?;
    let parry = Log::from_chip(chip, "parry-suite")?;
    let line = |job: &str, ours: u64, theirs: u64| {
        let ratio = theirs as f64 / ours as f64;
        let [ours, theirs] = [ours, theirs].map(|figure| cell(&figure.into()));
        println!("| {}, {scalar}: {job} | {ours} | {theirs} | {ratio:.1}x |", chip.name);
    };
    for row in ours.0.iter().filter(|row| key(row).1.starts_with(scalar)) {
        let (benchmark, case) = key(row);
        // parry3d may be run in several ways; the fastest counts.
        let rivals = parry.0.iter().filter(|rival| rival["benchmark"] == benchmark);
        let Some(rival) = rivals.min_by_key(|rival| rival["instructions"].as_u64()) else { continue };
        ensure!(row["found"] == rival["found"], "parry3d finds something else: {rival} against {row}");
        let count = |row: &Value| row["instructions"].as_u64().context("a result has no count");
        line(
            &format!("{benchmark}{}", case[scalar.len()..].replacen(' ', ", ", 1)),
            count(row)?,
            count(rival)?,
        );
    }
    line("flash bytes", flash_bytes(chip, jobs)?, flash_bytes(chip, "parry-jobs")?);
    Ok(())
}

fn flash_bytes(chip: Chip, program: &str) -> Result<u64> {
    Ok(Elf::read(&chip.file(program))?.flash_bytes)
}

/// A count with its thousands apart; empty for zero or none.
fn cell(figure: &Value) -> String {
    match figure.as_u64().unwrap_or(0) {
        0 => String::new(),
        count @ ..1000 => count.to_string(),
        count => format!("{},{:03}", cell(&(count / 1000).into()), count % 1000),
    }
}
