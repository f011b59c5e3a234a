//! The tests that need an adapter. Without one they are listed as ignored, unless `BVH_REQUIRE_GPU` is set.

mod agreement;
mod batches;
mod builds;
mod meshes;
mod scenes;
mod seams;
mod shaders;

use bvh_gpu::{Error, Gpu, wgpu};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&Gpu));

/// Lists functions as [`Test`]s.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}
use tests;

/// A device of its own, with no optional feature.
fn open(required_limits: wgpu::Limits) -> Gpu {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu::new(&device, &queue)
}

fn main() {
    let is_skipped = std::env::var_os("BVH_REQUIRE_GPU").is_none()
        && Gpu::request().is_err_and(|error| error == Error::NoAdapter);
    let trials = [meshes::TESTS, scenes::TESTS, seams::TESTS, shaders::TESTS, batches::TESTS, builds::TESTS]
        .concat()
        .into_iter()
        .map(|(name, test)| {
            let run = move || {
                test(&open(wgpu::Limits::default()));
                Ok(())
            };
            Trial::test(name.trim_start_matches("device::"), run).with_ignored_flag(is_skipped)
        });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
