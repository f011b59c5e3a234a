//! Meshes and scenes that own their data, and heap storage that grows. The borrowing forms are the oracle.

use std::sync::Arc;

use bvh_core::{
    Error, I16F16, Mesh, MeshTree, MeshView, OwnedMesh, Ray, Scene, SceneView, SharedScene, TreeView, Vec3,
    build::{BuildOptions, Builder, Layout},
    image::{self, ByteOrder, ImageError},
    mesh::{self, Policy, Upkeep},
    query::Faces,
    scene::Instance,
    storage::Heap,
    tree::Handle,
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;
use glam::{Affine3, Quat};

const FAST: BuildOptions = BuildOptions::FAST_TRACE;
const COMPACT: BuildOptions = FAST.with_layout(Layout::Compact);
const ALL_OPTIONS: [BuildOptions; 4] =
    [FAST, COMPACT, FAST.with_builder(Builder::Spatial), COMPACT.with_builder(Builder::Spatial)];

fn rays(random: &mut Random, scale: f32) -> Vec<Ray> {
    (0..60).map(|_| Ray::new(random.direction() * scale, random.direction())).collect()
}

/// Checks `view` against brute force, and each of its triangles by number.
fn assert_holds(view: &MeshView<'_>, model: &Model) {
    assert_eq!(view.validate(), Ok(()));
    let rays = rays(&mut Random::new(1), 0.5);
    let hits: Vec<_> = rays.iter().map(|ray| view.closest_hit(ray)).collect();
    assert!(hits.iter().any(Option::is_some));
    assert_eq!(hits, model.closest_hits_by_brute_force(&rays));
    for (number, corners) in (0..).zip(model.corners()) {
        assert_eq!(view.triangle(number).map(|it| (it.number, it.corners)), Some((number, corners)));
    }
    assert_eq!((view.triangle(view.len() as u32), view.triangle(u32::MAX)), (None, None));
}

fn placement(random: &mut Random) -> Affine3 {
    Affine3::from_rotation_translation(
        Quat::from_axis_angle(random.direction(), random.unit()),
        random.direction() * 4.0,
    )
}

#[test]
fn owners_borrow_nothing_and_go_to_any_thread() {
    fn check<T: Send + Sync + Clone + Default + std::fmt::Debug + 'static>() -> String {
        format!("{:?}", T::default().clone())
    }
    assert_eq!(check::<OwnedMesh>(), "OwnedMesh { len: 0, layout: Compact, .. }");
    assert_eq!(check::<OwnedMesh<I16F16>>(), check::<OwnedMesh>());
    assert_eq!(check::<SharedScene>(), "SharedScene { len: 0, .. }");
    assert_eq!(check::<Scene<Heap>>(), "Scene { len: 0, capacity: 0, .. }");
    assert!(check::<MeshTree<Heap>>().starts_with("MeshTree"));
    assert_eq!(OwnedMesh::default().refit(&Mesh::new::<Vec3, u16>(&[], &[]).unwrap()), Ok(()));
    let ray = Ray::new(Vec3::ZERO, Vec3::X);
    assert!(!OwnedMesh::default().view().any_hit(&ray) && !SharedScene::default().view().any_hit(&ray));
    assert!(
        !MeshView::default().any_hit(&ray)
            && !TreeView::default().any_hit(&ray)
            && !SceneView::default().any_hit(&ray)
    );
}

#[test]
fn every_form_of_a_mesh_gives_the_same_hits_and_triangles() {
    let model = Model::generated(MeshKind::Room, 300);
    for options in ALL_OPTIONS {
        let tree = MeshTree::from_mesh(&model.mesh(), &options).unwrap();
        let borrowed = tree.view(&model.mesh()).unwrap();
        assert_holds(&borrowed, &model);
        let baked = image::to_vec(&borrowed, ByteOrder::NATIVE);
        assert_holds(&image::load(&baked).unwrap(), &model);

        let owned = OwnedMesh::new(&model.vertices.clone(), &model.triangles.clone(), &options).unwrap();
        let copy = owned.clone();
        drop(owned);
        assert_holds(&copy.view(), &model);
        assert_eq!(image::to_vec(&copy.view(), ByteOrder::NATIVE), baked);
        for order in [ByteOrder::Little, ByteOrder::Big] {
            let misaligned = [&[0][..], &image::to_vec(&borrowed, order)].concat();
            assert_holds(&OwnedMesh::from_image(&misaligned[1..]).unwrap().view(), &model);
        }
        assert!(matches!(OwnedMesh::<f32>::from_image(&baked[..99]), Err(ImageError::Length { .. })));
        assert!(matches!(OwnedMesh::<I16F16>::from_image(&baked), Err(ImageError::Scalar(_))));
    }
}

#[test]
fn an_owned_mesh_takes_only_its_own_tree_also_a_reordered_one() {
    let mut model = Model::generated(MeshKind::Knot, 300);
    let mut tree = MeshTree::from_mesh(&model.mesh(), &COMPACT).unwrap();
    let other = model.mapped(|vertex| vertex * 2.0);
    assert_eq!(OwnedMesh::from_tree(tree.clone(), &other.mesh()).err(), Some(Error::WrongMesh));
    tree.reorder(|a, b| model.triangles.swap(a, b)).unwrap();
    assert_holds(&OwnedMesh::from_tree(tree, &model.mesh()).unwrap().view(), &model);
}

