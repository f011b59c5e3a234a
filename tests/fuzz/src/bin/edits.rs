//! Sequences of edits to a tree, against brute force.
#![no_main]

use bvh_core::I16F16;
use bvh_tests::replay::{Choices, tree_edits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices::new(bytes);
    if choices.flag() {
        tree_edits::<f32>(&mut choices)
    } else {
        tree_edits::<I16F16>(&mut choices)
    };
});
