//! Rays against meshes, through every layout, vector level and ray mode.

use bvh_core::{
    Error, Hit, Mesh, MeshTree, Meter, RanOut, Ray, Vec3,
    build::{BuildOptions, Builder, Layout},
    inline_mesh_tree,
    mesh::{self, BATCH_SCRATCH_BYTES},
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::{Model, hard_rays, on_every_level};

/// Every way to ask must give `expected`, bit for bit.
fn assert_answers(model: &Model, rays: &[Ray], expected: &[Option<Hit>]) {
    let mesh = model.mesh();
    // Stale scratch must not matter.
    let mut scratch = vec![0xa5; BATCH_SCRATCH_BYTES];
    // The small inputs are the awkward cases, and quick enough for every builder.
    let builders = &Builder::ALL[..if mesh.len() * rays.len() < 20_000 { Builder::ALL.len() } else { 1 }];
    for (builder, layout) in builders.iter().flat_map(|&builder| Layout::ALL.map(|layout| (builder, layout)))
    {
        let options = BuildOptions::default().with_builder(builder).with_layout(layout);
        let tree = MeshTree::from_mesh(&mesh, &options).unwrap();
        let view = tree.view(&mesh).unwrap();
        assert_eq!(view.validate(), Ok(()));
        on_every_level(|level| {
            let (mut closest, mut any) = (vec![None; rays.len()], vec![false; rays.len()]);
            view.closest_hits(rays, &mut closest, &mut scratch).unwrap();
            view.any_hits(rays, &mut any, &mut scratch).unwrap();
            for (at, (ray, &hit)) in rays.iter().zip(expected).enumerate() {
                let single = (view.closest_hit(ray), view.any_hit(ray));
                assert_eq!(single, (hit, hit.is_some()), "single {at} {ray:?} {layout:?} {level}");
                assert_eq!((closest[at], any[at]), single, "batch {at} {ray:?} {layout:?} {level}");
            }
        });
    }
}

fn checked_hits(model: &Model, rays: &[Ray]) -> Vec<Option<Hit>> {
    let expected = model.closest_hits_by_brute_force(rays);
    assert_answers(model, rays, &expected);
    expected
}

/// The `t` and triangle of one ray, sent often enough to travel in a bundle and in flight too.
fn cast(model: &Model, ray: Ray) -> Option<(f32, u32)> {
    checked_hits(model, &[ray; 80])[0].map(|hit| (hit.t, hit.triangle))
}

fn flat(z: f32) -> [[f32; 3]; 3] {
    [[0.0, 0.0, z], [4.0, 0.0, z], [0.0, 4.0, z]]
}

#[test]
fn nothing_is_culled_at_any_scale_or_distance() {
    let mut random = Random::new(1);
    let placements =
        [(1.0, 0.0, 1.0), (1.0, 0.0, 500.0), (1e-6, 0.0, 3.0), (1e6, 0.0, 300.0), (1.0, 3e4, 2.0)];
    for kind in [MeshKind::Terrain, MeshKind::Knot, MeshKind::Room, MeshKind::Soup, MeshKind::Plain] {
        for (scale, shift, distance) in placements {
            let model = Model::generated(kind, 400).mapped(|vertex| vertex * scale + shift);
            let hits = checked_hits(&model, &hard_rays(&model, &mut random, distance, 24));
            assert!(
                hits.iter().flatten().count() > hits.len() / 4,
                "{kind:?}: too few rays hit to show much"
            );
        }
    }
}

#[test]
fn a_detailed_object_on_a_huge_ground_is_traced_through_its_own_grid() {
    let object = Model::generated(MeshKind::Knot, 1500);
    let size = object.mesh().bounds().max.max_element();
    let ground =
        [[-1e4, -1.0, -1e4], [1e4, -1.0, -1e4], [0.0, -1.0, 1e4]].map(|corner| corner.map(|v| v * size));
    let both = Model::from_corners(object.corners().map(|corners| corners.map(Into::into)).chain([ground]));
    let rays = hard_rays(&object, &mut Random::new(2), 2.0, 32);
    checked_hits(&both, &rays);
    let [alone, on_ground] = [&object, &both].map(|model| {
        let mesh = model.mesh();
        let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
        let view = tree.view(&mesh).unwrap();
        Meter::count(|meter| rays.iter().filter_map(|ray| view.metered(meter).closest_hit(ray)).count()).1
    });
    assert!(on_ground.items < alone.items * 3 / 2, "{on_ground:?} against {alone:?}");
}

#[test]
fn hits_agree_with_double_precision() {
    let model = Model::generated(MeshKind::Soup, 600);
    let (bounds, mut random) = (model.mesh().bounds(), Random::new(3));
    let rays: Vec<_> =
        (0..2000).map(|_| Ray::new(random.point(bounds.min, bounds.max), random.direction())).collect();
    let mut compared = 0;
    for (ray, hit) in rays.iter().zip(checked_hits(&model, &rays)) {
        let (origin, direction) = (ray.origin.as_dvec3(), ray.direction.as_dvec3());
        let crossings = model.corners().enumerate().filter_map(|(triangle, corners)| {
            let [a, b, c] = corners.map(|corner| corner.as_dvec3());
            let [t, u, v] =
                (glam::DMat3::from_cols(-direction, b - a, c - a).inverse() * (origin - a)).to_array();
            (t >= 0.0 && u >= 0.0 && v >= 0.0 && u + v <= 1.0)
                .then(|| (t, triangle, u, v, (b - a).cross(c - a)))
        });
        let expected = crossings.min_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(hit.map(|hit| hit.triangle as usize), expected.map(|expected| expected.1));
        if let (Some(hit), Some((t, _, u, v, perpendicular))) = (hit, expected) {
            let errors = [hit.t - t as f32, hit.u - u as f32, hit.v - v as f32];
            assert!(errors.iter().all(|error| error.abs() < 1e-3), "{hit:?} is off by {errors:?}");
            assert!(hit.normal().abs_diff_eq(perpendicular.normalize().as_vec3(), 1e-4));
            compared += 1;
        }
    }
    assert!(compared > 100);
}

#[test]
fn no_ray_leaves_a_closed_mesh_through_a_vertex_or_an_edge() {
    let model = Model::generated(MeshKind::Sphere, 3000);
    let mesh = model.mesh();
    let inside = (mesh.bounds().min + mesh.bounds().max) / 2.0 + Vec3::new(0.013, -0.021, 0.007);
    let targets = model.corners().flat_map(|[a, b, c]| [a, (a + b) / 2.0, (b + c) / 2.0, (c + a) / 2.0]);
    let rays: Vec<_> = targets.map(|target| Ray::new(inside, target - inside)).collect();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let hits: Vec<_> = rays.iter().map(|ray| tree.view(&mesh).unwrap().closest_hit(ray)).collect();
    assert_eq!(hits.iter().flatten().count(), rays.len());
    assert_answers(&model, &rays, &hits);
}

#[test]
fn scaling_by_a_power_of_two_changes_no_hit() {
    let model = Model::generated(MeshKind::Knot, 300);
    let rays = hard_rays(&model, &mut Random::new(4), 1.0, 8);
    let outline = |hits: Vec<Option<Hit>>| {
        hits.iter().map(|hit| hit.map(|hit| (hit.t, hit.triangle))).collect::<Vec<_>>()
    };
    let expected = outline(checked_hits(&model, &rays));
    for scale in [2_f32.powi(-20), 2_f32.powi(20)] {
        let scaled = |ray: &Ray| Ray { origin: ray.origin * scale, direction: ray.direction * scale, ..*ray };
        let rays: Vec<_> = rays.iter().map(scaled).collect();
        assert_eq!(outline(checked_hits(&model.mapped(|vertex| vertex * scale), &rays)), expected);
    }
}

#[test]
fn triangles_whose_areas_overflow_or_vanish_are_hit() {
    for scale in [1e-4, 2_f32.powi(-80), 2_f32.powi(66)] {
        let model = Model::from_corners([flat(2.0)]).mapped(|vertex| vertex * scale);
        let ray = Ray::new(Vec3::new(scale, scale, 0.0), Vec3::Z * scale);
        assert_eq!(cast(&model, ray), Some((2.0, 0)));
        assert_eq!(checked_hits(&model, &[ray])[0].unwrap().normal(), Vec3::Z);
    }
}

#[test]
fn the_sign_of_a_zero_does_not_matter() {
    let model = Model::from_corners([flat(3.0), flat(7.0)]);
    for (x, y) in [(0.0, 0.0), (-0.0, 0.0), (0.0, -0.0), (-0.0, -0.0)] {
        assert_eq!(cast(&model, Ray::new([1.0, 1.0, 0.0], [x, y, 1.0])), Some((3.0, 0)));
    }
}

#[test]
fn a_ray_in_the_face_of_a_box_hits_the_edge_there() {
    let model = Model::from_corners([[[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.5]]]);
    let along_x = |y| cast(&model, Ray::new([-1.0, y, 0.5], [1.0, 0.0, 0.0]));
    assert_eq!([along_x(0.0), along_x(1.0), along_x(-0.001)], [Some((1.0, 0)), Some((1.0, 0)), None]);
}

#[test]
fn limits_apply_to_triangles_and_include_their_ends() {
    let slanted = [[-10.0, -10.0, -9.0], [10.0, -10.0, 11.0], [0.0, 10.0, 1.0]];
    let model = Model::from_corners([slanted, flat(4.0).map(|[x, y, z]| [x - 1.0, y - 1.0, z])]);
    let between = |tmin, tmax| cast(&model, Ray::new(Vec3::ZERO, Vec3::Z).between(tmin, tmax));
    assert_eq!(between(0.0, f32::INFINITY), Some((1.0, 0)));
    assert_eq!(between(2.0, f32::INFINITY), Some((4.0, 1)));
    assert_eq!(between(4.0, 4.0), Some((4.0, 1)));
    assert_eq!(between(0.0, 0.5), None);
}

#[test]
fn a_tie_goes_to_the_lowest_number() {
    let model = Model::from_corners([flat(9.0)].into_iter().chain([flat(3.0); 100]));
    assert_eq!(cast(&model, Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0])), Some((3.0, 1)));
}

