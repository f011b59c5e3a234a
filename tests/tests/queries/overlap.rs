//! Overlaps with volumes and with other meshes.

use std::{fmt::Debug, ops::ControlFlow};

use bvh_core::{
    Aabb, Error, Meter, Vec3,
    build::BuildOptions,
    query::Volume,
    shape::{ClipDepth, DOP_14, DOP_18, DOP_26, Dop, Frustum, Plane, Sphere},
};
use bvh_suite::MeshKind;
use bvh_tests::Model;
use glam::{Affine3, Mat4, Quat};

use crate::{
    oracle::{Hull, survives_clipping},
    world::{GO_ON, World, agreed, awkward, listed, magnitude, overlaps, with_view},
};

/// `verdict` says whether a triangle touches a shape, or gives `None` if that is too close to call.
fn check<V: Volume + Debug>(
    make: impl Fn(&mut World) -> V,
    verdict: impl Fn(&V, &[Vec3; 3]) -> Option<bool>,
) {
    let mut sure = [0, 0];
    for mut world in World::all() {
        let shapes: Vec<V> = (0..world.rounds()).map(|_| make(&mut world)).collect();
        let answers = agreed(&world.model, |view| shapes.iter().map(|shape| overlaps(view, shape)).collect());
        for (shape, found) in shapes.iter().zip(answers) {
            for (number, triangle) in (0..).zip(&world.triangles) {
                let is_found = found.contains(&number);
                assert_eq!(is_found, shape.touches_triangle(triangle), "{shape:?} {triangle:?}");
                if let Some(touches) = verdict(shape, triangle) {
                    assert_eq!(is_found, touches, "{shape:?} {triangle:?}");
                    sure[usize::from(touches)] += 1;
                }
            }
        }
    }
    assert!(sure[0] > 1000 && sure[1] > 50, "too few clear cases: {sure:?}");
}

fn by_gap(hull: &Hull, triangle: &[Vec3; 3]) -> Option<bool> {
    let size = magnitude(triangle) + hull.radius;
    let gap = if hull.least_gap(triangle) > size * 1e-9 { size } else { hull.gap(triangle) };
    // Hulls that meet have no gap, so those with no radius can only be told from near misses by a tighter bound.
    let touches = gap <= if hull.radius > 0.0 { -size * 1e-9 } else { size * 1e-15 };
    (touches || gap > size * 1e-9).then_some(touches)
}

fn by_clipping(planes: &[Plane], triangle: &[Vec3; 3]) -> Option<bool> {
    let [tight, loose] =
        [-1e-9, 1e-9].map(|margin| survives_clipping(planes, triangle, margin * magnitude(triangle)));
    (tight == loose).then_some(tight)
}

#[test]
fn points_match_the_oracle() {
    check(World::point, |point, triangle| by_gap(&Hull::of(&[*point]), triangle));
}

#[test]
fn boxes_match_the_oracle() {
    check(World::upright_box, |shape, triangle| by_gap(&shape.into(), triangle));
}

#[test]
fn spheres_match_the_oracle() {
    check(World::sphere, |shape, triangle| by_gap(&shape.into(), triangle));
}

#[test]
fn oriented_boxes_match_the_oracle() {
    // A box of no thickness on a corner of the mesh touches it or not by the last bit of its axes.
    let make = |world: &mut World| {
        let mut shape = world.turned_box();
        shape.half_size += world.size * 1e-3;
        shape
    };
    check(make, |shape, triangle| by_gap(&shape.into(), triangle));
}

pub fn frustum(world: &mut World) -> Frustum {
    let (eye, turn) = (world.point(), world.rotation());
    let slope = world.random.between(0.1, 2.0);
    let plane = |normal: Vec3, lead: f32| Plane::new(turn * normal, lead - (turn * normal).dot(eye));
    let side = |x, y| plane(Vec3::new(x, y, slope), 0.0);
    let [near, far] = [plane(Vec3::Z, -world.length() / 10.0), plane(Vec3::NEG_Z, world.size * 4.0)];
    Frustum { planes: [side(1.0, 0.0), side(-1.0, 0.0), side(0.0, 1.0), side(0.0, -1.0), near, far] }
}

