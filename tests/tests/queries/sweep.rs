//! Moving shapes against meshes.

use std::fmt::Debug;

use bvh_core::{
    Aabb, Vec3,
    build::BuildOptions,
    query::{Contact, Sweep},
    shape::{Capsule, Sphere},
};
use bvh_suite::MeshKind;
use bvh_tests::Model;

use crate::{
    oracle::Hull,
    world::{World, agreed, magnitude, with_view},
};

/// Towards the mesh or along an axis, at any speed, with a limit or without.
pub fn motion(world: &mut World, from: Vec3) -> (Vec3, f32) {
    let way = match world.random.below(6) {
        0 => Vec3::NEG_Y * world.size,
        _ => world.point() + world.random.direction() * world.size * 0.01 - from,
    };
    let speed = 2_f32.powi(world.random.below(41) as i32 - 20);
    (way * speed, [f32::INFINITY, 1.0, 0.5][world.random.below(3) as usize] / speed)
}

fn check<B: Sweep + Debug>(make: impl Fn(&mut World) -> B)
where
    Hull: for<'a> From<&'a B>,
{
    let (mut hits, mut starts, mut misses) = (0, 0, 0);
    for mut world in World::all() {
        let sweeps: Vec<_> = (0..world.rounds())
            .map(|_| {
                let shape = make(&mut world);
                (motion(&mut world, Hull::from(&shape).points[0].as_vec3()), shape)
            })
            .collect();
        // The filter lets shapes that start in the mesh go on to hit other parts of it.
        let accept = |contact: &Contact| contact.triangle % 4 < 2;
        let answers = agreed(&world.model, |view| {
            sweeps
                .iter()
                .map(|((direction, tmax), shape)| view.sweep_where(shape, *direction, *tmax, accept).unwrap())
                .collect()
        });
        for (((way, tmax), shape), contact) in sweeps.iter().zip(answers) {
            let (hull, direction) = (Hull::from(shape), way.as_dvec3());
            let what = format!("{shape:?} along {direction} to {tmax}: {contact:?}");
            let far = f64::from(world.size) * 1e3 / direction.length();
            let t = contact.map_or(f64::from(*tmax).min(far), |contact| contact.t.into());
            let accepted = || (0..).zip(&world.triangles).filter(|(number, _)| number % 4 < 2).map(|it| it.1);
            let alone = |triangle: &[Vec3; 3]| {
                let model = Model::from_corners([triangle.map(Into::into)]);
                with_view(&model, &BuildOptions::default(), |view| view.sweep(shape, *way, *tmax).unwrap())
            };
            let passed = hull.swept(direction * t * (1.0 - 1e-6));
            for triangle in accepted().filter(|triangle| passed.least_gap(&triangle[..]) <= 0.0) {
                if let Some(contact) = contact.filter(|contact| contact.starts_in_contact) {
                    // It has sunk no deeper into any face.
                    let rival =
                        alone(triangle).filter(|it| it.starts_in_contact && is_face(it.normal, triangle));
                    let slack = (magnitude(triangle) + magnitude(&[contact.point])) as f32 * 2e-6;
                    let is_deeper = rival.is_some_and(|rival| rival.depth > contact.depth * 1.0001 + slack);
                    assert!(!is_deeper, "{what} is not {rival:?}");
                } else {
                    let least = if hull.radius > 0.0 { -1e-10 } else { 1e-17 } * magnitude(triangle);
                    assert!(passed.gap(triangle) > least, "{what} passed {triangle:?}");
                }
            }
            match contact {
                Some(contact) => {
                    let triangle = &world.triangles[contact.triangle as usize];
                    let own = alone(triangle).unwrap();
                    check_contact(&hull, direction * t, &own, triangle, &what);
                    assert!(contact.t <= *tmax && accept(&contact), "{what}");
                    assert_eq!((contact.t, contact.point), (own.t, own.point), "{what}");
                    // On an inner edge the normal is that of a face there.
                    let is_own = contact.normal.abs_diff_eq(own.normal, 1e-5) && contact.depth == own.depth;
                    assert!(
                        is_own || neighbours(&world, triangle).any(|other| is_face(contact.normal, other)),
                        "{what} is not {own:?}"
                    );
                    *(if contact.starts_in_contact { &mut starts } else { &mut hits }) += 1;
                }
                None => misses += 1,
            }
        }
    }
    assert!(hits > 20 && starts > 20 && misses > 20, "{hits} {starts} {misses}");
}

