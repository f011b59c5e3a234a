//! Records the target triple, which saved benchmark runs name.

fn main() {
    println!("cargo::rustc-env=BVH_TARGET={}", std::env::var("TARGET").unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
}
