//! Rays against uploaded meshes and images.

use bvh_core::{
    I16F16, MAX_DEPTH, Mesh, MeshTree, Ray, Vec3,
    build::{BuildOptions, Builder, Layout},
    glam::Quat,
    image::{self, ByteOrder},
};
use bvh_gpu::{BUILD_OPTIONS, Gpu, GpuScene, Hit, Tracer};
use bvh_suite::{GeneratedMesh, MeshKind, Random, RayKind};
use bvh_tests::{Model, hard_rays};

use crate::agreement::{Face, check};

crate::tests![
    ordinary_rays_hit_what_the_cpu_hits,
    hard_rays_agree_with_the_cpu_at_every_scale,
    every_form_of_tree_is_walked,
    no_ray_leaves_a_closed_mesh,
    rays_from_far_away_stop_at_a_floor,
    the_deepest_tree_fits_the_stack,
    limits_are_included_and_ties_go_to_the_lowest_triangle,
    invalid_rays_and_empty_meshes_give_misses,
    images_of_either_scalar_and_byte_order_are_traced,
];

pub fn upload(gpu: &Gpu, model: &Model, options: &BuildOptions) -> GpuScene {
    let mesh = model.mesh();
    GpuScene::from_mesh(gpu, &MeshTree::from_mesh(&mesh, options).unwrap().view(&mesh).unwrap()).unwrap()
}

/// By brute force where that is quick. The CPU's tree gives the same bits, as its own tests show.
fn on_cpu(model: &Model, rays: &[Ray]) -> Vec<Option<bvh_core::Hit>> {
    if model.triangles.len() * rays.len() < 200_000 {
        return model.closest_hits_by_brute_force(rays);
    }
    let (mesh, tree) = (model.mesh(), MeshTree::from_mesh(&model.mesh(), &BuildOptions::FAST_TRACE).unwrap());
    rays.iter().map(|ray| tree.view(&mesh).unwrap().closest_hit(ray)).collect()
}

/// The closest hits, once they have been checked against the CPU and against the answers for any hit.
pub fn checked_hits(tracer: &Tracer, scene: &GpuScene, model: &Model, rays: &[Ray]) -> Vec<Option<Hit>> {
    let (faces, hits) =
        (model.corners().map(Face::exact).collect::<Vec<_>>(), tracer.closest_hits(scene, rays, !0).unwrap());
    for ((ray, ours), cpu) in rays.iter().zip(&hits).zip(on_cpu(model, rays)) {
        let face = |triangle: u32| faces[triangle as usize];
        check(ray, ours.map(|hit| (hit, face(hit.triangle))), cpu.map(|hit| (hit.t, face(hit.triangle))));
    }
    assert_eq!(
        tracer.any_hits(scene, rays, !0).unwrap(),
        hits.iter().map(Option::is_some).collect::<Vec<_>>()
    );
    assert!(hits.iter().flatten().count() > rays.len() / 20, "too few hits to show anything");
    hits
}

fn ordinary_rays_hit_what_the_cpu_hits(gpu: &Gpu) {
    let tracer = Tracer::new(gpu).unwrap();
    for kind in MeshKind::ALL {
        let (model, stage) = (Model::generated(kind, 3000), GeneratedMesh::new(kind, 3000).stage());
        let rays: Vec<_> = [RayKind::Camera, RayKind::Random]
            .into_iter()
            .flat_map(|kind| stage.rays(kind, 4096, &[], 1))
            .collect();
        let hits = checked_hits(&tracer, &upload(gpu, &model, &BUILD_OPTIONS), &model, &rays);
        let differs = |(gpu, cpu): &(&Option<Hit>, Option<bvh_core::Hit>)| {
            gpu.map(|hit| hit.triangle) != cpu.map(|hit| hit.triangle)
        };
        let different = hits.iter().zip(on_cpu(&model, &rays)).filter(differs).count();
        assert!(different <= rays.len() / 1000, "{kind:?}: {different}");
    }
}

fn hard_rays_agree_with_the_cpu_at_every_scale(gpu: &Gpu) {
    let (tracer, mut random) = (Tracer::new(gpu).unwrap(), Random::new(2));
    for kind in MeshKind::ALL {
        for (scale, offset, distance) in
            [(1.0, 0.0, 2.0), (1.0, 8000.0, 1.0), (1.0, 0.0, 1e4), (1e-18, 0.0, 2.0), (1e17, 0.0, 2.0)]
        {
            let model = Model::generated(kind, 300).mapped(|vertex| vertex * scale + offset);
            let mut rays = hard_rays(
                &Model::generated(kind, 300).mapped(|vertex| vertex + offset),
                &mut random,
                distance,
                48,
            );
            rays.iter_mut()
                .for_each(|ray| (ray.origin, ray.direction) = (ray.origin * scale, ray.direction * scale));
            checked_hits(&tracer, &upload(gpu, &model, &BUILD_OPTIONS), &model, &rays);
        }
    }
}

