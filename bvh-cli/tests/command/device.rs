//! `--device`, where no adapter is needed.

use crate::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("rays.csv", "ox,oy,oz,dx,dy,dz\n1,1,5,0,0,-1\n");
    folder
}

#[test]
fn the_cpu_is_in_every_build() {
    assert_eq!(folder().run_quietly("cast sheets.obj rays.csv --device cpu"), "ray,t,triangle\n0,3.0,1\n");
}

#[test]
fn a_missing_gpu_gets_one_message() {
    let (folder, cause) = (folder(), if cfg!(feature = "gpu") { "no GPU adapter" } else { "--features gpu" });
    for command in ["cast sheets.obj rays.csv", "render sheets.obj -o out.png", "bench"] {
        let mut command = folder.command(&format!("{command} --device gpu"));
        // wgpu is built without this backend.
        crate::assert_failed(command.env("WGPU_BACKEND", "noop"), &[cause, "--device cpu"]);
    }
}

#[test]
fn what_a_gpu_cannot_do_is_refused() {
    let folder = folder();
    for (command, cause) in [
        ("cast sheets.obj rays.csv --mode single", "only in batches"),
        ("cast sheets.obj rays.csv --scalar fixed", "only in f32"),
        ("nearest sheets.obj rays.csv", "no closest points"),
        ("bench collide", "only `bench rays`"),
        ("bench rays queries", "only `bench rays`"),
        ("bench city", "only `bench rays`"),
        ("bench --workload swarm", "only `bench rays`"),
    ] {
        folder.assert_refused(&format!("{command} --device gpu"), &[cause]);
    }
}
