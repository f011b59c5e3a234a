//! Compiles the drivers of the C and C++ peers. A peer that does not compile is left out, by name.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() {
    println!("cargo::rerun-if-changed=native");
    for (peer, outcome) in [("tinybvh", tinybvh()), ("bullet", bullet()), ("box3d", box3d())] {
        println!("cargo::rustc-check-cfg=cfg({peer})");
        match outcome {
            Ok(()) => println!("cargo::rustc-cfg={peer}"),
            Err(error) => println!("cargo::warning={peer} will be skipped: {error}"),
        }
    }
}

fn tinybvh() -> Outcome {
    let headers = source_of("tinybvh-rs")?.join("ffi/tinybvh");
    Ok(compiler()
        .cpp(true)
        .std("c++20")
        .include(headers)
        .file("native/tinybvh.cpp")
        .try_compile("tinybvh_driver")?)
}

fn bullet() -> Outcome {
    let headers = pkg_config::Config::new().cargo_metadata(false).probe("bullet")?.include_paths;
    compiler().cpp(true).includes(headers).file("native/bullet.cpp").try_compile("bullet_driver")?;
    pkg_config::probe_library("bullet")?;
    Ok(())
}

fn box3d() -> Outcome {
    let root = source_of("box3d-sys")?.join("vendor/box3d");
    let folders = [root.join("include"), root.join("src")];
    compiler()
        .cpp(true)
        .std("c++20")
        .includes(&folders)
        .file("native/box3d.cpp")
        .try_compile("box3d_driver")?;
    let sources = ["dynamic_tree.c", "table.c", "core.c", "aabb.c", "math_functions.c", "timer.c"];
    let sources = sources.map(|file| root.join("src").join(file));
    Ok(compiler().std("gnu17").includes(&folders).files(sources).try_compile("box3d")?)
}

fn compiler() -> cc::Build {
    let mut build = cc::Build::new();
    build.opt_level(3).define("NDEBUG", None).flag_if_supported("-march=native").warnings(false);
    build
}

/// The folder that Cargo unpacked a dependency into.
fn source_of(package: &str) -> Outcome<PathBuf> {
    let output = Command::new(env::var("CARGO")?).args(["metadata", "--format-version=1"]).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest =
        packages.find(|found| found["name"] == package).and_then(|found| found["manifest_path"].as_str());
    Ok(PathBuf::from(manifest.ok_or("its source is not among the dependencies")?).with_file_name(""))
}
