//! Selects the code of a chip with no vectors.

fn main() {
    println!("cargo::rustc-cfg=bvh_no_simd");
    println!("cargo::rustc-cfg=precompiled");
    println!("cargo::rustc-check-cfg=cfg(precompiled, bvh_no_simd, bvh_small_stack, bvh_small_code)");
    println!("cargo::rustc-check-cfg=cfg(feature, values(\"defmt\", \"mint\"))");
}