fn is_face(normal: Vec3, triangle: &[Vec3; 3]) -> bool {
    let [a, b, c] = triangle.map(Vec3::as_dvec3);
    (b - a).cross(c - a).normalize().cross(normal.as_dvec3()).length() < 1e-4
}

/// The triangles that meet one, to within rounding, and itself.
fn neighbours<'a>(world: &'a World, triangle: &[Vec3; 3]) -> impl Iterator<Item = &'a [Vec3; 3]> {
    let (hull, slack) = (Hull::of(triangle), magnitude(triangle) * 1e-5);
    world
        .triangles
        .iter()
        .filter(move |other| hull.least_gap(&other[..]) <= slack && hull.gap(&other[..]) <= slack)
}

fn check_contact(hull: &Hull, shift: glam::DVec3, contact: &Contact, triangle: &[Vec3; 3], what: &str) {
    let tolerance = (shift.length() + magnitude(triangle) + hull.radius + f64::from(contact.depth)) * 4e-7;
    let (there, normal) = (hull.moved(shift), contact.normal.as_dvec3());
    assert_eq!(contact.starts_in_contact, contact.t == 0.0, "{what}");
    assert!(contact.starts_in_contact || (contact.depth == 0.0 && normal.dot(shift) <= tolerance), "{what}");
    assert!(there.gap(&[contact.point]) <= tolerance, "{what}: the point is off the shape");
    assert!(Hull::of(&[contact.point]).gap(triangle) <= tolerance, "{what}: the point is off {triangle:?}");
    // Moved out by the depth, the shape rests on a plane that has the triangle behind it.
    let height = |point: glam::DVec3| (point - contact.point.as_dvec3()).dot(normal);
    let lowest = there.points.iter().map(|&point| height(point)).fold(f64::MAX, f64::min) - hull.radius;
    let highest = triangle.iter().map(|corner| height(corner.as_dvec3())).fold(f64::MIN, f64::max);
    let extent = (hull.points[0] - hull.points[hull.points.len() - 1]).length();
    // A box that meets an edge all but flat takes the face's normal.
    let snap = if hull.points.len() == 8 && is_face(contact.normal, triangle) { 3e-4 } else { 0.0 };
    let span = extent + f64::from(triangle[0].distance(triangle[1]) + triangle[0].distance(triangle[2]));
    assert!((normal.length() - 1.0).abs() < 1e-6, "{what}");
    assert!(
        (lowest + f64::from(contact.depth) - highest).abs() <= tolerance + extent * 4e-7 + span * snap,
        "{what} {triangle:?}"
    );
}

#[test]
fn spheres_match_the_oracle() {
    check(World::sphere);
}

#[test]
fn capsules_match_the_oracle() {
    check(World::capsule);
}

#[test]
fn boxes_match_the_oracle() {
    check(World::upright_box);
}

#[test]
fn oriented_boxes_match_the_oracle() {
    check(|world| {
        let mut shape = world.turned_box();
        shape.half_size += world.size * 1e-3;
        shape
    });
}

#[test]
fn no_shape_leaves_a_closed_mesh_through_a_corner_or_an_edge() {
    let model = Model::generated(MeshKind::Sphere, 300);
    with_view(&model, &BuildOptions::default(), |view| {
        for target in model.corners().flat_map(|[a, b, _]| [a, a.midpoint(b)]) {
            for size in [0.0, 1e-7, 0.1] {
                assert!(view.sweep(&Sphere::new(Vec3::ZERO, size), target, 1.01).unwrap().is_some());
                assert!(
                    view.sweep(&Capsule::new(Vec3::ZERO, target * -size, 0.0), target, 1.01)
                        .unwrap()
                        .is_some()
                );
                assert!(view.sweep(&Aabb::new([-size; 3], [size; 3]), target, 1.01).unwrap().is_some());
            }
        }
    });
}

