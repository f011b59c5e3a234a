//! Finding a table's header, below any title, and with it the separator.

use anyhow::{Result, bail, ensure};

use crate::files::text::{self, quoted};

const SEPARATORS: [u8; 5] = *b",;\t| ";
const LINES_SEARCHED: usize = 50;

pub(super) struct Header {
    pub separator: u8,
    /// Where the rows start in the text.
    pub end: usize,
    pub line: usize,
    names: Vec<String>,
}

impl Header {
    /// The first line that names every required column.
    pub fn find(text: &str, required: &[&str]) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the table is empty; it needs the header {}", required.join(","));
        let mut closest: Option<(Vec<&str>, usize, &str)> = None;
        let mut end = 0;
        for line in 1..=LINES_SEARCHED {
            let (length, next) = text::first_line(&text.as_bytes()[end..]);
            let content = &text[end..end + length];
            end += next;
            for separator in SEPARATORS {
                // NumPy writes its header as a comment.
                let cells = super::reader(content.trim_start_matches("# ").as_bytes(), separator)
                    .into_records()
                    .next();
                let cells =
                    cells.iter().flatten().flatten().filter(|cell| separator != b' ' || !cell.is_empty());
                let names: Vec<String> = cells.map(simplified).collect();
                let missing: Vec<&str> =
                    required.iter().copied().filter(|name| !names.contains(&simplified(name))).collect();
                if missing.is_empty() && (separator != b' ' || !content.contains([',', ';', '\t'])) {
                    return Ok(Self { separator, end, line, names });
                }
                if !missing.is_empty()
                    && closest.as_ref().is_none_or(|(fewest, ..)| missing.len() < fewest.len())
                {
                    closest = Some((missing, line, content));
                }
            }
        }
        let (missing, line, content) = closest.unwrap_or_default();
        bail!(
            "line {line}: the header {} lacks the column{} {}",
            quoted(content),
            if missing.len() == 1 { "" } else { "s" },
            missing.join(", ")
        )
    }

    pub fn position(&self, name: &str) -> Result<Option<usize>> {
        let wanted = simplified(name);
        let mut matches = (0..self.names.len()).filter(|&index| self.names[index] == wanted);
        let first = matches.next();
        ensure!(matches.next().is_none(), "line {}: there are two columns named {name}", self.line);
        Ok(first)
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }
}

/// A column name without case, spaces, punctuation or a unit in brackets: `Min X (m)` is `min_x`.
fn simplified(name: &str) -> String {
    let before_unit = name.split(['(', '[', '（']).next().unwrap_or_default();
    before_unit.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
