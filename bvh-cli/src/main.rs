//! The `bvh` command.

fn main() {}
