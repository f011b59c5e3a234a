//! All hits, culled faces and vetoes.

use bvh_core::{
    Hit, I16F16, Mesh, MeshTree, MeshView, Passage, Ray, Scalar, Vec3, build::BuildOptions, query::Faces,
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;

use crate::world::{GO_ON, World, agreed, awkward};

/// Nearest first.
pub fn all_hits(view: &MeshView<'_>, ray: &Ray, faces: Faces) -> Vec<Hit> {
    let mut hits = Vec::new();
    view.all_hits(ray, faces, |hit| {
        hits.push(*hit);
        GO_ON
    });
    hits.sort_by(|a, b| a.t.total_cmp(&b.t).then(a.triangle.cmp(&b.triangle)));
    hits
}

/// Whether the ray meets the front, if it passes through the triangle.
fn by_volumes(ray: &Ray, triangle: &[Vec3; 3]) -> Option<bool> {
    let [a, b, c] = triangle.map(|corner| corner.as_dvec3() - ray.origin.as_dvec3());
    let volumes = [(a, b), (b, c), (c, a)].map(|(p, q)| p.cross(q - p).dot(ray.direction.as_dvec3()));
    let sum: f64 = volumes.iter().sum();
    let t = a.dot((b - a).cross(c - a)) / sum;
    (volumes.iter().all(|volume| volume * sum > 0.0)
        && (f64::from(ray.tmin)..=f64::from(ray.tmax)).contains(&t))
    .then_some(sum < 0.0)
}

#[test]
fn hits_on_each_side_match_the_oracle() {
    for model in [awkward(400), Model::generated(MeshKind::Knot, 400), Model::generated(MeshKind::Plain, 400)]
    {
        let mut world = World::new(model, 1.0);
        let mut ray =
            |_| Ray::new(world.random.direction() * 0.7, world.random.direction()).between(-1.0, 1.5);
        let rays: Vec<Ray> = (0..200).map(&mut ray).collect();
        for (faces, wanted) in
            [(Faces::Both, [true; 2]), (Faces::Front, [false, true]), (Faces::Back, [true, false])]
        {
            let answers = agreed(&world.model, |view| {
                let hits = |ray| {
                    let (hits, opaque) = (all_hits(view, ray, faces), |hit: &Hit| hit.u > 0.3);
                    assert_eq!(view.closest_hit_where(ray, faces, opaque), hits.iter().copied().find(opaque));
                    assert_eq!(view.any_hit_where(ray, faces, opaque), hits.iter().any(opaque));
                    assert!(faces != Faces::Both || view.closest_hit(ray) == hits.first().copied());
                    hits
                };
                rays.iter().map(hits).collect()
            });
            assert!(answers.iter().flatten().count() > 40);
            for (ray, hits) in rays.iter().zip(answers) {
                let mut found: Vec<u32> = hits.iter().map(|hit| hit.triangle).collect();
                found.sort_unstable();
                let is_hit =
                    |triangle| by_volumes(ray, triangle).is_some_and(|front| wanted[usize::from(front)]);
                let expected =
                    (0..).zip(&world.triangles).filter(|(_, it)| is_hit(it)).map(|(number, _)| number);
                assert_eq!(found, Vec::from_iter(expected), "{ray:?} {faces:?}");
            }
        }
    }
}

#[test]
fn a_ray_through_a_shared_corner_or_edge_crosses_once() {
    // Each ray from the middle of a star-shaped mesh crosses it once, however its triangles are wound.
    let mut model = Model::generated(MeshKind::Sphere, 500);
    let mut random = Random::new(1);
    model.triangles.iter_mut().filter(|_| random.chance(0.3)).for_each(|triangle| triangle.reverse());
    for model in [model.mapped(|vertex| (vertex * 1024.0).round()), model] {
        let targets = model.corners().flat_map(|[a, b, c]| [a, a.midpoint(b), b.lerp(c, 0.25)]);
        let rays: Vec<Ray> = targets.map(|target| Ray::new(Vec3::ZERO, target)).collect();
        let counts =
            agreed(&model, |view| rays.iter().map(|ray| all_hits(view, ray, Faces::Both).len()).collect());
        assert_eq!(counts.iter().zip(&rays).find(|(count, _)| **count != 1), None);
    }
}

#[test]
fn a_hit_says_whether_the_ray_crosses_or_only_touches() {
    fn check<S: Scalar>() {
        let scalars = |point: [f32; 3]| point.map(|value| S::from_f32(value).unwrap());
        let vertices = [[0.0; 3], [2.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 2.0]].map(scalars);
        let mesh = Mesh::new(&vertices, &[[0_u16, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]).unwrap();
        let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
        let passages = |from: Vec3, way: Vec3| {
            let mut passages = Vec::new();
            tree.view(&mesh).unwrap().all_hits(
                &Ray::new(scalars(from.into()), scalars(way.into())),
                Faces::Both,
                |hit| {
                    passages.extend(hit.passage);
                    GO_ON
                },
            );
            passages
        };
        assert_eq!(passages(Vec3::new(1.0, 1.0, 5.0), Vec3::NEG_Z), [Passage::Touch]);
        assert_eq!(passages(Vec3::new(0.5, 0.5, 5.0), Vec3::NEG_Z), [Passage::Crossing; 2]);
        // From a lattice, many rays meet edges and corners, or run along faces.
        let lattice = |at: i32| Vec3::new((at % 7) as f32, (at / 7 % 7) as f32, (at / 49) as f32) - 3.0;
        for from in (0..343).map(|at| lattice(at) / 2.0 + 0.5) {
            let depth = from.min_element().min(2.0 - from.element_sum());
            for way in (0..343).map(lattice).filter(|&way| way != Vec3::ZERO && depth != 0.0) {
                let crossings = passages(from, way).into_iter().filter(|&it| it == Passage::Crossing).count();
                assert_eq!(crossings % 2 == 1, depth > 0.0, "from {from} along {way}");
            }
        }
    }
    check::<f32>();
    check::<I16F16>();
}
