//! CSV tables of rays, points and boxes, read as spreadsheets save them and written for scripts.

mod header;
mod input;
mod row;
mod stretch;
mod writer;

use std::path::Path;

use anyhow::{Context, Error, Result};
use csv::{Reader, ReaderBuilder};

use header::Header;
use input::Input;
pub(crate) use row::{Column, Row};
use stretch::Stretch;
pub(crate) use writer::{Lines, Real, print_rows};

/// A table that is read as its rows are needed, and where its columns are.
pub(crate) struct Table {
    name: String,
    input: Input,
    header: Header,
    required: Vec<Column>,
    /// The number of the line that the input has reached.
    line: u64,
    /// Whether numbers are written like `12,5`, once a number has shown it.
    decimal_comma: Option<bool>,
}

impl Table {
    /// Opens the table at `path`, or standard input for `-`, and finds the columns that it must have.
    pub fn open<const N: usize>(path: &Path, required: [&'static str; N]) -> Result<(Self, [Column; N])> {
        let name = name(path);
        let mut input = Input::open(path).context(name.clone())?;
        let header =
            Header::find(&String::from_utf8_lossy(&input.pending), &required).context(name.clone())?;
        input.pending.drain(..header.end.min(input.pending.len()));
        let line = header.line as u64 + 1;
        let mut table = Self { name, input, header, required: Vec::new(), line, decimal_comma: None };
        let mut columns = required.map(|name| Column { name, index: None });
        for column in &mut columns {
            *column = table.column(column.name)?;
        }
        table.required = columns.into();
        Ok((table, columns))
    }

    /// A column that the table may lack, in which case its cells are empty.
    pub fn column(&self, name: &'static str) -> Result<Column> {
        let index = self.header.position(name).with_context(|| self.name.clone())?;
        Ok(Column { name, index })
    }

    /// Converts rows that are not blank, in order, until `rows` has `wanted` or more or the table ends. The error of
    /// the first bad row is returned.
    pub fn read<T: Send>(
        &mut self,
        rows: &mut Vec<T>,
        wanted: usize,
        convert: impl Fn(&Row) -> Result<T> + Sync,
    ) -> Result<()> {
        while rows.len() < wanted && !self.input.is_finished() {
            let text = self.input.stretch(self.header.separator);
            let text = text.with_context(|| format!("{}: from line {} on", self.name, self.line))?;
            let stretch = Stretch::new(text, &self.header);
            self.decimal_comma = self.decimal_comma.or_else(|| stretch.has_decimal_commas(&self.required));
            let converted = stretch.convert(self.line, self.decimal_comma == Some(true), rows, &convert);
            self.line = converted.map_err(|(line, error)| self.locate(line, error))?;
        }
        Ok(())
    }

    /// Adds the file and line to an error about the row at [`Row::line`].
    pub fn locate(&self, line: u64, error: Error) -> Error {
        error.context(format!("{}: line {line}", self.name))
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// What messages call the table at `path`.
pub(crate) fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// Whether `start` has the header of a table that the command reads or prints.
pub(crate) fn is_table(start: &str) -> bool {
    let signs = [["ox", "dx"], ["x", "z"], ["frame", "id"], ["frame", "event"], ["ray", "t"], ["ray", "hit"]];
    signs.iter().any(|columns| Header::find(start, columns).is_ok())
}

fn reader(text: &[u8], separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}
