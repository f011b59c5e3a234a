//! Images with forged words and a good checksum: each is refused, or answers queries.
#![no_main]

use bvh_core::I16F16;
use bvh_tests::replay::{Choices, forged_image};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices::new(bytes);
    if choices.flag() {
        forged_image::<f32>(&mut choices)
    } else {
        forged_image::<I16F16>(&mut choices)
    };
});
