//! Some whole rows of a table, converted on all threads.

use anyhow::{Error, Result, anyhow};
use csv::ByteRecord;
use rayon::prelude::*;

use super::{Column, Header, Row, reader};
use crate::files::text;

/// An error, and the line that it is about.
type Fault = (u64, Error);

pub(super) struct Stretch<'a> {
    text: String,
    header: &'a Header,
}

impl<'a> Stretch<'a> {
    pub fn new(mut text: String, header: &'a Header) -> Self {
        if header.separator == b' ' {
            // Columns are lined up with any number of spaces.
            for row in std::mem::take(&mut text).split_inclusive('\n') {
                let cells: Vec<&str> = row.split(' ').filter(|cell| !cell.is_empty()).collect();
                text += &cells.join(" ");
            }
        }
        Self { text, header }
    }

    /// Adds the rows, which start on `line`, to `rows`. Gives the line that they end on.
    pub fn convert<T: Send>(
        &self,
        mut line: u64,
        decimal_comma: bool,
        rows: &mut Vec<T>,
        convert: &(impl Fn(&Row) -> Result<T> + Sync),
    ) -> Result<u64, Fault> {
        let numbered = |piece| {
            let next = line + line_ends(piece);
            (piece, std::mem::replace(&mut line, next))
        };
        let pieces: Vec<_> = self.pieces().map(numbered).collect();
        let converted =
            pieces.par_iter().map(|&(piece, line)| self.piece(piece, line, decimal_comma, convert));
        for piece in converted.collect::<Vec<_>>() {
            rows.append(&mut piece?);
        }
        Ok(line)
    }

    /// Runs of whole rows. A quoted cell may hold a line end, so text with quotes stays in one piece.
    fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.text.as_bytes();
        let size = if self.text.contains('"') { rest.len() } else { 1 << 18 };
        std::iter::from_fn(move || {
            let cut = size.min(rest.len());
            rest.split_off(..cut + text::first_line(&rest[cut..]).1).filter(|piece| !piece.is_empty())
        })
    }

    fn piece<T>(
        &self,
        text: &[u8],
        mut line: u64,
        decimal_comma: bool,
        convert: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>, Fault> {
        let mut reader = reader(text, self.header.separator);
        let (mut record, mut rows, mut start) = (csv::StringRecord::new(), Vec::new(), 0);
        loop {
            let end = reader.position().byte() as usize;
            let next = end + text[end..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += line_ends(&text[std::mem::replace(&mut start, next)..next]);
            if !reader.read_record(&mut record).map_err(|error| (line, error.into()))? {
                return Ok(rows);
            }
            // The reader takes a quote that is never closed to hold all the rest.
            if reader.position().byte() as usize == text.len()
                && record.iter().next_back().is_some_and(|cell| cell.trim_end().contains(['\n', '\r']))
                && !text.trim_ascii_end().ends_with(b"\"")
            {
                return Err((line, anyhow!("a quote is opened and never closed")));
            }
            let row = Row { record: &record, line, decimal_comma };
            if !row.is_blank() {
                let converted = row.check_width(self.header.width()).and_then(|()| convert(&row));
                rows.push(converted.map_err(|error| (line, error))?);
            }
        }
    }

    /// Whether an early cell can only mean a decimal comma; `None` if there are no decimals to tell by. `1,234` counts
    /// where semicolons separate.
    pub fn has_decimal_commas(&self, columns: &[Column]) -> Option<bool> {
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
        let records = reader(self.text.as_bytes(), self.header.separator).into_byte_records();
        let has_point = self.text.contains('.');
        let has_comma = (self.header.separator == b';' && self.text.contains(',') && !has_point)
            || records.take(10_000).flatten().any(shows_one);
        (has_comma || has_point).then_some(has_comma)
    }
}

/// A line ends in LF, CR LF or CR.
fn line_ends(text: &[u8]) -> u64 {
    let ends_line = |&at: &usize| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\n', b'\r', text).filter(ends_line).count() as u64
}
