//! The walks in Q16.16, against `f32` on inputs that both hold exactly.

use bvh_core::{
    Aabb, I16F16, Mesh, MeshTree, Number, Ray, Tree, Vec3, build::BuildOptions, query::Faces, shape::Sphere,
};
use bvh_suite::MeshKind;
use bvh_tests::Model;

use crate::{
    hits::all_hits,
    world::{World, awkward, every_build, listed, overlaps, with_view},
};

fn snapped(point: Vec3) -> Vec3 {
    (point * 256.0).round() / 256.0
}

fn exact(point: Vec3) -> [I16F16; 3] {
    point.to_array().map(I16F16::from_num)
}

fn assert_near(fixed: Option<I16F16>, float: Option<f32>, what: impl std::fmt::Debug) {
    let is_near =
        fixed.zip(float).map_or(fixed.is_none() && float.is_none(), |(a, b)| (a.to_f32() - b).abs() < 5e-4);
    assert!(is_near, "{fixed:?} against {float:?}: {what:?}");
}

#[test]
fn meshes_answer_as_in_floats() {
    for model in [awkward(150), Model::generated(MeshKind::Knot, 200)] {
        let model = model.mapped(|vertex| snapped(vertex * 2.0 + 100.0));
        let vertices: Vec<_> = model.vertices.iter().copied().map(exact).collect();
        let mesh = Mesh::new(&vertices, &model.triangles).unwrap();
        let mut world = World::new(model.clone(), 2.0);
        with_view(&model, &BuildOptions::default(), |float| {
            for options in every_build() {
                let tree = MeshTree::from_mesh(&mesh, &options).unwrap();
                let fixed = tree.view(&mesh).unwrap();
                for _ in 0..30 {
                    let [point, reach] = [world.point(), world.lengths()].map(snapped);
                    let (bounds, radius) =
                        (Aabb::new(exact(point), exact(point + reach)), I16F16::from_num(reach.x));
                    let found = listed(|note| fixed.overlapping(&bounds, |it| note(it.number)));
                    assert_eq!(found, overlaps(float, &Aabb::new(point, point + reach)));

                    let ball = Sphere::new(exact(point), radius);
                    let found = listed(|note| fixed.overlapping(&ball, |it| note(it.number)));
                    let [inner, outer] =
                        [-1e-4, 1e-4].map(|by| overlaps(float, &Sphere::new(point, reach.x + by)));
                    assert!(
                        inner.iter().all(|it| found.contains(it))
                            && found.iter().all(|it| outer.contains(it))
                    );

                    let (mut ours, mut theirs) = (heapless::Vec::<_, 3>::new(), heapless::Vec::<_, 3>::new());
                    fixed.k_nearest(exact(point), I16F16::UNLIMITED, &mut ours, |_| true);
                    float.k_nearest(point, f32::INFINITY, &mut theirs, |_| true);
                    assert_eq!(fixed.nearest(exact(point), I16F16::UNLIMITED), Some(ours[0]));
                    (0..3).for_each(|at| {
                        assert_near(Some(ours[at].distance), Some(theirs[at].distance), point)
                    });

                    let direction = snapped(world.point() - point + world.random.direction());
                    let (ball, sphere) = (
                        Sphere::new(exact(point), radius + I16F16::DELTA * 99),
                        Sphere::new(point, reach.x + 99.0 / 65536.0),
                    );
                    let contact = fixed.sweep(&ball, exact(direction), I16F16::ONE).unwrap();
                    assert_near(
                        contact.map(|it| it.t),
                        float.sweep(&sphere, direction, 1.0).unwrap().map(|it| it.t),
                        (sphere, direction),
                    );

                    let origin = point + snapped(world.random.direction());
                    let ray = Ray::new(exact(origin), exact(direction));
                    let mut theirs =
                        Vec::from_iter(all_hits(float, &Ray::new(origin, direction), Faces::Front));
                    let first = fixed.closest_hit_where(&ray, Faces::Front, |_| true);
                    assert_near(first.map(|hit| hit.t), theirs.first().map(|hit| hit.t), ray);
                    theirs.sort_by_key(|hit| hit.triangle);
                    let ours = listed(|note| fixed.all_hits(&ray, Faces::Front, |hit| note(hit.triangle)));
                    assert_eq!(ours, Vec::from_iter(theirs.iter().map(|hit| hit.triangle)));
                }
            }
        });
    }
}

#[test]
fn trees_of_boxes_answer_as_in_floats() {
    let mut world = World::new(awkward(200).mapped(snapped), 1.0);
    let boxes: Vec<Aabb> = world.triangles.iter().map(|corners| Aabb::around(*corners)).collect();
    let converted = |bounds: &Aabb| Aabb::new(exact(bounds.min), exact(bounds.max));
    let float = Tree::from_boxes(&boxes).unwrap();
    let fixed = Tree::from_boxes(&Vec::from_iter(boxes.iter().map(converted))).unwrap();
    let (float, fixed) = (float.view(), fixed.view());
    for _ in 0..300 {
        let [point, reach, target] = [world.point(), world.lengths(), world.point()].map(snapped);
        let (moving, direction) = (Aabb::new(point, point + reach), target - point);
        assert_eq!(
            listed(|note| fixed
                .sweep_all(&converted(&moving), exact(direction), I16F16::ONE, |it, _| note(it.value))
                .unwrap()),
            listed(|note| float.sweep_all(&moving, direction, 1.0, |it, _| note(it.value)).unwrap()),
        );
        assert_eq!(
            listed(|note| fixed.overlapping(&Sphere::new(exact(point), exact(reach)[0]), |it| note(it.value))),
            listed(|note| float.overlapping(&Sphere::new(point, reach.x), |it| note(it.value))),
        );
        let ours = fixed.closest_hit_where(&Ray::new(exact(point), exact(direction)), |_| true);
        assert_near(
            ours.map(|it| it.1),
            float.closest_hit_where(&Ray::new(point, direction), |_| true).map(|it| it.1),
            point,
        );
        let ours = fixed.nearest(exact(point), I16F16::UNLIMITED);
        assert_near(ours.map(|it| it.1), float.nearest(point, f32::INFINITY).map(|it| it.1), point);
    }
}

#[test]
fn squares_do_not_overflow() {
    let points = [200.0, 100.0].map(|x| exact(Vec3::X * x));
    let (origin, unlimited) = (exact(Vec3::ZERO), I16F16::UNLIMITED);
    let mesh = Mesh::new(&points, &[[0_u16; 3], [1; 3]]).unwrap();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let nearest = tree.view(&mesh).unwrap().nearest(origin, unlimited).unwrap();
    assert_eq!((nearest.triangle, nearest.distance.to_f32()), (1, 100.0));
    let tree = Tree::from_boxes(&points.map(|point| Aabb::new(point, point))).unwrap();
    assert_eq!(
        tree.view().nearest(origin, unlimited).map(|(item, distance)| (item.value, distance.to_f32())),
        Some((1, 100.0))
    );
}
