//! What a linked program holds.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol};

pub struct Elf {
    /// Code, constants and initial values, without the vector table.
    pub flash_bytes: u64,
    /// Each symbol's mangled name, and its section's name.
    pub symbols: Vec<(String, String)>,
    /// The source lines that panics would report.
    pub panic_sites: BTreeSet<String>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let file = object::File::parse(&*bytes)?;
        let in_flash =
            [".text", ".rodata", ".data"].into_iter().filter_map(|name| file.section_by_name(name));
        let symbols = file.symbols().filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            Some((symbol.name().ok()?.into(), section.name().ok()?.into()))
        });
        Ok(Self {
            flash_bytes: in_flash.map(|section| section.size()).sum(),
            symbols: symbols.collect(),
            panic_sites: panic_sites(&file).unwrap_or_default(),
        })
    }
}

/// Finds the constants that look like a `core::panic::Location`: a file name's address and length, then a line.
fn panic_sites(file: &object::File<'_>) -> Option<BTreeSet<String>> {
    let constants = file.section_by_name(".rodata")?;
    let words = constants.data().ok()?.as_chunks().0;
    let sites = words.array_windows().filter_map(|site| {
        let [address, length, line] = site.map(|word| u64::from(u32::from_le_bytes(word)));
        let name = str::from_utf8(constants.data_range(address, length).ok()??).ok()?;
        name.ends_with(".rs").then(|| format!("{name}:{line}"))
    });
    Some(sites.collect())
}
