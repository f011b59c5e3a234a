//! Where results and messages go: files that appear whole or not at all, standard output and standard error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A file to be written once the work has succeeded. Until then an old file of that name is untouched.
#[derive(Clone, Debug)]
pub(crate) struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Refuses a path that plainly cannot be written, before time is spent on its contents.
    pub fn new(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "{}: there is no folder {}", path.display(), folder.display());
        ensure!(!path.is_dir(), "{}: this is a folder, where a file name is needed", path.display());
        Ok(Self { path: path.to_owned() })
    }

    /// Replaces the file with `bytes` in one step.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.replace(bytes).with_context(|| format!("{}: cannot write the file", self.path.display()))
    }

    fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let old = fs::metadata(&self.path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A device or a pipe must be written to, not replaced.
            return fs::write(&self.path, bytes);
        }
        let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        let draft = target.with_file_name(format!(".bvh-{}.tmp", std::process::id()));
        let mut file = File::create_new(&draft)?;
        let written = file.write_all(bytes).and_then(|()| {
            old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            drop(file);
            fs::rename(&draft, &target)
        });
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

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

/// `text` with its control characters escaped, so that a file name cannot steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// A bar over `steps` steps, drawn only if standard error is a terminal, and cleared when dropped. With no
/// steps there is none.
pub(crate) fn progress(what: impl Into<String>, steps: usize) -> ProgressBar {
    if steps == 0 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%");
    ProgressBar::new(steps as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(printable(&what.into()))
        .with_finish(ProgressFinish::AndClear)
}