#[test]
fn frusta_match_clipping() {
    check(frustum, |shape, triangle| by_clipping(&shape.planes, triangle));
}

#[test]
fn dops_match_clipping() {
    fn check_axes<const AXES: usize>(axes: [Vec3; AXES]) {
        let mut world = World::new(awkward(200), 1.0);
        for _ in 0..20 {
            let centre = world.point();
            let points = [(); 4].map(|()| centre + world.rotation() * world.lengths());
            let intervals = axes.map(|axis| {
                let heights = points.map(|point| axis.dot(point));
                [heights.into_iter().fold(f32::MAX, f32::min), heights.into_iter().fold(f32::MIN, f32::max)]
            });
            let slab =
                |(axis, [least, most]): (Vec3, [f32; 2])| [Plane::new(axis, -least), Plane::new(-axis, most)];
            let planes: Vec<Plane> = axes.into_iter().zip(intervals).flat_map(slab).collect();
            let found = with_view(&world.model, &BuildOptions::default(), |view| {
                assert_eq!(overlaps(view, &Dop::new(&axes, &intervals)), overlaps(view, &planes[..]));
                // Planes beyond the 32 that a walk can tick off still count.
                assert_eq!(
                    overlaps(view, &[&[planes[0]; 40], &planes[..]].concat()[..]),
                    overlaps(view, &planes[..])
                );
                overlaps(view, &planes[..])
            });
            for (number, triangle) in (0..).zip(&world.triangles) {
                assert!(
                    by_clipping(&planes, triangle).is_none_or(|touches| touches == found.contains(&number))
                );
            }
            assert!(points.iter().all(|&point| Dop::around(&axes, &points).touches_triangle(&[point; 3])));
        }
    }
    check_axes(DOP_14);
    check_axes(DOP_18);
    check_axes(DOP_26);
}

#[test]
fn a_frustum_from_a_matrix_holds_what_lands_in_clip_space() {
    use glam::camera::rh::proj::{directx, opengl};
    let mut world = World::new(awkward(50), 1.0);
    let view = Mat4::from_rotation_translation(world.rotation(), Vec3::new(0.2, 0.1, -1.5));
    let projections = [
        (directx::perspective(1.0, 1.5, 1.0, 2.0), ClipDepth::ZeroToOne, 0.0),
        (opengl::perspective(1.0, 1.5, 1.0, 2.0), ClipDepth::MinusOneToOne, -1.0),
    ];
    for (projection, depth, least) in projections {
        let frustum = Frustum::from_matrix(&(projection * view), depth);
        let seen = (0..2000).filter(|_| {
            let point = world.random.point(Vec3::NEG_ONE, Vec3::ONE);
            let clip = projection * view * point.extend(1.0);
            let is_inside = clip.x.abs().max(clip.y.abs()).max(clip.z) <= clip.w && least * clip.w <= clip.z;
            assert_eq!(frustum.touches_triangle(&[point; 3]), is_inside);
            is_inside
        });
        assert!(seen.count() > 200);
    }
}

#[test]
fn queries_stop_when_asked_and_look_at_little() {
    let model = Model::generated(MeshKind::Terrain, 8192);
    let near = Sphere::new(model.vertices[2000], 1.0);
    with_view(&model, &BuildOptions::default(), |view| {
        let everything = Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY);
        assert_eq!(overlaps(view, &everything).len(), view.len());
        let (first, visits) =
            Meter::count(|meter| view.metered(meter).overlapping(&everything, |_| ControlFlow::Break(7)));
        assert_eq!((first, visits.leaves), (Some(7), 1));
        let slab = [Plane::new(Vec3::X, -10.0), Plane::new(Vec3::NEG_X, 10.1)];
        let work = Meter::count(|meter| {
            view.metered(meter).overlapping(&near, |_| GO_ON);
            view.metered(meter).overlapping(&slab[..], |_| GO_ON);
            view.metered(meter).nearest(near.centre + Vec3::Y, f32::INFINITY);
            view.metered(meter).sweep(
                &Sphere::new(near.centre + Vec3::Y * 20.0, 0.5),
                Vec3::NEG_Y,
                f32::INFINITY,
            )
        });
        assert!(work.0.unwrap().is_some() && work.1.items < 800, "{work:?}");
    });
}

