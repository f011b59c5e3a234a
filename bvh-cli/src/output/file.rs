//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

/// Names for a file that this process was handed open. It is added to, like a pipe.
const DESCRIPTORS: [&str; 5] =
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];

/// A file to be written once the work has succeeded. Until then an old file of that name is untouched.
#[derive(Clone, Debug)]
pub(crate) struct OutputFile {
    pub path: PathBuf,
    /// The file to replace, with links followed; `None` for a device, a pipe or a descriptor.
    pub target: Option<PathBuf>,
}

impl OutputFile {
    /// Refuses a path that plainly cannot be written, before time is spent on its contents.
    pub fn new(path: &Path) -> Result<Self> {
        let name = || path.display().to_string();
        let names_folder = path.is_dir() || name().ends_with(std::path::is_separator);
        ensure!(!names_folder, "{}: this is a folder, where a file name is needed", name());
        let is_device = fs::metadata(path).is_ok_and(|old| !old.is_file());
        let target = if is_device { None } else { follow(path.to_owned()).with_context(name)? };
        Ok(Self { path: path.to_owned(), target })
    }

    /// Replaces the file with `bytes` in one step.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = match &self.target {
            Some(target) => replace(target, bytes),
            None if self.is_standard_output() => return super::print(bytes),
            None => File::options().append(true).open(&self.path).and_then(|mut file| file.write_all(bytes)),
        };
        written.with_context(|| format!("{}: cannot write the file", self.path.display()))
    }

    /// Whether this is where results are printed.
    pub fn is_standard_output(&self) -> bool {
        ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new).contains(&&*self.path)
            || identity(&self.path).is_some_and(|file| Handle::stdout().is_ok_and(|stdout| stdout == file))
    }
}

/// What tells a regular file from all others, however it is named. Nothing else is opened, as a pipe would block.
pub(crate) fn identity(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Where `path` leads, whether or not a file is there yet; `None` if that is a descriptor.
fn follow(mut path: PathBuf) -> Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    for _ in 0..MAX_LINKS {
        if DESCRIPTORS.iter().any(|start| path.starts_with(start)) {
            return Ok(None);
        }
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        match fs::read_link(&path) {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(Some(folder.canonicalize()?.join(path.file_name().unwrap_or_default()))),
        }
    }
    anyhow::bail!("its links form a loop")
}

fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    let mut draft =
        tempfile::Builder::new().prefix(".bvh-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    Ok(draft.persist(target).map(drop)?)
}