fn every_form_of_tree_is_walked(gpu: &Gpu) {
    let (tracer, compact) = (Tracer::new(gpu).unwrap(), BUILD_OPTIONS.with_layout(Layout::Compact));
    let mut model = Model::generated(MeshKind::Plain, 3000);
    let rays = hard_rays(&model, &mut Random::new(3), 1e-4, 32);
    let expected = checked_hits(&tracer, &upload(gpu, &model, &BUILD_OPTIONS), &model, &rays);
    for options in [BuildOptions::FAST_TRACE, BuildOptions::SMALL_CHIP, compact]
        .into_iter()
        .chain(Builder::ALL.map(|builder| BUILD_OPTIONS.with_builder(builder).with_reinsertion(0)))
    {
        assert_eq!(
            tracer.closest_hits(&upload(gpu, &model, &options), &rays, !0).unwrap(),
            expected,
            "{options:?}"
        );
    }

    // Indices of four bytes, and then a mesh in the tree's order, which has no labels.
    model.vertices.resize(70_000, Vec3::ZERO);
    let mut tree = MeshTree::from_mesh(&model.mesh(), &compact).unwrap();
    let mut numbers = Vec::new();
    let hierarchy = tree
        .view(&model.mesh())
        .map(|view| view.hierarchy().raw().slots.len() - view.hierarchy().stats().nodes);
    assert!(hierarchy.unwrap() > 0, "the tree has no subgrid");
    for _ in 0..2 {
        let scene = GpuScene::from_mesh(gpu, &tree.view(&model.mesh()).unwrap()).unwrap();
        numbers.push(checked_hits(&tracer, &scene, &model, &rays));
        tree.reorder(|a, b| model.triangles.swap(a, b)).unwrap();
    }
    assert!(numbers[0] == expected && numbers[1] != expected);
}

fn no_ray_leaves_a_closed_mesh(gpu: &Gpu) {
    let (tracer, mut random) = (Tracer::new(gpu).unwrap(), Random::new(4));
    let turn = Quat::from_rotation_x(0.3) * Quat::from_rotation_y(1.1);
    for model in [Model::generated(MeshKind::Sphere, 1000), Model::cube().mapped(|vertex| vertex - 0.5)] {
        for (turn, scale, offset) in [
            (Quat::IDENTITY, Vec3::ONE, 0.0),
            (turn, Vec3::ONE, 1000.0),
            (turn, Vec3::new(1e3, 1.0, 1e-2), 0.0),
            (turn, Vec3::splat(1e-22), 0.0),
            (turn, Vec3::splat(1e22), 0.0),
        ] {
            let place = |point| turn * (point * scale) + offset;
            let (model, mut rays) = (model.mapped(place), Vec::new());
            for [a, b, c] in model.corners().collect::<Vec<_>>().into_iter().cycle().take(1000) {
                let eye = place(random.direction() * 0.1 * random.below(2) as f32);
                rays.extend(
                    [a, b, c, a.lerp(b, random.unit()), b.midpoint(c)]
                        .map(|target| Ray::new(eye, target - eye)),
                );
            }
            for layout in Layout::ALL {
                let scene = upload(gpu, &model, &BUILD_OPTIONS.with_layout(layout));
                assert!(
                    tracer.closest_hits(&scene, &rays, !0).unwrap().iter().all(Option::is_some),
                    "{scale}"
                );
                assert!(!tracer.any_hits(&scene, &rays, !0).unwrap().contains(&false), "{scale}");
            }
        }
    }
}

/// From there, a ray's own rounding is many cells wide.
fn rays_from_far_away_stop_at_a_floor(gpu: &Gpu) {
    let (floor, mut random) = (upload(gpu, &Model::floor(16), &BUILD_OPTIONS), Random::new(6));
    let aim = |_| {
        let target = Vec3::new(random.between(4.0, 12.0).round(), 0.0, random.between(4.0, 12.0));
        let eye = (random.direction() + Vec3::Y * 1.5) * 1e5;
        Ray::new(eye, target - eye)
    };
    let rays: Vec<_> = (0..10_000).map(aim).collect();
    assert!(!Tracer::new(gpu).unwrap().any_hits(&floor, &rays, !0).unwrap().contains(&false));
}

/// A chain of nodes as long as the format allows. All boxes are the same, so three leaves wait on each level.
/// Triangle `n` lies at z = `n`.
pub fn deepest_image() -> Vec<u32> {
    let (depth, count) = (MAX_DEPTH as u32, 3 * MAX_DEPTH as u32 + 1);
    let mut words = vec![
        u32::from_le_bytes(image::MAGIC),
        u32::from_le_bytes([1, 0, 0, 1]),
        count,
        15,
        depth,
        0,
        3 * count,
        0,
    ];
    words.extend([0; 8]);
    for level in 1..=depth {
        words.extend(bytemuck::cast::<_, [u32; 12]>([-200_i16; 24]));
        words.push(if level < depth { level << 4 | 15 } else { 1 });
        words.extend([1, 2, 3].map(|lane| (3 * (depth - level) + lane) << 4 | 1));
    }
    let corners = (0..count).map(|z| z as f32).flat_map(|z| [0.0, 0.0, z, 4.0, 0.0, z, 0.0, 4.0, z]);
    words.extend(corners.map(f32::to_bits));
    words.extend(bytemuck::pod_collect_to_vec::<_, u32>(&(0..3 * count as u16).collect::<Vec<_>>()));
    image::seal(bytemuck::cast_slice_mut(&mut words)).unwrap();
    words
}

