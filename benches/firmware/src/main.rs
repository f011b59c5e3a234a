//! Builds the firmware in this folder, runs it under QEMU and judges it.

mod chip;
mod elf;
mod guarantees;
mod log;
mod tables;

use anyhow::{Context, Result};

use crate::chip::Chip;

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1).peekable();
    let checking = words.next_if_eq("check").is_some();
    let named = |word: String| {
        let names = Chip::ALL.map(|chip| chip.key).join(", ");
        let chip = Chip::ALL.into_iter().find(|chip| chip.key == word);
        chip.with_context(|| {
            format!("no chip is called `{word}`. Usage: run [check] [CHIP]..., from {names}")
        })
    };
    let named = words.map(named).collect::<Result<Vec<_>>>()?;
    let chips = if named.is_empty() { &Chip::ALL[..] } else { &named };
    if checking { guarantees::check(chips) } else { tables::print(chips) }
}
