//! The `bvh` command.

fn main() -> std::process::ExitCode {
    bvh_cli::command::main()
}