fn the_deepest_tree_fits_the_stack(gpu: &Gpu) {
    let (scene, count) = (
        GpuScene::from_image(gpu, bytemuck::cast_slice(&deepest_image())).unwrap(),
        3 * MAX_DEPTH as u32 + 1,
    );
    let rays: Vec<_> = (0..count).map(|z| Ray::new([1.0, 1.0, z as f32 - 0.5], [0.0, 0.0, 1.0])).collect();
    let hits = Tracer::new(gpu).unwrap().closest_hits(&scene, &rays, !0).unwrap();
    assert!(hits.iter().map(|hit| hit.unwrap().triangle).eq(0..count));
}

fn limits_are_included_and_ties_go_to_the_lowest_triangle(gpu: &Gpu) {
    let model = Model::from_corners([[[0.0, 0.0, 4.0], [4.0, 0.0, 4.0], [0.0, 4.0, 4.0]]; 50]);
    let ray = Ray::new([1.0, 2.0, 0.0], [0.0, 0.0, 2.0]);
    let rays = [(2.0, 2.0), (0.0, 2.0_f32.next_down()), (2.0_f32.next_up(), 9.0)]
        .map(|(tmin, tmax)| ray.between(tmin, tmax));
    let hits = Tracer::new(gpu).unwrap().closest_hits(&upload(gpu, &model, &BUILD_OPTIONS), &rays, 0);
    assert_eq!(
        hits.unwrap(),
        [Some(Hit { t: 2.0, triangle: 0, u: 0.25, v: 0.5, instance: 0, value: 0 }), None, None]
    );
}

fn invalid_rays_and_empty_meshes_give_misses(gpu: &Gpu) {
    let (tracer, cube) = (Tracer::new(gpu).unwrap(), upload(gpu, &Model::cube(), &BUILD_OPTIONS));
    let ray = Ray::new(Vec3::splat(0.5), Vec3::X);
    let mut rays = vec![
        ray.between(f32::NAN, 1.0),
        ray.between(0.0, f32::NAN),
        ray.between(1.0, 0.0),
        Ray::new(ray.origin, Vec3::ZERO),
    ];
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        rays.extend([
            Ray::new(ray.origin.with_y(bad), ray.direction),
            Ray::new(ray.origin, ray.direction.with_z(bad)),
        ]);
    }
    assert_eq!(tracer.closest_hits(&cube, &rays, !0).unwrap(), [None; 10]);
    assert!(tracer.any_hits(&cube, &[], !0).unwrap().is_empty());
    assert_eq!(tracer.any_hits(&cube, &[ray], !0).unwrap(), [true]);
    for layout in Layout::ALL {
        let empty = upload(gpu, &Model::default(), &BUILD_OPTIONS.with_layout(layout));
        assert_eq!(tracer.any_hits(&empty, &[ray], !0).unwrap(), [false]);
    }
}

fn images_of_either_scalar_and_byte_order_are_traced(gpu: &Gpu) {
    // Out here, a Q16.16 vertex has more bits than an `f32`.
    let ball = Model::generated(MeshKind::Sphere, 1000);
    let fixed =
        |vertex: &Vec3| vertex.to_array().map(|value| I16F16::from_num(f64::from(value) / 16.0 + 1000.0));
    let vertices: Vec<_> = ball.vertices.iter().map(fixed).collect();
    let model =
        Model { vertices: vertices.iter().map(|vertex| vertex.map(I16F16::to_num).into()).collect(), ..ball };
    let (float, fixed) = (model.mesh(), Mesh::new(&vertices, &model.triangles).unwrap());
    let (tracer, rays) = (Tracer::new(gpu).unwrap(), hard_rays(&model, &mut Random::new(5), 2.0, 48));
    let expected = checked_hits(&tracer, &upload(gpu, &model, &BUILD_OPTIONS), &model, &rays);
    for (options, order) in
        [(BuildOptions::SMALL_CHIP, ByteOrder::Big), (BuildOptions::FAST_TRACE, ByteOrder::Little)]
    {
        for image in [
            image::to_vec(&MeshTree::from_mesh(&float, &options).unwrap().view(&float).unwrap(), order),
            image::to_vec(&MeshTree::from_mesh(&fixed, &options).unwrap().view(&fixed).unwrap(), order),
        ] {
            let misaligned = &[&[0], &image[..]].concat()[1..];
            let scene = GpuScene::from_image(gpu, misaligned).unwrap();
            assert_eq!(tracer.closest_hits(&scene, &rays, !0).unwrap(), expected);
        }
    }
}
