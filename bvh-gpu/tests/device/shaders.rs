//! A renderer's own shader that includes the module.

use bvh_core::{
    Ray, Scene, Vec3,
    glam::{Affine3, Quat},
    query::Faces,
    scene::Instance,
};
use bvh_gpu::{BUILD_OPTIONS, Gpu, GpuScene, wgpu};
use bvh_suite::{MeshKind, Random};
use bvh_tests::Model;

use crate::{
    batches::{STORAGE, buffer},
    meshes::upload,
    scenes::with_meshes,
};

crate::tests![
    an_alpha_test_and_normals_agree_with_the_cpu,
    a_bare_mesh_needs_no_constants,
    edge_functions_have_exact_signs
];

const RENDERER: &str = "
    @group(0) @binding(0) var<storage> rays: array<BvhRay>;
    @group(0) @binding(1) var<storage, read_write> found: array<vec4f>;

    fn bvh_accept(hit: BvhHit) -> bool {
        return (hit.triangle + hit.value) % 3 != 0 && hit.uv.x < 0.75 && hit.t > 0.125;
    }

    @compute @workgroup_size(1)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        let hit = bvh_closest_hit(rays[id.x], 1);
        if bvh_any_hit(rays[id.x], 1) {
            found[id.x] = vec4(bvh_normal(hit), hit.t);
        }
    }";

/// Runs a thread of `shader` for each input, with the scene in group 1.
pub fn run<T: bytemuck::Pod>(gpu: &Gpu, shader: &str, scene: &GpuScene, inputs: &[T]) -> Vec<[f32; 4]> {
    let (device, source) = (gpu.device(), wgpu::ShaderSource::Wgsl((bvh_gpu::wgsl(1) + shader).into()));
    let own = [0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    });
    let layout =
        &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &own });
    let bind_group_layouts = &[Some(layout), Some(&GpuScene::bind_group_layout(gpu))];
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts,
            ..Default::default()
        })),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffers = [buffer(gpu, inputs, STORAGE), buffer(gpu, &vec![[0.0_f32; 4]; inputs.len()], STORAGE)];
    let entries = &[0, 1].map(|binding| wgpu::BindGroupEntry {
        binding,
        resource: buffers[binding as usize].as_entire_binding(),
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
        &[],
    );
    pass.set_bind_group(1, scene.bind_group(), &[]);
    pass.dispatch_workgroups(inputs.len() as u32, 1, 1);
    drop(pass);
    gpu.queue().submit([encoder.finish()]);
    gpu.read_buffer(&buffers[1], inputs.len()).unwrap()
}

fn accept(hit: &bvh_core::Hit, value: u32) -> bool {
    !(hit.triangle + value).is_multiple_of(3) && hit.u < 0.75 && hit.t > 0.125
}

fn check_renderer(gpu: &Gpu, scene: &GpuScene, cpu: impl Fn(&Ray) -> Option<bvh_core::Hit>) {
    let mut random = Random::new(1);
    let rays: Vec<_> =
        (0..1000).map(|_| Ray::new(random.direction() * 1.5, random.direction() * 5.0)).collect();
    assert!(rays.iter().filter_map(&cpu).count() > 50);
    for (ray, found) in rays.iter().zip(run(gpu, RENDERER, scene, &rays)) {
        let expected = cpu(ray).map_or(Default::default(), |hit| hit.normal().extend(hit.t));
        assert!(expected.abs_diff_eq(found.into(), 1e-4), "{ray:?}: {found:?}, not {expected}");
    }
}

fn an_alpha_test_and_normals_agree_with_the_cpu(gpu: &Gpu) {
    with_meshes(&[Model::generated(MeshKind::Sphere, 300), Model::cube()], |meshes| {
        let place = |at: u32| {
            let (scale, turn) =
                (Vec3::new(1.0 - at as f32 * 0.7, 0.8, 1.3), Quat::from_rotation_y(at as f32));
            Instance::new(
                at % 2,
                Affine3::from_scale_rotation_translation(scale, turn, Vec3::Y * 0.1 * at as f32),
            )
            .with_value(at)
        };
        let scene = Scene::from_instances(meshes, &[0, 1, 2, 3].map(place)).unwrap();
        let view = scene.view(meshes).unwrap();
        let cpu = |ray: &Ray| {
            view.closest_hit_where(ray, Faces::Both, |hit| accept(hit, hit.value)).map(|hit| hit.found)
        };
        check_renderer(gpu, &GpuScene::from_scene(gpu, &view).unwrap(), cpu);
    });
}

fn a_bare_mesh_needs_no_constants(gpu: &Gpu) {
    with_meshes(&[Model::generated(MeshKind::Sphere, 300)], |meshes| {
        let cpu = |ray: &Ray| meshes[0].closest_hit_where(ray, Faces::Both, |hit| accept(hit, 0));
        check_renderer(gpu, &GpuScene::from_mesh(gpu, &meshes[0]).unwrap(), cpu);
    });
}

/// On corners that lie almost on a line through zero, where rounded products cannot tell.
fn edge_functions_have_exact_signs(gpu: &Gpu) {
    let shader = "
        @group(0) @binding(0) var<storage> corners: array<mat2x4f>;
        @group(0) @binding(1) var<storage, read_write> edges: array<vec3f>;
        fn bvh_accept(hit: BvhHit) -> bool { return true; }
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            edges[id.x] = bvh_exact_edges(corners[id.x][0].xyz, corners[id.x][1].xyz);
        }";
    let mut random = Random::new(2);
    let triangle = |at: u32| {
        let (slope, x) = (
            random.between(-1.0, 1.0),
            [(); 4].map(|()| random.between(-2.0, 2.0) * f32::from(random.chance(0.95))),
        );
        [x, x.map(|x| x * slope * (1.0 + random.unit() * 0.5_f32.powi((at % 32) as i32)))]
    };
    let triangles: Vec<_> = (0..4000).map(triangle).collect();
    for (&[x, y], found) in
        triangles.iter().zip(run(gpu, shader, &upload(gpu, &Model::cube(), &BUILD_OPTIONS), &triangles))
    {
        for (edge, (from, to)) in [(2, 1), (0, 2), (1, 0)].into_iter().enumerate() {
            let exact = f64::from(x[from]) * f64::from(y[to]) - f64::from(y[from]) * f64::from(x[to]);
            assert!((f64::from(found[edge]) - exact).abs() <= exact.abs() * 1e-6, "{x:?} {y:?}: {found:?}");
        }
    }
}
