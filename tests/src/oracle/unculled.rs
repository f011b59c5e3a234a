//! The library's own `f32` triangle test, which settles near-ties.

use bvh_core::{Hit, Mesh, MeshTree, Ray, Vec3, build::BuildOptions, storage::Heap};

use crate::Model;

const INDICES: [[u32; 3]; 2] = [[0, 1, 2], [3, 3, 4]];

/// Each triangle alone in a tree, but for one with no area that makes a single cell of the grid cover everything.
pub struct Unculled {
    trees: Vec<MeshTree<Heap>>,
    /// Stands in for each tree's mesh, which the fast layout never reads.
    mesh: Mesh<'static>,
}

impl Unculled {
    /// The triangles of `model`.
    pub fn new(model: &Model) -> Self {
        let far = Vec3::splat(2_f32.powi(70));
        let alone = |[a, b, c]: [Vec3; 3]| {
            let vertices = [a, b, c, -far, far];
            MeshTree::from_mesh(&Mesh::new(&vertices, &INDICES).unwrap(), &BuildOptions::default()).unwrap()
        };
        Self {
            trees: model.corners().map(alone).collect(),
            mesh: Mesh::new(&[Vec3::ZERO; 5], &INDICES).unwrap(),
        }
    }

    /// The nearest hit among `triangles`, and of equally near ones the first.
    pub fn closest_hit(&self, triangles: impl Iterator<Item = u32>, ray: &Ray) -> Option<Hit> {
        let hits = triangles.filter_map(|triangle| {
            let mut hit = self.trees[triangle as usize].view(&self.mesh).unwrap().closest_hit(ray)?;
            hit.triangle = triangle;
            Some(hit)
        });
        hits.reduce(|best, hit| if hit.t < best.t { hit } else { best })
    }
}
