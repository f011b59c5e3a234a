//! Overlaps, nearest points and sweeps, from a few bits across, where ties abound, up to the limit.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, Error, I16F16, MeshView, Ray,
    query::{Contact, Volume},
    shape::Sphere,
};
use bvh_suite::{MeshKind, Random};

use crate::{
    LIMIT, Model, Vector, near,
    rational::{FINE, Fraction, box_touches, squared_distance, squared_distance_at},
    vector, whole, within,
};

const ORIGIN: Vector = [I16F16::ZERO; 3];
const REACHES: [i32; 5] = [3, 40, 1 << 16, 1 << 21, 2 * LIMIT];

/// Runs `check` on `count` places of each size, some of them at the limit.
fn at_every_size(seed: u64, count: usize, mut check: impl FnMut(&mut Random, Vector, i32)) {
    let mut random = Random::new(seed);
    for reach in REACHES.into_iter().cycle().take(count * REACHES.len()) {
        let centre = near(&mut random, ORIGIN, LIMIT + LIMIT / 4);
        check(&mut random, centre, reach);
    }
}

fn length(random: &mut Random, reach: i32) -> I16F16 {
    I16F16::from_bits(within(random, reach).abs().min(LIMIT))
}

fn square(length: I16F16) -> u64 {
    u64::from(length.to_bits().unsigned_abs()).pow(2)
}

fn apart(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| f64::from((a[axis] - b[axis]).to_bits()).powi(2)).sum::<f64>().sqrt()
}

fn found(view: &MeshView<'_, I16F16>, volume: &impl Volume<I16F16>) -> Vec<u32> {
    let mut numbers = Vec::new();
    view.overlapping(volume, |triangle| {
        numbers.push(triangle.number);
        ControlFlow::<()>::Continue(())
    });
    numbers.sort_unstable();
    numbers
}

fn numbers_where(model: &Model, holds: impl Fn([Vector; 3]) -> bool) -> Vec<u32> {
    (0..).zip(model.corners()).filter_map(|(number, corners)| holds(corners).then_some(number)).collect()
}

#[test]
fn overlaps_are_exact() {
    let mut total = 0;
    at_every_size(1, 40, |random, centre, reach| {
        let model = Model::scattered(random, 24, centre, reach);
        let mut bounds = Aabb::around([near(random, centre, reach), near(random, centre, reach)]);
        if random.chance(0.2) {
            (bounds.min[0], bounds.max[1]) = (I16F16::MIN, I16F16::MAX);
        }
        let in_box = numbers_where(&model, |corners| box_touches(bounds.corners(), corners));

        // One bit either side of touching the first triangle.
        let point = near(random, centre, reach);
        let touching = squared_distance(point, model.corners().next().unwrap()).rounded_up().isqrt() as i32;
        let sphere = Sphere::new(point, I16F16::from_bits((touching + within(random, 1)).clamp(0, LIMIT)));
        let in_sphere = numbers_where(&model, |corners| {
            squared_distance(point, corners).rounded_up() <= square(sphere.radius)
        });
        model.for_each_layout(|view| {
            assert_eq!(found(view, &bounds), in_box, "{bounds:?}");
            assert_eq!(found(view, &sphere), in_sphere, "{sphere:?}");
        });
        total += in_box.len().min(in_sphere.len());
    });
    assert!(total > 200);
}

#[test]
fn the_nearest_triangle_is_exact_and_its_point_is_within_two_bits() {
    at_every_size(2, 40, |random, centre, reach| {
        let model = match random.chance(0.3) && reach < LIMIT {
            true => Model::generated(MeshKind::Sphere, 60, reach, ORIGIN),
            false => Model::scattered(random, 24, centre, reach),
        };
        let spread = if random.chance(0.2) { 2 * LIMIT } else { reach };
        let point = near(random, model.vertices[0], spread);
        let distances = model.corners().map(|corners| squared_distance(point, corners).rounded_up());
        let (squared, triangle) = distances.zip(0..).min().unwrap();
        model.for_each_layout(|view| {
            let nearest = view.nearest(point, I16F16::MAX).unwrap();
            let distance = (squared as f64).sqrt();
            assert_eq!(nearest.triangle, triangle);
            assert!((f64::from(nearest.distance.to_bits()) - distance).abs() <= 0.5001);
            assert!((apart(point, nearest.point) - distance).abs() <= 2.0);
            let corners = model.corners().nth(triangle as usize).unwrap();
            assert!(squared_distance(nearest.point, corners).rounded_up() <= 4);
            let within_limit = view.nearest(point, nearest.distance).is_some();
            assert_eq!(within_limit, squared <= square(nearest.distance));
        });
    });
}