#[test]
fn tiny_trees_and_triangles_with_no_area_work() {
    let (point, line) = ([[1.0, 1.0, 1.0]; 3], [[0.0, 0.0, 2.0], [1.0, 1.0, 2.0], [2.0, 2.0, 2.0]]);
    let all = [point, line, flat(5.0), flat(4.0), flat(6.0)];
    let expected = [None, None, None, Some((5.0, 2)), Some((4.0, 3)), Some((4.0, 3))];
    for (count, expected) in expected.into_iter().enumerate() {
        let model = Model::from_corners(all[..count].iter().copied());
        assert_eq!(cast(&model, Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0])), expected);
    }
}

#[test]
fn invalid_rays_miss_without_a_walk_and_spoil_no_others() {
    let model = Model::from_corners([flat(3.0)]);
    let good = Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0]);
    let directions =
        [Vec3::ZERO, Vec3::NAN, Vec3::new(f32::NAN, 0.0, 1.0), Vec3::new(0.0, 0.0, f32::INFINITY)];
    let mut bad = directions.map(|direction| Ray { direction, ..good }).to_vec();
    bad.extend(
        [Vec3::new(1.0, f32::NAN, 0.0), Vec3::new(1.0, 1.0, f32::NEG_INFINITY)]
            .map(|origin| Ray { origin, ..good }),
    );
    bad.extend([good.between(f32::NAN, 9.0), good.between(0.0, f32::NAN), good.between(4.0, 2.0)]);
    let mesh = model.mesh();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    for ray in bad {
        let (hit, visits) = Meter::count(|meter| tree.view(&mesh).unwrap().metered(meter).closest_hit(&ray));
        assert_eq!((hit, visits.nodes), (None, 0));
        let mut rays = [good; 130];
        (rays[0], rays[77]) = (ray, ray);
        assert_eq!(checked_hits(&model, &rays).iter().flatten().count(), 128);
    }
}

