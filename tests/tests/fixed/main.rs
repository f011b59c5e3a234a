//! Q16.16 queries against brute force in wider arithmetic.

mod rational;
mod rays;
mod volumes;

use bvh_core::{
    I16F16, Mesh, MeshTree, MeshView,
    build::{BuildOptions, Layout},
};
use bvh_suite::{GeneratedMesh, MeshKind, Random};

type Vector = [I16F16; 3];

const LIMIT: i32 = 1024 << 16;

fn vector(bits: [i32; 3]) -> Vector {
    bits.map(I16F16::from_bits)
}

fn whole(values: [i32; 3]) -> Vector {
    values.map(I16F16::from_num)
}

/// A number of bits within `±reach`.
fn within(random: &mut Random, reach: i32) -> i32 {
    (i64::from(random.below((reach as u32).saturating_mul(2).saturating_add(1))) - i64::from(reach)) as i32
}

/// A point within `reach` bits of `centre`, and within the limit.
fn near(random: &mut Random, centre: Vector, reach: i32) -> Vector {
    vector(centre.map(|at| (at.to_bits() + within(random, reach)).clamp(-LIMIT, LIMIT)))
}

struct Model {
    vertices: Vec<Vector>,
    triangles: Vec<[u32; 3]>,
}

impl Model {
    /// A generated mesh, with `scale` bits for each of its units.
    fn generated(kind: MeshKind, triangles: u32, scale: i32, centre: Vector) -> Self {
        let mesh = GeneratedMesh::new(kind, triangles);
        let place = |vertex: glam::Vec3| {
            std::array::from_fn(|axis| centre[axis] + I16F16::from_bits((vertex[axis] * scale as f32) as i32))
        };
        Self { vertices: mesh.vertices().map(place).collect(), triangles: mesh.triangles().collect() }
    }

    fn soup(corners: impl IntoIterator<Item = [Vector; 3]>) -> Self {
        let vertices: Vec<_> = corners.into_iter().flatten().collect();
        let triangles = (0..vertices.len() as u32 / 3).map(|n| [3 * n, 3 * n + 1, 3 * n + 2]).collect();
        Self { vertices, triangles }
    }

    /// Triangles of every size from one bit to `reach`, within `reach` of `centre`.
    fn scattered(random: &mut Random, count: usize, centre: Vector, reach: i32) -> Self {
        Self::soup((0..count).map(|_| {
            let (place, size) = (near(random, centre, reach), reach >> random.below(reach.ilog2() + 1));
            [(); 3].map(|()| near(random, place, size))
        }))
    }

    fn corners(&self) -> impl Iterator<Item = [Vector; 3]> {
        self.triangles.iter().map(|triangle| triangle.map(|index| self.vertices[index as usize]))
    }

    fn for_each_layout(&self, mut check: impl FnMut(&MeshView<'_, I16F16>)) {
        let mesh = Mesh::new(&self.vertices, &self.triangles).unwrap();
        for layout in [Layout::Fast, Layout::Compact] {
            let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default().with_layout(layout)).unwrap();
            let view = tree.view(&mesh).unwrap();
            assert_eq!(view.validate(), Ok(()));
            check(&view);
        }
    }
}
