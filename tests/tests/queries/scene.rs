//! Scenes of instances, against one mesh of all their triangles, which the other tests check.

use bvh_core::{
    Aabb, Error, Hit, MeshTree, MeshView, Ray, Scene, SceneView, Vec3,
    build::BuildOptions,
    image, inline_scene,
    query::{Faces, Sweep, Volume},
    scene::{self, Instance, Placed},
    storage::Storage,
};
use bvh_suite::MeshKind;
use bvh_tests::{Model, on_every_level};
use glam::{Affine3, Mat3};

use crate::{
    hits::all_hits,
    oracle::Hull,
    overlap::frustum,
    sweep::motion,
    world::{GO_ON, World, awkward, every_build, listed, overlaps, with_view},
};

/// Rigid, mirrored, squashed or sheared.
fn transform(world: &mut World, size: f32, shift: f32) -> Affine3 {
    let scales = [Vec3::ONE, Vec3::new(-1.0, 1.0, 1.0), Vec3::new(3.0, 0.05, 0.7), Vec3::splat(-0.3)];
    let scale = Mat3::from_diagonal(scales[world.random.below(4) as usize] * size);
    let turn = Mat3::from_quat(world.rotation());
    let linear = [turn * scale, scale * turn, scale][world.random.below(3) as usize];
    Affine3::from_mat3_translation(linear, (world.random.direction() * 2.5 + shift) * size)
}

/// The instances that `mask` sees as one mesh. Each one's value becomes the number of its first triangle there.
fn flatten(models: &[Model], instances: &mut [Instance], mask: u32) -> Model {
    let mut triangles = Vec::new();
    for instance in instances.iter_mut().filter(|instance| instance.mask & mask != 0) {
        instance.value = triangles.len() as u32;
        let placed =
            models[instance.mesh as usize].mapped(|vertex| instance.transform.transform_point3(vertex));
        triangles.extend(placed.corners().map(|corners| corners.map(Into::into)));
    }
    Model::from_corners(triangles)
}

/// Runs `check` on scenes of several sizes and places, whose meshes are built in every way or baked.
fn for_each_scene(mut check: impl FnMut(&SceneView<'_>, &MeshView<'_>, &mut World)) {
    let models = [awkward(60), Model::generated(MeshKind::Knot, 150), Model::default(), awkward(1)];
    let meshes = models.each_ref().map(Model::mesh);
    let mut world = World::new(awkward(1), 1.0);
    let places = [(1.0, 0.0), (1e-6, 0.0), (1e6, 3.0), (1.0, 3e3)];
    for (options, (size, shift)) in every_build().zip(places.into_iter().cycle().skip(1).step_by(3)) {
        let trees = meshes.each_ref().map(|mesh| MeshTree::from_mesh(mesh, &options).unwrap());
        let mut views: Vec<_> =
            trees.iter().zip(&meshes).map(|(tree, mesh)| tree.view(mesh).unwrap()).collect();
        let mut flash = Box::new(image::Aligned([0; 1 << 16]));
        let len = image::bake(&views[1], image::ByteOrder::NATIVE, &mut flash.0).unwrap();
        views[1] = image::load(&flash.0[..len]).unwrap();
        let mut instance =
            |at: u32| Instance::new(at % 4, transform(&mut world, size, shift)).with_mask(1 << (at % 3));
        let mut instances: Vec<_> = (0..14).map(&mut instance).collect();
        instances.push(instances[1]);
        let flat = flatten(&models, &mut instances, 0b011);
        let scene = Scene::from_instances(&views, &instances).unwrap();
        let view = scene.view(&views).unwrap().masked(0b011);
        with_view(&flat, &BuildOptions::default(), |whole| {
            check(&view, whole, &mut World::new(flat.clone(), size))
        });
    }
}

fn assert_same_overlaps(scene: &SceneView<'_>, whole: &MeshView<'_>, world: &World, volume: &impl Volume) {
    let found = listed(|note| {
        scene.overlapping(volume, |triangle| {
            assert_eq!(triangle.corners, world.triangles[(triangle.value + triangle.number) as usize]);
            note((triangle.value + triangle.number, triangle.instance))
        })
    });
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.0)), overlaps(whole, volume));
    let instances = listed(|note| scene.overlapping_instances(volume, |item| note(item.handle)));
    assert!(
        found.iter().all(|it| instances.contains(&it.1))
            && instances.iter().all(|it| it.index() % 3 != 2 || it.index() == 14)
    );
}

