//! A mesh that owns its data, and brute-force rays against it.

use bvh_core::{Hit, Mesh, Ray, Vec3};
use bvh_suite::{GeneratedMesh, MeshKind};

use crate::oracle::Unculled;

/// Vertices and triangles.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The vertices.
    pub vertices: Vec<Vec3>,
    /// Three vertex indices for each triangle.
    pub triangles: Vec<[u32; 3]>,
}

impl Model {
    /// A generated mesh of about so many triangles.
    pub fn generated(kind: MeshKind, triangles: u32) -> Self {
        let mesh = GeneratedMesh::new(kind, triangles);
        Self { vertices: mesh.vertices().collect(), triangles: mesh.triangles().collect() }
    }

    /// So many by so many welded unit quads at y = 0, facing up.
    pub fn floor(side: u32) -> Self {
        let row = side + 1;
        let quad = |at: u32| [[at, at + row, at + 1], [at + 1, at + row, at + row + 1]];
        Self {
            vertices: (0..row * row).map(|at| Vec3::new((at % row) as f32, 0.0, (at / row) as f32)).collect(),
            triangles: (0..side * side).flat_map(|at| quad(at + at / side)).collect(),
        }
    }

    /// The cube from the origin to (1, 1, 1), facing out.
    pub fn cube() -> Self {
        let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
        Self {
            vertices: (0..8).map(|at| Vec3::from([0, 1, 2].map(|axis| (at >> axis & 1) as f32))).collect(),
            triangles: faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        }
    }

    /// Triangles that share no vertices.
    pub fn from_corners(corners: impl IntoIterator<Item = [[f32; 3]; 3]>) -> Self {
        let vertices: Vec<Vec3> = corners.into_iter().flatten().map(Vec3::from).collect();
        let triangles = (0..vertices.len() as u32 / 3).map(|at| [3 * at, 3 * at + 1, 3 * at + 2]).collect();
        Self { vertices, triangles }
    }

    /// The same triangles with every vertex moved.
    #[must_use]
    pub fn mapped(&self, place: impl Fn(Vec3) -> Vec3) -> Self {
        Self {
            vertices: self.vertices.iter().copied().map(place).collect(),
            triangles: self.triangles.clone(),
        }
    }

    /// Each triangle's corners.
    pub fn corners(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.triangles.iter().map(|triangle| triangle.map(|index| self.vertices[index as usize]))
    }

    /// The model, borrowed and checked.
    pub fn mesh(&self) -> Mesh<'_> {
        Mesh::new(&self.vertices, &self.triangles).expect("a valid mesh")
    }

    /// Each ray's closest hit by the library's own triangle test, with nothing culled.
    pub fn closest_hits_by_brute_force(&self, rays: &[Ray]) -> Vec<Option<Hit>> {
        let unculled = Unculled::new(self);
        rays.iter().map(|ray| unculled.closest_hit(0..self.triangles.len() as u32, ray)).collect()
    }
}
