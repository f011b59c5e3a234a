//! Refits, decay, partial rebuilds and the policy.

use std::ops::Range;

use bvh_core::{
    Error, I16F16,
    mesh::{Policy, Upkeep, scratch_bytes},
};

use super::*;

/// `soup` with the triangles that `moves` picks by their first corner thrown up to `distance`, the same way each time.
fn scattered(soup: &Model, distance: f32, moves: impl Fn(Vec3) -> bool) -> Model {
    let mut random = Random::new(11);
    Model::from_corners(soup.corners().map(|corners| {
        let throw = offset(&mut random) * if moves(corners[0]) { distance } else { 0.0 };
        corners.map(|corner| (corner + throw).into())
    }))
}

fn refits_match_brute_force<S: Scalar>() {
    let model = knot(5000);
    let case = Case::<S>::new(&model, &[]);
    let bends: [fn(Vec3) -> Vec3; 3] =
        [|at| at + Vec3::Z * (3.0 * at.x).sin(), |at| at * 40.0 + 500.0, |at| at / 8.0];
    let bent =
        bends.map(|bend| model.mapped(bend)).map(|bent| Case::<S>::new(&bent, &rays_at(&bent, 1.0, 60)));
    for options in every_builder().flat_map(in_both_layouts) {
        let mut tree = case.build_and_check(&options);
        for bent in &bent {
            tree.refit(&case.mesh().with_vertices(&bent.vertices).unwrap()).unwrap();
            bent.check(&tree, &options);
        }
    }
}

#[test]
fn refits_match_brute_force_also_off_the_old_grid() {
    refits_match_brute_force::<f32>();
    refits_match_brute_force::<I16F16>();
}

#[test]
fn a_refit_of_what_moved_matches_brute_force() {
    let mut model = Model::from_corners(
        Model::generated(MeshKind::Terrain, 12_000).corners().map(|corners| corners.map(Into::into)),
    );
    let mut trees = in_both_layouts(BuildOptions::FAST_TRACE).map(|options| built(&model, &options));
    let moves: [(Range<u32>, f32); 4] =
        [(0..1, 2.0), (5000..5300, -3.0), (11_000..11_001, 900.0), (40..40, 0.0)];
    for (moved, height) in moves {
        let vertices = 3 * moved.start as usize..3 * moved.end as usize;
        model.vertices[vertices].iter_mut().for_each(|vertex| vertex.y += height);
        let part =
            Model { triangles: model.triangles[moved.start as usize..][..1].to_vec(), ..model.clone() };
        let case = Case::<f32>::new(&model, &rays_at(&part, 1.0, 10));
        for tree in &mut trees {
            tree.refit_moved(&case.mesh(), moved.clone()).unwrap();
            case.check(tree, &moved);
        }
    }
}

#[test]
fn another_mesh_and_bad_vertices_are_refused() {
    let (model, other, options) = (knot(500), knot(900), BuildOptions::FAST_TRACE);
    let (mut tree, scratch) = (built(&other, &options), &mut vec![0; 1 << 20]);
    assert_eq!(tree.refit(&model.mesh()), Err(Error::WrongMesh));
    assert_eq!(tree.refit_moved(&model.mesh(), 0..1), Err(Error::WrongMesh));
    assert_eq!(tree.optimize(&model.mesh(), &options, scratch), Err(Error::WrongMesh));
    assert_eq!(tree.update(&model.mesh(), &options, &Policy::new(1), scratch), Err(Error::WrongMesh));
    let needed = scratch_bytes(other.triangles.len(), &options);
    assert_eq!(
        tree.update(&other.mesh(), &options, &Policy::new(1), &mut []),
        Err(Error::ScratchTooSmall { needed })
    );
    assert_eq!(model.mesh().with_vertices(&other.vertices).err(), Some(Error::WrongMesh));
    for vertex in [0, 6, model.vertices.len() - 1] {
        let mut vertices = model.vertices.clone();
        vertices[vertex].y = f32::NAN;
        assert_eq!(
            model.mesh().with_vertices(&vertices).err(),
            Some(Error::InvalidVertex { vertex: vertex as u32 })
        );
    }
}

