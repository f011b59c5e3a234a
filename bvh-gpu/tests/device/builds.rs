//! Trees that are built and refitted on the device.

mod subgrids;

use bvh_core::{
    Error::{IndexOutOfRange, InvalidStride, InvalidVertex},
    MeshTree, Ray, Stats, Vec3,
    build::Builder,
    image,
};
use bvh_gpu::{
    BUILD_OPTIONS, Error, Gpu, Lbvh, LbvhKernels, MeshBuffers, Tracer,
    wgpu::{self, Buffer, BufferUsages, ComputePass, IndexFormat, util::DeviceExt},
};
use bvh_suite::{GeneratedMesh, MeshKind, Random, RayKind};
use bvh_tests::{Model, hard_rays};

use self::subgrids::{nested_scales_keep_the_depth_bound, small_models_get_subgrids};
use crate::meshes::checked_hits;

crate::tests![
    every_kind_of_mesh_gets_a_good_tree,
    every_size_is_sorted_and_built,
    grids_hold_every_scale,
    depth_stays_bounded,
    small_models_get_subgrids,
    nested_scales_keep_the_depth_bound,
    a_refit_follows_the_vertices,
    strides_and_short_indices_give_the_same_tree,
    a_bad_mesh_leaves_the_tree_as_it_was,
    bad_buffers_and_devices_give_errors,
];

fn buffer<T: bytemuck::Pod>(gpu: &Gpu, data: &[T]) -> Buffer {
    let (contents, usage) = (bytemuck::cast_slice(data), BufferUsages::STORAGE | BufferUsages::COPY_DST);
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

fn buffers(gpu: &Gpu, model: &Model) -> [Buffer; 2] {
    [buffer(gpu, &model.vertices), buffer(gpu, &model.triangles)]
}

fn mesh<'a>([vertices, indices]: &'a [Buffer; 2], model: &Model) -> MeshBuffers<'a> {
    let (vertex_count, triangle_count) = (model.vertices.len() as u32, model.triangles.len() as u32);
    MeshBuffers {
        vertices,
        vertex_count,
        vertex_stride: 3,
        indices,
        index_format: IndexFormat::Uint32,
        triangle_count,
    }
}

fn build(gpu: &Gpu, kernels: &LbvhKernels, model: &Model) -> Lbvh {
    Lbvh::with_kernels(kernels, &mesh(&buffers(gpu, model), model)).unwrap()
}

