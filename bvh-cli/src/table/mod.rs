//! CSV tables of rays, points and boxes, read as spreadsheets save them and written for scripts.

mod header;
mod row;
mod writer;

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow};
use csv::{ByteRecord, Reader, ReaderBuilder};
use rayon::prelude::*;

use crate::files::{self, text};
use header::Header;
pub(crate) use row::{Column, Row};
pub(crate) use writer::{Cell, Lines, print_rows};

/// The text of a table, and where its columns are.
pub(crate) struct Table {
    name: String,
    text: String,
    header: Header,
    /// Whether numbers are written like `12,5`.
    decimal_comma: bool,
}

impl Table {
    /// Reads the table at `path`, or standard input for `-`, and finds the columns that it must have.
    pub fn open<const N: usize>(path: &Path, required: [&'static str; N]) -> Result<(Self, [Column; N])> {
        let (name, bytes) = match path.to_str() {
            Some("-") => ("standard input".to_owned(), files::read_all(std::io::stdin().lock(), 0)),
            _ => (path.display().to_string(), files::read(path)),
        };
        let mut text = text::decode(&bytes.context(name.clone())?).into_owned();
        let header = Header::find(&text, &required).context(name.clone())?;
        if header.separator == b' ' {
            // Columns are lined up with any number of spaces.
            let rows = text.split_off(header.end);
            for row in rows.split_inclusive('\n') {
                text.extend(row.split(' ').filter(|cell| !cell.is_empty()).flat_map(|cell| [cell, " "]));
                text.pop();
            }
        }
        let mut table = Self { name, text, header, decimal_comma: false };
        let mut columns = required.map(|name| Column { name, index: None });
        for column in &mut columns {
            *column = table.column(column.name)?;
        }
        table.decimal_comma = table.has_decimal_commas(&columns);
        Ok((table, columns))
    }

    /// A column that the table may lack, in which case its cells are empty.
    pub fn column(&self, name: &'static str) -> Result<Column> {
        let index = self.header.position(name).with_context(|| self.name.clone())?;
        Ok(Column { name, index })
    }

    /// Converts every row that is not blank, in order. The error of the first bad row is returned.
    pub fn rows<T: Send>(&self, convert: impl Fn(&Row) -> Result<T> + Sync) -> Result<Vec<T>> {
        let pieces: Vec<_> =
            self.pieces().into_par_iter().map(|piece| self.convert(piece, &convert)).collect();
        let mut rows = Vec::new();
        let count = pieces.iter().flatten().map(Vec::len).sum();
        rows.try_reserve_exact(count)
            .with_context(|| format!("{}: the table does not fit in memory", self.name))?;
        for piece in pieces {
            rows.append(&mut piece?);
        }
        Ok(rows)
    }

    /// Adds the file and line to an error about the row at [`Row::offset`].
    pub fn locate(&self, offset: usize, error: Error) -> Error {
        let bytes = self.text.as_bytes();
        let start = offset + bytes[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let line = 1 + memchr::memchr2_iter(b'\n', b'\r', &bytes[..start]).filter(ends_line).count();
        error.context(format!("{}: line {line}", self.name))
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs of whole rows. A quoted cell may hold a line end, so a table with quotes stays in one piece.
    fn pieces(&self) -> Vec<Range<usize>> {
        let bytes = self.text.as_bytes();
        let has_quotes = memchr::memchr(b'"', &bytes[self.header.end..]).is_some();
        let size = if has_quotes { bytes.len() } else { 1 << 20 };
        let (mut pieces, mut start) = (Vec::new(), self.header.end);
        while start < bytes.len() {
            let cut = (start + size).min(bytes.len());
            let end = cut + text::first_line(&bytes[cut..]).1;
            pieces.push(start..end);
            start = end;
        }
        pieces
    }

    fn convert<T>(&self, piece: Range<usize>, convert: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        let mut reader = reader(&self.text.as_bytes()[piece.clone()], self.header.separator);
        let (mut record, mut rows) = (csv::StringRecord::new(), Vec::new());
        loop {
            let offset = piece.start + reader.position().byte() as usize;
            if !reader.read_record(&mut record).map_err(|error| self.locate(offset, error.into()))? {
                return Ok(rows);
            }
            // The reader takes a quote that is never closed to hold all the rest.
            let end = piece.start + reader.position().byte() as usize;
            if end == self.text.len()
                && record.iter().next_back().is_some_and(|cell| cell.trim_end().contains(['\n', '\r']))
                && !self.text.trim_end().ends_with('"')
            {
                return Err(self.locate(offset, anyhow!("a quote is opened and never closed")));
            }
            let row = Row { record: &record, offset, decimal_comma: self.decimal_comma };
            if !row.is_blank() {
                let converted = row.check_width(self.header.width()).and_then(|()| convert(&row));
                rows.push(converted.map_err(|error| self.locate(offset, error))?);
            }
        }
    }

    /// Whether an early cell can only mean a decimal comma. `1,234` counts where semicolons separate.
    fn has_decimal_commas(&self, columns: &[Column]) -> bool {
        let is_decimal = |cell: &[u8]| {
            let cell = String::from_utf8_lossy(cell);
            let Some((whole, fraction)) = cell.trim().split_once(',') else { return false };
            let digits = whole.trim_start_matches('-');
            let may_be_thousands = fraction.len() == 3 && digits.len() <= 3 && !digits.starts_with('0');
            format!("{whole}.{fraction}").parse::<f64>().is_ok()
                && (self.header.separator == b';' || !may_be_thousands)
        };
        let shows_one =
            |record: ByteRecord| columns.iter().filter_map(|c| record.get(c.index?)).any(is_decimal);
        let body = &self.text.as_bytes()[self.header.end..];
        let mut records = reader(body, self.header.separator).into_byte_records();
        (self.header.separator == b';' && body.contains(&b',') && !body.contains(&b'.'))
            || records.by_ref().take(10_000).flatten().any(shows_one)
    }
}

fn reader(text: &[u8], separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}