#[test]
fn decay_follows_the_steps_that_rays_take() {
    let soup = Model::generated(MeshKind::Soup, 10_000);
    let mut tree = built(&soup, &BuildOptions::FAST_TRACE);
    assert_eq!(tree.decay(), 1);
    tree.refit(&soup.mapped(|point| point * 50.0 + 7.0).mesh()).unwrap();
    assert!(tree.decay() < 1.02, "{}", tree.decay());
    let mut last = tree.decay();
    for distance in [0.05, 0.15, 0.4] {
        let model = scattered(&soup, distance, |_| true);
        tree.refit(&model.mesh()).unwrap();
        let leaves = |tree: &MeshTree<Heap>| {
            visits(&tree.view(&model.mesh()).unwrap(), &rays_at(&model, 2.0, 200)).leaves
        };
        assert!(tree.decay() > last && leaves(&tree) > leaves(&built(&model, &BuildOptions::FAST_TRACE)));
        last = tree.decay();
    }
    assert!(last > 3);
}

#[test]
fn a_partial_rebuild_mends_only_what_decayed() {
    let soup = Model::generated(MeshKind::Soup, 20_000);
    let model = scattered(&soup, 0.2, |corner| corner.cmpgt(Vec3::splat(0.2)).all());
    let case = Case::<f32>::new(&model, &rays_at(&model, 1.0, 40));
    for options in [BuildOptions::FAST_TRACE, BuildOptions::FREQUENT_UPDATE, BuildOptions::SMALL_CHIP] {
        let mut tree = built(&soup, &options);
        tree.refit(&case.mesh()).unwrap();
        let (decay, scratch) = (tree.decay(), &mut vec![0; scratch_bytes(20_000, &options)]);
        let rebuilt = tree.rebuild_decayed(&case.mesh(), &options, I16F16::from_num(1.1), scratch).unwrap();
        assert!(
            (1..10_000).contains(&rebuilt) && tree.decay() < decay,
            "{rebuilt}, {} from {decay}",
            tree.decay()
        );
        case.check(&tree, &options);
        assert_eq!(tree.rebuild_decayed(&case.mesh(), &options, I16F16::from_num(1.1), scratch), Ok(0));
    }
}

#[test]
fn the_policy_rebuilds_when_it_pays_and_within_its_budget() {
    let (soup, options) = (Model::generated(MeshKind::Soup, 12_000), BuildOptions::FREQUENT_UPDATE);
    let run = |speed: f32, policy: Policy| {
        let (mut tree, mut scratch) = (built(&soup, &options), vec![0; scratch_bytes(12_000, &options)]);
        let frame = |frame: u8| {
            let model = scattered(&soup, speed * f32::from(frame), |_| true);
            let upkeep = tree.update(&model.mesh(), &options, &policy, &mut scratch).unwrap();
            assert_eq!(tree.view(&model.mesh()).unwrap().validate(), Ok(()));
            upkeep
        };
        (1..=12).map(frame).collect::<Vec<_>>()
    };
    assert_eq!(run(0.0, Policy::new(1_000_000)), [Upkeep::Refit; 12]);
    assert_eq!(run(0.1, Policy::new(0)), [Upkeep::Refit; 12]);
    assert_eq!(run(0.1, Policy::new(100_000)), [Upkeep::Rebuild; 12]);
    let sometimes = run(0.01, Policy::new(1000));
    assert!(sometimes.contains(&Upkeep::Refit) && sometimes.contains(&Upkeep::Rebuild), "{sometimes:?}");
    for upkeep in run(0.1, Policy { queries: 100_000, budget: 5000 }) {
        assert!(matches!(upkeep, Upkeep::PartialRebuild { triangles: 1..=5000 }), "{upkeep:?}");
    }
}