#[test]
fn shapes_land_on_a_floor_rest_on_it_and_leave_it() {
    let floor = Model::from_corners([
        [[-4.0, 0.0, -4.0], [4.0, 0.0, 4.0], [4.0, 0.0, -4.0]],
        [[-4.0, 0.0, -4.0], [-4.0, 0.0, 4.0], [4.0, 0.0, 4.0]],
    ]);
    /// `at` gives the shape with its foot at a height, above the edge that the triangles share.
    fn check<B: Sweep>(floor: &Model, at: impl Fn(f32) -> B) {
        let sweep = |height, direction: Vec3, leaving: bool| {
            let accept = |contact: &Contact| !leaving || contact.normal.dot(direction) < 0.0;
            let contact =
                agreed(floor, |view| vec![view.sweep_where(&at(height), direction, 10.0, accept).unwrap()])
                    [0];
            contact.map(|it| (it.t, it.triangle, it.normal, it.depth, it.starts_in_contact, it.point.y))
        };
        assert_eq!(sweep(3.0, Vec3::NEG_Y * 2.0, false), Some((1.5, 0, Vec3::Y, 0.0, false, 0.0)));
        assert_eq!(sweep(0.0, Vec3::X, false), Some((0.0, 0, Vec3::Y, 0.0, true, 0.0)));
        assert_eq!(sweep(-0.25, Vec3::ZERO, false), Some((0.0, 0, Vec3::Y, 0.25, true, 0.0)));
        assert_eq!([sweep(0.001, Vec3::X, false), sweep(0.001, Vec3::ZERO, false)], [None, None]);
        assert_eq!([sweep(0.0, Vec3::X, true), sweep(0.0, Vec3::Y, true)], [None, None]);
    }
    check(&floor, |foot| Sphere::new([1.0, foot + 0.5, 1.0], 0.5));
    check(&floor, |foot| Capsule::new([1.0, foot + 0.5, 1.0], [1.0, foot + 1.5, 1.0], 0.5));
    check(&floor, |foot| Capsule::new([1.0, foot + 0.125, 1.0], [1.0, foot + 1.5, 1.0], 0.125));
    check(&floor, |foot| Aabb::new([0.5, foot, 0.5], [1.5, foot + 1.0, 1.5]));
}

/// Without a filter, a sphere that starts in contact takes another search.
#[test]
fn a_filter_that_passes_everything_changes_no_deepest_contact_of_a_sphere() {
    let mut starts = 0;
    for mut world in World::all() {
        let sweeps: Vec<_> = (0..world.rounds())
            .map(|_| {
                let sphere = world.sphere();
                (motion(&mut world, sphere.centre), sphere)
            })
            .collect();
        let answers = agreed(&world.model, |view| {
            let both = |&((way, tmax), sphere): &(_, Sphere)| {
                [view.sweep(&sphere, way, tmax), view.sweep_where(&sphere, way, tmax, |_| true)]
                    .map(|answer| answer.unwrap().filter(|contact| contact.starts_in_contact))
            };
            sweeps.iter().map(both).collect()
        });
        for (sweep, [plain, filtered]) in sweeps.iter().zip(answers) {
            assert_eq!(plain, filtered, "{sweep:?}");
            starts += usize::from(plain.is_some());
        }
    }
    assert!(starts > 20, "{starts}");
}

/// Rounding makes the first triangle seem deeper than its distance allows, and its copy must still lose the tie.
#[test]
fn a_sphere_just_above_an_edge_gives_ties_to_the_lowest_number() {
    let centre = Vec3::new(0.443_385_15, 1.113_186_1, 1.613_398_2);
    let triangle = [
        [0.195_273_67, 0.0, -0.082_560_3],
        [-0.195_273_7, 0.0, 0.082_560_42],
        [-0.203_819_3, 0.012_061_357_5, 0.086_173_415],
    ]
    .map(|corner| (centre + Vec3::from(corner)).to_array());
    // Others beside them make the builders shuffle the copies.
    let aside = triangle.map(|[x, y, z]| [x - 10.0, y, z]);
    let copies = Model::from_corners([triangle; 40].into_iter().chain([aside; 8]));
    let sphere = Sphere::new(centre, 0.008_591_167);
    let contact = agreed(&copies, |view| vec![view.sweep(&sphere, Vec3::Y, 0.0).unwrap()])[0];
    assert_eq!(contact.map(|contact| contact.triangle), Some(0));
}

#[test]
fn a_sphere_that_starts_on_a_triangle_with_no_area_leaves_across_it() {
    for way in Vec3::AXES {
        let lines =
            Model::from_corners([1.0, 2.0].map(|far| [0.0, far, far].map(|at| (way * at).to_array())));
        let contact =
            agreed(&lines, |view| vec![view.sweep(&Sphere::new(Vec3::ZERO, 0.5), -way, 1.0).unwrap()])[0];
        assert_eq!(contact.map(|it| (it.triangle, it.depth, it.normal.dot(way))), Some((0, 0.5, 0.0)));
    }
}
