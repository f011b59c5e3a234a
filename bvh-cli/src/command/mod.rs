//! The command line, with a file for each command.

mod bake;
mod bench;
mod cast;
mod collide;
mod compare;
mod inspect;
mod nearest;
mod render;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use bvh_core::VectorLevel;
use clap::{CommandFactory, Parser, Subcommand};

use crate::output::{self, OutputFile};
use crate::report::{self, Stats};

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
    match Arguments::parse().run() {
        Err(error) if !output::is_closed_pipe(&error) => {
            output::tell(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

impl Arguments {
    fn run(self) -> Result<()> {
        self.vector.as_deref().map(select_vector_level).transpose()?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.use_current_thread().build_global().context("cannot start the threads")?;
        let stats_file = self.stats.as_deref().map(OutputFile::new).transpose()?;
        let stats = &mut Stats::new(stats_file.is_some());
        match self.command {
            Command::Bench(command) => command.run(stats),
            Command::Render(command) => command.run(stats),
            Command::Cast(command) => command.run(stats),
            Command::Nearest(command) => command.run(stats),
            Command::Collide(command) => command.run(stats),
            Command::Inspect(command) => command.run(stats),
            Command::Verify(command) => command.run(stats),
            Command::Bake(command) => command.run(stats),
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