fn assert_same_contact<B: Sweep>(
    scene: &SceneView<'_>,
    whole: &MeshView<'_>,
    world: &mut World,
    make: fn(&mut World) -> B,
) where
    Hull: for<'a> From<&'a B>,
{
    let shape = make(world);
    let (direction, tmax) = motion(world, Hull::from(&shape).points[0].as_vec3());
    let flat = |Placed { value, mut found, .. }: Placed<bvh_core::query::Contact>| {
        found.triangle += value;
        found
    };
    assert_eq!(
        scene.sweep(&shape, direction, tmax).unwrap().map(flat),
        whole.sweep(&shape, direction, tmax).unwrap()
    );
    let later = scene.sweep_where(&shape, direction, tmax, |contact| !contact.starts_in_contact);
    assert_eq!(
        later.map(|contact| contact.map(flat)),
        whole.sweep_where(&shape, direction, tmax, |contact| !contact.starts_in_contact)
    );
}

#[test]
fn volumes_points_and_sweeps_find_what_they_do_in_one_mesh() {
    for_each_scene(|scene, whole, world| {
        on_every_level(|_| {
            for _ in 0..6 {
                let (point, upright, sphere, turned) =
                    (world.point(), world.upright_box(), world.sphere(), world.turned_box());
                let frustum = frustum(world);
                assert_same_overlaps(scene, whole, world, &point);
                assert_same_overlaps(scene, whole, world, &upright);
                assert_same_overlaps(scene, whole, world, &sphere);
                assert_same_overlaps(scene, whole, world, &turned);
                assert_same_overlaps(scene, whole, world, &frustum);
                assert_same_contact(scene, whole, world, World::sphere);
                assert_same_contact(scene, whole, world, World::capsule);
                assert_same_contact(scene, whole, world, World::upright_box);
                assert_same_contact(scene, whole, world, World::turned_box);

                let flat = |Placed { value, mut found, .. }: Placed<bvh_core::query::Nearest>| {
                    found.triangle += value;
                    found
                };
                assert_eq!(
                    scene.nearest(point, f32::INFINITY).map(flat),
                    whole.nearest(point, f32::INFINITY)
                );
                let (mut ours, mut theirs) = (heapless::Vec::<_, 6>::new(), heapless::Vec::<_, 6>::new());
                scene.k_nearest(point, world.size, &mut ours, |it| (it.value + it.found) % 2 == 1);
                whole.k_nearest(point, world.size, &mut theirs, |triangle| triangle % 2 == 1);
                assert_eq!(Vec::from_iter(ours.into_iter().map(flat)), theirs.to_vec());
            }
        });
    });
}

#[test]
fn steered_walks_and_meshes_find_what_they_do_in_one_mesh() {
    let other = awkward(30);
    for_each_scene(|scene, whole, world| {
        let sphere = bvh_core::shape::Sphere::new(world.triangles[0][0], world.size);
        let steered = listed(|note| {
            let touches = |corners: &[Vec3; 3]| sphere.touches_triangle(corners);
            scene.traverse(
                |it| sphere.touches_box(it),
                |it| if touches(&it.corners) { note(it.value + it.number) } else { GO_ON },
            )
        });
        assert_eq!(steered, overlaps(whole, &sphere));
        let (bound, cost) =
            (|bounds: &Aabb| Some(-bounds.max.x), |corners: [Vec3; 3]| Some(-Aabb::around(corners).max.x));
        assert_eq!(
            scene.minimize(bound, |it| cost(it.corners)).map(|(it, cost)| (it.value + it.number, cost)),
            whole.minimize(bound, |it| cost(it.corners)).map(|(it, cost)| (it.number, cost)),
        );
        let place =
            Affine3::from_mat3_translation(Mat3::from_quat(world.rotation()) * world.size, sphere.centre);
        with_view(&other, &BuildOptions::default(), |other| {
            assert_eq!(
                listed(|note| scene
                    .overlapping_mesh(other, &place, |a, b| note([a.value + a.number, b.number]))
                    .unwrap()),
                listed(|note| whole
                    .overlapping_mesh(other, &place, |a, b| note([a.number, b.number]))
                    .unwrap()),
            );
        });
    });
}

