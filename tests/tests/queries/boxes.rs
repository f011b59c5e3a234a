//! Queries on a tree of boxes, some of which lie far off its grid.

use bvh_core::{Aabb, Ray, Tree, Vec3, query::Volume, storage::Heap, tree::Item};

use crate::{
    oracle::{Hull, corners, height},
    overlap::frustum,
    sweep::motion,
    world::{GO_ON, World, listed, magnitude},
};

/// The boxes of a world's triangles, and a tree that was built from most of them and then given the rest.
fn trees() -> impl Iterator<Item = (World, Vec<Aabb>, Tree<Heap>)> {
    World::all().into_iter().map(|mut world| {
        let mut boxes: Vec<Aabb> = world.triangles.iter().map(|corners| Aabb::around(*corners)).collect();
        let mut tree = Tree::with_capacity(boxes.len() + 2);
        tree.build(&boxes).unwrap();
        let far = world.point() + Vec3::new(1e3, -1e4, 0.0) * world.size;
        let ground = Aabb::new([-3e38, -3e38, -3e38], [3e38, world.point().y - world.size * 3.0, 3e38]);
        for bounds in [Aabb::new(far, far + world.size), ground] {
            tree.insert(&bounds, boxes.len() as u32).unwrap();
            boxes.push(bounds);
        }
        (world, boxes, tree)
    })
}

fn overlaps(tree: &Tree<Heap>, boxes: &[Aabb], volume: &impl Volume) -> Vec<u32> {
    let found = listed(|note| tree.view().overlapping(volume, |item| note(item.value)));
    assert_eq!(
        found,
        Vec::from_iter((0..boxes.len() as u32).filter(|&at| volume.touches_box(&boxes[at as usize])))
    );
    found
}

/// The least, and of equal ones the first.
fn least(values: impl Iterator<Item = Option<f32>>) -> Option<(u32, f32)> {
    (0..)
        .zip(values)
        .filter_map(|(at, value)| Some((at, value?)))
        .min_by(|a, b| a.1.partial_cmp(&b.1).unwrap())
}

fn named(found: Option<(Item, f32)>) -> Option<(u32, f32)> {
    found.map(|(item, value)| (item.value, value))
}

#[test]
fn overlaps_match_the_oracle() {
    for (mut world, boxes, tree) in trees() {
        for _ in 0..world.rounds() {
            let (point, sphere, mut turned) = (world.point(), world.sphere(), world.turned_box());
            turned.half_size += world.size * 1e-3;
            let (upright, frustum) = (world.upright_box(), frustum(&mut world));
            let hulls = [
                (Hull::of(&[point]), overlaps(&tree, &boxes, &point)),
                (Hull::from(&upright), overlaps(&tree, &boxes, &upright)),
                (Hull::from(&sphere), overlaps(&tree, &boxes, &sphere)),
                (Hull::from(&turned), overlaps(&tree, &boxes, &turned)),
            ];
            let seen = overlaps(&tree, &boxes, &frustum);
            for (at, corners) in (0..).zip(boxes[..boxes.len() - 1].iter().map(corners)) {
                for (hull, found) in &hulls {
                    let gap = if hull.least_gap(&corners) > 0.0 {
                        hull.least_gap(&corners)
                    } else {
                        hull.gap(&corners)
                    };
                    let size = magnitude(&corners) + hull.radius;
                    assert!(if found.contains(&at) {
                        gap <= size * 1e-9
                    } else {
                        gap > -size * 1e-12 && gap != 0.0
                    });
                }
                let is_behind = |plane| corners.iter().all(|corner| height(plane, corner.as_dvec3()) < 0.0);
                assert_eq!(seen.contains(&at), !frustum.planes.iter().any(is_behind));
            }
        }
    }
}

