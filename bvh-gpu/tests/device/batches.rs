//! Buffers, limits and failures.

use bvh_core::{MeshTree, Ray, Vec3, image};
use bvh_gpu::{
    BUILD_OPTIONS, Batch, Error, Gpu, GpuScene, Hit, Query, Tracer,
    wgpu::{self, BufferUsages, util::DeviceExt},
};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;

use crate::meshes::upload;

crate::tests![
    a_long_batch_is_split_and_writes_only_its_answers,
    bad_buffers_and_images_are_refused,
    a_scene_past_the_limits_is_refused,
    a_lost_device_is_an_error,
    a_ray_that_the_driver_cuts_short_is_no_miss,
];

pub fn buffer<T: bytemuck::Pod>(gpu: &Gpu, data: &[T], usage: BufferUsages) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(data);
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

pub const STORAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC);

fn small_device() -> Gpu {
    crate::open(wgpu::Limits { max_storage_buffer_binding_size: 100_000, ..Default::default() })
}

fn a_long_batch_is_split_and_writes_only_its_answers(gpu: &Gpu) {
    let (model, mut random) = (Model::generated(MeshKind::Sphere, 200), Random::new(1));
    let rays: Vec<_> = (0..10_001).map(|_| Ray::new(random.direction() * 1.2, random.direction())).collect();
    let expected =
        Tracer::new(gpu).unwrap().closest_hits(&upload(gpu, &model, &BUILD_OPTIONS), &rays, !0).unwrap();
    assert!(expected.iter().flatten().count() > 1000);

    let gpu = &small_device();
    let (tracer, scene) = (Tracer::new(gpu).unwrap(), upload(gpu, &model, &BUILD_OPTIONS));
    assert_eq!(tracer.closest_hits(&scene, &rays, !0).unwrap(), expected);
    let (rays, answers) = (&buffer(gpu, &rays, STORAGE), &buffer(gpu, &[7_u32; 60_012], STORAGE));
    let batch = Batch { rays, answers, len: 10_001, query: Query::Any, mask: !0 };
    tracer.trace(&scene, &batch).unwrap();
    let any = expected.iter().map(|hit| u32::from(hit.is_some()));
    assert!(gpu.read_buffer::<u32>(answers, 10_002).unwrap().into_iter().eq(any.chain([7])));

    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    tracer
        .record(
            &mut encoder.begin_compute_pass(&Default::default()),
            &scene,
            &Batch { query: Query::Closest, ..batch },
        )
        .unwrap();
    gpu.queue().submit([encoder.finish()]);
    let mut hits = gpu.read_buffer::<Hit>(answers, 10_002).unwrap();
    assert_eq!(hits.pop(), Some(bytemuck::cast([7; 6])));
    assert!(hits.into_iter().map(|hit| (hit.triangle != Hit::MISS).then_some(hit)).eq(expected));
}

fn bad_buffers_and_images_are_refused(gpu: &Gpu) {
    let (tracer, scene) = (Tracer::new(gpu).unwrap(), upload(gpu, &Model::cube(), &BUILD_OPTIONS));
    let (rays, answers) =
        (&buffer(gpu, &[Ray::new(Vec3::ZERO, Vec3::ONE); 2], STORAGE), &buffer(gpu, &[0_u32; 6], STORAGE));
    let batch = Batch { rays, answers, len: 2, query: Query::Any, mask: !0 };
    let trace = |batch| tracer.trace(&scene, &batch);
    assert_eq!(trace(Batch { len: 3, ..batch }), Err(Error::BufferTooSmall { needed: 96 }));
    assert_eq!(trace(Batch { query: Query::Closest, ..batch }), Err(Error::BufferTooSmall { needed: 48 }));
    let vertex_buffer = buffer(gpu, &[0_u32; 6], BufferUsages::VERTEX);
    assert!(matches!(trace(Batch { answers: &vertex_buffer, ..batch }), Err(Error::Refused(_))));
    assert!(matches!(trace(Batch { answers: rays, ..batch }), Err(Error::Refused(_))));
    assert!(matches!(gpu.read_buffer::<u32>(&vertex_buffer, 1), Err(Error::Refused(_))));
    let (mut encoder, foreign) = (
        gpu.device().create_command_encoder(&Default::default()),
        upload(&small_device(), &Model::cube(), &BUILD_OPTIONS),
    );
    for (scene, answers) in [(&foreign, answers), (&scene, rays), (&scene, &vertex_buffer)] {
        let pass = &mut encoder.begin_compute_pass(&Default::default());
        assert!(matches!(tracer.record(pass, scene, &Batch { answers, ..batch }), Err(Error::Refused(_))));
    }
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(trace(batch), Ok(()));
    assert!(matches!(
        GpuScene::from_image(gpu, b"v 0 0 0"),
        Err(Error::Image(image::ImageError::NotAnImage))
    ));
}

fn a_scene_past_the_limits_is_refused(_: &Gpu) {
    let model = Model::generated(MeshKind::Sphere, 3000);
    let (mesh, tree) = (model.mesh(), MeshTree::from_mesh(&model.mesh(), &BUILD_OPTIONS).unwrap());
    let refusal = GpuScene::from_mesh(&small_device(), &tree.view(&mesh).unwrap());
    assert!(matches!(refusal, Err(Error::TooLarge { needed: 100_001.., limit: 100_000 })));
}

fn a_lost_device_is_an_error(gpu: &Gpu) {
    let (tracer, model) = (Tracer::new(gpu).unwrap(), Model::cube());
    let (scene, rays) = (upload(gpu, &model, &BUILD_OPTIONS), [Ray::new(Vec3::splat(0.5), Vec3::X)]);
    let (ray_buffer, answers) = (&buffer(gpu, &rays, STORAGE), &buffer(gpu, &[0_u32], STORAGE));
    let batch = Batch { rays: ray_buffer, answers, len: 1, query: Query::Any, mask: !0 };
    tracer.trace(&scene, &batch).unwrap();
    gpu.device().destroy();
    assert_eq!(gpu.read_buffer::<u32>(answers, 1), Err(Error::DeviceLost));
    assert_eq!(tracer.trace(&scene, &batch), Err(Error::DeviceLost));
    assert_eq!(tracer.closest_hits(&scene, &rays, !0), Err(Error::DeviceLost));
    let (mesh, tree) = (model.mesh(), MeshTree::from_mesh(&model.mesh(), &BUILD_OPTIONS).unwrap());
    assert_eq!(GpuScene::from_mesh(gpu, &tree.view(&mesh).unwrap()).err(), Some(Error::DeviceLost));
}

/// Mesa's software device ends a thread's loops after 65,535 rounds. This ray needs more.
fn a_ray_that_the_driver_cuts_short_is_no_miss(gpu: &Gpu) {
    let near = [[0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]];
    let model = Model::from_corners(vec![near; 300_000].into_iter().chain([[
        [1.0, 1.0, 2.0],
        [1.0, 0.0, 2.0],
        [0.0, 1.0, 2.0],
    ]]));
    let (tracer, scene) = (Tracer::new(gpu).unwrap(), upload(gpu, &model, &BUILD_OPTIONS));
    let rays = [Ray::new([0.9, 0.9, 0.0], [0.0, 0.0, 1.0])];
    let triangle = tracer.closest_hits(&scene, &rays, !0).map(|hits| hits[0].map(|hit| hit.triangle));
    assert!(matches!(triangle, Ok(Some(300_000)) | Err(Error::Unfinished)), "{triangle:?}");
    assert_ne!(tracer.any_hits(&scene, &rays, !0), Ok(vec![false]));
}
