//! Rays through instances.

use std::f32::consts::PI;

use bvh_core::{
    MeshTree, MeshView, Ray, Scene, SceneView, Vec3,
    build::Layout,
    glam::{Affine3, Quat},
    image,
    scene::Instance,
};
use bvh_gpu::{BUILD_OPTIONS, Error, Gpu, GpuScene, Tracer};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;

use crate::{
    agreement::{Face, check},
    meshes::deepest_image,
    shaders::run,
};

crate::tests![
    instances_agree_with_the_cpu_as_they_come_go_and_move,
    instances_off_the_grid_and_at_many_scales_are_found,
    deep_trees_on_both_levels_fit_both_stacks,
    ties_go_to_the_lowest_instance,
    other_meshes_are_refused,
];

/// The models' layouts take turns.
pub fn with_meshes(models: &[Model], work: impl FnOnce(&[MeshView<'_>])) {
    let meshes: Vec<_> = models.iter().map(Model::mesh).collect();
    let build = |(mesh, layout)| MeshTree::from_mesh(mesh, &BUILD_OPTIONS.with_layout(layout)).unwrap();
    let trees: Vec<_> = meshes.iter().zip(Layout::ALL.into_iter().cycle()).map(build).collect();
    work(&trees.iter().zip(&meshes).map(|(tree, mesh)| tree.view(mesh).unwrap()).collect::<Vec<_>>());
}

pub fn turn(random: &mut Random) -> Quat {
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

/// Instances that lie on each other, so that children wait on every level of both trees.
fn deep_trees_on_both_levels_fit_both_stacks(gpu: &Gpu) {
    let image = deepest_image();
    let meshes = [image::load(bytemuck::cast_slice(&image)).unwrap()];
    let instances: Vec<_> =
        (0..64).map(|at| Instance::new(0, Affine3::from_translation(Vec3::Z * at as f32 / 128.0))).collect();
    let scene = Scene::from_instances(&meshes, &instances).unwrap();
    let uploaded = GpuScene::from_scene(gpu, &scene.view(&meshes).unwrap()).unwrap();
    let places = (0..64).flat_map(|instance| [0, 1, 4, 50, 96].map(|triangle| (instance, triangle)));
    let aim = |(instance, triangle): (u32, u32)| {
        Ray::new([1.0, 1.0, triangle as f32 + (instance as f32 - 0.5) / 128.0], [0.0, 0.0, 1.0])
    };
    let rays: Vec<_> = places.clone().map(aim).collect();
    let hits = Tracer::new(gpu).unwrap().closest_hits(&uploaded, &rays, !0).unwrap();
    assert!(hits.iter().map(|hit| hit.map(|hit| (hit.instance, hit.triangle))).eq(places.clone().map(Some)));
    let shader = "
        @group(0) @binding(0) var<storage> rays: array<BvhRay>;
        @group(0) @binding(1) var<storage, read_write> found: array<vec4f>;
        fn bvh_accept(hit: BvhHit) -> bool { return true; }
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            let hit = bvh_closest_hit(rays[id.x], 1);
            found[id.x] = vec4(f32(hit.instance), f32(hit.triangle), 0, 0);
        }";
    assert!(
        run(gpu, shader, &uploaded, &rays).iter().map(|found| (found[0] as u32, found[1] as u32)).eq(places)
    );
}

fn ties_go_to_the_lowest_instance(gpu: &Gpu) {
    with_meshes(&[Model::floor(1)], |meshes| {
        let scene = Scene::from_instances(meshes, &[Instance::new(0, Affine3::IDENTITY); 9]).unwrap();
        let uploaded = GpuScene::from_scene(gpu, &scene.view(meshes).unwrap()).unwrap();
        let hits = Tracer::new(gpu).unwrap().closest_hits(
            &uploaded,
            &[Ray::new([0.25, 1.0, 0.25], [0.0, -1.0, 0.0])],
            !0,
        );
        assert_eq!(hits.unwrap()[0].unwrap().instance, 0);
    });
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
