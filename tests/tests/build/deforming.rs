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