#[test]
fn an_owned_mesh_deforms_whether_built_or_baked() {
    let rest = Model::generated(MeshKind::Sphere, 300);
    for options in [FAST, COMPACT] {
        let built = OwnedMesh::from_mesh(&rest.mesh(), &options).unwrap();
        let baked = OwnedMesh::from_image(&image::to_vec(&built.view(), ByteOrder::NATIVE)).unwrap();
        for mut owned in [built, baked] {
            assert_eq!(owned.refit(&Model::cube().mesh()), Err(Error::WrongMesh));
            assert_holds(&owned.view(), &rest);
            let squashed = rest.mapped(|vertex| vertex * Vec3::new(1.0, 0.5, 2.0));
            owned.refit(&squashed.mesh()).unwrap();
            assert_holds(&owned.view(), &squashed);
            assert_eq!(owned.view().layout(), options.layout());

            // A rebuild moves the triangles to other leaves, here in the other layout too.
            let (options, mut upkeeps) = (if options == FAST { COMPACT } else { FAST }, Vec::new());
            let mut scratch = vec![0; mesh::scratch_bytes(rest.triangles.len(), &options)];
            for frame in 1..4 {
                let crumpled = rest.mapped(|vertex| (vertex * 40.0 * frame as f32).map(f32::sin));
                upkeeps.push(
                    owned.update(&crumpled.mesh(), &options, &Policy::new(1 << 20), &mut scratch).unwrap(),
                );
                assert_holds(&owned.view(), &crumpled);
            }
            assert!(upkeeps.contains(&Upkeep::Rebuild));
        }
    }
}

#[test]
fn a_mesh_tree_grows_by_itself_or_when_asked() {
    let (small, large) = (Model::generated(MeshKind::Knot, 100), Model::generated(MeshKind::Knot, 900));
    let mut scratch = vec![0; mesh::scratch_bytes(2000, &FAST)];
    let mut fixed = MeshTree::from_mesh(&small.mesh(), &COMPACT).unwrap();
    assert!(matches!(fixed.build(&large.mesh(), &FAST, &mut scratch), Err(Error::Full { .. })));
    assert_eq!(
        fixed.reserve_for(usize::MAX, &FAST),
        Err(Error::Full { capacity: Mesh::<f32>::MAX_TRIANGLES })
    );
    fixed.reserve_for(large.triangles.len(), &FAST).unwrap();
    assert_holds(&fixed.view(&small.mesh()).unwrap(), &small);
    for mut tree in [fixed, MeshTree::default()] {
        for (model, options) in [(&small, COMPACT), (&small, FAST), (&large, COMPACT), (&large, FAST)] {
            tree.build(&model.mesh(), &options, &mut scratch).unwrap();
            assert_holds(&tree.view(&model.mesh()).unwrap(), model);
        }
    }
}

