//! Sequences of edits to a tree or a broad phase, against brute force.
#![no_main]

use bvh_core::I16F16;
use bvh_tests::replay::{Choices, broad_phase_edits, tree_edits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices::new(bytes);
    let replays =
        [tree_edits::<f32>, tree_edits::<I16F16>, broad_phase_edits::<f32>, broad_phase_edits::<I16F16>];
    replays[choices.below(replays.len())](&mut choices);
});
