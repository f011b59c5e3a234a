//! The benchmark suite on both scalars.
#![no_std]
#![no_main]

use bvh_suite::board::{self, Scale};

programs::main!(|machine| board::run_both(machine, Scale::STANDARD, &mut [0; Scale::STANDARD_BYTES]).ok());
