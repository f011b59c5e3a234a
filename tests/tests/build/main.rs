//! Every builder, refit and rebuild against brute force.

mod builders;
mod deforming;
mod hard_input;
mod jobs;
mod precision;

use bvh_core::{
    Aabb, Mesh, MeshTree, MeshView, Meter, Ray, Scalar, Vec3, Visits,
    build::{BuildOptions, Builder, Layout},
    storage::Heap,
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;

/// Each builder, and the optimiser.
fn every_builder() -> impl Iterator<Item = BuildOptions> {
    let plain = Builder::ALL.map(|builder| BuildOptions::FAST_TRACE.with_builder(builder));
    plain.into_iter().chain([BuildOptions::FAST_BUILD.with_reinsertion(1), BuildOptions::SMALL_CHIP])
}

fn in_both_layouts(options: BuildOptions) -> [BuildOptions; 2] {
    Layout::ALL.map(|layout| options.with_layout(layout))
}

fn built(model: &Model, options: &BuildOptions) -> MeshTree<Heap> {
    let tree = MeshTree::from_mesh(&model.mesh(), options).unwrap();
    assert_eq!(tree.view(&model.mesh()).unwrap().validate(), Ok(()), "{options:?}");
    tree
}

fn joined(first: &Model, second: &Model) -> Model {
    let offset = first.vertices.len() as u32;
    let later = second.triangles.iter().map(|triangle| triangle.map(|index| index + offset));
    Model {
        vertices: [&first.vertices[..], &second.vertices].concat(),
        triangles: first.triangles.iter().copied().chain(later).collect(),
    }
}

fn offset(random: &mut Random) -> Vec3 {
    Vec3::new(random.unit(), random.unit(), random.unit()) * 2.0 - 1.0
}

/// Rays from up to `distance` away, each at a point of some triangle.
fn rays_at(model: &Model, distance: f32, count: usize) -> Vec<Ray> {
    let (mut random, corners) = (Random::new(7), model.corners().collect::<Vec<_>>());
    let ray = |_| {
        let [a, b, c] =
            corners.get(random.below(corners.len().max(1) as u32) as usize).copied().unwrap_or_default();
        let target = a.lerp(b, 0.1 + 0.8 * random.unit()).lerp(c, 0.1 + 0.8 * random.unit());
        let origin = target + offset(&mut random) * distance;
        Ray::new(origin, (target - origin) / distance)
    };
    (0..count).map(ray).collect()
}

fn visits(view: &MeshView<'_>, rays: &[Ray]) -> Visits {
    Meter::count(|meter| rays.iter().filter_map(|ray| view.metered(meter).closest_hit(ray)).count()).1
}

/// A model in either scalar, with rays and what they hit first by brute force.
struct Case<S: Scalar> {
    vertices: Vec<[S; 3]>,
    triangles: Vec<[u32; 3]>,
    rays: Vec<Ray<S>>,
    distances: Vec<Option<S>>,
}

impl<S: Scalar> Case<S> {
    fn new(model: &Model, rays: &[Ray]) -> Self {
        let convert = |point: Vec3| point.to_array().map(|value| S::from_f32(value).unwrap());
        let vertices: Vec<_> = model.vertices.iter().copied().map(convert).collect();
        let rays: Vec<Ray<S>> =
            rays.iter().map(|ray| Ray::new(convert(ray.origin), convert(ray.direction))).collect();
        let mut distances: Vec<Option<S>> = vec![None; rays.len()];
        for triangle in &model.triangles {
            let corners = triangle.map(|index| vertices[index as usize]);
            let mesh = Mesh::new(&corners, &[[0_u16, 1, 2]]).unwrap();
            let alone = MeshTree::from_mesh(&mesh, &BuildOptions::FAST_TRACE).unwrap();
            let view = alone.view(&mesh).unwrap();
            for (ray, nearest) in rays.iter().zip(&mut distances) {
                if let Some(hit) = view.closest_hit(ray) {
                    *nearest = Some(nearest.map_or(hit.t, |t| t.lesser(hit.t)));
                }
            }
        }
        Self { vertices, triangles: model.triangles.clone(), rays, distances }
    }

    fn mesh(&self) -> Mesh<'_, S> {
        Mesh::new(&self.vertices, &self.triangles).unwrap()
    }

    /// Validates `tree`, traces the rays, and lists the triangles in a box around everything.
    #[track_caller]
    fn check(&self, tree: &MeshTree<Heap, S>, label: &dyn std::fmt::Debug) {
        let view = tree.view(&self.mesh()).unwrap();
        assert_eq!(view.validate(), Ok(()), "{label:?}");
        for (ray, &distance) in self.rays.iter().zip(&self.distances) {
            assert_eq!(view.closest_hit(ray).map(|hit| hit.t), distance, "{ray:?} {label:?}");
        }
        let mut listed = vec![false; self.triangles.len()];
        view.for_each_triangle(|triangle, corners| {
            let expected =
                self.triangles[triangle as usize].map(|index| self.vertices[index as usize].into());
            assert_eq!(corners, expected, "{label:?}");
            listed[triangle as usize] = true;
        });
        assert!(!listed.contains(&false), "{label:?}");
    }

    #[track_caller]
    fn build_and_check(&self, options: &BuildOptions) -> MeshTree<Heap, S> {
        let tree =
            MeshTree::from_mesh(&self.mesh(), options).unwrap_or_else(|error| panic!("{error}: {options:?}"));
        self.check(&tree, options);
        tree
    }
}

/// A triangle that has `bounds` as its box.
fn across(Aabb { min, max }: Aabb) -> [[f32; 3]; 3] {
    [min.into(), [max.x, max.y, min.z], [min.x, max.y, max.z]]
}

fn knot(triangles: u32) -> Model {
    Model::generated(MeshKind::Knot, triangles)
}