#[test]
fn rays_hit_what_they_do_in_one_mesh() {
    let (mut hits, mut differences) = (0, 0);
    for_each_scene(|scene, whole, world| {
        for _ in 0..200 {
            let from = world.point() + world.random.direction() * world.size;
            let (direction, tmax) = motion(world, from);
            let ray = Ray::new(from, direction).between(0.0, tmax);
            let mut ours: Vec<Placed<Hit>> = Vec::new();
            scene.all_hits(&ray, Faces::Both, |hit| {
                ours.push(*hit);
                GO_ON
            });
            ours.sort_by(|a, b| {
                a.t.total_cmp(&b.t).then((a.instance, a.triangle).cmp(&(b.instance, b.triangle)))
            });
            assert_eq!(
                (scene.closest_hit(&ray), scene.any_hit(&ray)),
                (ours.first().copied(), !ours.is_empty())
            );
            let is_wanted = |hit: &Placed<Hit>| hit.normal().dot(direction) < 0.0 && hit.u > 0.2;
            assert_eq!(
                scene.closest_hit_where(&ray, Faces::Front, |hit| hit.u > 0.2),
                ours.iter().copied().find(is_wanted)
            );

            // The ray is rounded in one and the corners in the other, so a few pass edges on different sides.
            let theirs = all_hits(whole, &ray, Faces::Both);
            for hit in &ours {
                let is_same = |its: &&Hit| {
                    its.triangle == hit.value + hit.triangle && (its.t - hit.t).abs() <= hit.t * 0.01
                };
                let its =
                    theirs.iter().find(is_same).filter(|its| its.normal().dot(hit.normal()).abs() > 0.99);
                differences += usize::from(its.is_none());
            }
            differences += theirs.len().saturating_sub(ours.len());
            hits += ours.len();
        }
    });
    assert!(hits > 3000 && differences < hits / 100, "{differences} of {hits}");
}

fn edit_at_random(scene: &mut Scene<impl Storage>) {
    let models = [awkward(20), awkward(3)];
    let meshes = models.each_ref().map(Model::mesh);
    let trees = meshes.each_ref().map(|mesh| MeshTree::from_mesh(mesh, &BuildOptions::default()).unwrap());
    let views = [0, 1].map(|at| trees[at].view(&meshes[at]).unwrap());
    let (mut world, mut live) = (World::new(awkward(1), 1.0), Vec::new());
    for step in 0..1500 {
        let shift = world.random.between(0.0, 10.0) * if step % 100 == 0 { 1e3 } else { 1.0 };
        let (place, at) = (transform(&mut world, 1.0, shift), world.random.below(live.len() as u32) as usize);
        match world.random.below(if live.is_empty() { 1 } else { 5 }) {
            0 | 1 => {
                let instance = Instance::new(step % 2, place).with_value(step);
                match scene.insert(&views, &instance) {
                    Ok(handle) => live.push((handle, instance)),
                    Err(error) => assert_eq!((error, live.len()), (Error::Full { capacity: 24 }, 24)),
                }
            }
            2 => {
                let (handle, instance) = live.swap_remove(at);
                assert_eq!(
                    (scene.remove(handle), scene.remove(handle)),
                    (Ok(instance), Err(Error::StaleHandle))
                );
                assert_eq!(scene.set_mask(handle, 0), Err(Error::StaleHandle));
                assert_eq!(scene.set_transform(&views, handle, place), Err(Error::StaleHandle));
            }
            3 => {
                live[at].1.transform = place;
                scene.set_transform(&views, live[at].0, place).unwrap();
            }
            _ => {
                live[at].1.mask = step % 3;
                scene.set_mask(live[at].0, step % 3).unwrap();
            }
        }
        assert_eq!((scene.validate(), scene.len()), (Ok(()), live.len()));
        assert!(live.iter().all(|&(handle, instance)| scene.get(handle) == Ok(instance)));
        let flat = flatten(&models, &mut Vec::from_iter(live.iter().map(|it| it.1)), 2);
        let sphere = bvh_core::shape::Sphere::new(place.translation, 3.0);
        let view = scene.view(&views).unwrap().masked(2);
        let found = listed(|note| view.overlapping(&sphere, |it| note((it.instance, it.number))));
        assert_eq!(found.len(), flat.corners().filter(|corners| sphere.touches_triangle(corners)).count());
    }
    scene.clear();
    assert!(scene.is_empty() && live.iter().all(|it| scene.get(it.0) == Err(Error::StaleHandle)));
}

#[test]
fn edits_keep_a_scene_right_in_every_storage() {
    edit_at_random(&mut <inline_scene!(24)>::new());
    edit_at_random(&mut Scene::with_capacity(24));
    let needed = scene::bytes(24);
    let mut memory = vec![0xa5; needed + 1];
    assert_eq!(Scene::lent(&mut memory[2..], 24).err(), Some(Error::StorageTooSmall { needed }));
    edit_at_random(&mut Scene::lent(&mut memory[1..], 24).unwrap());
}

