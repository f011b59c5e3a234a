//! The cells of one row, as numbers.

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;

use crate::files::text::quoted;

/// A column of a table, or the name of one that it lacks.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub name: &'static str,
    pub(super) index: Option<usize>,
}

pub(crate) struct Row<'a> {
    pub(super) record: &'a StringRecord,
    pub(super) decimal_comma: bool,
    /// The line that the row starts on, from 1.
    pub line: u64,
}

impl Row<'_> {
    /// Whether the row holds nothing, or a `#` comment with no cells after it.
    pub(super) fn is_blank(&self) -> bool {
        let mut cells =
            self.record.iter().map(|cell| cell.trim_matches(|c: char| c.is_whitespace() || c == '\x1a'));
        cells.next().is_none_or(|first| first.is_empty() || first == "#" || first.starts_with("# "))
            && cells.all(str::is_empty)
    }

    pub(super) fn check_width(&self, columns: usize) -> Result<()> {
        let cells = self.record.len();
        ensure!(
            cells <= columns || self.record.iter().skip(columns).all(|cell| cell.trim().is_empty()),
            "the row has {cells} cells, but the header has {columns}"
        );
        Ok(())
    }

    /// The cell's text, unless the row ends before it.
    fn cell(&self, column: Column) -> Option<&str> {
        self.record.get(column.index?).map(str::trim)
    }

    /// Whether the cell is there and empty.
    pub fn is_empty(&self, column: Column) -> bool {
        self.cell(column) == Some("")
    }

    /// The number in a cell that may be empty. It may be infinite, but is never NaN.
    pub fn optional_number(&self, column: Column) -> Result<Option<f64>> {
        let Some(cell) = self.cell(column).filter(|cell| !cell.is_empty()) else { return Ok(None) };
        let name = column.name;
        ensure!(
            !(self.decimal_comma && cell.contains('.')),
            "{name} is {}, but other cells have a decimal comma; use one or the other",
            quoted(cell)
        );
        let typeset = || {
            let plain = cell.replace('−', "-").replace('∞', "inf");
            if self.decimal_comma { plain.replace(',', ".") } else { plain }.parse()
        };
        match cell.parse::<f64>().or_else(|_| typeset()) {
            Ok(number) if !number.is_nan() => Ok(Some(number)),
            _ if cell.contains(',') => {
                bail!("{name} is {}; write it with a decimal point and no thousands separator", quoted(cell))
            }
            _ => bail!("{name} is {}, which is not a number", quoted(cell)),
        }
    }

    /// The finite number in a cell.
    pub fn number(&self, column: Column) -> Result<f64> {
        let name = column.name;
        let number =
            self.optional_number(column)?.with_context(|| format!("there is no value for {name}"))?;
        ensure!(number.is_finite(), "{name} is {number}, but it must be finite");
        Ok(number)
    }

    /// The whole number from 0 to `max` in a cell. Spreadsheets may write it like `12.0`.
    pub fn whole_number(&self, column: Column, max: u64) -> Result<u64> {
        let plain = self.cell(column).and_then(|cell| cell.parse().ok());
        if let Some(number) = plain.filter(|&number| number <= max) {
            return Ok(number);
        }
        let number = self.number(column)?;
        ensure!(
            number as u64 as f64 == number && number as u64 <= max,
            "{} is {number}, but it must be a whole number from 0 to {max}",
            column.name
        );
        Ok(number as u64)
    }

    /// A cell that holds 0 or 1, or a spreadsheet's FALSE or TRUE. Empty is false.
    pub fn flag(&self, column: Column) -> Result<bool> {
        match self.cell(column).unwrap_or_default() {
            "" => Ok(false),
            word if word.eq_ignore_ascii_case("false") => Ok(false),
            word if word.eq_ignore_ascii_case("true") => Ok(true),
            _ => Ok(self.whole_number(column, 1)? == 1),
        }
    }
}
