//! Tells the crate when it is not optimised, and refuses a PlayStation build that would be wrong on the hardware.

use std::env;

/// The R3000A does not wait for a load. LLVM knows that, but not when it fills a branch's delay slot.
const PLAYSTATION_FLAG: &str = "-disable-mips-delay-filler";

fn main() {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(precompiled, bvh_no_simd, bvh_small_stack, bvh_small_code)");
    if setting("PROFILE") == "debug" {
        println!("cargo::rustc-cfg=precompiled");
    }
    if setting("OPT_LEVEL") == "0" {
        // Every intermediate vector would get a stack slot, megabytes in all.
        println!("cargo::rustc-cfg=bvh_no_simd");
    } else if setting("TARGET") == "mipsel-sony-psx"
        && !setting("CARGO_ENCODED_RUSTFLAGS").contains(PLAYSTATION_FLAG)
    {
        println!(
            "cargo::error=add -Cllvm-args={PLAYSTATION_FLAG} to rustflags, or the PlayStation will read registers before they are loaded"
        );
    }
}
