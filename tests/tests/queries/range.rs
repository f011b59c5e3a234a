//! Queries from as far out as their type goes.

use bvh_core::{
    Aabb, I16F16, Mesh, MeshTree, Ray, Scene, Tree, Vec3, build::BuildOptions, scene::Instance, shape::Sphere,
};
use bvh_physics::{Body, BroadPhase};
use bvh_tests::Model;
use glam::Affine3;

use crate::world::{agreed, listed, overlaps, with_view};

fn whole(values: [i32; 3]) -> [I16F16; 3] {
    values.map(I16F16::from_num)
}

#[test]
fn fixed_point_trees_and_broad_phases_answer_over_the_whole_range() {
    let at = |x| Aabb::new(whole([x, 0, 0]), whole([x + 1, 1, 1]));
    let places = [2000, 32_766, -32_768, 0];
    let tree = Tree::from_boxes(&places.map(at)).unwrap();
    let mut phase = BroadPhase::with_capacity(4, 8);
    (0..).zip(places).for_each(|(value, x)| _ = phase.insert(&Body::new(at(x), value)).unwrap());
    phase.update(drop);
    let (tree, phase) = (tree.view(), phase.view());
    for (value, start, way, t) in [
        (0, 1990, 1, 10),
        (0, 30_000, -1, 27_999),
        (1, 2002, 1, 30_764),
        (2, -2, -1, 32_765),
        (2, -32_758, -1, 9),
    ] {
        let (way, t) = (whole([way, 0, 0]), I16F16::from_num(t));
        let ray = Ray::new(whole([start, 0, 0]), way);
        let point = Aabb::new(ray.origin, ray.origin);
        assert_eq!(tree.closest_hit_where(&ray, |_| true).map(|(it, t)| (it.value, t)), Some((value, t)));
        assert_eq!(phase.closest_hit(&ray).map(|(it, t)| (it.body.value, t)), Some((value, t)));
        let swept = tree.sweep_where(&point, way, I16F16::MAX, |_| true).unwrap();
        assert_eq!(swept.map(|(it, t)| (it.value, t)), Some((value, t)));
        let swept = phase.sweep(&point, way, I16F16::MAX).unwrap();
        assert_eq!(swept.map(|(it, t)| (it.body.value, t)), Some((value, t)));
    }
    for (value, x) in (0..).zip(places) {
        let sphere = Sphere::new(whole([x, 3, 0]), I16F16::from_num(2));
        assert_eq!(listed(|note| tree.overlapping(&sphere, |it| note(it.value))), [value]);
        assert_eq!(listed(|note| phase.overlapping(&sphere, |it| note(it.body.value))), [value]);
        let nearest = tree.nearest(whole([x, 900, 0]), I16F16::MAX);
        assert_eq!(nearest.map(|(it, distance)| (it.value, distance)), Some((value, I16F16::from_num(899))));
    }
    let apart = Tree::from_boxes(&[at(30_000), at(20_000)]).unwrap();
    assert_eq!(apart.view().nearest(whole([-30_000, 0, 0]), I16F16::MAX).map(|it| it.0.value), Some(1));
    let wide = Sphere::new(whole([30_000, 0, 0]), I16F16::from_num(28_000));
    assert_eq!(listed(|note| tree.overlapping(&wide, |it| note(it.value))), [0, 1]);
}

#[test]
fn a_fixed_point_mesh_is_found_from_anywhere() {
    let floor = Model::floor(1);
    let vertices = Vec::from_iter(floor.vertices.iter().map(|point| point.to_array().map(I16F16::from_num)));
    let mesh = Mesh::new(&vertices, &floor.triangles).unwrap();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let view = tree.view(&mesh).unwrap();
    let target = [0.25, 0.0, 0.5].map(I16F16::from_num);
    for t in [1025, 5000, 32_767] {
        for way in [[0, -1, 0], [0, 1, 0], [1, -1, 1], [1, 1, 0]] {
            let origin = [0, 1, 2].map(|axis| target[axis] - I16F16::from_num(way[axis] * t));
            let hit = view.closest_hit(&Ray::new(origin, whole(way))).unwrap();
            assert_eq!((hit.t, hit.triangle), (I16F16::from_num(t), 0));
            let contact = view.sweep(&Sphere::new(origin, I16F16::ONE / 8), whole(way), I16F16::MAX);
            assert!(contact.unwrap().is_some_and(|it| it.t.abs_diff(hit.t - I16F16::ONE / 8) < 0.002));
        }
        let above = [target[0], I16F16::from_num(t), target[2]];
        assert_eq!(view.nearest(above, I16F16::MAX).map(|it| it.distance), Some(above[1]));
        for (radius, count) in [(above[1], 1), (above[1] - I16F16::DELTA, 0)] {
            assert_eq!(
                listed(|note| view.overlapping(&Sphere::new(above, radius), |it| note(it.number))).len(),
                count
            );
        }
    }
}

#[test]
fn the_largest_spheres_overlap_everything() {
    let floor = Model::floor(2);
    let tree = Tree::from_boxes(&Vec::from_iter(floor.corners().map(Aabb::around))).unwrap();
    let all = Vec::from_iter(0..8);
    for radius in [1e30, f32::MAX, f32::INFINITY] {
        for centre in [Vec3::ZERO, Vec3::splat(5e29)] {
            let sphere = Sphere::new(centre, radius);
            assert_eq!(agreed(&floor, |view| overlaps(view, &sphere)), all);
            assert_eq!(listed(|note| tree.view().overlapping(&sphere, |it| note(it.value))), all);
            with_view(&floor, &BuildOptions::default(), |view| {
                let meshes = [*view];
                let instances = [Instance::new(0, Affine3::from_scale(Vec3::splat(0.01)))];
                let scene = Scene::from_instances(&meshes, &instances).unwrap();
                assert_eq!(
                    listed(|note| scene.view(&meshes).unwrap().overlapping(&sphere, |it| note(it.number))),
                    all
                );
            });
        }
    }
    assert_eq!(agreed(&floor, |view| overlaps(view, &Sphere::new(Vec3::splat(3e38), 3e38))).len(), 0);
}

#[test]
fn a_float_mesh_is_found_from_anywhere() {
    let floor = Model::floor(2);
    let tree = Tree::from_boxes(&[Aabb::around(floor.vertices.iter().copied())]).unwrap();
    for height in [1e25, 1e30, 3e38] {
        let ray = Ray::new(Vec3::new(0.25, height, 0.5), Vec3::NEG_Y);
        let times = agreed(&floor, |view| {
            let mut hits = [None; 64];
            view.closest_hits(&[ray; 64], &mut hits, &mut vec![0; bvh_core::mesh::BATCH_SCRATCH_BYTES])
                .unwrap();
            vec![
                view.closest_hit(&ray).map(|hit| hit.t),
                hits[9].map(|hit| hit.t),
                view.nearest(ray.origin, f32::INFINITY).map(|nearest| nearest.distance),
                view.sweep(&Sphere::new(ray.origin, 0.1), ray.direction, f32::INFINITY)
                    .unwrap()
                    .map(|it| it.t),
                tree.view().closest_hit_where(&ray, |_| true).map(|hit| hit.1),
            ]
        });
        assert!(times.iter().all(|t| t.is_some_and(|t| (t / height - 1.0).abs() < 1e-6)), "{times:?}");
    }
}
