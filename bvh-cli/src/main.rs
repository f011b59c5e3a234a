//! The `bvh` command.

use bvh_cli::command;

#[global_allocator]
static ALLOCATOR: command::Allocator = command::Allocator;

fn main() -> std::process::ExitCode {
    command::main()
}