#[test]
fn squares_do_not_overflow() {
    let model = Model::soup([200, 100, 1024].map(|x| [whole([x, 0, 0]); 3]));
    model.for_each_layout(|view| {
        let nearest = view.nearest(ORIGIN, I16F16::MAX).unwrap();
        assert_eq!((nearest.triangle, nearest.distance), (1, I16F16::from_num(100)));
        assert_eq!(view.nearest(whole([-1024, 0, 0]), I16F16::MAX).unwrap().distance, 1124);
        assert_eq!(view.nearest(whole([-30_000, 0, 0]), I16F16::MAX).unwrap().distance, 30_100);
    });
}

/// The first time, in `2^-FINE`, at which the sphere touches. Its distance is convex in time, so once it touches
/// or recedes, it goes on doing one or the other.
fn first_touch(sphere: &Sphere<I16F16>, direction: Vector, corners: [Vector; 3]) -> Option<u64> {
    let distance = |time| squared_distance_at(sphere.centre, direction, time, corners);
    let touches = |distance: &Fraction| distance.compare(&Fraction::whole(square(sphere.radius))).is_le();
    let (mut early, mut late) = (0, 1_u64 << (FINE + 15));
    while early < late {
        let middle = early.midpoint(late);
        let there = distance(middle);
        if touches(&there) || distance(middle + 1).compare(&there).is_ge() {
            late = middle
        } else {
            early = middle + 1
        }
    }
    touches(&distance(early)).then_some(early)
}

fn check_contact(
    contact: &Contact<I16F16>,
    sphere: &Sphere<I16F16>,
    direction: Vector,
    corners: [Vector; 3],
    time: u64,
) {
    let exact = time as f64 / (1_u64 << (FINE - 16)) as f64;
    let (t, error) = (f64::from(contact.t.to_bits()), exact / f64::from(1 << 25) + 1e-4);
    assert!(exact - error - 1.0 < t && t <= exact + error.min(0.5), "{contact:?}, but {exact}");
    assert_eq!(contact.starts_in_contact, time == 0);
    assert!(squared_distance(contact.point, corners).rounded_up() <= 4);
    // The centre is along the normal from the point.
    let bits = |value: I16F16| f64::from(value.to_bits());
    let clearance = bits(sphere.radius - contact.depth);
    for (axis, speed) in direction.into_iter().enumerate() {
        let centre = bits(sphere.centre[axis]) + bits(speed) * exact / 65536.0;
        let expected = bits(contact.point[axis]) + bits(contact.normal[axis]) * clearance / 65536.0;
        assert!((centre - expected).abs() <= 4.0 + clearance / 65536.0, "{contact:?}");
    }
    assert!((apart(contact.normal, ORIGIN) - 65536.0).abs() <= 1.0, "{contact:?}");
}

#[test]
fn a_sweep_stops_at_the_exact_time_rounded_down() {
    let (mut moving, mut resting) = (0, 0);
    at_every_size(3, 150, |random, centre, reach| {
        let model = Model::scattered(random, 1, centre, reach);
        let corners = model.corners().next().unwrap();
        let sphere = Sphere::new(near(random, centre, reach), length(random, reach / 2).max(I16F16::DELTA));
        let inside = std::array::from_fn(|axis| corners.iter().map(|corner| corner[axis] / 3).sum());
        let aim = near(random, inside, sphere.radius.to_bits());
        let speed = I16F16::ONE << 4 >> random.below(12);
        let direction = std::array::from_fn(|axis| (aim[axis] - sphere.centre[axis]).saturating_mul(speed));
        let time = first_touch(&sphere, direction, corners);
        model.for_each_layout(|view| match (view.sweep(&sphere, direction, I16F16::MAX).unwrap(), time) {
            (Some(contact), Some(time)) => {
                check_contact(&contact, &sphere, direction, corners, time);
                assert_eq!(view.sweep(&sphere, direction, contact.t), Ok(Some(contact)));
                let earlier = view.sweep(&sphere, direction, contact.t - I16F16::DELTA);
                assert_eq!(earlier, if contact.t == 0 { Err(Error::InvalidMotion) } else { Ok(None) });
                *(if time == 0 { &mut resting } else { &mut moving }) += 1;
            }
            // The oracle's times cannot land on a graze that lasts no time, which only a tiny scene has.
            (Some(contact), None) if reach < 100 => {
                let larger = Sphere::new(sphere.centre, sphere.radius + I16F16::DELTA);
                assert!(first_touch(&larger, direction, corners).is_some(), "{contact:?}");
            }
            (contact, time) => assert!(contact.is_none() && time.is_none(), "{contact:?}, {time:?}"),
        });
    });
    assert!(moving > 500 && resting > 20, "{moving}, {resting}");
}

