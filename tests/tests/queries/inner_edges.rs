//! Shapes that slide on, and sink into, surfaces of many triangles.

use bvh_core::{
    Aabb, I16F16, Mesh, MeshTree, Scene, Vec3,
    build::BuildOptions,
    query::{Contact, Sweep},
    scene::Instance,
    shape::{Capsule, OrientedBox, Sphere},
};
use bvh_suite::Random;
use bvh_tests::Model;
use glam::{Affine3, Quat};

use crate::world::{agreed, overlaps, with_view};

/// A character's sweep, which passes over what it is not moving against.
fn walk(model: &Model, shape: &impl Sweep, step: Vec3) -> Option<Contact> {
    agreed(model, |view| vec![view.sweep_where(shape, step, 1.0, |it| it.normal.dot(step) < 0.0).unwrap()])[0]
}

fn cube(centre: Vec3) -> Aabb {
    Aabb::new(centre - 0.25, centre + 0.25)
}

/// Runs `$check` with a function from a place to a shape whose lowest point is 0.25 below that.
macro_rules! for_each_shape {
    ($check:path) => {
        $check(cube);
        $check(|at| Sphere::new(at, 0.25));
        $check(|at| Capsule::new(at, at + Vec3::Y, 0.25));
        $check(|at| Capsule::new(at, at + Vec3::new(0.3, 0.0, 0.2), 0.25));
        $check(|at| OrientedBox::new(at, Vec3::splat(0.25), Quat::from_rotation_y(0.4)));
    };
}

#[test]
fn a_box_slides_over_an_inner_edge() {
    assert_eq!(walk(&Model::floor(2), &cube(Vec3::new(0.5, 0.25, 0.25)), Vec3::X), None);
}

#[test]
fn shapes_that_have_landed_slide_with_no_skin() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let mut random = Random::new(1);
        for origin in [Vec3::ZERO, Vec3::new(-3.3, 0.7, 1.9), Vec3::new(900.0, 77.7, -500.0)] {
            with_view(&Model::floor(6).mapped(|point| point + origin), &BuildOptions::default(), |floor| {
                for round in 0..150 {
                    let mut at = random.point(Vec3::new(2.0, 0.5, 2.0), Vec3::new(4.0, 3.0, 4.0));
                    let mut step = random.direction().with_y(0.0);
                    if round % 3 == 0 {
                        (at, step) = ((at * 4.0).round() / 4.0, step.round());
                    }
                    let landing = floor.sweep(&shape(at + origin), Vec3::NEG_Y, 9.0).unwrap().unwrap();
                    assert_eq!(landing.normal, Vec3::Y);
                    let landed = shape(at + origin - Vec3::Y * landing.t);
                    let stop = floor.sweep_where(&landed, step, 1.0, |it| it.normal.dot(step) < 0.0);
                    assert_eq!(stop, Ok(None), "from {at} by {step} at {origin}");
                }
            });
        }
    }
    for_each_shape!(check);
}

#[test]
fn a_sunken_shape_is_pushed_straight_up_and_can_slide() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let mut random = Random::new(2);
        with_view(&Model::floor(6), &BuildOptions::default(), |floor| {
            for _ in 0..300 {
                let at = random.point(Vec3::new(2.0, 0.05, 2.0), Vec3::new(4.0, 0.249, 4.0));
                let contact = floor.sweep(&shape(at), Vec3::ZERO, 1.0).unwrap().unwrap();
                assert!(
                    contact.normal == Vec3::Y && (contact.depth + at.y - 0.25).abs() < 1e-6,
                    "{at}: {contact:?}"
                );
                let step = random.direction().with_y(0.0);
                let stop = floor.sweep_where(&shape(at), step, 1.0, |it| it.normal.dot(step) < 0.0);
                assert_eq!(stop, Ok(None), "from {at} by {step}");
            }
        });
    }
    for_each_shape!(check);
    let sphere = Sphere::new([1.2, 0.45, 0.5], 0.5);
    let contact =
        agreed(&Model::floor(2), |view| vec![view.sweep(&sphere, Vec3::X, 0.0)])[0].unwrap().unwrap();
    assert!(contact.normal == Vec3::Y && (contact.depth - 0.05).abs() < 1e-7, "{contact:?}");
}