#[test]
fn rays_and_moving_boxes_match_brute_force() {
    for (mut world, boxes, tree) in trees() {
        let (view, is_odd) = (tree.view(), |item: &Item| item.value % 2 == 1);
        for _ in 0..world.rounds() {
            let moving = world.upright_box();
            let (direction, tmax) = motion(&mut world, moving.min);
            let ray = Ray::new(moving.min, direction).between(0.0, tmax);
            let entries: Vec<_> = boxes.iter().map(|bounds| bounds.entry(&ray)).collect();
            let times: Vec<_> =
                boxes.iter().map(|bounds| moving.sweep(direction, tmax, bounds).unwrap()).collect();
            let odd = |values: &[Option<f32>]| {
                least(values.iter().zip(0..).map(|(t, at)| t.filter(|_| at % 2 == 1)))
            };
            assert_eq!(named(view.closest_hit_where(&ray, is_odd)), odd(&entries));
            assert_eq!(named(view.sweep_where(&moving, direction, tmax, is_odd).unwrap()), odd(&times));
            let all = |values: &[Option<f32>]| {
                Vec::from_iter((0..).zip(values).filter_map(|(at, t)| Some((at, t.as_ref()?.to_bits()))))
            };
            assert_eq!(
                listed(|note| view.all_hits(&ray, |item, t| note((item.value, t.to_bits())))),
                all(&entries)
            );
            let swept = listed(|note| {
                view.sweep_all(&moving, direction, tmax, |it, t| note((it.value, t.to_bits()))).unwrap()
            });
            assert_eq!(swept, all(&times));

            let (hull, direction) = (Hull::from(&moving), direction.as_dvec3());
            for (corners, t) in boxes[..boxes.len() - 1].iter().map(corners).zip(times) {
                let end = t
                    .map_or(f64::from(tmax).min(f64::from(world.size) * 1e3 / direction.length()), f64::from);
                let way = hull.swept(direction * end * (1.0 - 1e-6));
                assert!(t == Some(0.0) || way.least_gap(&corners) > 0.0 || way.gap(&corners) > 0.0);
                let tolerance = direction.length() * end * 1e-7 + magnitude(&corners) * 1e-9;
                assert!(t.is_none() || hull.moved(direction * end).gap(&corners) <= tolerance);
            }
        }
    }
}

#[test]
fn the_nearest_of_the_callers_own_spheres_match_brute_force() {
    for (mut world, boxes, tree) in trees() {
        let view = tree.view();
        for round in 0..world.rounds() {
            let (point, limit) = (world.point(), if round % 3 == 0 { world.length() } else { f32::INFINITY });
            let within = |distance: f32| (distance <= limit).then_some(distance);
            let expected = least(boxes.iter().map(|bounds| within(bounds.distance(point))));
            assert_eq!(named(view.nearest(point, limit)), expected);
            let steered =
                view.minimize(|bounds| Some(bounds.distance(point)), |it| within(it.bounds.distance(point)));
            assert_eq!(named(steered), expected);
            if let Some((at, distance)) = expected {
                let gap = Hull::of(&[point]).least_gap(&corners(&boxes[at as usize]));
                assert!((gap - f64::from(distance)).abs() <= gap * 1e-7);
            }

            let to_sphere = |bounds: &Aabb| {
                let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
                let outside = min.midpoint(max).distance(point.as_dvec3()) - (max - min).min_element() / 2.0;
                (min.x > -1e38).then_some(outside.max(0.0) as f32)
            };
            let mut found = heapless::Vec::<_, 4>::new();
            view.k_nearest_with(point, limit, &mut found, |item| to_sphere(&item.bounds));
            let mut all: Vec<_> =
                (0..).zip(&boxes).filter_map(|(at, it)| Some((at, within(to_sphere(it)?)?))).collect();
            all.sort_by(|a, b| a.1.total_cmp(&b.1));
            all.truncate(4);
            assert_eq!(Vec::from_iter(found.iter().map(|(item, distance)| (item.value, *distance))), all);

            let sphere = world.sphere();
            let enter = |bounds: &Aabb| sphere.touches_box(bounds);
            let steered = listed(|note| {
                view.traverse(enter, |it| if enter(&it.bounds) { note(it.value) } else { GO_ON })
            });
            assert_eq!(steered, overlaps(&tree, &boxes, &sphere));
        }
    }
}
