//! Rays through instances.

use std::f32::consts::{FRAC_PI_2, PI};

use bvh_cli::suite::{MeshKind, Random};
use bvh_core::{
    MeshTree, MeshView, Ray, Scene, SceneView, Vec3,
    build::Layout,
    glam::{Affine3, Quat},
    scene::Instance,
};
use bvh_gpu::{BUILD_OPTIONS, Error, Gpu, GpuScene, Tracer};
use bvh_tests::Model;

use crate::agreement::{Face, check};

crate::tests![
    instances_agree_with_the_cpu_as_they_come_go_and_move,
    instances_off_the_grid_and_at_many_scales_are_found,
    no_ray_leaves_a_room_of_tiles,
    a_real_gap_and_an_outer_edge_stay_open,
    a_ray_that_leaves_a_tiled_floor_does_not_hit_it,
    other_meshes_are_refused,
];

/// The models' layouts take turns.
pub fn with_meshes(models: &[Model], work: impl FnOnce(&[MeshView<'_>])) {
    let meshes: Vec<_> = models.iter().map(Model::mesh).collect();
    let build = |(mesh, layout)| MeshTree::from_mesh(mesh, &BUILD_OPTIONS.with_layout(layout)).unwrap();
    let trees: Vec<_> = meshes.iter().zip(Layout::ALL.into_iter().cycle()).map(build).collect();
    work(&trees.iter().zip(&meshes).map(|(tree, mesh)| tree.view(mesh).unwrap()).collect::<Vec<_>>());
}

fn turn(random: &mut Random) -> Quat {
    Quat::from_axis_angle(random.direction(), random.between(0.0, PI))
}

/// Rays at each instance in turn, from about its own size away.
fn check_against_cpu(
    tracer: &Tracer,
    uploaded: &GpuScene,
    view: &SceneView<'_>,
    models: &[Model],
    mask: u32,
) {
    let (infos, mut random) = (view.instances().collect::<Vec<_>>(), Random::new(1));
    let aim = |info: &bvh_core::scene::InstanceInfo| {
        let origin = info.instance.transform.transform_point3(random.direction() * 3.0);
        Ray::new(origin, info.instance.transform.transform_point3(random.direction() * 0.7) - origin)
    };
    let rays: Vec<_> = infos.iter().cycle().take(3000).map(aim).collect();
    let info = |index: usize| infos.iter().find(|info| info.handle.index() == index).unwrap();
    let face = |index: usize, triangle: u32| {
        let (Instance { mesh, transform, .. }, seam) = (info(index).instance, info(index).seam);
        let corners = models[mesh as usize].mesh().triangle(triangle).unwrap();
        let place = |corner: Vec3| transform.as_daffine3().transform_point3(corner.as_dvec3());
        Face { corners: corners.map(place), slack: 8.0 * f64::from(seam) }
    };
    let (hits, mut same) = (tracer.closest_hits(uploaded, &rays, mask).unwrap(), 0);
    for (ray, hit) in rays.iter().zip(&hits) {
        let cpu = view.masked(mask).closest_hit(ray);
        let cpu_face = cpu.map(|hit| (hit.t, face(hit.instance.index(), hit.triangle)));
        check(ray, hit.map(|hit| (hit, face(hit.instance as usize, hit.triangle))), cpu_face);
        let named = hit.map(|hit| (hit.instance as usize, hit.value, hit.triangle));
        same += usize::from(named == cpu.map(|hit| (hit.instance.index(), hit.value, hit.triangle)));
        assert!(hit.is_none_or(|hit| info(hit.instance as usize).instance.mask & mask != 0));
    }
    assert!(same >= rays.len() * 99 / 100 && hits.iter().flatten().count() > rays.len() / 10, "{same}");
    assert!(tracer.any_hits(uploaded, &rays, mask).unwrap().into_iter().eq(hits.iter().map(Option::is_some)));
}

fn instances_agree_with_the_cpu_as_they_come_go_and_move(gpu: &Gpu) {
    let ball = Model::generated(MeshKind::Sphere, 300);
    let mut speck = Model::generated(MeshKind::Sphere, 500).mapped(|vertex| vertex * 1e-4);
    speck.triangles.push([0, 1, 2].map(|at| speck.vertices.len() as u32 + at));
    speck.vertices.extend([Vec3::X, Vec3::Y, -Vec3::ONE]);
    let models = [ball.clone(), ball, speck, Model::default(), Model::cube()];
    with_meshes(&models, |meshes| {
        let (tracer, mut random, mut scene) =
            (Tracer::new(gpu).unwrap(), Random::new(2), Scene::with_capacity(400));
        let mut place = || {
            let scale =
                random.point(Vec3::splat(0.5), Vec3::splat(2.0)) * [1.0, -1.0][random.below(2) as usize];
            Affine3::from_scale_rotation_translation(scale, turn(&mut random), random.direction() * 12.0)
        };
        let mut uploaded = GpuScene::from_scene(gpu, &scene.view(meshes).unwrap()).unwrap();
        assert_eq!(tracer.any_hits(&uploaded, &[Ray::new(Vec3::ZERO, Vec3::X)], !0).unwrap(), [false]);
        let mut handles = Vec::new();
        for count in [1, 20, 300] {
            for at in 0..count {
                let instance =
                    Instance::new(at % 5, place()).with_mask(1 << (at % 3)).with_value(7 * at + count);
                handles.push(scene.insert(meshes, &instance).unwrap());
            }
            handles
                .iter()
                .step_by(2)
                .for_each(|&handle| scene.set_transform(meshes, handle, place()).unwrap());
            handles.drain(1..handles.len().min(6)).for_each(|handle| _ = scene.remove(handle).unwrap());
            let view = scene.view(meshes).unwrap();
            uploaded.update_instances(&view).unwrap();
            [!0, 0b101]
                .into_iter()
                .for_each(|mask| check_against_cpu(&tracer, &uploaded, &view, &models, mask));
        }
        let masked = scene.view(meshes).unwrap().masked(1);
        let hidden: Vec<_> = scene
            .view(meshes)
            .unwrap()
            .instances()
            .map(|info| Ray::new(Vec3::ZERO, info.instance.transform.translation))
            .collect();
        let expected = tracer.closest_hits(&uploaded, &hidden, 1).unwrap();
        uploaded.update_instances(&masked).unwrap();
        assert_eq!(tracer.closest_hits(&uploaded, &hidden, !0).unwrap(), expected);
    });
}

fn instances_off_the_grid_and_at_many_scales_are_found(gpu: &Gpu) {
    let models = [Model::generated(MeshKind::Sphere, 100)];
    with_meshes(&models, |meshes| {
        let (tracer, mut random) = (Tracer::new(gpu).unwrap(), Random::new(3));
        let mut place = |size: f32| {
            Affine3::from_scale_rotation_translation(
                Vec3::splat(size),
                turn(&mut random),
                random.direction() * size * 20.0,
            )
        };
        let instances: Vec<_> =
            (0..600).map(|at| Instance::new(0, place([1e-3, 1.0, 1e4][at % 3]))).collect();
        let mut scene = Scene::from_instances(meshes, &instances).unwrap();
        let view = scene.view(meshes).unwrap();
        let tree = view.hierarchy();
        assert!(
            tree.raw().is_on_grid && tree.raw().slots.len() > tree.stats().nodes,
            "the tree has no subgrid"
        );
        let mut uploaded = GpuScene::from_scene(gpu, &view).unwrap();
        check_against_cpu(&tracer, &uploaded, &view, &models, !0);

        let handle = view.instances().nth(7).unwrap().handle;
        scene.set_transform(meshes, handle, place(1e7)).unwrap();
        let view = scene.view(meshes).unwrap();
        assert!(!view.hierarchy().raw().is_on_grid);
        uploaded.update_instances(&view).unwrap();
        check_against_cpu(&tracer, &uploaded, &view, &models, !0);
        let far = Ray::new(scene.get(handle).unwrap().transform.translation, Vec3::X);
        assert_eq!(tracer.closest_hits(&uploaded, &[far], !0).unwrap()[0].unwrap().instance, 7);
    });
}

fn any_hits_on_tiles(gpu: &Gpu, tracer: &Tracer, tiles: &[Affine3], rays: &[Ray]) -> Vec<bool> {
    let mut hits = Vec::new();
    with_meshes(&[Model::floor(1), Model::floor(1)], |meshes| {
        let instances: Vec<_> = (0..).zip(tiles).map(|(at, &tile)| Instance::new(at % 2, tile)).collect();
        let scene = Scene::from_instances(meshes, &instances).unwrap();
        let uploaded = GpuScene::from_scene(gpu, &scene.view(meshes).unwrap()).unwrap();
        hits = tracer.any_hits(&uploaded, rays, !0).unwrap();
        assert!(
            tracer
                .closest_hits(&uploaded, rays, !0)
                .unwrap()
                .iter()
                .map(Option::is_some)
                .eq(hits.iter().copied())
        );
    });
    hits
}

fn no_ray_leaves_a_room_of_tiles(gpu: &Gpu) {
    let (tracer, mut random) = (Tracer::new(gpu).unwrap(), Random::new(4));
    let walls = [0.0, FRAC_PI_2, PI, -FRAC_PI_2]
        .map(Quat::from_rotation_x)
        .into_iter()
        .chain([FRAC_PI_2, -FRAC_PI_2].map(Quat::from_rotation_z));
    let walls: Vec<_> = walls
        .map(|wall| Affine3::from_cols_array(&Affine3::from_quat(wall).to_cols_array().map(f32::round)))
        .collect();
    for (scale, distance) in
        [(Vec3::ONE, 0.0), (Vec3::ONE, 8000.0), (Vec3::new(0.1, 3.0, 20.0), 50.0), (Vec3::splat(-1e-3), 1.0)]
    {
        let place =
            Affine3::from_scale_rotation_translation(scale, turn(&mut random), random.direction() * distance);
        let corner =
            |at: u32| Affine3::from_translation(Vec3::new((at % 4) as f32, 0.0, (at / 4) as f32) - 2.0);
        let tiles: Vec<_> =
            walls.iter().flat_map(|&wall| (0..16).map(move |at| place * (wall * corner(at)))).collect();
        let at_seam = |(at, tile): (usize, &Affine3)| {
            // Every other eye is close to the floor, for rays that graze it.
            let eye = random.point(Vec3::splat(-1.9), Vec3::new(1.9, [1.9, -1.9][at / 96 % 2], 1.9));
            let along = if at % 7 == 0 { 0.0 } else { random.unit() };
            let target = [Vec3::X * along, Vec3::new(1.0, 0.0, along)][random.below(2) as usize];
            Ray::new(place.transform_point3(eye), tile.transform_point3(target) - place.transform_point3(eye))
        };
        let rays: Vec<_> = tiles.iter().cycle().take(10_000).enumerate().map(at_seam).collect();
        let leaks = any_hits_on_tiles(gpu, &tracer, &tiles, &rays).into_iter().filter(|hit| !hit).count();
        assert_eq!(leaks, 0, "{scale} at {distance}");
    }
}

fn a_real_gap_and_an_outer_edge_stay_open(gpu: &Gpu) {
    let tiles = [0.0, 1.0001].map(|x| Affine3::from_translation(Vec3::X * x));
    let rays = [-5e-5, 0.5, 1.000_05, 1.5].map(|x| Ray::new([x, 1.0, 0.5], [0.0, -1.0, 0.0]));
    assert_eq!(any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays), [false, true, false, true]);
}

/// Out there a seam is wider than the ray's lift.
fn a_ray_that_leaves_a_tiled_floor_does_not_hit_it(gpu: &Gpu) {
    let (tiles, mut random) =
        ([8000.0, 8001.0].map(|x| Affine3::from_translation(Vec3::X * x)), Random::new(5));
    let leave = |_| {
        let direction = random.direction();
        Ray::new(
            Vec3::new(8001.0 + random.between(-0.01, 0.01), 1e-4, random.unit()),
            direction.with_y(direction.y.abs()),
        )
    };
    let rays: Vec<_> = (0..4000).map(leave).collect();
    assert!(!any_hits_on_tiles(gpu, &Tracer::new(gpu).unwrap(), &tiles, &rays).contains(&true));
}

fn other_meshes_are_refused(gpu: &Gpu) {
    with_meshes(&[Model::cube(), Model::floor(3)], |meshes| {
        let scene = |meshes| Scene::from_instances(meshes, &[Instance::new(0, Affine3::IDENTITY)]).unwrap();
        let (first, second, wrong) =
            (&meshes[..1], &meshes[1..], Err(Error::Input(bvh_core::Error::WrongMesh)));
        let mut uploaded = GpuScene::from_scene(gpu, &scene(first).view(first).unwrap()).unwrap();
        assert_eq!(uploaded.update_instances(&scene(second).view(second).unwrap()), wrong);
        assert_eq!(uploaded.update_instances(&scene(meshes).view(meshes).unwrap()), wrong);
        assert_eq!(
            GpuScene::from_mesh(gpu, &meshes[0])
                .unwrap()
                .update_instances(&scene(first).view(first).unwrap()),
            wrong
        );
        let ray = Ray::new(Vec3::splat(0.5), Vec3::Y);
        assert_eq!(Tracer::new(gpu).unwrap().any_hits(&uploaded, &[ray], !0).unwrap(), [true]);
    });
}