#[test]
fn a_filter_is_shown_each_contact_once() {
    with_view(&Model::floor(6), &BuildOptions::default(), |floor| {
        let (sphere, mut shown) = (Sphere::new([3.1, 0.2, 2.9], 1.2), Vec::new());
        let refuse = |contact: &Contact| {
            shown.push(contact.triangle);
            false
        };
        assert_eq!(floor.sweep_where(&sphere, Vec3::ZERO, 0.0, refuse), Ok(None));
        shown.sort_unstable();
        assert_eq!(shown, overlaps(floor, &sphere));
    });
}

/// A floor, and a wall across it at x = 3.
fn walled() -> Model {
    let wall = Model::floor(6).mapped(|point| Vec3::new(3.0, point.x, point.z));
    Model::from_corners(
        Model::floor(6).corners().chain(wall.corners()).map(|corners| corners.map(Into::into)),
    )
}

#[test]
fn a_wall_still_stops_a_sliding_shape_and_the_deeper_contact_wins() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let stop = walk(&walled(), &shape(Vec3::new(0.5, 0.25, 2.0)), Vec3::new(4.0, 0.0, 0.5)).unwrap();
        assert!(stop.normal == Vec3::NEG_X && stop.point.x == 3.0 && stop.t > 0.48, "{stop:?}");
    }
    for_each_shape!(check);
    for (x, y, normal) in [(2.8, 0.1, Vec3::Y), (2.9, 0.2, Vec3::NEG_X)] {
        let at = Vec3::new(x, y, 2.1);
        for contact in agreed(&walled(), |view| {
            vec![view.sweep(&cube(at), Vec3::ZERO, 0.0), view.sweep(&Sphere::new(at, 0.25), Vec3::ZERO, 0.0)]
        }) {
            let contact = contact.unwrap().unwrap();
            assert!(contact.normal == normal && (contact.depth - 0.15).abs() < 1e-6, "{contact:?}");
        }
    }
}

#[test]
fn the_outer_edge_of_a_floor_is_still_an_edge() {
    let floor = Model::floor(2);
    let stop = walk(&floor, &cube(Vec3::new(-1.0, 0.1, 1.0)), Vec3::X).unwrap();
    assert_eq!((stop.t, stop.normal), (0.75, Vec3::NEG_X));
    let stop = walk(&floor, &Sphere::new([-3.0, 5.0, 1.0], 5.0), Vec3::NEG_Y * 2.0).unwrap();
    assert!(stop.t == 0.5 && stop.normal.abs_diff_eq(Vec3::new(-0.6, 0.8, 0.0), 1e-6), "{stop:?}");
}

#[test]
fn a_corner_that_is_only_brushed_is_no_wall() {
    let pillar = Model::cube().mapped(|at| Vec3::new(2.0 + at.x + at.z, at.y, 2.0 + at.z - at.x));
    let fin = [[[2.0, 0.0, 2.0], [3.0, 0.0, 2.0], [2.0, 1.0, 2.0]]];
    let wall = Model::from_corners(Model::floor(4).corners().map(|it| it.map(Into::into)).chain(fin));
    for model in [pillar, wall] {
        for sunk in [0.0, 0.002] {
            let shape = cube(Vec3::new(1.75 + sunk, 0.25, 2.125));
            let stop = walk(&model, &shape, Vec3::NEG_Z);
            assert!(stop.is_none_or(|it| sunk > 0.0 && it.depth <= sunk + 1e-6), "{stop:?}");
            let deepest =
                agreed(&model, |view| vec![view.sweep(&shape, Vec3::ZERO, 0.0)])[0].unwrap().unwrap();
            assert!((deepest.depth - sunk).abs() < 1e-6, "{deepest:?}");
        }
    }
}

#[test]
fn shapes_slide_over_a_floor_of_closed_blocks() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let block = |at: u32| Affine3::from_translation(Vec3::new((at % 6) as f32, -1.0, (at / 6) as f32));
        let blocks = Vec::from_iter((0..36).map(|at| Instance::new(0, block(at))));
        let mut random = Random::new(5);
        with_view(&Model::cube(), &BuildOptions::default(), |view| {
            let (meshes, scene) = ([*view], Scene::from_instances(&[*view], &blocks).unwrap());
            for round in 0..240 {
                let mut at = random.point(Vec3::new(2.0, 0.0, 2.0), Vec3::new(4.0, 0.0, 4.0));
                let mut step = random.direction().with_y(0.0);
                if round % 2 == 0 {
                    (at, step) = ((at * 2.0).round() / 2.0, step.round());
                }
                let shape = shape(at.with_y(0.25 - [0.0, 1e-6, 3e-5][round % 3]));
                let stop = scene
                    .view(&meshes)
                    .unwrap()
                    .sweep_where(&shape, step, 1.0, |it| it.normal.dot(step) < 0.0);
                assert_eq!(stop, Ok(None), "round {round}, from {at} by {step}");
            }
        });
    }
    for_each_shape!(check);
}

