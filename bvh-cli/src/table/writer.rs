//! Result tables on standard output. Numbers take the fewest digits that read back exactly.

use anyhow::Result;
use rayon::prelude::*;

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

/// Prints `header`, and then for each item the row that `write` makes of its number and its answer. Items are
/// answered a burst at a time, so that the answers take little memory.
pub(crate) fn print_rows<T, A: Sync>(
    header: &str,
    items: &[T],
    mut answer: impl FnMut(&[T]) -> Vec<A>,
    write: impl Fn(&mut Lines, usize, &A) + Sync,
) -> Result<()> {
    const PIECE: usize = 1 << 13;
    const BURST: usize = 1 << 20;
    Lines::new(header).print()?;
    let progress = output::progress("answering", if items.len() > BURST { items.len() } else { 0 });
    for (burst, items) in items.chunks(BURST).enumerate() {
        let format = |(piece, answers): (usize, &[A])| {
            let mut line = Lines::default();
            for (number, answer) in (burst * BURST + piece * PIECE..).zip(answers) {
                write(&mut line, number, answer);
                line.end();
            }
            line
        };
        let mut pieces: Vec<Lines> = answer(items).par_chunks(PIECE).enumerate().map(format).collect();
        progress.suspend(|| pieces.iter_mut().try_for_each(Lines::print))?;
        progress.inc(items.len() as u64);
    }
    Ok(())
}
