//! Which files a run may read and replace. All is checked before the work starts.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use same_file::Handle;

use crate::files::{self, Reach, text};
use crate::output::{OutputFile, identity};
use crate::scene::Source;
use crate::table;

/// What a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Mesh,
    Table,
    Image,
    Picture,
    Stats,
    SavedRun,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Mesh => "a mesh",
            Self::Table => "a table",
            Self::Image => "a baked image",
            Self::Picture => "a picture",
            Self::Stats => "statistics",
            Self::SavedRun => "a saved run",
        }
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "csv" | "tsv" => Some(Self::Table),
            other => files::EXTENSIONS.contains(&other).then_some(Self::Mesh),
        }
    }

    fn of_start(bytes: &[u8]) -> Option<Self> {
        let text = text::decode(bytes);
        let starts = |starts: &[&str]| starts.iter().any(|start| text.trim_start().starts_with(start));
        let is_json_with = |key: &str| starts(&["{"]) && text.contains(&format!("\"{key}\""));
        let is_obj_vertex =
            |line: &str| line.strip_prefix("v ").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        let signs = [
            (Self::Image, bytes.starts_with(&bvh_core::image::MAGIC)),
            (Self::Picture, bytes.starts_with(b"\x89PNG")),
            (Self::SavedRun, text.contains("\"benchmark\":") || text.contains(",benchmark,")),
            (Self::Stats, is_json_with("nodes_visited")),
            (Self::Mesh, starts(&["ply", "glTF", "solid", "OFF"]) || is_json_with("asset")),
            (Self::Mesh, text.lines().any(is_obj_vertex)),
        ];
        signs
            .into_iter()
            .find(|sign| sign.1)
            .map(|sign| sign.0)
            .or_else(|| table::is_table(&text).then_some(Self::Table))
    }

    /// What writing `file` would destroy, if that can be told.
    fn replaced_by(file: &OutputFile) -> Option<Self> {
        let (target, mut start) = (file.target.as_ref()?, Vec::new());
        target.metadata().ok().filter(|old| old.len() > 0)?;
        let _unreadable = File::open(target).and_then(|old| old.take(1 << 14).read_to_end(&mut start));
        Self::of_start(&start).or(Self::of_name(target)).or(Self::of_name(&file.path))
    }
}

/// The inputs and outputs of a run, which must all be different files.
pub(super) struct Access {
    inputs: Vec<PathBuf>,
    outputs: Vec<OutputFile>,
    reach: Reach,
}

impl Access {
    pub fn new(inputs: &[&Path], reach: Reach) -> Result<Self> {
        let this = Self { inputs: inputs.iter().map(PathBuf::from).collect(), outputs: Vec::new(), reach };
        this.protect(&this.inputs).map(|()| this)
    }

    /// Claims a file that is to hold `kind`. This must come before any scene is opened.
    pub fn output(&mut self, path: &Path, kind: Kind) -> Result<OutputFile> {
        let (file, name) = (OutputFile::new(path)?, path.display());
        let is_same = |other: &&OutputFile| {
            (file.target.is_some() && other.target == file.target)
                || is_file(&other.path, identity(path).as_ref())
        };
        if let Some(other) = self.outputs.iter().find(is_same) {
            bail!("{name}: another output, {}, is the same file; give each its own", other.path.display());
        }
        if file.target.is_some() {
            let is_printed_to =
                [Handle::stdout(), Handle::stderr()].iter().any(|to| is_file(path, to.as_ref().ok()));
            ensure!(!is_printed_to, "{name}: the command prints to this file too; give each output its own");
        }
        self.outputs.push(file.clone());
        self.protect(&self.inputs)?;
        if let Some(old) = Kind::replaced_by(&file).filter(|&old| old != kind) {
            bail!("{name}: this is {}, which {} would replace; name another file", old.name(), kind.name());
        }
        Ok(file)
    }

    /// Opens a scene, and protects the files that it names.
    pub fn scene(&self, path: &Path) -> Result<Source> {
        let source = Source::open(path, self.reach)?;
        self.protect(source.buffers())?;
        source.announce();
        Ok(source)
    }

    /// Refuses an input that is an output too. `-` is standard input.
    fn protect(&self, inputs: &[PathBuf]) -> Result<()> {
        for input in inputs {
            let file = if input == Path::new("-") { Handle::stdin().ok() } else { identity(input) };
            let Some(file) = file.filter(|file| file.as_file().metadata().is_ok_and(|it| it.is_file()))
            else {
                continue;
            };
            let input = table::name(input);
            if let Some(output) = self.outputs.iter().find(|output| is_file(&output.path, Some(&file))) {
                bail!(
                    "{}: this output would replace an input, {input}; name another file",
                    output.path.display()
                );
            }
            ensure!(Handle::stdout().ok() != Some(file), "{input}: this input is standard output too");
        }
        Ok(())
    }
}

fn is_file(path: &Path, file: Option<&Handle>) -> bool {
    file.is_some() && identity(path).as_ref() == file
}