#[test]
fn touching_meshes_match_the_oracle() {
    let mut world = World::new(awkward(120), 1.0);
    let other = awkward(70);
    let lattice =
        Affine3::from_scale_rotation_translation(Vec3::new(-1.0, 1.0, 2.0), Quat::IDENTITY, Vec3::X / 64.0);
    let skewed =
        Affine3::from_scale_rotation_translation(Vec3::new(0.3, 2.0, 1.0), world.rotation(), Vec3::Y / 3.0);
    for transform in [Affine3::IDENTITY, lattice, skewed] {
        let placed: Vec<_> = other.mapped(|vertex| transform.transform_point3(vertex)).corners().collect();
        let pairs = |ours: &bvh_core::MeshView<'_>, theirs: &bvh_core::MeshView<'_>| {
            listed(|note| {
                let visit = |a: &bvh_core::query::Triangle, b: &bvh_core::query::Triangle| {
                    assert_eq!(b.corners, placed[b.number as usize]);
                    note([a.number, b.number])
                };
                ours.overlapping_mesh(theirs, &transform, visit).unwrap()
            })
        };
        let options = BuildOptions::default();
        let found =
            with_view(&other, &options, |theirs| agreed(&world.model, |ours| vec![pairs(ours, theirs)]));
        assert_eq!(
            found,
            with_view(&world.model, &options, |ours| agreed(&other, |theirs| vec![pairs(ours, theirs)]))
        );
        assert!(found[0].len() > 8, "{}", found[0].len());
        for (a, ours) in (0..).zip(&world.triangles) {
            for (b, theirs) in (0..).zip(&placed) {
                let verdict = by_gap(&Hull::of(theirs), ours);
                assert!(
                    verdict.is_none_or(|touches| touches == found[0].contains(&[a, b])),
                    "{ours:?} {theirs:?}"
                );
            }
        }
    }
    with_view(&other, &BuildOptions::default(), |view| {
        assert_eq!(view.overlapping_mesh(view, &Affine3::ZERO, |_, _| GO_ON), Err(Error::InvalidTransform));
    });
}

#[test]
fn a_steered_walk_reaches_what_the_built_in_one_finds() {
    let mut world = World::new(awkward(300), 1.0);
    let shapes: Vec<_> = (0..30).map(|_| world.sphere()).collect();
    agreed(&world.model, |view| {
        let steered = |shape: &Sphere| {
            let found = listed(|note| {
                view.traverse(
                    |bounds| shape.touches_box(bounds),
                    |triangle| {
                        if shape.touches_triangle(&triangle.corners) { note(triangle.number) } else { GO_ON }
                    },
                )
            });
            assert_eq!(found, overlaps(view, shape));
            found
        };
        shapes.iter().map(steered).collect()
    });
    let lowest = |corners: &[Vec3; 3]| Aabb::around(*corners).min.y;
    let expected = (0..).zip(&world.triangles).filter(|(number, _)| number % 2 == 1);
    let expected =
        expected.map(|(number, corners)| (number, lowest(corners))).min_by(|a, b| a.1.total_cmp(&b.1));
    let found = agreed(&world.model, |view| {
        let best = view
            .minimize(|bounds| Some(bounds.min.y), |it| (it.number % 2 == 1).then(|| lowest(&it.corners)));
        vec![best.map(|(triangle, cost)| (triangle.number, cost))]
    });
    assert_eq!(found, [expected]);
}
