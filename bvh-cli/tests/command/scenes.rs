//! Scenes for the tests, written as files.

use glam::DVec3;
use serde_json::{Value, json};

use crate::Folder;

pub type Triangle = [DVec3; 3];

/// `side` by `side` bumpy squares, each 0.2 wide, from `corner`.
pub fn ground(side: u32, corner: DVec3) -> Vec<Triangle> {
    let at =
        |x: u32, z: u32| corner + DVec3::new(x.into(), f64::from((x * 7 + z * 3) % 4) / 8.0, z.into()) * 0.2;
    let square =
        |(x, z)| [[at(x, z), at(x, z + 1), at(x + 1, z)], [at(x + 1, z), at(x, z + 1), at(x + 1, z + 1)]];
    (0..side).flat_map(|x| (0..side).map(move |z| (x, z))).flat_map(square).collect()
}

fn lines(start: &str, corners: &[DVec3]) -> String {
    corners.iter().map(|corner| format!("{start}{} {} {}\n", corner.x, corner.y, corner.z)).collect()
}

impl Folder {
    /// Writes OBJ, OFF, text STL or binary PLY, by the name.
    pub fn write_mesh(&self, name: &str, triangles: &[Triangle]) {
        let (count, corners) = (triangles.len(), triangles.as_flattened());
        let faces = || (0..count).map(|n| [3 * n, 3 * n + 1, 3 * n + 2]);
        let bytes: Vec<u8> = match name.rsplit('.').next().unwrap() {
            "obj" => {
                triangles.iter().map(|three| lines("v ", three) + "f -3 -2 -1\n").collect::<String>().into()
            }
            "off" => {
                let faces: String = faces().map(|[a, b, c]| format!("3 {a} {b} {c}\n")).collect();
                format!("OFF\n{} {count} 0\n{}{faces}", corners.len(), lines("", corners)).into()
            }
            "stl" => {
                let facet = |three: &Triangle| {
                    format!("facet\nouter loop\n{}endloop\nendfacet\n", lines("vertex ", three))
                };
                format!("solid\n{}endsolid\n", triangles.iter().map(facet).collect::<String>()).into()
            }
            _ => {
                let header = format!(
                    "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty double x\nproperty double y\n\
                     property double z\nelement face {count}\nproperty list uint uint vertex_indices\nend_header\n",
                    corners.len()
                );
                let vertices = corners.iter().flat_map(DVec3::to_array).flat_map(f64::to_le_bytes);
                let faces = faces().flat_map(|[a, b, c]| [3, a, b, c]).flat_map(|n| (n as u32).to_le_bytes());
                header.bytes().chain(vertices).chain(faces).collect()
            }
        };
        self.write(name, bytes);
    }

    /// Writes `name`.gltf, whose `nodes` may show mesh 0, and `name`.bin.
    pub fn write_gltf(&self, name: &str, triangles: &[Triangle], nodes: Value) {
        let numbers = triangles.as_flattened().iter().flat_map(|corner| corner.as_vec3().to_array());
        self.write(&format!("{name}.bin"), numbers.flat_map(f32::to_le_bytes).collect::<Vec<_>>());
        let uri = format!("{}.bin", name.rsplit('/').next().unwrap());
        self.write(&format!("{name}.gltf"), gltf(triangles.len(), nodes, &uri));
    }
}

pub fn gltf(triangles: usize, nodes: Value, uri: &str) -> String {
    let document = json!({
        "asset": {"version": "2.0"}, "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3 * triangles, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36 * triangles}],
        "buffers": [{"uri": uri, "byteLength": 36 * triangles}],
    });
    document.to_string()
}
