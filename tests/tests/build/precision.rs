//! Detail costs little more in a huge scene than alone.

use bvh_core::I16F16;

use super::*;

fn ground(half_side: f32, height: f32) -> Model {
    let corner = |x: f32, z: f32| [x * half_side, height, z * half_side];
    Model::from_corners([1.0, -1.0].map(|side| [corner(-1.0, -1.0), corner(1.0, 1.0), corner(side, -side)]))
}

#[track_caller]
fn assert_costs_little_more(alone: &Model, whole: &Model, rays: &[Ray], moved: Vec3) {
    let work = |model: &Model, moved: Vec3| {
        let rays: Vec<_> = rays.iter().map(|ray| Ray::new(ray.origin + moved, ray.direction)).collect();
        visits(&built(model, &BuildOptions::FAST_TRACE).view(&model.mesh()).unwrap(), &rays)
    };

    let (alone, whole) = (work(alone, Vec3::ZERO), work(whole, moved));
    assert!(
        2 * whole.nodes <= 3 * alone.nodes && 2 * whole.items <= 3 * alone.items,
        "{whole:?} against {alone:?}"
    );
}

#[test]
fn an_object_on_a_huge_ground() {
    for object in [knot(500), knot(30_000), Model::generated(MeshKind::Sphere, 3000)] {
        for half_side in [3.0, 100.0, 1000.0, 10_000.0] {
            let whole = joined(&object, &ground(half_side, -4.0));
            assert_costs_little_more(&object, &whole, &rays_at(&object, 2.0, 500), Vec3::ZERO);
        }
    }
}

#[test]
fn an_object_far_from_the_origin() {
    let (object, far) = (knot(20_000), Vec3::new(20_000.0, -9000.0, 15_000.0));
    let (rays, moved) = (rays_at(&object, 2.0, 500), object.mapped(|point| point + far));
    assert_costs_little_more(&object, &moved, &rays, far);
    assert_costs_little_more(&object, &joined(&moved, &knot(100)), &rays, far);
}

#[test]
fn huge_triangles_through_small_ones() {
    let object = knot(20_000);
    let sheets =
        [0.0, 0.3, 0.6].map(|at| across(Aabb::new([at - 3.0, -3.0, -3.0 - at], [3.0, 3.0 + at, 3.0])));
    let whole = joined(&object, &Model::from_corners(sheets));
    assert_costs_little_more(&object, &whole, &rays_at(&object, 2.0, 500), Vec3::ZERO);
}

#[test]
fn walls_among_furniture_take_fewer_steps_than_under_the_full_sah() {
    let room = Model::generated(MeshKind::Room, 30_000);
    let rays = rays_at(&room, 3.0, 1000);
    let [default, full] = [Builder::Binned, Builder::Sweep].map(|builder| {
        let tree = built(&room, &BuildOptions::FAST_TRACE.with_builder(builder));
        let work = visits(&tree.view(&room.mesh()).unwrap(), &rays);
        work.nodes + work.leaves
    });
    assert!(20 * default < 19 * full, "{default} against {full}");
}

fn nested_details_match_brute_force<S: Scalar>(half_side: f32) {
    let speck = knot(200).mapped(|point| point / 300.0);
    let details = (0..6).fold(joined(&knot(1500), &speck), |all, turn| {
        joined(
            &all,
            &knot(150).mapped(|point| point / 20.0 + Vec3::new(turn as f32 * 90.0 - 200.0, 1.0, 70.0)),
        )
    });
    let model = joined(&details, &ground(half_side, -4.0));
    let case = Case::<S>::new(&model, &rays_at(&details, 0.5, 200));
    let moved = model.mapped(|point| point * 0.9 + Vec3::Y * point.x.min(9.0));
    let moved = Case::<S>::new(&moved, &rays_at(&moved, 0.5, 100));
    for options in every_builder().flat_map(in_both_layouts) {
        let mut tree = case.build_and_check(&options);
        tree.refit(&moved.mesh()).unwrap();
        moved.check(&tree, &options);
        tree.rebuild_decayed(&moved.mesh(), &options, I16F16::ZERO, &mut vec![0; 1 << 20]).unwrap();
        moved.check(&tree, &options);
    }
}

#[test]
fn subgrids_match_brute_force_through_refits_and_rebuilds() {
    nested_details_match_brute_force::<f32>(50_000.0);
    nested_details_match_brute_force::<I16F16>(1000.0);
}
