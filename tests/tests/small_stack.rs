//! Every kind of call fits a small thread. Frames are largest with no optimisation, so `.ci/run` runs this that way too.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, I16F16, Mesh, MeshTree, MeshView, Meter, Ray, Scalar, Scene, Tree, Vec3,
    build::{BuildOptions, Builder, Layout},
    glam::{Affine3, Mat4, Quat},
    image,
    mesh::{self, Policy},
    query::Faces,
    scene::{self, Instance},
    shape::{Capsule, ClipDepth, DOP_14, Dop, Frustum, OrientedBox, Sphere},
};
use bvh_physics::{Body, BroadPhase, find_pairs};
use bvh_suite::MeshKind;
use bvh_tests::{Model, on_every_level};

const STACK_BYTES: usize = 256 << 10;
const GO_ON: ControlFlow<()> = ControlFlow::Continue(());
const STOP: ControlFlow<()> = ControlFlow::Break(());

/// An overflow ends the program, and names the thread.
fn on_a_small_stack(name: &str, work: impl Fn() + Sync) {
    on_every_level(|level| {
        let thread = std::thread::Builder::new().name(format!("{name}, {level}")).stack_size(STACK_BYTES);
        std::thread::scope(|scope| thread.spawn_scoped(scope, &work).unwrap().join().unwrap());
    });
}

fn scalars<S: Scalar>(point: Vec3) -> [S; 3] {
    point.to_array().map(|value| S::from_f32(value).unwrap())
}

fn ball() -> Model {
    Model::generated(MeshKind::Sphere, 300)
}

/// From the middle: a bundle, then scattered ones at the corners.
fn rays<S: Scalar>(model: &Model) -> Vec<Ray<S>> {
    let bundle = (0..64).map(|at| Vec3::new((at % 8) as f32, (at / 8) as f32, 50.0));
    bundle.chain(model.vertices.clone()).map(|way| Ray::new([S::ZERO; 3], scalars(way))).collect()
}

/// The queries that meshes and scenes share, from inside a ball.
macro_rules! queries {
    ($view:expr, $rays:expr, $sphere:expr) => {{
        let (view, rays, sphere) = ($view, $rays, $sphere);
        let (mut hits, mut any) = (vec![None; rays.len()], vec![false; rays.len()]);
        let mut scratch = vec![0; scene::BATCH_SCRATCH_BYTES];
        view.closest_hits(rays, &mut hits, &mut scratch).unwrap();
        view.any_hits(rays, &mut any, &mut scratch).unwrap();
        for ((ray, hit), any) in rays.iter().zip(hits).zip(any) {
            assert!(any && view.any_hit(ray) && view.closest_hit(ray) == hit);
            assert!(Meter::count(|meter| view.metered(meter).closest_hit(ray)).0 == hit);
            assert!(view.closest_hit_where(ray, Faces::Both, |_| true) == hit);
            assert!(view.all_hits(ray, Faces::Both, |_| STOP).is_some());
        }
        let (ray, mut nearest) = (rays[0], heapless::Vec::<_, 4>::new());
        assert!(view.overlapping(&sphere, |_| STOP).is_some());
        assert!(view.overlapping(&sphere.bounds(), |_| STOP).is_some());
        assert!(view.traverse(|_| true, |_| STOP).is_some());
        assert!(view.sweep_where(&sphere, ray.direction, ray.tmax, |_| true).unwrap().is_some());
        assert!(view.sweep(&sphere, ray.direction, ray.tmax).unwrap().is_some());
        view.k_nearest(ray.origin, ray.tmax, &mut nearest, |_| true);
        assert!(view.nearest(ray.origin, ray.tmax) == Some(nearest[0]));
    }};
}

/// Those that only `f32` has.
macro_rules! float_queries {
    ($view:expr, $other:expr) => {{
        let (view, turned) = ($view, OrientedBox::new(Vec3::X, Vec3::ONE, Quat::from_rotation_x(1.0)));
        assert!(view.overlapping(&turned, |_| STOP).is_some());
        assert!(
            view.overlapping(&Frustum::from_matrix(&Mat4::IDENTITY, ClipDepth::ZeroToOne), |_| STOP)
                .is_some()
        );
        assert!(view.overlapping(&Dop::around(&DOP_14, &[Vec3::ZERO, Vec3::ONE]), |_| STOP).is_some());
        assert!(
            view.overlapping_mesh($other, &Affine3::from_translation(Vec3::X), |_, _| STOP)
                .unwrap()
                .is_some()
        );
        assert!(view.sweep(&turned, Vec3::X, 1.0).unwrap().is_some());
        assert!(view.sweep(&Aabb::new(Vec3::ZERO, Vec3::ONE), Vec3::X, 1.0).unwrap().is_some());
        assert!(view.sweep(&Capsule::new(Vec3::ZERO, Vec3::ONE, 0.1), Vec3::X, 1.0).unwrap().is_some());
    }};
}

fn with_views<S: Scalar>(model: &Model, check: impl Fn(&MeshView<'_, S>)) {
    let vertices: Vec<[S; 3]> = model.vertices.iter().copied().map(scalars).collect();
    let mesh = Mesh::new(&vertices, &model.triangles).unwrap();
    for layout in [Layout::Fast, Layout::Compact] {
        let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default().with_layout(layout)).unwrap();
        check(&tree.view(&mesh).unwrap());
    }
}

