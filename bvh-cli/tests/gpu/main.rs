//! `--device gpu` against the CPU. Without an adapter these are listed as ignored, unless `BVH_REQUIRE_GPU` is set.

mod answers;
#[allow(dead_code, reason = "shared with the command's other tests")]
#[path = "../command/folder.rs"]
mod folder;
mod reports;
#[path = "../command/scenes.rs"]
mod scenes;

use bvh_gpu::{Error, Gpu};
use folder::Folder;
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&Folder));

/// Lists functions as [`Test`]s.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$((stringify!($test), $test)),*];
    };
}
use tests;

fn main() {
    let is_skipped = std::env::var_os("BVH_REQUIRE_GPU").is_none()
        && Gpu::request().is_err_and(|error| error == Error::NoAdapter);
    let trials = [answers::TESTS, reports::TESTS].concat().into_iter().map(|(name, test)| {
        let run = move || {
            test(&Folder::named(&format!("gpu-{name}")));
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(is_skipped)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
