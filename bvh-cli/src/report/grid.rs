//! Text in aligned columns.

use std::fmt;

use console::{Alignment, measure_text_width, pad_str};

use super::Unit;

/// A table in which words stand to the left and numbers to the right.
pub(crate) struct Grid {
    alignments: Vec<Alignment>,
    /// The headings, then the rows.
    lines: Vec<Vec<String>>,
}

impl Grid {
    pub fn new(columns: impl IntoIterator<Item = (String, Unit)>) -> Self {
        let alignment = |unit| if unit == Unit::Text { Alignment::Left } else { Alignment::Right };
        let (headings, alignments) =
            columns.into_iter().map(|(heading, unit)| (heading, alignment(unit))).unzip();
        Self { alignments, lines: vec![headings] }
    }

    /// Adds a row with a cell for each column.
    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.lines.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| self.lines.iter().map(|line| measure_text_width(&line[column])).max();
        let widths: Vec<usize> = (0..self.alignments.len()).filter_map(width).collect();
        for line in &self.lines {
            let cells = line.iter().zip(&widths).zip(&self.alignments);
            let cells: Vec<_> =
                cells.map(|((cell, &width), &side)| pad_str(cell, width, side, None)).collect();
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}
