//! The libraries' promises to firmware. Each check also runs on a control that breaks the promise, and must
//! object to it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use bvh_core::image::{HEAVY_QUERY_STACK_BYTES, QUERY_STACK_BYTES};
use bvh_suite::board::Scale;

use crate::{chip::Chip, elf::Elf, log::Log};

const EDIT_STACK_BYTES: usize = 3072;
const SCENE_STACK_BYTES: usize = 5120;

/// Each example's chip, and the board that it runs on.
const EXAMPLES: [(Chip, Chip, &str); 2] =
    [(Chip::M0, Chip::MICROBIT, "marbles"), (Chip::M4F, Chip::M4F, "arm-guard")];

/// What a check objects to; empty if the promise holds.
type Faults = Vec<String>;

/// A program of `operations` or its control, linked and run.
struct Specimen {
    elf: Elf,
    /// The most that it reported under each name.
    figures: BTreeMap<String, usize>,
}

impl Specimen {
    fn new(chip: Chip, program: &str) -> Result<Self> {
        let mut figures = BTreeMap::new();
        for line in chip.run(program)?.lines() {
            let (name, number) = line.rsplit_once(" 0x").context("a report has no number")?;
            let most: &mut usize = figures.entry(name.to_owned()).or_default();
            *most = usize::from_str_radix(number, 16)?.max(*most);
        }
        Ok(Self { elf: Elf::read(&chip.file(program))?, figures })
    }

    fn symbols(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &(String, String)> {
        self.elf.symbols.iter().filter(move |(name, _)| wanted(name))
    }

    /// The figures whose name starts with the word `kind`, by the rest of their name.
    fn figures(&self, kind: &str) -> BTreeMap<&str, usize> {
        self.figures.iter().filter_map(|(name, &figure)| Some((name.strip_prefix(kind)?, figure))).collect()
    }

    fn panics(&self) -> Faults {
        let handler = self.symbols(|name| name.contains("panicked")).map(|_| "the panic handler".into());
        handler.chain(self.elf.panic_sites.iter().cloned()).collect()
    }

    fn soft_float(&self) -> Faults {
        let marks = ["aeabi_f", "aeabi_d", "aeabi_cf", "aeabi_cd", "2f", "2d", "sf", "df"];
        let is_routine = |name: &str| name.starts_with("__") && marks.iter().any(|mark| name.contains(mark));
        self.symbols(is_routine).map(|(name, _)| name.clone()).collect()
    }

    fn arenas_outside_bss(&self) -> Faults {
        let arenas: Vec<_> = self.symbols(|name| name.contains("ARENA")).collect();
        if arenas.is_empty() {
            return vec!["no static arena was found".into()];
        }
        let outside = arenas.into_iter().filter(|(_, section)| section != ".bss");
        outside.map(|(name, section)| format!("{name} is in {section}")).collect()
    }

    fn stack_that_follows_capacity(&self) -> Faults {
        let (small, large) = (self.figures("small "), self.figures("large "));
        // Each capacity is compiled apart, which can move a few registers to or from the stack.
        let alike = small.values().zip(large.values()).all(|(small, large)| small.abs_diff(*large) <= 64);
        if alike && !small.is_empty() && small.keys().eq(large.keys()) {
            vec![]
        } else {
            vec![format!("{small:?} and {large:?}")]
        }
    }

    fn stack_over(&self, kind: &str, limit: usize) -> Faults {
        let over = self.figures(kind).into_iter().filter(|&(_, bytes)| bytes > limit);
        over.map(|(name, bytes)| format!("{name} takes {bytes} bytes")).collect()
    }
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    fn note(&mut self, name: &str, faults: &[String]) {
        println!("{name} ... {}", if faults.is_empty() { "ok" } else { "FAILED" });
        faults.iter().for_each(|fault| println!("    {fault}"));
        *(if faults.is_empty() { &mut self.passed } else { &mut self.failed }) += 1;
    }

    fn judge(&mut self, name: &str, mut faults: Faults, in_control: &[String]) {
        if in_control.is_empty() {
            faults.push("the check does not notice its control".into());
        }
        self.note(name, &faults);
    }
}

/// Checks every promise on `chips`.
pub fn check(chips: &[Chip]) -> Result<()> {
    let host = Log::from_host(Scale::STANDARD)?;
    let other_input = Log::from_host(Scale { seed: 2, ..Scale::STANDARD })?;
    let mut tally = Tally::default();
    for &chip in chips {
        let programs = operations(chip);
        let control: &[_] = if programs.is_empty() { &[] } else { &["control"] };
        chip.build("programs", &[&["suite"], programs, control].concat())?;
        let log = Log::from_chip(chip, "suite")?;
        let name = format!("{}: the checksums equal the host's", chip.name);
        tally.judge(&name, host.differences(&log), &other_input.differences(&log));
        for program in programs {
            check_program(&mut tally, chip, program)?;
        }
        for &(_, board, example) in EXAMPLES.iter().filter(|(of, ..)| *of == chip) {
            board.build("examples", &[example])?;
            let failure = board.run(example).err().map(|error| error.to_string());
            tally.note(&format!("{}: the example {example} runs in 16 KiB", chip.name), failure.as_slice());
        }
    }
    println!("firmware: {} passed, {} failed", tally.passed, tally.failed);
    ensure!(tally.failed == 0, "a guarantee is broken");
    Ok(())
}

/// Each chip gets the scalar that suits it.
fn operations(chip: Chip) -> &'static [&'static str] {
    match chip {
        _ if chip == Chip::WASM => &[],
        _ if chip == Chip::M4F => &["operations-float"],
        _ => &["operations-fixed"],
    }
}

fn check_program(tally: &mut Tally, chip: Chip, program: &str) -> Result<()> {
    let (specimen, control) = (Specimen::new(chip, program)?, Specimen::new(chip, "control")?);
    let name = |promise: &str| format!("{}, {program}: {promise}", chip.name);

    // The program has no allocator, so that it linked at all is the proof.
    let refusal = String::from_utf8(chip.cargo("programs", &["control-allocator"])?.output()?.stderr)?;
    let refusal: Faults = refusal.matches("no global memory allocator").map(Into::into).collect();
    tally.judge(&name("links with no allocator"), vec![], &refusal);

    let mut judge = |promise: &str, faults: &dyn Fn(&Specimen) -> Faults| {
        tally.judge(&name(promise), faults(&specimen), &faults(&control));
    };
    judge("has no panic path", &Specimen::panics);
    if program.ends_with("fixed") {
        judge("links no soft-float routine", &Specimen::soft_float);
    }
    judge("static arenas are in .bss", &Specimen::arenas_outside_bss);
    judge("stack does not depend on capacity", &Specimen::stack_that_follows_capacity);
    let limits =
        [("query ", QUERY_STACK_BYTES), ("heavy ", HEAVY_QUERY_STACK_BYTES), ("edit ", EDIT_STACK_BYTES)];
    // Only `f32` has scenes.
    for (kind, limit) in
        limits.into_iter().chain(program.ends_with("float").then_some(("scene ", SCENE_STACK_BYTES)))
    {
        let most = specimen.figures(kind).into_values().max().context("no stack was measured")?;
        let promise = format!("the deepest `{kind}…` takes {most} bytes of stack, within {limit}");
        judge(&promise, &|specimen| specimen.stack_over(kind, limit));
    }

    // Reading the counter takes a few instructions too.
    let count = control.figures["count of 400"];
    let miscount = (!(400..430).contains(&count)).then(|| format!("400 were counted as {count}"));
    tally.note(&format!("{}: the counter counts instructions", chip.name), miscount.as_slice());
    Ok(())
}
