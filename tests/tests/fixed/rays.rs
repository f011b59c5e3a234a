use bvh_core::{Error, I16F16, Mesh, MeshView, Meter, Ray};
use bvh_suite::{MeshKind, Random};
use bvh_tests::oracle::exact;

use crate::{LIMIT, Model, Vector, near, vector, whole, within};

fn check(model: &Model, view: &MeshView<'_, I16F16>, ray: &Ray<I16F16>) -> Option<I16F16> {
    let (hit, expected) = (view.closest_hit(ray), exact::closest_hit((0..).zip(model.corners()), ray));
    let found = hit.map(|hit| (hit.triangle, hit.t.to_bits()));
    assert_eq!(found, expected.as_ref().map(|hit| (hit.triangle, hit.t)), "{ray:?}");
    assert_eq!(view.any_hit(ray), hit.is_some(), "{ray:?}");
    let (hit, expected) = hit.zip(expected)?;
    for (weight, expected) in [hit.u, hit.v].into_iter().zip(expected.weights) {
        assert!((f64::from(weight.to_bits()) - expected).abs() < 0.51, "{ray:?}");
    }
    assert!(hit.u + hit.v <= I16F16::ONE);
    Some(hit.t)
}

fn towards(origin: Vector, target: Vector) -> Ray<I16F16> {
    Ray::new(origin, std::array::from_fn(|axis| target[axis] - origin[axis]))
}

/// A ray that grazes or just misses `target`: long or short, and often flat or parallel to an axis.
fn hard_ray(random: &mut Random, target: Vector) -> Ray<I16F16> {
    let distance = LIMIT >> random.below(26);
    let origin = [0, 1, 2].map(|axis| {
        let reach = [0, distance >> random.below(26), distance, distance][random.below(4) as usize];
        near(random, target, reach)[axis]
    });
    let mut ray = towards(origin, target);
    let bits = ray.direction.map(I16F16::to_bits);
    let room = bits.map(|bits| bits.unsigned_abs().leading_zeros() - 1).into_iter().min().unwrap();
    ray.direction = match (random.below(4), random.below(room + 1), random.below(32 - room)) {
        (0, up, _) => vector(bits.map(|bits| bits << up)),
        (1, _, down) => vector(bits.map(|bits| bits >> down)),
        (2, ..) => vector(bits.map(|bits| bits + within(random, 1))),
        _ => ray.direction,
    };
    ray
}

#[test]
fn hits_are_exact_at_every_size_and_place() {
    let mut random = Random::new(1);
    let mut hits = 0;
    for round in 0..104 {
        let reach = LIMIT >> (round % 26);
        let centre = near(&mut random, whole([0; 3]), if round % 3 == 0 { 0 } else { LIMIT });
        let model = Model::scattered(&mut random, 60, centre, reach);
        model.for_each_layout(|view| {
            for _ in 0..150 {
                let target = model.vertices[random.below(180) as usize];
                let ray = hard_ray(&mut random, target);
                let Some(t) = check(&model, view, &ray) else { continue };
                hits += 1;
                let (before, after) = (t - I16F16::DELTA, t.saturating_add(I16F16::DELTA));
                let limits = [(t, t), (before, after), (after, I16F16::MAX), (I16F16::MIN, t), (t, after)];
                let (tmin, tmax) = limits[random.below(5) as usize];
                check(&model, view, &ray.between(tmin, tmax));
            }
        });
    }
    assert!(hits > 10_000, "{hits}");
}

#[test]
fn no_ray_leaves_a_closed_mesh() {
    let far = whole([1000, -1000, 1000]);
    for (scale, centre) in [(LIMIT, whole([0; 3])), (1 << 16, far), (64, far), (1 << 12, whole([0; 3]))] {
        let model = Model::generated(MeshKind::Sphere, 1500, scale, centre);
        model.for_each_layout(|view| {
            for [a, b, _] in model.corners() {
                let (to_a, to_b) = (towards(centre, a).direction, towards(centre, b).direction);
                for direction in [to_a, std::array::from_fn(|axis| to_a[axis] + to_b[axis])] {
                    assert!(view.closest_hit(&Ray::new(centre, direction)).is_some());
                }
            }
        });
    }
}