#[test]
fn shapes_walk_along_a_ramp_with_no_skin() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let place = Affine3::from_rotation_translation(
            Quat::from_rotation_y(0.7) * Quat::from_rotation_z(0.3),
            Vec3::new(30.0, 5.0, 20.0),
        );
        let mut random = Random::new(6);
        with_view(
            &Model::floor(20).mapped(|at| place.transform_point3(at)),
            &BuildOptions::default(),
            |ramp| {
                for _ in 0..10 {
                    let mut at = place.transform_point3(Vec3::new(10.0, 0.5, 10.0));
                    let pace = random.direction().with_y(0.0).normalize() * 0.08 - Vec3::Y * 0.1;
                    for _ in 0..50 {
                        let (before, mut step) = (at, pace);
                        for _ in 0..4 {
                            let is_against = |it: &Contact| it.normal.dot(step) < -0.001 * step.length();
                            let Some(contact) = ramp.sweep_where(&shape(at), step, 1.0, is_against).unwrap()
                            else {
                                at += step;
                                break;
                            };
                            at += step * contact.t + contact.normal * contact.depth;
                            step = (step * (1.0 - contact.t)).reject_from_normalized(contact.normal);
                        }
                        assert!(at.distance(before) > 0.04, "stuck at {at} with {pace}");
                    }
                    assert!(place.inverse().transform_point3(at).y > 0.15, "sunk at {at}");
                }
            },
        );
    }
    for_each_shape!(check);
}

#[test]
fn shapes_slide_from_one_instance_to_the_next() {
    fn check<B: Sweep>(shape: impl Fn(Vec3) -> B) {
        let place = Affine3::from_rotation_translation(Quat::from_rotation_y(0.5), Vec3::new(40.0, 0.0, 7.0));
        let tile =
            |at: u32| place * Affine3::from_translation(Vec3::new((at % 6) as f32, 0.0, (at / 6) as f32));
        let tiles = Vec::from_iter((0..36).map(|at| Instance::new(0, tile(at))));
        let mut random = Random::new(3);
        with_view(&Model::floor(1), &BuildOptions::default(), |view| {
            let meshes = [*view];
            let scene = Scene::from_instances(&meshes, &tiles).unwrap();
            for _ in 0..200 {
                let at = place
                    .transform_point3(random.point(Vec3::new(2.0, 0.25, 2.0), Vec3::new(4.0, 0.25, 4.0)));
                let step = random.direction().with_y(0.0);
                let stop = scene
                    .view(&meshes)
                    .unwrap()
                    .sweep_where(&shape(at), step, 1.0, |it| it.normal.dot(step) < 0.0);
                assert_eq!(stop, Ok(None), "from {at} by {step}");
            }
        });
    }
    for_each_shape!(check);
}

#[test]
fn a_fixed_point_sphere_slides_and_is_pushed_straight_up() {
    let (floor, mut random) = (Model::floor(6), Random::new(4));
    let fixed = |point: Vec3| point.to_array().map(I16F16::from_num);
    let vertices = Vec::from_iter(floor.vertices.iter().copied().map(fixed));
    let mesh = Mesh::new(&vertices, &floor.triangles).unwrap();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let view = tree.view(&mesh).unwrap();
    for round in 0..300 {
        let height = [0.5, 0.45, 0.1][round % 3];
        let centre = fixed(random.point(Vec3::new(2.0, height, 2.0), Vec3::new(4.0, height, 4.0)));
        let (sphere, step) = (Sphere::new(centre, I16F16::ONE / 2), fixed(random.direction().with_y(0.0)));
        let contact = view.sweep(&sphere, step, I16F16::ZERO).unwrap().unwrap();
        assert_eq!((contact.normal, contact.depth), (fixed(Vec3::Y), sphere.radius - centre[1]));
        let approaches = |it: &Contact<I16F16>| it.normal[0] * step[0] + it.normal[2] * step[2] < 0;
        assert_eq!(view.sweep_where(&sphere, step, I16F16::ONE, approaches), Ok(None));
    }
}