#[test]
fn a_shared_scene_follows_a_borrowing_one_and_lets_go_of_its_meshes() {
    let models = [MeshKind::Knot, MeshKind::Sphere, MeshKind::Terrain].map(|kind| Model::generated(kind, 60));
    let meshes: Vec<_> = models
        .iter()
        .zip(ALL_OPTIONS)
        .map(|(model, options)| Arc::new(OwnedMesh::from_mesh(&model.mesh(), &options).unwrap()))
        .collect();
    let views: Vec<_> = meshes.iter().map(|mesh| mesh.view()).collect();
    let (mut shared, mut live, mut random, mut hits) =
        (SharedScene::default(), Vec::<(Handle, Instance)>::new(), Random::new(3), 0);
    for step in 0..500 {
        let (mesh, at) = (random.below(3), random.below(live.len().max(1) as u32) as usize);
        // It empties now and then, so that the meshes' positions are used again.
        let is_shrinking = step % 250 > 150;
        match (random.below(5), live.get_mut(at)) {
            (_, Some(_)) if is_shrinking => {
                let (handle, instance) = live.swap_remove(at);
                assert_eq!(
                    (shared.remove(handle), shared.remove(handle)),
                    (Ok(instance.value), Err(Error::StaleHandle))
                );
                assert_eq!(shared.set_mesh(handle, &meshes[0]), Err(Error::StaleHandle));
            }
            (0, Some((handle, instance))) => {
                shared.set_mesh(*handle, &meshes[mesh as usize]).unwrap();
                instance.mesh = mesh;
            }
            (1, Some((handle, instance))) => {
                instance.transform = placement(&mut random);
                shared.set_transform(*handle, instance.transform).unwrap();
            }
            (2, _) => assert_eq!(
                shared.insert(&meshes[mesh as usize], Affine3::ZERO, 0),
                Err(Error::InvalidTransform)
            ),
            _ => {
                let instance = Instance::new(mesh, placement(&mut random)).with_value(step);
                live.push((
                    shared.insert(&meshes[mesh as usize], instance.transform, step).unwrap(),
                    instance,
                ));
            }
        }
        for (number, mesh) in (0..).zip(&meshes) {
            assert_eq!(
                Arc::strong_count(mesh),
                1 + usize::from(live.iter().any(|(_, it)| it.mesh == number))
            );
        }
        if step % 10 != 0 {
            continue;
        }
        assert_eq!(shared.validate(), Ok(()));
        let instances: Vec<_> = live.iter().map(|&(_, instance)| instance).collect();
        let oracle = Scene::from_instances(&views, &instances).unwrap();
        let (oracle, view) = (oracle.view(&views).unwrap(), shared.view());
        for ray in rays(&mut random, 4.0) {
            let hit = view.closest_hit(&ray);
            assert_eq!(
                hit.map(|hit| (hit.value, hit.found)),
                oracle.closest_hit(&ray).map(|hit| (hit.value, hit.found))
            );
            let Some(hit) = hit else { continue };
            let &(_, instance) = live.iter().find(|(handle, _)| *handle == hit.instance).unwrap();
            assert!(Arc::ptr_eq(shared.mesh(hit.instance).unwrap(), &meshes[instance.mesh as usize]));
            let corners = models[instance.mesh as usize].corners().nth(hit.triangle as usize).unwrap();
            let placed = corners.map(|corner| instance.transform.transform_point3(corner));
            let found = view.triangle(hit.instance, hit.triangle).unwrap().corners;
            assert!((0..3).all(|corner| found[corner].abs_diff_eq(placed[corner], 1e-5)));
            assert_eq!(view.masked(0).triangle(hit.instance, hit.triangle), None);
            let is_kept = |hit: &bvh_core::scene::Placed<bvh_core::Hit>| hit.u > 0.6;
            assert_eq!(
                view.any_hit_where(&ray, Faces::Front, is_kept),
                view.closest_hit_where(&ray, Faces::Front, is_kept).is_some()
            );
            hits += 1;
        }
    }
    assert!(hits > 200 && shared.view().meshes().len() <= meshes.len());
}

#[test]
fn a_shared_scene_outlives_all_other_owners_of_its_meshes() {
    let (mut scene, ray) = (SharedScene::default(), Ray::new([0.1, 9.0, 0.2], [0.0, -1.0, 0.0]));
    let mut mesh = Arc::new(OwnedMesh::from_mesh(&Model::floor(1).mesh(), &COMPACT).unwrap());
    let floor = scene.insert(&mesh, Affine3::from_scale(Vec3::splat(1e10)), 0).unwrap();
    scene.set_transform(floor, Affine3::IDENTITY).unwrap();
    // The scene's mesh is shared, so this refits a copy.
    Arc::make_mut(&mut mesh).refit(&Model::floor(1).mapped(|vertex| vertex + Vec3::Y).mesh()).unwrap();
    let before = scene.clone();
    scene.set_mesh(floor, &mesh).unwrap();
    drop(mesh);
    let t = |scene: SharedScene| {
        std::thread::spawn(move || scene.view().closest_hit(&ray).map(|hit| hit.t)).join().unwrap()
    };
    assert_eq!((t(scene.clone()), t(before)), (Some(8.0), Some(9.0)));

    scene.set_transform(floor, Affine3::from_scale(Vec3::splat(1e10))).unwrap();
    let vast = Arc::new(
        OwnedMesh::from_mesh(&Model::floor(1).mapped(|vertex| vertex * 1e20).mesh(), &FAST).unwrap(),
    );
    assert_eq!((scene.set_mesh(floor, &vast), Arc::strong_count(&vast)), (Err(Error::InvalidTransform), 1));
    scene.clear();
    assert_eq!((scene.get(floor), t(scene)), (Err(Error::StaleHandle), None));
}

#[test]
fn a_scene_of_fixed_capacity_grows_only_when_asked() {
    let floor = OwnedMesh::from_mesh(&Model::floor(1).mesh(), &FAST).unwrap();
    let (meshes, mut scene) = ([floor.view()], Scene::with_capacity(1));
    let storey =
        |height: u32| Instance::new(0, Affine3::from_translation(Vec3::Y * height as f32)).with_value(height);
    let mut handles = vec![scene.insert(&meshes, &storey(0)).unwrap()];
    assert_eq!(scene.insert(&meshes, &storey(1)), Err(Error::Full { capacity: 1 }));
    for height in 1..100 {
        scene.reserve(1).unwrap();
        handles.push(scene.insert(&meshes, &storey(height)).unwrap());
    }
    assert_eq!((scene.capacity(), scene.validate()), (128, Ok(())));
    assert!(matches!(scene.reserve(usize::MAX), Err(Error::Full { .. })));
    for (height, handle) in (0..).zip(handles) {
        let hit =
            scene.view(&meshes).unwrap().closest_hit(&Ray::new([0.1, height as f32 + 0.5, 0.2], Vec3::NEG_Y));
        assert_eq!((scene.get(handle), hit.map(|hit| hit.instance)), (Ok(storey(height)), Some(handle)));
    }
}
