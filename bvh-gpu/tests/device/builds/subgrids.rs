//! Meshes whose parts differ in scale by more than one grid can hold.

use bvh_core::{MAX_DEPTH, MeshTree, Meter, Ray, Vec3, build::Builder, image};
use bvh_gpu::{BUILD_OPTIONS, Gpu, Lbvh, LbvhKernels, Tracer};
use bvh_suite::{GeneratedMesh, MeshKind, RayKind};
use bvh_tests::Model;

use super::{buffers, build, checked_stats, mesh, update};
use crate::meshes::checked_hits;

/// Asserts that rays do at most `factor` times the work that they do in a fresh LBVH of the CPU's.
fn check_work(name: &str, tree: &Lbvh, model: &Model, rays: &[Ray], factor: u64) {
    let (mesh, options) =
        (model.mesh(), BUILD_OPTIONS.with_builder(Builder::Lbvh).with_reinsertion(0).with_leaf_size(2));
    let (bytes, cpu) = (tree.read_image().unwrap(), MeshTree::from_mesh(&mesh, &options).unwrap());
    let [(our_hits, ours), (cpu_hits, cpu)] =
        [image::load(&bytes).unwrap(), cpu.view(&mesh).unwrap()].map(|view| {
            Meter::count(|meter| {
                rays.iter().map(|ray| view.metered(meter).closest_hit(ray)).collect::<Vec<_>>()
            })
        });
    assert!(our_hits == cpu_hits, "{name}");
    assert!(ours.nodes + ours.items <= factor * (cpu.nodes + cpu.items), "{name}: {ours:?} against {cpu:?}");
}

fn joined(a: &Model, b: &Model) -> Model {
    Model::from_corners(a.corners().chain(b.corners()).map(|corners| corners.map(|corner| corner.to_array())))
}

fn flung(model: &Model, to: Vec3) -> Model {
    let mut model = model.clone();
    model.vertices[100] = to;
    model
}

pub fn small_models_get_subgrids(gpu: &Gpu) {
    const SIZE: u32 = 20_000;
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    let [knot, plain] = [MeshKind::Knot, MeshKind::Plain].map(|kind| Model::generated(kind, SIZE));
    let rays: Vec<_> =
        GeneratedMesh::new(MeshKind::Knot, SIZE).stage().rays(RayKind::Camera, 256, &[], 1).collect();
    let check = |name: &str, tree: &Lbvh, model: &Model| {
        check_work(name, tree, model, &rays, 2);
        checked_hits(&tracer, tree.scene(), model, &rays);
    };
    for (name, model) in [
        ("a vast ground", plain.clone()),
        ("a vertex far along one axis", flung(&knot, Vec3::X * 1e6)),
        ("a vertex very far", flung(&knot, Vec3::splat(-1e12))),
        ("a ground and a far vertex", flung(&plain, Vec3::splat(1e12))),
        ("two models", joined(&knot, &knot.mapped(|vertex| vertex - 3e4))),
    ] {
        let buffers = &buffers(gpu, &model);
        let tree = Lbvh::with_kernels(&kernels, &mesh(buffers, &model)).unwrap();
        check(name, &tree, &model);
        let first = tree.read_image();
        let bent = model.mapped(|vertex| vertex.with_y(1.1 * vertex.y + 0.1 * (3.0 * vertex.x).sin()));
        update(gpu, &tree, buffers, &bent, Lbvh::refit).unwrap();
        check(name, &tree, &bent);
        update(gpu, &tree, buffers, &model, Lbvh::refit).unwrap();
        assert!(tree.read_image() == first, "{name}");
    }

    // A refit adds subgrids that the build had no need of, and drops them again. The smallest subtrees get none.
    let (buffers, torn) = (&buffers(gpu, &knot), flung(&knot, Vec3::splat(1e6)));
    let tree = Lbvh::with_kernels(&kernels, &mesh(buffers, &knot)).unwrap();
    let first = tree.read_image();
    update(gpu, &tree, buffers, &torn, Lbvh::refit).unwrap();
    check_work("a vertex that flies off", &tree, &torn, &rays, 20);
    update(gpu, &tree, buffers, &knot, Lbvh::refit).unwrap();
    assert!(tree.read_image() == first);
}

pub fn nested_scales_keep_the_depth_bound(gpu: &Gpu) {
    let (kernels, tracer) = (LbvhKernels::new(gpu).unwrap(), Tracer::new(gpu).unwrap());
    let ball = Model::generated(MeshKind::Sphere, 100);
    // More scales than subgrids may nest. The flat ones have sides at zero, on grids whose cells are longer than 1.
    for (ratio, shape) in [(8_f32, Vec3::ONE), (4096.0, Vec3::ONE), (4096.0, Vec3::new(1.0, 1.0, 0.0))] {
        let scales = (0..100).map(|step| 1e17 / ratio.powi(step)).take_while(|&scale| scale > 1e-17);
        let (mut model, mut rays) = (Model::default(), Vec::new());
        for scale in scales {
            model = joined(&model, &ball.mapped(|vertex| (vertex + 2.0) * shape * scale));
            rays.push(Ray::new(Vec3::new(2.1, 2.2, 4.0) * scale, Vec3::NEG_Z * scale));
        }
        let tree = build(gpu, &kernels, &model);
        let depth = checked_stats(&tree, &model, &rays).depth;
        assert!((12..=MAX_DEPTH).contains(&depth), "{depth}");
        checked_hits(&tracer, tree.scene(), &model, &rays);
    }
}