type Update = fn(&Lbvh, &mut ComputePass<'_>) -> Result<(), Error>;

/// Puts `model` in the tree's buffers, and builds or refits.
fn update(
    gpu: &Gpu,
    tree: &Lbvh,
    [vertices, indices]: &[Buffer; 2],
    model: &Model,
    how: Update,
) -> Result<(), Error> {
    gpu.queue().write_buffer(vertices, 0, bytemuck::cast_slice(&model.vertices));
    gpu.queue().write_buffer(indices, 0, bytemuck::cast_slice(&model.triangles));
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    how(tree, &mut encoder.begin_compute_pass(&Default::default()))?;
    gpu.queue().submit([encoder.finish()]);
    tree.check()
}

/// Asserts that the tree is valid, has the model's triangles bit for bit, and gives a CPU the hits of brute force.
fn checked_stats(tree: &Lbvh, model: &Model, rays: &[Ray]) -> Stats {
    tree.check().unwrap();
    let (bytes, corners) = (tree.read_image().unwrap(), model.corners().collect::<Vec<_>>());
    let view = image::load::<f32>(&bytes).unwrap();
    assert_eq!(view.len(), corners.len());
    view.for_each_triangle(|triangle, ours| {
        assert_eq!(bytemuck::bytes_of(&ours), bytemuck::bytes_of(&corners[triangle as usize]));
    });
    let hits: Vec<_> = rays.iter().map(|ray| view.closest_hit(ray)).collect();
    assert_eq!(hits, model.closest_hits_by_brute_force(rays));
    view.hierarchy().stats()
}

fn cost_on_the_cpu(model: &Model) -> f64 {
    let (mesh, options) =
        (model.mesh(), BUILD_OPTIONS.with_builder(Builder::Lbvh).with_reinsertion(0).with_leaf_size(2));
    MeshTree::from_mesh(&mesh, &options).unwrap().view(&mesh).unwrap().hierarchy().stats().sah_cost
}

fn soup(triangles: usize) -> Model {
    let mut random = Random::new(triangles as u64);
    Model::from_corners((0..triangles).map(|_| {
        let centre = Vec3::new(random.unit(), random.unit(), random.unit());
        [(); 3].map(|()| (centre + random.direction() * 0.01).to_array())
    }))
}

fn every_kind_of_mesh_gets_a_good_tree(gpu: &Gpu) {
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    for kind in MeshKind::ALL {
        let model = Model::generated(kind, 5000);
        let tree = build(gpu, &kernels, &model);
        let (cost, cpu) = (checked_stats(&tree, &model, &[]).sah_cost, cost_on_the_cpu(&model));
        assert!(cost < 1.2 * cpu, "{kind:?}: {cost} against {cpu}");
        assert!(tree.read_image() == build(gpu, &kernels, &model).read_image(), "{kind:?}");

        let model = Model::generated(kind, 500);
        let mut rays = hard_rays(&model, &mut Random::new(1), 2.0, 8);
        rays.extend(GeneratedMesh::new(kind, 500).stage().rays(RayKind::Camera, 64, &[], 1));
        let tree = build(gpu, &kernels, &model);
        checked_stats(&tree, &model, &rays);
        checked_hits(&tracer, tree.scene(), &model, &rays);
    }
}

fn every_size_is_sorted_and_built(_: &Gpu) {
    // So few that the larger dispatches take two dimensions, with workgroups left over.
    let gpu = &crate::open(wgpu::Limits { max_compute_workgroups_per_dimension: 50, ..Default::default() });
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    // Odd and even numbers of passes, and runs that are full, short or without a partner.
    for size in [0, 1, 2, 3, 4, 5, 9, 255, 257, 2047, 2048, 2049, 4097, 530_000] {
        let model = soup(size);
        let at_centre = |[a, b, c]: [Vec3; 3]| Ray::new(Vec3::NEG_ONE, (a + b + c) / 3.0 + 1.0);
        let rays: Vec<_> = model.corners().take(if size < 5000 { 20 } else { 2 }).map(at_centre).collect();
        let tree = build(gpu, &kernels, &model);
        // A tree over keys that are out of order is still valid, but costs more.
        let (cost, cpu) = (checked_stats(&tree, &model, &rays).sah_cost, cost_on_the_cpu(&model));
        assert!(cost <= 1.2 * cpu, "{size}: {cost} against {cpu}");
        if size == 0 {
            assert_eq!(tracer.any_hits(tree.scene(), &[Ray::new(Vec3::ZERO, Vec3::X)], !0).unwrap(), [false]);
        } else {
            checked_hits(&tracer, tree.scene(), &model, &rays);
        }
    }
}

fn grids_hold_every_scale(gpu: &Gpu) {
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    let (ball, limit) = (Model::generated(MeshKind::Sphere, 300), 2_f32.powi(80));
    for (scale, offset) in [(1e-20, 0.0), (1e20, 0.0), (1.0, 8000.0), (1.0, -8000.0)] {
        let model = ball.mapped(|vertex| vertex * scale + offset);
        let rays: Vec<_> =
            model.vertices.iter().map(|&vertex| Ray::new(Vec3::splat(offset), vertex - offset)).collect();
        let tree = build(gpu, &kernels, &model);
        assert!(checked_stats(&tree, &model, &rays).sah_cost < 1.2 * cost_on_the_cpu(&model), "{scale}");
        assert!(checked_hits(&tracer, tree.scene(), &model, &rays).iter().all(Option::is_some));
    }
    let points = [0.0, -0.0, 1e-42, 1.0, -1.0, 2_f32.next_down(), -2_f32.next_down(), limit, -limit];
    let sides = [1e-42, 1e-30, 65_019.0, 65_021.0, 65_535.9, 65_536.0, limit.next_down(), limit];
    let models = (points.map(|point| Model::cube().mapped(|_| Vec3::splat(point))).into_iter())
        .chain(sides.map(|side| Model::cube().mapped(|vertex| vertex * side)))
        .chain(sides.map(|side| Model::cube().mapped(|vertex| (vertex * 2.0 - 1.0) * side)))
        .chain([Model::floor(9), ball.mapped(|vertex| vertex + 1e7), ball.mapped(|vertex| vertex * 1e-39)])
        // Coordinates that are denormal only in cells.
        .chain([ball.mapped(|vertex| vertex * if vertex.x > 0.5 { 1e23 } else { 1e-25 })]);
    for model in models {
        checked_stats(&build(gpu, &kernels, &model), &model, &[]);
    }
}

fn depth_stays_bounded(gpu: &Gpu) {
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    let across_x = |at: Vec3| [Vec3::ZERO, Vec3::Y, Vec3::Z].map(|corner| (at + corner).to_array());
    let equal = Model::from_corners(vec![across_x(Vec3::ZERO); 2048]);
    // One triangle for each bit of a code, so that every cut takes off only that one, and a heap at the bottom.
    let steps = (0..48).map(|bit| Vec3::AXES[bit % 3] * (1 << (bit / 3)) as f32);
    let ladder =
        Model::from_corners(steps.chain([Vec3::splat(65_535.0)]).chain([Vec3::ZERO; 2000]).map(across_x));
    let rays = [0.01, 0.25].map(|at| Ray::new(Vec3::new(-1.0, at, at), Vec3::X));
    // The ladder has at most 18 levels of nodes, and two subgrids.
    for (model, depths) in [(equal, 5..=5), (ladder, 16..=20)] {
        let tree = build(gpu, &kernels, &model);
        let depth = checked_stats(&tree, &model, &rays).depth;
        assert!(depths.contains(&depth), "{depth}");
        checked_hits(&tracer, tree.scene(), &model, &rays);
    }
}

fn a_refit_follows_the_vertices(gpu: &Gpu) {
    let (tracer, model) = (Tracer::new(gpu).unwrap(), Model::generated(MeshKind::Knot, 600));
    let buffers = &buffers(gpu, &model);
    let tree = Lbvh::new(gpu, &mesh(buffers, &model)).unwrap();
    let (first, nodes) = (tree.read_image(), checked_stats(&tree, &model, &[]).nodes);
    let bent = model.mapped(|vertex| vertex.with_y(vertex.y + (3.0 * vertex.x).sin()) * 50.0 + 1000.0);
    for moved in [&bent, &model.mapped(|vertex| vertex * 1e-3), &model] {
        update(gpu, &tree, buffers, moved, Lbvh::refit).unwrap();
        let rays = hard_rays(moved, &mut Random::new(2), 2.0, 8);
        assert_eq!(checked_stats(&tree, moved, &rays).nodes, nodes);
        checked_hits(&tracer, tree.scene(), moved, &rays);
    }
    assert!(tree.read_image() == first);
    update(gpu, &tree, buffers, &bent, Lbvh::build).unwrap();
    assert!(tree.read_image() == Lbvh::new(gpu, &mesh(buffers, &bent)).unwrap().read_image());
}

fn strides_and_short_indices_give_the_same_tree(gpu: &Gpu) {
    let kernels = LbvhKernels::new(gpu).unwrap();
    for (size, vertex_stride) in [(1, 65_535), (2, 3), (333, 4), (12_001, 7)] {
        let (model, mut coordinates) = (soup(size), Vec::new());
        for vertex in &model.vertices {
            coordinates.resize(coordinates.len().next_multiple_of(vertex_stride as usize), f32::NAN);
            coordinates.extend(vertex.to_array());
        }
        let mut indices: Vec<_> = model.triangles.as_flattened().iter().map(|&index| index as u16).collect();
        indices.resize(indices.len().next_multiple_of(2), u16::MAX);
        let buffers = [buffer(gpu, &coordinates), buffer(gpu, &indices)];
        let mesh = MeshBuffers { vertex_stride, index_format: IndexFormat::Uint16, ..mesh(&buffers, &model) };
        let tree = Lbvh::with_kernels(&kernels, &mesh).unwrap();
        checked_stats(&tree, &model, &[]);
        assert!(tree.read_image() == build(gpu, &kernels, &model).read_image(), "{size}");
    }
}

fn a_bad_mesh_leaves_the_tree_as_it_was(gpu: &Gpu) {
    let (kernels, model) = (LbvhKernels::new(gpu).unwrap(), soup(2100));
    let mut faults = Vec::new();
    for value in [f32::NAN, f32::NEG_INFINITY, 2_f32.powi(80).next_up()] {
        let mut bad = model.mapped(|vertex| -vertex);
        (bad.vertices[2500].y, bad.vertices[6299].z) = (value, value);
        faults.push((bad, InvalidVertex { vertex: 2500 }));
    }
    for (triangle, index) in [(0, 6300), (2099, u32::MAX)] {
        let mut bad = model.mapped(|vertex| -vertex);
        bad.triangles[triangle as usize][2] = index;
        faults.push((bad, IndexOutOfRange { triangle }));
    }
    let empty = build(gpu, &kernels, &Model::default()).read_image();
    for (bad, error) in faults {
        let (buffers, error) = (&buffers(gpu, &bad), Err(Error::Input(error)));
        let tree = Lbvh::with_kernels(&kernels, &mesh(buffers, &bad)).unwrap();
        assert_eq!(tree.check(), error);
        assert_eq!(update(gpu, &tree, buffers, &model, Lbvh::refit), error);
        assert!(tree.read_image() == empty);
        update(gpu, &tree, buffers, &model, Lbvh::build).unwrap();
        checked_stats(&tree, &model, &[]);
        let good = tree.read_image();
        for how in [Lbvh::build as Update, Lbvh::refit] {
            assert_eq!(update(gpu, &tree, buffers, &bad, how), error);
            assert!(tree.read_image() == good);
            update(gpu, &tree, buffers, &model, Lbvh::refit).unwrap();
            assert!(tree.read_image() == good);
        }
    }
    let no_vertices = Model { vertices: Vec::new(), ..model };
    assert_eq!(build(gpu, &kernels, &no_vertices).check(), Err(IndexOutOfRange { triangle: 0 }.into()));
}

fn bad_buffers_and_devices_give_errors(_: &Gpu) {
    let limit = 1 << 16;
    let gpu = &crate::open(wgpu::Limits { max_storage_buffer_binding_size: limit, ..Default::default() });
    let (kernels, model) = (LbvhKernels::new(gpu).unwrap(), Model::cube());
    let (buffers, long) = (buffers(gpu, &model), &buffer(gpu, &[0_u32; 30_000]));
    let (good, error) = (mesh(&buffers, &model), |mesh| Lbvh::with_kernels(&kernels, &mesh).unwrap_err());
    for vertex_stride in [0, 2, 65_536] {
        assert_eq!(error(MeshBuffers { vertex_stride, ..good }), InvalidStride.into());
    }
    for (mesh, needed) in [
        (MeshBuffers { vertex_count: 9, ..good }, 108),
        (MeshBuffers { vertex_stride: 4, ..good }, 124),
        (MeshBuffers { triangle_count: u32::MAX, ..good }, 12 * u64::from(u32::MAX)),
        (MeshBuffers { triangle_count: 25, index_format: IndexFormat::Uint16, ..good }, 152),
    ] {
        assert_eq!(error(mesh), Error::BufferTooSmall { needed });
    }
    for mesh in [
        MeshBuffers { vertices: long, vertex_count: 8000, ..good },
        MeshBuffers { indices: long, triangle_count: 2000, ..good },
    ] {
        assert_eq!(error(mesh), Error::TooLarge { needed: 96_000, limit });
    }
    let usage = BufferUsages::VERTEX;
    let descriptor = wgpu::BufferDescriptor { label: None, size: 96, usage, mapped_at_creation: false };
    let vertices = &gpu.device().create_buffer(&descriptor);
    assert!(matches!(error(MeshBuffers { vertices, ..good }), Error::Refused(_)));

    // Only the part of a buffer that is read counts toward the limit.
    let tree = Lbvh::with_kernels(&kernels, &MeshBuffers { vertices: long, ..good }).unwrap();
    tree.check().unwrap();
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let pass = &mut encoder.begin_compute_pass(&Default::default());
    gpu.device().destroy();
    let outcomes =
        [tree.build(pass), tree.refit(pass), tree.check(), tree.read_image().map(drop), Err(error(good))];
    assert_eq!(outcomes, [const { Err(Error::DeviceLost) }; 5]);
}
