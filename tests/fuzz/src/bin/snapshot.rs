//! A damaged snapshot of a broad phase, restored and then edited, updated and queried.
#![no_main]

use bvh_core::I16F16;
use bvh_tests::replay::{Choices, damaged_snapshot};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices::new(bytes);
    let replay = if choices.flag() { damaged_snapshot::<f32> } else { damaged_snapshot::<I16F16> };
    replay(&mut choices);
});