#[test]
fn a_mesh_that_has_changed_is_refused_until_the_scene_is_refitted() {
    let (before, options) = (awkward(40), BuildOptions::default());
    let after = before.mapped(|vertex| vertex + Vec3::Y * 100.0);
    let instances = [Instance::new(0, Affine3::from_translation(Vec3::X * 10.0))];
    let mut scene = with_view(&before, &options, |view| Scene::from_instances(&[*view], &instances).unwrap());
    assert_eq!((scene.view(&[]).err(), scene.refit(&[])), (Some(Error::WrongMesh), Err(Error::WrongMesh)));
    with_view(&after, &options, |view| {
        let meshes = [*view];
        assert_eq!(scene.view(&meshes).err(), Some(Error::WrongMesh));
        scene.refit(&meshes).unwrap();
        let nearest = scene.view(&meshes).unwrap().nearest(after.vertices[0] + Vec3::X * 10.0, 0.01);
        assert_eq!(nearest.map(|nearest| nearest.distance), Some(0.0));
    });
}

#[test]
fn bad_transforms_are_refused_and_change_nothing() {
    with_view(&awkward(10), &BuildOptions::default(), |view| {
        let meshes = [*view];
        let (mut scene, good) =
            (Scene::with_capacity(2), Instance::new(0, Affine3::from_scale(Vec3::new(1e-9, 1.0, 1e9))));
        let handle = scene.insert(&meshes, &good).unwrap();
        let (x, y) = (Vec3::new(0.1, 0.2, 0.3), Vec3::new(0.7, -0.3, 0.9));
        for transform in [
            Affine3::from_scale(Vec3::new(1.0, 0.0, 1.0)),
            Affine3::from_mat3(Mat3::from_cols(x, y, x + y)),
            Affine3::from_scale(Vec3::new(1.0, 1e-6, 1.0)) * Affine3::from_rotation_x(0.7),
            Affine3::from_scale(Vec3::splat(1e-42)),
            Affine3::from_scale(Vec3::splat(1e38)),
            Affine3::from_scale(Vec3::new(1.0, f32::INFINITY, 1.0)),
            Affine3::from_translation(Vec3::new(0.0, f32::NAN, 0.0)),
            Affine3::from_translation(Vec3::splat(1e30)),
            Affine3::NAN,
        ] {
            assert_eq!(
                scene.insert(&meshes, &Instance::new(0, transform)),
                Err(Error::InvalidTransform),
                "{transform}"
            );
            assert_eq!(scene.set_transform(&meshes, handle, transform), Err(Error::InvalidTransform));
        }
        assert_eq!(scene.insert(&meshes, &Instance::new(1, Affine3::IDENTITY)), Err(Error::WrongMesh));
        assert_eq!((scene.len(), scene.get(handle)), (1, Ok(good)));
    });
}

#[test]
fn batches_answer_as_single_rays_do() {
    let mut scratch = vec![0xa5; scene::BATCH_SCRATCH_BYTES];
    for_each_scene(|scene, whole, world| {
        let bounds = whole.hierarchy().bounds::<f32>().unwrap();
        let (eye, across) = (bounds.min * 2.0 - bounds.max, bounds.max - bounds.min);
        let pixel =
            |at: u32| bounds.min + across * Vec3::new((at % 30) as f32, (at / 30) as f32, 15.0) / 30.0;
        let mut rays: Vec<_> = (0..900).map(|at| Ray::new(eye, pixel(at) - eye)).collect();
        for at in 0..901 {
            let [from, to] = [(); 2].map(|()| world.random.point(bounds.min, bounds.max));
            let to = if at % 2 == 0 { world.point() } else { to };
            rays.push(
                Ray::new(from, to - from).between([0.0, 0.5][at % 5 / 4], [f32::INFINITY, 1.0][at % 3 / 2]),
            );
        }
        rays[1000].direction = Vec3::ZERO;
        rays[1001].origin.x = f32::NAN;
        let expected: Vec<_> = rays.iter().map(|ray| scene.closest_hit(ray)).collect();
        let blocked: Vec<_> = expected.iter().map(Option::is_some).collect();
        assert!(blocked.contains(&true) && blocked.contains(&false));
        let (mut hits, mut any) = (vec![None; rays.len()], vec![true; rays.len()]);
        on_every_level(|level| {
            scene.closest_hits(&rays, &mut hits, &mut scratch).unwrap();
            scene.any_hits(&rays, &mut any, &mut scratch).unwrap();
            assert!(hits == expected && any == blocked, "{level:?}");
        });
        hits.fill(None);
        any.fill(true);
        scene.par_closest_hits(&rays, &mut hits).unwrap();
        scene.par_any_hits(&rays, &mut any).unwrap();
        assert!(hits == expected && any == blocked);
        let refusal = scene.closest_hits(&rays, &mut hits[1..], &mut scratch);
        assert_eq!(refusal, Err(Error::OutputTooShort { needed: rays.len() }));
    });
}
