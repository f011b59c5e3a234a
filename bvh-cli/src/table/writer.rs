//! Result tables on standard output. Numbers take the fewest digits that read back exactly.

use anyhow::Result;
use rayon::prelude::*;

use super::{Row, Table};
use crate::output;

/// A value that needs no quotes in CSV.
pub(crate) trait Cell {
    fn write(self, text: &mut String);
}

macro_rules! cells {
    ($buffer:ty: $($number:ty),*) => {$(
        impl Cell for $number {
            fn write(self, text: &mut String) {
                text.push_str(<$buffer>::new().format(self));
            }
        }
    )*};
}
cells!(itoa::Buffer: u32, u64, usize);
cells!(zmij::Buffer: f32, f64);

/// A number, with the precision that it was found in.
#[derive(Clone, Copy)]
pub(crate) enum Real {
    Single(f32),
    Double(f64),
}

impl Cell for Real {
    fn write(self, text: &mut String) {
        match self {
            Self::Single(value) => value.write(text),
            Self::Double(value) => value.write(text),
        }
    }
}

impl Cell for &'static str {
    fn write(self, text: &mut String) {
        text.push_str(self);
    }
}

impl<T: Cell> Cell for Option<T> {
    fn write(self, text: &mut String) {
        if let Some(value) = self {
            value.write(text);
        }
    }
}

/// Rows that wait to be printed.
#[derive(Default)]
pub(crate) struct Lines(String);

impl Lines {
    pub fn new(header: &str) -> Self {
        Self(format!("{header}\n"))
    }

    pub fn cell(&mut self, value: impl Cell) -> &mut Self {
        value.write(&mut self.0);
        self.0.push(',');
        self
    }

    /// Ends the row.
    pub fn end(&mut self) {
        self.0.pop();
        self.0.push('\n');
    }

    /// Whether it is time to print.
    pub fn is_long(&self) -> bool {
        self.0.len() >= 1 << 16
    }

    pub fn print(&mut self) -> Result<()> {
        output::print(&self.0).map(|()| self.0.clear())
    }
}

/// Prints `header`, and then for each row of `table` the row that `write` makes of its number and its answer. Rows are
/// read and answered a burst at a time, so that a table of any length takes little memory.
pub(crate) fn print_rows<T: Send, A: Sync>(
    header: &str,
    table: &mut Table,
    convert: impl Fn(&Row) -> Result<T> + Sync,
    mut answer: impl FnMut(&[T]) -> Result<Vec<A>>,
    write: impl Fn(&mut Lines, u64, &A) + Sync,
) -> Result<()> {
    const PIECE: usize = 1 << 13;
    const BURST: usize = 1 << 19;
    let (mut items, mut done, progress) = (Vec::new(), 0, output::counter("rows answered"));
    table.read(&mut items, BURST, &convert)?;
    Lines::new(header).print()?;
    while let burst @ 1.. = items.len().min(BURST) {
        let format = |(piece, answers): (usize, &[A])| {
            let mut line = Lines::default();
            for (number, answer) in (done + (piece * PIECE) as u64..).zip(answers) {
                write(&mut line, number, answer);
                line.end();
            }
            line
        };
        let mut pieces: Vec<Lines> =
            answer(&items[..burst])?.par_chunks(PIECE).enumerate().map(format).collect();
        progress.suspend(|| pieces.drain(..).try_for_each(|mut lines| lines.print()))?;
        done += burst as u64;
        if burst == BURST {
            progress.set_position(done);
        }
        items.drain(..burst);
        table.read(&mut items, BURST, &convert)?;
    }
    Ok(())
}
