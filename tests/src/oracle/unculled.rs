//! The library's own `f32` triangle test, which settles near-ties.

use bvh_core::{Hit, Mesh, MeshTree, Ray, Vec3, build::BuildOptions, storage::Heap};

use crate::Model;

const INDICES: [[u32; 3]; 2] = [[0, 1, 2], [3, 3, 4]];

/// Each triangle alone in a tree, but for one with no area that makes a single cell of the grid cover everything.
pub struct Unculled(Vec<([Vec3; 5], MeshTree<Heap>)>);

impl Unculled {
    /// The triangles of `model`.
    pub fn new(model: &Model) -> Self {
        let far = Vec3::splat(2_f32.powi(70));
        let alone = |[a, b, c]: [Vec3; 3]| {
            let vertices = [a, b, c, -far, far];
            (vertices, MeshTree::from_mesh(&mesh(&vertices), &BuildOptions::default()).unwrap())
        };
        Self(model.corners().map(alone).collect())
    }

    /// The nearest hit among `triangles`, and of equally near ones the first.
    pub fn closest_hit(&self, triangles: impl Iterator<Item = u32>, ray: &Ray) -> Option<Hit> {
        let hits = triangles.filter_map(|triangle| {
            let (vertices, tree) = &self.0[triangle as usize];
            let mut hit = tree.view(&mesh(vertices)).unwrap().closest_hit(ray)?;
            hit.triangle = triangle;
            Some(hit)
        });
        hits.reduce(|best, hit| if hit.t < best.t { hit } else { best })
    }
}

fn mesh(vertices: &[Vec3]) -> Mesh<'_> {
    Mesh::new(vertices, &INDICES).unwrap()
}
