//! Small inputs of the kinds that have broken other libraries, with answers worked out on paper.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, Error, Meter, RanOut, Ray, Scene, SceneView, Tree, Vec3,
    build::BuildOptions,
    query::{Faces, Volume},
    scene::Instance,
    shape::{Capsule, ClipDepth, Frustum, OrientedBox, Plane, Sphere},
};
use bvh_tests::Model;
use glam::{Affine3, Quat};

use crate::{
    hits::all_hits,
    world::{GO_ON, agreed, awkward, every_build, listed, overlaps, with_view},
};

fn flat(z: f32) -> [[f32; 3]; 3] {
    [[0.0, 0.0, z], [4.0, 0.0, z], [0.0, 4.0, z]]
}

fn in_scene(model: &Model, instances: &[Instance], check: impl Fn(&SceneView<'_>)) {
    for options in every_build() {
        with_view(model, &options, |view| {
            let meshes = [*view];
            check(&Scene::from_instances(&meshes, instances).unwrap().view(&meshes).unwrap());
        });
    }
}

#[test]
fn a_ray_in_the_face_of_a_box_hits_it() {
    let tree = Tree::from_boxes(&[Aabb::new([0.0; 3], [1.0; 3])]).unwrap();
    let entry = |y, tmin| {
        let ray = Ray::new([-1.0, y, 0.5], [1.0, 0.0, -0.0]).between(tmin, f32::INFINITY);
        tree.view().closest_hit_where(&ray, |_| true).map(|hit| hit.1)
    };
    assert_eq!([entry(0.0, 0.0), entry(1.0, 0.0), entry(-0.001, 0.0)], [Some(1.0), Some(1.0), None]);
    assert_eq!([entry(0.0, 2.0), entry(1.0, 2.001)], [Some(2.0), None]);
}

#[test]
fn a_ray_crosses_a_cube_twice_wherever_it_goes_through() {
    let cube = Model::cube();
    let times =
        |ray: Ray, faces| agreed(&cube, |view| all_hits(view, &ray, faces).iter().map(|hit| hit.t).collect());
    for ray in [
        Ray::new([0.5, 0.5, -1.0], [0.0, 0.0, 1.0]),
        Ray::new([-1.0; 3], [1.0; 3]),
        Ray::new([2.0, 0.5, 2.0], [-1.0, 0.0, -1.0]),
        Ray::new([0.0, 0.0, -1.0], [0.0, 0.0, 1.0]),
    ] {
        assert_eq!(
            [Faces::Both, Faces::Front, Faces::Back].map(|faces| times(ray, faces)),
            [&[1.0, 2.0][..], &[1.0], &[2.0]]
        );
    }
}

#[test]
fn a_frustum_with_no_far_plane_sees_a_huge_floor() {
    use glam::camera::rh::proj::directx::{perspective_infinite, perspective_infinite_reverse};
    let floor = [[-2e4, -2.0, -2e4], [2e4, -2.0, -2e4], [0.0, -2.0, 2e4]];
    let [ahead, behind] = [-1e3, 1e3].map(|z| [[0.0, 0.0, z], [1.0, 0.0, z], [0.0, 1.0, z + 1.0]]);
    let model = Model::from_corners([floor, ahead, behind]);
    let tree = Tree::from_boxes(&[floor, ahead, behind].map(Aabb::around)).unwrap();
    for projection in [perspective_infinite, perspective_infinite_reverse] {
        let frustum = Frustum::from_matrix(&projection(90_f32.to_radians(), 1.0, 0.1), ClipDepth::ZeroToOne);
        assert_eq!(agreed(&model, |view| vec![overlaps(view, &frustum)]), [[0, 1]]);
        assert_eq!(listed(|note| tree.view().overlapping(&frustum, |item| note(item.value))), [0, 1]);
        in_scene(&model, &[Instance::new(0, Affine3::IDENTITY)], |scene| {
            assert_eq!(listed(|note| scene.overlapping(&frustum, |triangle| note(triangle.number))), [0, 1]);
        });
    }
}

#[test]
fn triangles_with_no_area_keep_their_numbers() {
    let model = Model::from_corners([
        flat(5.0),
        [[9.0, 9.0, 5.0]; 3],
        [[-1.0, 0.0, 5.0], [-2.0, 0.0, 5.0], [-4.0, 0.0, 5.0]],
    ]);
    let nearest = agreed(&model, |view| {
        let points = [[1.0, 1.0, 7.0], [9.0, 9.0, 4.0], [-3.0, 0.5, 5.0], [-7.0, 0.0, 5.0]];
        points.map(|point| view.nearest(point, 3.0).map(|it| (it.triangle, it.distance)).unwrap()).to_vec()
    });
    assert_eq!(nearest, [(0, 2.0), (1, 1.0), (2, 0.5), (2, 3.0)]);
}

#[test]
fn bad_shapes_find_nothing_and_cannot_be_swept() {
    let (nan, everywhere) = (f32::NAN, Sphere::new(Vec3::ZERO, 10.0));
    with_view(&Model::default(), &BuildOptions::default(), |view| {
        assert_eq!((overlaps(view, &everywhere), view.nearest(Vec3::ZERO, f32::INFINITY)), (vec![], None));
        assert_eq!(view.sweep(&everywhere, Vec3::X, 1.0), Ok(None));
    });
    with_view(&awkward(50), &BuildOptions::default(), |view| {
        let ((), visits) = Meter::count(|meter| {
            let view = view.metered(meter);
            for sphere in
                [Sphere::new([nan; 3], 1.0), Sphere::new([0.0; 3], -1.0), Sphere::new([0.0; 3], nan)]
            {
                assert_eq!(
                    (view.overlapping(&sphere, |_| GO_ON), view.sweep(&sphere, Vec3::X, 1.0)),
                    (None, Err(Error::InvalidShape))
                );
                assert_eq!(view.nearest(sphere.centre, sphere.radius), None);
                assert_eq!(
                    view.sweep(&Capsule::new(Vec3::ONE, sphere.centre, sphere.radius), Vec3::X, 1.0),
                    Err(Error::InvalidShape)
                );
                assert!(!sphere.touches_box(&everywhere.bounds()));
            }
            for bounds in [Aabb::new([1.0; 3], [0.0; 3]), Aabb::new([0.0; 3], [1.0, nan, 1.0])] {
                assert_eq!(
                    (view.overlapping(&bounds, |_| GO_ON), view.sweep(&bounds, Vec3::X, 1.0)),
                    (None, Err(Error::InvalidShape))
                );
            }
            view.overlapping(&OrientedBox::new(Vec3::ZERO, Vec3::ONE, Quat::from_array([0.0; 4])), |_| GO_ON);
            view.overlapping(&[Plane::new(Vec3::X, nan)][..], |_| GO_ON);
            for (direction, tmax) in [(Vec3::NAN, 1.0), (Vec3::X, -1.0), (Vec3::X, nan), (Vec3::ZERO, nan)] {
                assert_eq!(view.sweep(&everywhere, direction, tmax), Err(Error::InvalidMotion));
            }
            view.all_hits(&Ray::new(Vec3::ZERO, Vec3::ZERO), Faces::Both, |_| GO_ON);
        });
        assert_eq!(visits.nodes, 0);
    });
}

#[test]
fn a_budget_that_runs_out_is_not_a_miss() {
    let instances = [0.0, 0.5].map(|x| Instance::new(0, Affine3::from_translation(Vec3::X * x)));
    let ray = Ray::new([0.1, 0.2, -3.0], [0.0, 0.0, 1.0]);
    type Query<'a> = &'a dyn Fn(SceneView<'_, &Meter>) -> bool;
    let queries: [Query<'_>; 5] = [
        &|scene| scene.closest_hit(&ray).is_some(),
        &|scene| scene.any_hit(&ray),
        &|scene| scene.nearest(ray.origin, 10.0).is_some(),
        &|scene| scene.sweep(&Sphere::new(ray.origin, 0.1), ray.direction, 10.0).unwrap().is_some(),
        &|scene| scene.overlapping(&Sphere::new(Vec3::ZERO, 0.3), |_| ControlFlow::Break(())).is_some(),
    ];
    in_scene(&awkward(400), &instances, |scene| {
        for query in queries {
            let (found, visits) = Meter::count(|meter| query(scene.metered(meter)));
            let needed = (visits.nodes + visits.items) as u32;
            assert!(found && visits.nodes > 2);
            assert_eq!(Meter::limit(needed, |meter| query(scene.metered(meter))), Ok(true));
            assert_eq!(Meter::limit(needed - 1, |meter| query(scene.metered(meter))), Err(RanOut));
        }
    });
}

#[test]
fn a_mirrored_instance_keeps_its_outside() {
    let model = Model::from_corners([[[1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [1.0, 0.0, 1.0]]]);
    in_scene(&model, &[Instance::new(0, Affine3::from_scale(Vec3::new(-1.0, 1.0, 1.0)))], |scene| {
        let ray = Ray::new([-5.0, 0.25, 0.25], [1.0, 0.0, 0.0]);
        assert_eq!(scene.closest_hit(&ray).map(|hit| (hit.t, hit.normal())), Some((4.0, Vec3::NEG_X)));
        assert_eq!(scene.closest_hit_where(&ray, Faces::Front, |_| true), scene.closest_hit(&ray));
        assert_eq!(scene.closest_hit_where(&ray, Faces::Back, |_| true), None);
    });
}

#[test]
fn a_stretched_instance_has_the_worlds_normals_and_distances() {
    let model = Model::from_corners([[[1.0, 0.0, -1.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]]);
    in_scene(&model, &[Instance::new(0, Affine3::from_scale(Vec3::new(4.0, 1.0, 1.0)))], |scene| {
        let hit = scene.closest_hit(&Ray::new([0.0, 0.5, 0.0], [1.0, 0.0, 0.0])).unwrap();
        assert!(hit.t == 2.0 && hit.normal().abs().abs_diff_eq(Vec3::new(0.2425, 0.9701, 0.0), 1e-4));
        let nearest = scene.nearest([0.0, 0.5, 0.0], f32::INFINITY).unwrap();
        assert!((nearest.distance - 2.0 / 17_f32.sqrt()).abs() < 1e-7);
    });
}

#[test]
fn the_mask_and_tmax_reach_the_second_level() {
    let at = |z, mask| {
        Instance::new(0, Affine3::from_translation(Vec3::Z * z)).with_mask(mask).with_value(mask * 10)
    };
    in_scene(&Model::from_corners([flat(0.0)]), &[at(5.0, 1), at(9.0, 2)], |scene| {
        let ray = Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0]);
        assert_eq!(scene.masked(2).closest_hit(&ray).map(|hit| (hit.value, hit.t)), Some((20, 9.0)));
        assert!(scene.any_hit(&ray.between(0.0, 6.0)) && !scene.masked(2).any_hit(&ray.between(0.0, 6.0)));
    });
}
