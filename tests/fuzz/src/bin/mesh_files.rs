//! Every mesh reader on the same bytes: each refuses them, or gives a mesh that keeps its promises.
#![no_main]

use std::path::Path;

use bvh_cli::files;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["a.obj", "a.ply", "a.stl", "a.off", "a.glb"] {
        if name == "a.glb" && may_name_a_file(bytes) {
            continue;
        }
        let Ok(model) = files::parse(bytes, Path::new(name)) else { continue };
        let triangles = model.triangle_count();
        assert!(triangles > 0);
        // A few bytes can rightly ask for millions of instances.
        if triangles < 10_000
            && let Ok(mesh) = model.flatten()
        {
            assert_eq!(mesh.triangles.len() as u64, triangles);
            assert!(mesh.vertices.iter().all(|vertex| vertex.as_vec3().is_finite()));
            assert!(
                mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < mesh.vertices.len())
            );
        }
    }
});

/// Whether glTF might refer to a buffer outside itself. The fuzzer is to read no file that it makes up a name for.
fn may_name_a_file(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.contains("\\u") || text.matches("\"uri\"").count() != text.matches("\"uri\":\"data:").count()
}