#[test]
fn a_ground_probe_tests_few_triangles_and_can_run_out() {
    let quads = (0..64 * 64).map(|at| ((at % 64) as f32, (at / 64) as f32));
    let model = Model::from_corners(quads.flat_map(|(x, z)| {
        let [a, b, c, d] = [[x, 0.0, z], [x + 1.0, 0.0, z], [x + 1.0, 0.0, z + 1.0], [x, 0.0, z + 1.0]];
        [[a, b, c], [a, c, d]]
    }));
    let mesh = model.mesh();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let probe = |meter: &Meter| {
        let ray = Ray::new([10.25, 5.0, 20.5], [0.0, -1.0, 0.0]);
        tree.view(&mesh).unwrap().metered(meter).closest_hit(&ray).map(|hit| hit.t)
    };
    let (t, visits) = Meter::count(probe);
    assert!(t == Some(5.0) && visits.items <= 24, "{t:?} {visits:?}");
    let work = (visits.nodes + visits.items) as u32;
    assert_eq!([Meter::limit(work, probe), Meter::limit(work - 1, probe)], [Ok(t), Err(RanOut)]);
}

#[test]
fn every_storage_and_kind_of_index_gives_the_same_hits() {
    const OPTIONS: BuildOptions = BuildOptions::FAST_TRACE.with_layout(Layout::Compact);
    let model = Model::generated(MeshKind::Knot, 300);
    let rays = hard_rays(&model, &mut Random::new(5), 1.0, 8);
    let interleaved: Vec<f32> =
        model.vertices.iter().flat_map(|at| [at.x, at.y, at.z, f32::NAN, f32::NAN]).collect();
    let short: Vec<u16> =
        model.triangles.iter().flat_map(|&[a, b, c]| [a, b, c, 0xffff].map(|at| at as u16)).collect();
    let mesh = Mesh::strided(&interleaved[..interleaved.len() - 2], 5, &short, 4).unwrap();

    let mut scratch = vec![0; mesh::scratch_bytes(mesh.len(), &OPTIONS)];
    let mut inline = <inline_mesh_tree!(1000, OPTIONS)>::new();
    inline.build(&mesh, &OPTIONS, &mut scratch).unwrap();
    let mut memory = vec![0xa5; mesh::bytes(mesh.len(), &OPTIONS) + 1];
    let mut lent = MeshTree::lent(&mut memory[1..]);
    lent.build(&mesh, &OPTIONS, &mut scratch).unwrap();
    for (ray, expected) in rays.iter().zip(model.closest_hits_by_brute_force(&rays)) {
        assert_eq!(inline.view(&mesh).unwrap().closest_hit(ray), expected);
        assert_eq!(lent.view(&mesh).unwrap().closest_hit(ray), expected);
    }
}