#[test]
fn a_tree_hides_no_contact() {
    at_every_size(4, 40, |random, centre, reach| {
        let model = Model::scattered(random, 40, centre, reach);
        let sphere = Sphere::new(near(random, centre, reach), length(random, reach / 4));
        let direction = vector([(); 3].map(|()| within(random, reach)));
        let mut contacts = Vec::new();
        for (triangle, corners) in (0..).zip(model.corners()) {
            Model::soup([corners]).for_each_layout(|view| {
                contacts.extend(
                    view.sweep(&sphere, direction, I16F16::MAX)
                        .unwrap()
                        .map(|contact| Contact { triangle, ..contact }),
                );
            });
        }
        let first = contacts
            .into_iter()
            .min_by_key(|contact| (contact.t, !contact.starts_in_contact, -contact.depth));
        // In a scene a few bits across, every triangle is every other's neighbour and may lend its normal.
        let compared = |contact: Contact<I16F16>| {
            (contact.t, (reach > 100 || !contact.starts_in_contact).then_some(contact))
        };
        model.for_each_layout(|view| {
            assert_eq!(
                view.sweep(&sphere, direction, I16F16::MAX).unwrap().map(compared),
                first.map(compared)
            )
        });
    });
}

#[test]
fn no_sphere_however_small_leaves_a_closed_mesh() {
    for scale in [1 << 10, 1 << 16, LIMIT] {
        let model = Model::generated(MeshKind::Sphere, 100, scale, ORIGIN);
        model.for_each_layout(|view| {
            let middles = model.corners().map(|[a, b, _]| std::array::from_fn(|axis| a[axis] + b[axis]));
            for direction in middles.chain(model.vertices.iter().copied()) {
                let hit = view.closest_hit(&Ray::new(ORIGIN, direction)).unwrap();
                for radius in [I16F16::ZERO, I16F16::DELTA] {
                    let contact =
                        view.sweep(&Sphere::new(ORIGIN, radius), direction, I16F16::MAX).unwrap().unwrap();
                    assert!(contact.t <= hit.t + I16F16::DELTA && hit.t - contact.t < 0.01);
                }
            }
        });
    }
}

#[test]
fn whole_numbers_give_whole_answers() {
    let model = Model::soup([[[0, 0, 0], [9, 0, 0], [0, 0, 9]].map(whole)]);
    let (radius, down) = (I16F16::from_num(5), whole([0, -1, 0]));
    model.for_each_layout(|view| {
        // The face, an edge, a corner, and a graze of that corner.
        for (start, t, point) in [
            ([1, 8, 1], 3, [1, 0, 1]),
            ([2, 10, -3], 6, [2, 0, 0]),
            ([13, 10, 0], 7, [9, 0, 0]),
            ([-3, 10, -4], 10, [0; 3]),
        ] {
            let contact =
                view.sweep(&Sphere::new(whole(start), radius), down, I16F16::from_num(t)).unwrap().unwrap();
            assert_eq!((contact.t, contact.point), (I16F16::from_num(t), whole(point)));
        }
        let mut hovering = whole([1, 5, 1]);
        hovering[1] += I16F16::DELTA;
        assert_eq!(view.sweep(&Sphere::new(hovering, radius), whole([1, 0, 0]), I16F16::MAX), Ok(None));
        let sunk = view.sweep(&Sphere::new(whole([1, 3, 1]), radius), ORIGIN, I16F16::ONE).unwrap().unwrap();
        assert_eq!(
            (sunk.starts_in_contact, sunk.depth, sunk.normal),
            (true, I16F16::from_num(2), whole([0, 1, 0]))
        );
    });
}

#[test]
fn a_ray_enters_a_box_at_the_exact_time_rounded_down() {
    at_every_size(5, 400, |random, centre, reach| {
        let anywhere = if random.chance(0.1) { i32::MAX } else { reach };
        let corner = |random: &mut Random| {
            vector(centre.map(|at| at.to_bits().saturating_add(within(random, anywhere))))
        };
        let bounds = Aabb::around([corner(random), corner(random)]);
        let ray = Ray::new(near(random, centre, reach), vector([(); 3].map(|()| within(random, anywhere))));
        // The ray enters at zero or on one of the six planes: at the first of those times that finds it inside.
        let wide = |value: I16F16| i128::from(value.to_bits());
        let planes = (0..3).flat_map(|axis| bounds.corners().map(|corner| (axis, corner[axis])));
        let times =
            planes.map(|(axis, plane)| (wide(plane) - wide(ray.origin[axis]), wide(ray.direction[axis])));
        let inside = times.chain([(0, 1)]).map(|(way, speed)| (way * speed.signum(), speed.abs())).filter(
            |&(way, speed)| {
                let holds = |axis: usize| {
                    let at = wide(ray.origin[axis]) * speed + wide(ray.direction[axis]) * way;
                    (wide(bounds.min[axis]) * speed..=wide(bounds.max[axis]) * speed).contains(&at)
                };
                speed > 0 && way >= 0 && (0..3).all(holds) && ray.is_valid()
            },
        );
        let first = inside
            .map(|(way, speed)| I16F16::from_bits(((way << 16) / speed).min(i32::MAX.into()) as i32))
            .min();
        assert_eq!(bounds.entry(&ray), first, "{bounds:?}, {ray:?}");
    });
}
