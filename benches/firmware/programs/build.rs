//! Shows the linker the memory map of the emulated board.

use std::env;

fn main() -> Result<(), env::VarError> {
    let (folder, architecture) = (env::var("CARGO_MANIFEST_DIR")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    println!("cargo::rerun-if-changed=memory");
    println!("cargo::rustc-link-search={folder}/memory/{architecture}");
    println!("cargo::rustc-check-cfg=cfg(microbit)");
    if env::var("TARGET")?.starts_with("thumbv6m") {
        println!("cargo::rustc-cfg=microbit");
    }
    Ok(())
}