#[test]
fn queries_on_meshes() {
    fn check<S: Scalar>() {
        let sphere = Sphere::new(scalars::<S>(Vec3::X), S::ONE);
        with_views::<S>(&ball(), |view| {
            on_a_small_stack("mesh", || queries!(view, &rays::<S>(&ball()), sphere))
        });
    }
    check::<f32>();
    check::<I16F16>();
    with_views(&ball(), |view| on_a_small_stack("shapes", || float_queries!(view, view)));
}

#[test]
fn scenes() {
    // Two halves, so that some rays meet a seam.
    let half = Model::from_corners(
        [Vec3::X, Vec3::Z, -Vec3::X, -Vec3::Z].map(|a| [a, a.cross(Vec3::Y), Vec3::Y].map(Into::into)),
    );
    let place = Affine3::from_rotation_translation(Quat::from_rotation_z(0.4), Vec3::splat(0.1));
    let instances =
        [1.0, -1.0].map(|y| Instance::new(0, place * Affine3::from_scale(Vec3::new(1.0, y, 1.0))));
    let seam = (0..200).map(|at| place.transform_point3(Vec3::X.lerp(Vec3::Z, at as f32 / 200.0)));
    let rays = rays(&Model { vertices: seam.collect(), triangles: Vec::new() });
    with_views(&half, |view| {
        on_a_small_stack("scene", || {
            let (meshes, mut scene) = ([*view], Scene::from_instances(&[*view], &instances).unwrap());
            scene.refit(&meshes).unwrap();
            queries!(scene.view(&meshes).unwrap(), &rays, Sphere::new(Vec3::X, 1.0));
            float_queries!(scene.view(&meshes).unwrap(), view);
        });
    });
}

#[test]
fn builds_refits_and_images() {
    fn check<S: Scalar>() {
        let model = ball();
        let mut vertices: Vec<[S; 3]> = model.vertices.iter().map(|&point| scalars(point / 1e3)).collect();
        let small = vertices.clone();
        vertices[0] = scalars(Vec3::splat(1e3));
        let [mesh, far] = [&small, &vertices].map(|vertices| Mesh::new(vertices, &model.triangles).unwrap());
        for (builder, layout) in
            Builder::ALL.into_iter().zip([Layout::Fast, Layout::Compact].into_iter().cycle())
        {
            let options =
                BuildOptions::default().with_builder(builder).with_layout(layout).with_reinsertion(1);
            on_a_small_stack("build", || {
                let mut scratch = vec![0; mesh::scratch_bytes(mesh.len(), &options)];
                let mut tree = MeshTree::from_mesh(&mesh, &options).unwrap();
                tree.refit(&far).unwrap();
                tree.update(&far, &options, &Policy::new(10_000), &mut scratch).unwrap();
                tree.refit_moved(&mesh, 0..1).unwrap();
                tree.optimize(&mesh, &options, &mut scratch).unwrap();
                let mut flash = vec![0; 1 << 16];
                let skip = flash.as_ptr().align_offset(64);
                let flash = &mut flash[skip..];
                let len = image::bake(&tree.view(&mesh).unwrap(), image::ByteOrder::NATIVE, flash).unwrap();
                assert_eq!(image::load::<S>(&flash[..len]).unwrap().validate(), Ok(()));
            });
        }
    }
    check::<f32>();
    check::<I16F16>();
}

#[test]
fn trees_and_broad_phases() {
    fn check<S: Scalar>() {
        let at = |shift: Vec3| {
            Vec::from_iter(
                ball().corners().map(|corners| Aabb::around(corners.map(|it| scalars::<S>(it + shift)))),
            )
        };
        let (boxes, moved, ray) = (at(Vec3::ZERO), at(Vec3::X * 0.1), rays::<S>(&ball())[0]);
        on_a_small_stack("tree", || {
            let mut tree = Tree::from_boxes(&boxes).unwrap();
            let handle = tree.view().item_at(0).unwrap().handle;
            tree.update(handle, &moved[9]).unwrap();
            tree.remove(handle).unwrap();
            tree.insert(&moved[0], 0).unwrap();
            tree.refit(&moved).unwrap();
            tree.rebuild();
            tree.compact();
            let view = tree.view();
            assert!(view.pairs(|_, _| STOP).and(view.pairs_with(&view, |_, _| STOP)).is_some());
            assert!(
                view.overlapping(&boxes[0], |_| GO_ON).is_none()
                    && view.nearest(ray.origin, ray.tmax).is_some()
            );
            assert!(view.closest_hit_where(&ray, |_| true).is_some() && tree.validate().is_ok());
            assert!(view.sweep_where(&boxes[0], ray.direction, ray.tmax, |_| true).is_ok());
        });
        on_a_small_stack("broad phase", || {
            let (mut phase, mut begins, mut pairs) = (BroadPhase::with_capacity(boxes.len(), 1 << 13), 0, 0);
            let handles = Vec::from_iter(boxes.iter().map(|&it| phase.insert(&Body::new(it, 0)).unwrap()));
            phase.update(|_| begins += 1);
            find_pairs(&boxes, &mut vec![0; 1 << 20], |_| pairs += 1).unwrap();
            assert_eq!(begins, pairs);
            for frame in 0..12 {
                for (at, &handle) in handles.iter().enumerate().step_by(1 << (frame / 2)) {
                    phase.set_bounds(handle, &[&moved, &boxes][frame % 2][at]).unwrap();
                }
                phase.update_with(|_| false, drop).unwrap();
            }
            let saved = phase.snapshot().to_vec();
            phase.restore(&saved).unwrap();
            assert!(
                phase.view().closest_hit(&ray).is_some()
                    && phase.view().overlapping(&boxes[0], |_| STOP).is_some()
            );
        });
    }
    check::<f32>();
    check::<I16F16>();
}
