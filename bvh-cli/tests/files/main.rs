//! The mesh readers, on files as exporters and people write them.

mod gltf;
mod text_formats;

use std::path::Path;

use bvh_cli::files::{self, Model};

type Corners = [[f64; 3]; 3];

/// The triangle (0,0,z), (4,0,z), (0,4,z).
fn at_height(z: f64) -> Corners {
    [[0.0, 0.0, z], [4.0, 0.0, z], [0.0, 4.0, z]]
}

fn model(name: &str, bytes: impl AsRef<[u8]>) -> Model {
    files::parse(bytes.as_ref(), Path::new(name)).unwrap_or_else(|error| panic!("{name}: {error:#}"))
}

fn triangles(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Corners> {
    let mesh = model(name, bytes).flatten().unwrap().map(|vertex| vertex.to_array());
    (0..mesh.triangles.len()).map(|triangle| mesh.corners(triangle)).collect()
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, expected: &str) {
    let message = format!("{:#}", files::parse(bytes.as_ref(), Path::new(name)).unwrap_err());
    assert!(message.contains(expected), "`{message}` lacks `{expected}`");
}

#[test]
fn unknown_and_empty_files_are_refused_by_name() {
    assert_refused("level.fbx", "Kaydara", "`.fbx` is not supported");
    assert_refused("empty.obj", "", "empty");
    assert_refused("cloud.obj", "v 0 0 0\nv 1 1 1\n", "no triangles (skipped 2 points)");
}