#[test]
fn a_detail_on_a_vast_ground_is_hit_exactly() {
    let mut model = Model::generated(MeshKind::Plain, 600, LIMIT / 10_000, whole([0; 3]));
    model
        .vertices
        .iter_mut()
        .flatten()
        .for_each(|at| *at = (*at).clamp(whole([-1024; 3])[0], whole([1024; 3])[0]));
    let mut random = Random::new(2);
    model.for_each_layout(|view| {
        for &target in &model.vertices {
            check(&model, view, &hard_ray(&mut random, target));
        }
    });
}

fn walls(heights: &[i32]) -> Model {
    Model::soup(heights.iter().map(|&z| [[0, 0, z], [4, 0, z], [0, 4, z]].map(whole)))
}

#[test]
fn the_nearer_triangle_wins_where_t_cannot_tell() {
    walls(&[7, 3, 3]).for_each_layout(|view| {
        let hit = view.closest_hit(&Ray::new(whole([1, 1, 0]), vector([0, 0, 1]))).unwrap();
        assert_eq!((hit.triangle, hit.t), (1, I16F16::MAX));
        let limited =
            Ray::new(whole([1, 1, 0]), vector([0, 0, 1])).between(I16F16::ZERO, whole([30_000; 3])[0]);
        assert_eq!(view.closest_hit(&limited), None);
    });
}

#[test]
fn the_extremes_of_every_input_are_exact() {
    let ends = [-LIMIT, LIMIT];
    let corners: Vec<_> = (0..8).map(|n| vector([0, 1, 2].map(|axis| ends[n >> axis & 1]))).collect();
    let model = Model::soup((0..512).map(|n| [0, 3, 6].map(|shift| corners[n >> shift & 7])).step_by(7));
    let speeds = [i32::MIN, -1, 0, 1, i32::MAX];
    model.for_each_layout(|view| {
        for &origin in &corners {
            for n in 0..125 {
                let ray = Ray::new(origin, vector([n % 5, n / 5 % 5, n / 25].map(|at| speeds[at])));
                check(&model, view, &ray);
                check(&model, view, &ray.between(I16F16::DELTA, I16F16::MAX));
                check(&model, view, &ray.between(I16F16::MIN, I16F16::ZERO));
            }
        }
    });
}

#[test]
fn a_vertex_out_of_range_and_a_ray_that_stands_still_are_refused() {
    let beyond = vector([0, LIMIT + 1, 0]);
    let refused = Mesh::new(&[whole([0; 3]), beyond], &[[0_u16, 0, 1]]).err();
    assert_eq!(refused, Some(Error::InvalidVertex { vertex: 1 }));
    walls(&[3]).for_each_layout(|view| {
        let still = Ray::new(whole([1, 1, 3]), whole([0; 3]));
        let (hit, visits) = Meter::count(|meter| view.metered(meter).closest_hit(&still));
        assert_eq!((hit, visits.nodes), (None, 0));
    });
}

#[test]
fn a_ground_probe_tests_few_triangles() {
    let quad =
        |x, z| [[[x, 0, z], [x + 1, 0, z], [x, 0, z + 1]], [[x + 1, 0, z + 1], [x, 0, z + 1], [x + 1, 0, z]]];
    let model =
        Model::soup((0..64 * 64).flat_map(|n| quad(n % 64, n / 64)).map(|corners| corners.map(whole)));
    model.for_each_layout(|view| {
        let ray = Ray::new([10.25, 5.0, 20.5].map(I16F16::from_num), whole([0, -1, 0]));
        let (hit, visits) = Meter::count(|meter| view.metered(meter).closest_hit(&ray));
        assert_eq!(hit.unwrap().t, 5);
        assert!(visits.items <= 16, "{visits:?}");
    });
}

#[test]
fn normals_have_length_one_at_every_size() {
    let mut random = Random::new(3);
    for round in 0..520 {
        let corners = [(); 3].map(|()| near(&mut random, whole([0; 3]), LIMIT >> (round % 26)));
        let [a, b, c] = corners.map(|corner| glam::DVec3::from(corner.map(I16F16::to_num)));
        Model::soup([corners]).for_each_layout(|view| {
            if let Some(hit) = view.closest_hit(&towards(whole([0; 3]), corners[0])) {
                let normal = glam::DVec3::from(hit.normal().map(I16F16::to_num));
                assert!(normal.abs_diff_eq((b - a).cross(c - a).normalize(), 0.51 / 65536.0), "{corners:?}");
            }
        });
    }
}