#[test]
fn a_tree_is_not_viewed_with_a_mesh_that_has_changed() {
    let (floor, down) = (Model::floor(5), Ray::new([0.5, 5.0, 0.25], [0.0, -1.0, 0.0]));
    let mut changed = vec![floor.mapped(|point| point + 2.0 * Vec3::Y); 5];
    changed[1..].fill(floor.clone());
    changed[1].vertices[35].x = 5_f32.next_up();
    changed[2].vertices.swap(3, 7);
    changed[3].triangles[7][1] = 0;
    changed[4].triangles.swap(0, 49);
    for options in in_both_layouts(BuildOptions::FAST_TRACE) {
        for model in &changed {
            let mut tree = built(&floor, &options);
            assert_eq!(tree.view(&model.mesh()).err(), Some(Error::WrongMesh));
            assert_eq!(tree.optimize(&model.mesh(), &options, &mut vec![0; 1 << 16]), Err(Error::WrongMesh));
            tree.refit(&model.mesh()).unwrap();
            let hit = tree.view(&model.mesh()).unwrap().closest_hit(&down);
            assert_eq!(hit.map(|hit| hit.t), Some(5.0 - model.vertices[0].y));
            assert_eq!(tree.view(&floor.mesh()).err(), Some(Error::WrongMesh));
        }
        // The same values are the same mesh, however they are laid out.
        let coordinates: Vec<f32> =
            floor.vertices.iter().flat_map(|point| point.extend(9.0).to_array()).collect();
        let indices: Vec<u16> = floor.triangles.as_flattened().iter().map(|&index| index as u16).collect();
        assert!(built(&floor, &options).view(&Mesh::strided(&coordinates, 4, &indices, 3).unwrap()).is_ok());
    }
}

/// A floor of 2 m, and rays straight down at it.
fn fine_floor() -> (Model, Vec<Ray>) {
    let mut random = Random::new(3);
    let ray = |_| Ray::new(random.point(Vec3::new(0.1, 1.0, 0.1), Vec3::new(1.9, 1.0, 1.9)), Vec3::NEG_Y);
    (Model::floor(120).mapped(|point| point / 60.0), (0..200).map(ray).collect())
}

#[track_caller]
fn assert_about_as_fresh(
    tree: &MeshTree<Heap>,
    model: &Model,
    rays: &[Ray],
    options: &BuildOptions,
    most: f64,
) {
    let (view, fresh) = (tree.view(&model.mesh()).unwrap(), built(model, options));
    let fresh = fresh.view(&model.mesh()).unwrap();
    assert_eq!(view.validate(), Ok(()));
    assert!(rays.iter().all(|ray| view.closest_hit(ray) == fresh.closest_hit(ray)));
    let (ours, least) = (visits(&view, rays).items, visits(&fresh, rays).items);
    assert!(ours as f64 <= most * least as f64, "{ours} triangles against {least}: {options:?}");
}

#[test]
fn one_far_vertex_costs_a_deforming_mesh_little() {
    let (floor, rays) = fine_floor();
    for options in [BuildOptions::FAST_TRACE, BuildOptions::FREQUENT_UPDATE, BuildOptions::SMALL_CHIP] {
        for distance in [1e3, 1e5, 1e20] {
            let (mut far, scratch) =
                (floor.clone(), &mut vec![0; scratch_bytes(floor.triangles.len(), &options)]);
            far.vertices[0] = Vec3::splat(distance);
            let mut refitted = built(&floor, &options);
            refitted.refit(&far.mesh()).unwrap();
            // The few leaves beside the far vertex's own stay as large as a cell.
            assert_about_as_fresh(&refitted, &far, &rays, &options, 7.0);

            let mut updated = built(&floor, &options);
            let policy = Policy::new(10_000);
            (0..20).for_each(|_| _ = updated.update(&far.mesh(), &options, &policy, scratch).unwrap());
            assert_about_as_fresh(&updated, &far, &rays, &options, 1.1);
            assert!(refitted.decay() > 2);

            for tree in [&mut refitted, &mut updated] {
                tree.refit_moved(&floor.mesh(), 0..1).unwrap();
                assert_about_as_fresh(tree, &floor, &rays, &options, 1.4);
            }
        }
    }
}

#[test]
fn halves_that_fly_apart_keep_their_precision_through_refits_and_partial_rebuilds() {
    let ((floor, rays), options) = (fine_floor(), BuildOptions::FREQUENT_UPDATE);
    let both = |gap: f32| joined(&floor, &floor.mapped(|point| point - Vec3::X * gap));
    let (mut tree, scratch) = (built(&both(3.0), &options), &mut vec![0; 1 << 20]);
    for gap in [1e5, 5.0, 1e4] {
        tree.refit(&both(gap).mesh()).unwrap();
        assert_about_as_fresh(&tree, &both(gap), &rays, &options, 1.5);
    }
    assert!(tree.rebuild_decayed(&both(1e4).mesh(), &options, I16F16::ZERO, scratch).unwrap() > 0);
    assert_about_as_fresh(&tree, &both(1e4), &rays, &options, 4.0);
}
