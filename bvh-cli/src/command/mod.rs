//! The command line, with a file for each command.

mod access;
mod bake;
mod bench;
mod cast;
mod collide;
mod compare;
mod inspect;
mod memory;
mod nearest;
mod render;
mod verify;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use bvh_core::VectorLevel;
use clap::{CommandFactory, Parser, Subcommand};

use crate::files::Reach;
use crate::report::{self, Stats};
use crate::{output, table};
use access::{Access, Kind};
pub use memory::Allocator;

/// The help of every command's `SCENE`.
const SCENE: &str = "A mesh file (OBJ, PLY, STL, OFF, glTF, GLB), a baked .bvh image, or a built-in scene: \
                     room, knot, sphere, terrain, soup, plain or city, with a size if you like (terrain:2m)";

/// Benchmarks, pictures and diagnoses of bounding volume hierarchies
#[derive(Parser)]
#[command(
    name = "bvh",
    version,
    after_help = "Examples:
  bvh bench                          all benchmarks on built-in scenes
  bvh bench build --scene level.glb  which builder suits a level
  bvh inspect level.glb              how big its tree is, and what slows it
  bvh render level.glb -o level.png --view steps
  bvh bake level.glb -o level.bvh --intent small-chip --scalar fixed"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The number of threads [default: all cores]
    #[arg(long, global = true, help_heading = "General options", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The vector instructions to use: plain, sse2, sse4.2, avx2, avx512 or neon [default: the best]
    #[arg(long, global = true, help_heading = "General options", value_name = "LEVEL")]
    vector: Option<String>,
    /// Write the library's times and visit counts to this file, as JSON
    #[arg(long, global = true, help_heading = "General options", value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Let a glTF scene that you trust read buffers outside its own folder
    #[arg(long, global = true, help_heading = "General options")]
    allow_outside_files: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Time rays, builds and collision frames, and check their answers
    Bench(bench::Bench),
    /// Ray-trace a picture of a scene or of its tree
    Render(render::Render),
    /// Find the closest hit, or any hit, of each ray in a table
    Cast(cast::Cast),
    /// Find the closest point of a scene to each point in a table
    Nearest(nearest::Nearest),
    /// Replay a table of moving boxes, and print when pairs begin and end
    Collide(collide::Collide),
    /// Validate a scene's tree, print its figures and say what would help
    Inspect(inspect::Inspect),
    /// Check a scene's tree and its answers against brute force
    Verify(verify::Verify),
    /// Write an image that firmware queries in place
    Bake(bake::Bake),
    /// Set saved benchmark runs side by side
    Compare(compare::Compare),
    /// Print a script that completes the command in a shell
    #[command(after_help = "Example:\n  source <(bvh completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command with this process's arguments.
pub fn main() -> ExitCode {
    match Arguments::read().run() {
        Err(error) if !output::is_closed_pipe(&error) => {
            output::tell(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

impl Command {
    /// The names that are read, which need not all be files.
    fn inputs(&self) -> Vec<&Path> {
        let inputs: Vec<&PathBuf> = match self {
            Self::Bench(command) => command.scenes.iter().chain(&command.boxes).collect(),
            Self::Render(command) => vec![&command.scene],
            Self::Cast(command) => vec![&command.scene, &command.rays],
            Self::Nearest(command) => vec![&command.scene, &command.points],
            Self::Collide(command) => vec![&command.boxes],
            Self::Inspect(command) => vec![&command.scene],
            Self::Verify(command) => vec![&command.scene],
            Self::Bake(command) => vec![&command.scene],
            Self::Compare(command) => command.runs.iter().collect(),
            Self::Completions { .. } => Vec::new(),
        };
        inputs.into_iter().map(PathBuf::as_path).collect()
    }
}

impl Arguments {
    /// A complaint quotes the arguments, so it is made from printable ones.
    fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let printable =
                std::env::args_os().map(|argument| output::printable(&argument.to_string_lossy()));
            Self::try_parse_from(printable).err().unwrap_or(error).exit()
        })
    }

    fn run(self) -> Result<()> {
        self.vector.as_deref().map(select_vector_level).transpose()?;
        let inputs = self.command.inputs();
        memory::blame(&inputs.iter().copied().map(table::name).collect::<Vec<_>>());
        let reach = if self.allow_outside_files { Reach::Anywhere } else { Reach::Folder };
        let access = &mut Access::new(&inputs, reach)?;
        let stats_file = self.stats.map(|path| access.output(&path, Kind::Stats)).transpose()?;
        let stats = &mut Stats::new(stats_file.is_some());
        memory::start_threads(self.threads.map(usize::from))?;
        match self.command {
            Command::Bench(command) => command.run(access, stats),
            Command::Render(command) => command.run(access, stats),
            Command::Cast(command) => command.run(access, stats),
            Command::Nearest(command) => command.run(access, stats),
            Command::Collide(command) => command.run(stats),
            Command::Inspect(command) => command.run(access, stats),
            Command::Verify(command) => command.run(access, stats),
            Command::Bake(command) => command.run(access, stats),
            Command::Compare(command) => command.run(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "bvh", &mut script);
                output::print(script)
            }
        }?;
        stats_file.map_or(Ok(()), |file| file.write(report::json(stats)?.as_bytes()))
    }
}

fn select_vector_level(name: &str) -> Result<VectorLevel> {
    let simplified = |name: &str| name.to_lowercase().replace(['.', '-', '_'], "");
    match VectorLevel::available().find(|level| simplified(&level.to_string()) == simplified(name)) {
        Some(level) => Ok(level.select()),
        None => {
            let names: Vec<_> = VectorLevel::available().map(|level| level.to_string()).collect();
            bail!("--vector {name}: this processor has only {}", names.join(", "))
        }
    }
}