#[test]
fn a_batch_says_what_room_it_needs() {
    let model = Model::from_corners([flat(3.0)]);
    let mesh = model.mesh();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let (view, rays) = (tree.view(&mesh).unwrap(), [Ray::new(Vec3::ZERO, Vec3::Z); 3]);
    let mut scratch = vec![0; BATCH_SCRATCH_BYTES];
    assert_eq!(view.any_hits(&rays, &mut [false; 2], &mut scratch), Err(Error::OutputTooShort { needed: 3 }));
    if let Some((_, short)) = scratch.split_first_mut() {
        let needed = BATCH_SCRATCH_BYTES;
        assert_eq!(view.any_hits(&rays, &mut [false; 3], short), Err(Error::ScratchTooSmall { needed }));
    }
}

#[test]
fn a_huge_ground_is_as_precise_as_a_small_one() {
    let corner = |x: f32, z: f32| [x * 30_000.0, -4.0, z * 30_000.0];
    let model = Model::from_corners(
        [1.0, -1.0].map(|side| [corner(-1.0, -1.0), corner(1.0, 1.0), corner(side, -side)]),
    );
    let (mesh, mut random) = (model.mesh(), Random::new(5));
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::FAST_TRACE).unwrap();
    let mut ray = |height: f32, climb: f32| {
        let [origin, direction] = [0; 2].map(|_| random.point(Vec3::NEG_ONE, Vec3::ONE));
        // Every other one starts over the edge between the two triangles.
        let origin = if random.chance(0.5) { origin.with_z(origin.x + origin.z / 500.0) } else { origin };
        Ray::new(origin.with_y(height), direction.with_y(climb))
    };
    let (falling, leaving) =
        ([0; 128].map(|_| ray(1.0 / 1024.0 - 4.0, -0.5)), [0; 128].map(|_| ray(-3.9999, 0.5)));
    on_every_level(|_| {
        let (view, mut scratch) = (tree.view(&mesh).unwrap(), vec![0; mesh::BATCH_SCRATCH_BYTES]);
        let (mut hits, mut blocked) = ([None; 128], [true; 128]);
        view.closest_hits(&falling, &mut hits, &mut scratch).unwrap();
        view.any_hits(&leaving, &mut blocked, &mut scratch).unwrap();
        for (ray, hit) in falling.iter().zip(hits) {
            assert!((hit.unwrap().t * 512.0 - 1.0).abs() < 1e-6 && hit == view.closest_hit(ray), "{hit:?}");
        }
        assert!(blocked == [false; 128] && !leaving.iter().any(|ray| view.any_hit(ray)));
    });
}
