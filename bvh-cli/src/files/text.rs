//! Lines, words and numbers of the text formats.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use glam::DVec3;

/// Bytes as text: UTF-8 unless a byte-order mark says otherwise. Stray bytes become U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The length of the first line, and where the second starts. A line ends in LF, CR LF or CR.
pub(crate) fn first_line(bytes: &[u8]) -> (usize, usize) {
    match memchr::memchr2(b'\n', b'\r', bytes) {
        Some(end) if bytes[end..].starts_with(b"\r\n") => (end, end + 2),
        Some(end) => (end, end + 1),
        None => (bytes.len(), bytes.len()),
    }
}

/// The lines of a text that hold more than a `#` comment, trimmed and without the comment.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    /// The lines of `text`, which follows `lines_before` others in its file.
    pub fn new(text: &'a str, lines_before: usize) -> Self {
        Self { rest: text, number: lines_before }
    }

    /// The number of the line given last, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The very next line, which may be empty.
    #[inline]
    pub fn next_even_if_empty(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let bytes = self.rest.as_bytes();
        let mut ends = memchr::memchr3_iter(b'\n', b'\r', b'#', bytes);
        // Microsoft's C library writes NaN and infinity like `-1.#IND` and `1.#INF`.
        let end =
            ends.find(|&at| !matches!(bytes[at.saturating_sub(2)..], [b'1', b'.', b'#', b'A'..=b'Z', ..]));
        let end = end.unwrap_or(bytes.len());
        // Joining two files leaves a byte-order mark in the middle; DOS ends a file with Ctrl-Z.
        let padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\x1a' | '\0');
        let line = self.rest[..end].trim_matches(padding);
        let rest_of_line = if bytes.get(end) == Some(&b'\n') { 1 } else { first_line(&bytes[end..]).1 };
        self.rest = &self.rest[end + rest_of_line..];
        self.number += 1;
        Some(line)
    }

    /// Runs `read`, and names in any error the line that it had reached.
    pub fn locate<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        read(&mut self).with_context(|| format!("line {}", self.number))
    }

    /// Refuses numbers after the last record, which mean that the header's counts are wrong.
    pub fn expect_end(&mut self) -> Result<()> {
        if self.any(|line| line.starts_with(|first: char| first.is_ascii_digit() || first == '-')) {
            bail!("there is more data than the header declares");
        }
        Ok(())
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        std::iter::from_fn(|| self.next_even_if_empty()).find(|line| !line.is_empty())
    }
}

/// The start of `word` in quotes, safe to print.
pub(crate) fn quoted(word: &str) -> String {
    const SHOWN: usize = 40;
    let start: String = word.chars().take(SHOWN).collect();
    format!("`{}{}`", start.escape_debug(), if start.len() < word.len() { "..." } else { "" })
}

/// The next three words as a position.
pub(super) fn position<'a>(words: &mut impl Iterator<Item = &'a str>) -> Result<DVec3> {
    let mut coordinate = || -> Result<f64> {
        let word = words.next().context("a vertex needs three coordinates")?;
        match word.parse::<f64>() {
            Ok(value) if (value as f32).is_finite() => Ok(value),
            Ok(_) => bail!("the coordinate {} is not a finite 32-bit number", quoted(word)),
            Err(_) => bail!("the coordinate {} is not a number", quoted(word)),
        }
    };
    Ok(DVec3::new(coordinate()?, coordinate()?, coordinate()?))
}

/// The next word as a whole number that is not negative.
pub(super) fn count<'a>(words: &mut impl Iterator<Item = &'a str>, what: &str) -> Result<u64> {
    let word = words.next().with_context(|| format!("{what} is missing"))?;
    word.parse().ok().with_context(|| format!("{what} {} is not a whole number from 0 up", quoted(word)))
}
