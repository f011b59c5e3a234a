//! Bakes the examples' meshes into images for flash. `bvh bake` does the same for a mesh file.

use std::{env, error::Error, fs, path::Path};

use bvh_core::{
    I16F16, Mesh, MeshTree, Scalar,
    build::BuildOptions,
    image::{self, ByteOrder},
};

type Model<S> = (Vec<[S; 3]>, Vec<[u16; 3]>);

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env::var("CARGO_MANIFEST_DIR")?);
    bake("level.bvh", &bowl())?;
    bake("cell.bvh", &cell())
}

fn bake<S: Scalar>(name: &str, (vertices, triangles): &Model<S>) -> Result<(), Box<dyn Error>> {
    let mesh = Mesh::new(vertices, triangles)?;
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::SMALL_CHIP)?;
    // This script runs on the host, so the byte order must be asked for.
    let order =
        if env::var("CARGO_CFG_TARGET_ENDIAN")? == "big" { ByteOrder::Big } else { ByteOrder::Little };
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(name), image::to_vec(&tree.view(&mesh)?, order))?)
}

/// A bumpy bowl, 24 m across.
fn bowl() -> Model<I16F16> {
    const SIDE: u16 = 25;
    let vertex = |at: u16| {
        let [x, z] = [at % SIDE, at / SIDE].map(|line| f32::from(line) - 12.0);
        [x, (x * x + z * z) / 24.0 + f32::from(at * 7 % 4) / 16.0, z].map(I16F16::from_num)
    };
    let squares = (0..SIDE * (SIDE - 1)).filter(|at| at % SIDE != SIDE - 1);
    let triangles = squares.flat_map(|at| [[at, at + SIDE, at + 1], [at + 1, at + SIDE, at + SIDE + 1]]);
    ((0..SIDE * SIDE).map(vertex).collect(), triangles.collect())
}

/// A robot's cell, in metres: a floor, a fence behind, a table and a pillar.
fn cell() -> Model<f32> {
    const FACES: [[u16; 4]; 6] =
        [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
    let blocks = [
        [[-2.0, -0.1, -2.0], [2.0, 0.0, 2.0]],
        [[-2.0, 0.0, -2.0], [2.0, 2.0, -1.95]],
        [[0.6, 0.0, -0.4], [1.4, 0.3, 0.4]],
        [[-0.15, 0.0, 0.8], [0.15, 2.0, 1.1]],
    ];
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for block in blocks {
        let faces = FACES.map(|face| face.map(|corner| vertices.len() as u16 + corner));
        triangles.extend(faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]));
        vertices.extend((0..8).map(|corner: usize| [0, 1, 2].map(|axis| block[corner >> axis & 1][axis])));
    }
    (vertices, triangles)
}
