//! A table's text, a stretch of whole rows at a time.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::files::{self, limits};

const STRETCH_BYTES: usize = 4 << 20;

/// The text that has not been handed out yet.
pub(super) struct Input {
    /// `None` once all has been read.
    source: Option<Box<dyn Read + Send + Sync>>,
    /// UTF-8, whose last character may be cut.
    pub pending: Vec<u8>,
}

impl Input {
    /// The file at `path`, or standard input for `-`, with its start [pending](Self::pending).
    pub fn open(path: &Path) -> Result<Self> {
        let bytes: Box<dyn Read + Send + Sync> =
            if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(files::open(path)?) };
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(bytes);
        let mut this = Self { source: Some(Box::new(text)), pending: Vec::new() };
        this.read(STRETCH_BYTES).map(|()| this)
    }

    pub fn is_finished(&self) -> bool {
        self.source.is_none() && self.pending.is_empty()
    }

    /// The next rows. The line end of the last is left for the next call, so that CR LF is never parted.
    pub fn stretch(&mut self, separator: u8) -> Result<String> {
        self.read(STRETCH_BYTES.saturating_sub(self.pending.len()))?;
        let end = loop {
            if self.source.is_none() {
                break self.pending.len();
            }
            match whole_rows(&self.pending, separator) {
                0 => self.read(limits::ROW_BYTES.check(self.pending.len() as u64)?)?,
                end => break end,
            }
        };
        let rest = self.pending.split_off(end);
        Ok(String::from_utf8(std::mem::replace(&mut self.pending, rest))?)
    }

    fn read(&mut self, bytes: usize) -> Result<()> {
        let Some(source) = &mut self.source else { return Ok(()) };
        self.pending.reserve_exact(bytes);
        if source.take(bytes as u64).read_to_end(&mut self.pending).context("cannot read the file")? < bytes {
            self.source = None;
        }
        Ok(())
    }
}

/// The length of the rows that surely end within `text`. A quoted cell may hold a line end.
fn whole_rows(text: &[u8], separator: u8) -> usize {
    let last_row = match memchr::memchr(b'"', text) {
        None => memchr::memrchr2(b'\n', b'\r', text).unwrap_or(0),
        Some(_) => {
            let (mut reader, mut record, mut start) =
                (super::reader(text, separator), csv::ByteRecord::new(), 0);
            while let Ok(true) = reader.read_byte_record(&mut record) {
                start = record.position().map_or(start, csv::Position::byte);
            }
            start as usize
        }
    };
    text[..last_row].iter().rposition(|byte| !matches!(byte, b'\n' | b'\r')).map_or(0, |last| last + 1)
}
