//! Where results and messages go: files that appear whole or not at all, standard output and standard error.

mod file;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) use file::{OutputFile, identity};

/// Writes results to standard output.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()).context("cannot write to standard output")
}

/// Whether the reader of our output has gone, which is no failure of ours.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Writes one line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "bvh: {}", printable(&message.to_string()));
}

/// Whether a terminal obeys `c`, or reorders or breaks the text around it.
pub(crate) fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with such characters escaped, so that a file name cannot steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if steers(c) { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// A bar over `steps` steps, drawn only if standard error is a terminal, and cleared when dropped. With no
/// steps there is none.
pub(crate) fn progress(what: impl Into<String>, steps: usize) -> ProgressBar {
    if steps == 0 {
        return ProgressBar::hidden();
    }
    styled(ProgressBar::new(steps as u64), "{msg} {wide_bar} {percent:>3}%", &what.into())
}

/// Like [`progress`], for steps whose number is not known.
pub(crate) fn counter(what: &str) -> ProgressBar {
    styled(ProgressBar::no_length(), "{human_pos} {msg}", what)
}

fn styled(bar: ProgressBar, template: &str, what: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_message(printable(what)).with_finish(ProgressFinish::AndClear)
}
