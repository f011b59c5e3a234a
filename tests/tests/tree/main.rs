//! The editable tree against brute force.

mod islands;

use std::{cell::Cell, ops::ControlFlow};

use bvh_core::{
    Aabb, Error, I16F16, MAX_DEPTH, Meter, Number, Ray, Scalar, Tree, TreeView, Vec3, inline_tree,
    storage::{Heap, Lent, Storage},
    tree::{self, Handle},
};
use bvh_suite::Random;

const GO_ON: ControlFlow<()> = ControlFlow::Continue(());

fn cube(min: f32, max: f32) -> Aabb {
    Aabb::new([min; 3], [max; 3])
}

fn along_x(min: f32, max: f32) -> Aabb {
    Aabb::new([min, 0.0, 0.0], [max, 1.0, 1.0])
}

fn random_box<S: Number>(random: &mut Random, room: f32) -> Aabb<S> {
    // Quarters, so that many boxes just touch.
    let min = (random.point(Vec3::splat(-room), Vec3::splat(room)) * 4.0).round() / 4.0;
    let max = min + (random.point(Vec3::ZERO, Vec3::splat(2.0)) * 4.0).round() / 4.0;
    let convert = |point: Vec3| point.to_array().map(|value| S::from_f32(value).unwrap());
    Aabb::new(convert(min), convert(max))
}

fn sorted<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort();
    list
}

fn found<S: Scalar>(view: &TreeView<'_, S>, bounds: &Aabb<S>) -> Vec<u32> {
    let mut values = Vec::new();
    view.overlapping(bounds, |item| {
        values.push(item.value);
        GO_ON
    });
    sorted(values)
}

fn pairs<S: Number>(view: &TreeView<'_, S>) -> Vec<(u32, u32)> {
    let mut pairs = Vec::new();
    view.pairs(|a, b| {
        pairs.push((a.value.min(b.value), a.value.max(b.value)));
        GO_ON
    });
    sorted(pairs)
}

type Model<S> = Vec<(Handle, u32, Aabb<S>)>;

fn brute_pairs<S: Number>(first: &Model<S>, second: &Model<S>) -> Vec<(u32, u32)> {
    let all = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
    sorted(all.filter(|(a, b)| a.2.overlaps(&b.2)).map(|(a, b)| (a.1, b.1)).collect())
}

fn inserted(boxes: &[Aabb]) -> Tree<Heap> {
    let mut tree = Tree::with_capacity(boxes.len());
    for (bounds, value) in boxes.iter().zip(0..) {
        tree.insert(bounds, value).unwrap();
    }
    tree.validate().unwrap();
    tree
}

fn built_and_inserted(boxes: &[Aabb]) -> [Tree<Heap>; 2] {
    [Tree::from_boxes(boxes).unwrap(), inserted(boxes)]
}

fn visits(tree: &Tree<Heap>, queries: &[Aabb]) -> f64 {
    let run = |meter: &Meter| {
        queries.iter().for_each(|query| _ = tree.view().metered(meter).overlapping(query, |_| GO_ON));
    };
    Meter::count(run).1.nodes as f64
}

fn visits_over_fresh(tree: &Tree<Heap>, queries: &[Aabb]) -> f64 {
    let mut fresh = tree.clone();
    fresh.rebuild();
    visits(tree, queries) / visits(&fresh, queries)
}

fn edit_at_random<M: Storage, S: Scalar>(tree: &mut Tree<M, S>, seed: u64, steps: u32) {
    let mut random = Random::new(seed);
    let mut model = Model::<S>::new();
    let others: Vec<Aabb<S>> = (0..40).map(|_| random_box(&mut random, 9.0)).collect();
    let other_tree = Tree::from_boxes(&others).unwrap();
    let others: Model<S> = others.iter().zip(0..).map(|(b, value)| (Handle::default(), value, *b)).collect();
    for step in 0..steps {
        let room = if random.chance(0.03) { 900.0 } else { [2.0, 6.0, 60.0][step as usize / 500 % 3] };
        let bounds = random_box(&mut random, room);
        let pick = random.below(model.len().max(1) as u32) as usize;
        let inserts = if step / 700 % 3 == 2 { 15 } else { 45 };
        match random.below(100) {
            roll if roll < inserts || model.is_empty() => match tree.insert(&bounds, step) {
                Ok(handle) => model.push((handle, step, bounds)),
                Err(error) => assert_eq!(error, Error::Full { capacity: model.len() }),
            },
            ..=69 => {
                let (handle, value, _) = model.swap_remove(pick);
                assert_eq!(tree.remove(handle), Ok(value));
            }
            70..=93 => {
                model[pick].2 = bounds;
                tree.update(model[pick].0, &bounds).unwrap();
            }
            94 | 95 => {
                let mut boxes = vec![Aabb::empty(); tree.capacity()];
                for (handle, _, bounds) in &mut model {
                    *bounds = random_box(&mut random, room);
                    boxes[handle.index()] = *bounds;
                }
                tree.refit(&boxes).unwrap();
            }
            96 => {
                model[pick].2 = bounds.union(&model[pick].2);
                tree.refit_moved(&[(model[pick].0, model[pick].2)]).unwrap();
            }
            97 | 98 => tree.compact(),
            _ => tree.rebuild(),
        }
        assert_eq!((tree.validate(), tree.len()), (Ok(()), model.len()), "step {step}");
        let expected = model.iter().filter(|item| item.2.overlaps(&bounds)).map(|item| item.1);
        assert_eq!(found(&tree.view(), &bounds), sorted(expected.collect()));
        if step % 16 == 0 {
            let mut expected = brute_pairs(&model, &model);
            expected.retain(|(a, b)| a < b);
            assert_eq!(pairs(&tree.view()), expected);
            let mut between = Vec::new();
            tree.view().pairs_with(&other_tree.view(), |a, b| {
                between.push((a.value, b.value));
                GO_ON
            });
            assert_eq!(sorted(between), brute_pairs(&model, &others));
        }
    }
}

#[test]
fn random_edits_match_brute_force_on_every_storage_and_scalar() {
    edit_at_random(&mut <inline_tree!(64)>::new(), 1, 6000);
    edit_at_random(&mut <inline_tree!(5, I16F16)>::new(), 2, 3000);
    edit_at_random(&mut Tree::<_, I16F16>::with_capacity(300), 3, 6000);
    let mut memory = vec![0xa5; tree::bytes(200) + 1];
    edit_at_random(&mut Tree::<_, f32>::lent(&mut memory[1..], 200).unwrap(), 4, 6000);
    assert!(matches!(Tree::<_, f32>::lent(&mut memory, 201), Err(Error::StorageTooSmall { .. })));
}

#[test]
fn tiny_trees_and_empty_lanes() {
    let boxes: Vec<Aabb> = (0..5).map(|i| along_x(i as f32, i as f32 + 1.0)).collect();
    let everything = cube(f32::MIN, f32::MAX);
    for count in 0..=5 {
        for tree in built_and_inserted(&boxes[..count]) {
            assert_eq!(found(&tree.view(), &everything).len(), count);
            assert_eq!(pairs(&tree.view()).len(), count.saturating_sub(1));
        }
    }
    for mut tree in built_and_inserted(&boxes) {
        for index in [1, 3] {
            tree.remove(tree.view().item_at(index).unwrap().handle).unwrap();
        }
        assert_eq!(found(&tree.view(), &everything), [0, 2, 4]);
    }
}

#[test]
fn hostile_orders_stay_shallow() {
    let nested: Vec<Aabb> = (1..=300).map(|k| cube(-k as f32, k as f32)).collect();
    let row: Vec<Aabb> = (0..4096).map(|i| along_x(i as f32, i as f32 + 1.0)).collect();
    let reversed = |boxes: &[Aabb]| boxes.iter().rev().copied().collect();
    for boxes in [reversed(&nested), reversed(&row), nested, row, vec![cube(0.0, 1.0); 4096]] {
        for tree in built_and_inserted(&boxes) {
            assert_eq!(found(&tree.view(), &cube(-1e4, 1e4)), Vec::from_iter(0..boxes.len() as u32));
            assert!(tree.view().hierarchy().stats().depth <= 14);
        }
    }
}

#[test]
fn a_ray_lists_boxes_of_every_magnitude() {
    let boxes: Vec<Aabb> = (0..120).map(|i| along_x(2_f32.powi(i), 1.5 * 2_f32.powi(i))).collect();
    let ray = Ray::new([0.0, 0.5, 0.5], [1.0, 0.0, 0.0]);
    for tree in built_and_inserted(&boxes) {
        let mut values = Vec::new();
        tree.view().all_hits(&ray, |item, _| {
            values.push(item.value);
            GO_ON
        });
        assert_eq!(sorted(values), Vec::from_iter(0..120));
        assert!(tree.view().hierarchy().stats().depth <= MAX_DEPTH);
        let first = tree.view().closest_hit_with(&ray.between(5.0, 1e9), |item, _| Some(item.bounds.min.x));
        assert_eq!(first.map(|(item, t)| (item.value, t)), Some((3, 8.0)));
    }
}

#[test]
fn bad_boxes_are_refused_by_id_and_change_nothing() {
    let good = [cube(0.0, 1.0), cube(2.0, 3.0)];
    let mut tree = Tree::with_capacity(3);
    tree.build(&good).unwrap();
    let before: Vec<_> = tree.view().items().collect();
    for bad in [cube(f32::NAN, 1.0), cube(1.0, 0.0), cube(0.0, f32::INFINITY)] {
        let refused = Err(Error::InvalidBox { item: 1 });
        assert_eq!(tree.build(&[good[1], bad]), refused);
        assert_eq!(tree.refit(&[good[1], bad]), refused);
        assert_eq!(tree.refit(&[good[1]]), refused);
        assert_eq!(tree.insert(&bad, 1).map(drop), refused);
        assert_eq!(tree.update(before[1].handle, &bad), refused);
        assert_eq!(tree.refit_moved(&[(before[0].handle, good[1]), (before[1].handle, bad)]), refused);
        assert!(tree.view().items().eq(before.iter().copied()) && tree.validate().is_ok());
    }
}

#[test]
fn huge_boxes_and_distant_grids_lose_nothing() {
    let ground = Aabb::new([-3e38, -3e38, -3e38], [3e38, 0.0, 3e38]);
    for tree in built_and_inserted(&[ground, cube(0.0, 1.0), cube(1.0, 2.0), cube(5.0, 6.0)]) {
        assert_eq!(pairs(&tree.view()), [(0, 1), (1, 2)]);
        assert!(tree.view().hierarchy().stats().sah_cost.is_finite());
    }
    for shift in [0.0, 1e6] {
        let boxes = [(0.0, 1000.0), (0.5, 0.5), (999.99, 1000.0)].map(|(a, b)| cube(a + shift, b + shift));
        for tree in built_and_inserted(&boxes) {
            assert_eq!(found(&tree.view(), &boxes[1]), [0, 1]);
            assert_eq!(found(&tree.view(), &Aabb::new(boxes[2].min, boxes[2].min)), [0, 2]);
        }
    }
}

#[test]
fn ids_beyond_sixteen_bits_are_found() {
    let boxes: Vec<Aabb> = (0..65_537).map(|i| along_x(i as f32, i as f32 + 0.5)).collect();
    for count in 65_535..=65_537 {
        let tree = Tree::from_boxes(&boxes[..count]).unwrap();
        assert_eq!(found(&tree.view(), &cube(0.0, 1e5)), Vec::from_iter(0..count as u32));
    }
}

#[test]
fn a_refit_may_leave_the_grid() {
    let mut tree = Tree::from_boxes(&[cube(0.0, 1.0), cube(2.0, 3.0)]).unwrap();
    tree.refit(&[cube(0.0, 1.0), cube(100.0, 101.0)]).unwrap();
    assert_eq!(found(&tree.view(), &cube(100.5, 100.5)), [1]);
    assert_eq!(found(&tree.view(), &cube(2.0, 99.0)), [0; 0]);
}

#[test]
fn bounds_shrink_again() {
    let mut random = Random::new(5);
    let boxes: Vec<Aabb> = (0..1000).map(|_| random_box(&mut random, 12.0)).collect();
    let mut tree = Tree::from_boxes(&boxes).unwrap();
    let (fresh, handle) = (visits(&tree, &boxes), tree.view().item_at(0).unwrap().handle);
    for trip in 0..10_000 {
        for bounds in [along_x(1e7, 1e7 + 1.0), boxes[0]] {
            tree.update(handle, &bounds).unwrap();
            assert!(trip % 499 != 0 || visits(&tree, &boxes) <= 2.0 * fresh);
        }
    }
}

#[test]
fn the_grid_follows_a_world_that_drifts_and_shrinks() {
    let mut random = Random::new(6);
    let mut tree = inserted(&Vec::from_iter((0..1000).map(|_| random_box(&mut random, 1e6))));
    for shift in [0.0, 5e4] {
        let place = |bounds: Aabb| Aabb::new(bounds.min + shift, bounds.max + shift);
        let mut boxes = Vec::new();
        for _ in 0..3 {
            boxes = (0..1000).map(|_| place(random_box(&mut random, 12.0))).collect();
            for (index, bounds) in boxes.iter().enumerate() {
                tree.update(tree.view().item_at(index).unwrap().handle, bounds).unwrap();
            }
        }
        let ratio = visits_over_fresh(&tree, &boxes);
        assert!(ratio <= 1.5, "{ratio} at {shift}");
    }
}

#[test]
fn a_million_edits_leave_a_good_tree() {
    let mut random = Random::new(7);
    let boxes: Vec<Aabb> = (0..4000).map(|_| random_box(&mut random, 20.0)).collect();
    let mut tree = inserted(&boxes);
    for edit in 1..=1_000_000 {
        let item = tree.view().item_at(random.below(4000) as usize).unwrap();
        let step = random.direction() * 0.3;
        match edit % 4 {
            0 => drop((tree.remove(item.handle).unwrap(), tree.insert(&random_box(&mut random, 20.0), 0))),
            1 => tree.update(item.handle, &random_box(&mut random, 20.0)).unwrap(),
            _ => {
                tree.update(item.handle, &Aabb::new(item.bounds.min + step, item.bounds.max + step)).unwrap()
            }
        }
        if edit % 33_333 == 0 {
            let ratio = visits_over_fresh(&tree, &boxes);
            assert!(ratio <= 1.5, "{ratio} after {edit} edits");
        }
    }
}

#[test]
fn a_full_tree_never_runs_out_of_nodes() {
    let mut random = Random::new(8);
    let mut tree = <inline_tree!(64)>::new();
    let mut handles = Vec::from_iter((0..64).map(|i| tree.insert(&random_box(&mut random, 5.0), i).unwrap()));
    for _ in 0..100_000 {
        let pick = random.below(64) as usize;
        tree.remove(handles[pick]).unwrap();
        handles[pick] = tree.insert(&random_box(&mut random, 5.0), 0).unwrap();
        assert_eq!(tree.insert(&cube(0.0, 1.0), 0), Err(Error::Full { capacity: 64 }));
        assert_eq!(tree.validate(), Ok(()));
    }
}

#[test]
fn every_order_of_removal_keeps_the_tree_valid() {
    let boxes: Vec<Aabb> = (0..6).map(|i| along_x(i as f32, i as f32 + 1.0)).collect();
    for mut order in 0..720 {
        let mut tree = inserted(&boxes);
        let mut left: Vec<_> = tree.view().items().map(|item| item.handle).collect();
        for count in (1..=6).rev() {
            let handle = left.remove(order % count);
            order /= count;
            tree.update(handle, &cube(3.0, 4.0)).unwrap();
            tree.remove(handle).unwrap();
            assert_eq!((tree.validate(), tree.len()), (Ok(()), left.len()));
        }
    }
}

#[test]
fn stale_handles_are_refused() {
    let mut tree = <inline_tree!(1)>::new();
    assert_eq!(tree.remove(Handle::default()), Err(Error::StaleHandle));
    let first = tree.insert(&cube(0.0, 1.0), 0).unwrap();
    tree.clear();
    for value in 0..70_000 {
        let handle = tree.insert(&cube(2.0, 3.0), value).unwrap();
        assert_eq!(tree.update(first, &cube(0.0, 1.0)), Err(Error::StaleHandle));
        assert_eq!(tree.remove(first), Err(Error::StaleHandle));
        assert_eq!(tree.view().get(handle).unwrap().bounds, cube(2.0, 3.0));
        assert_eq!(tree.remove(handle), Ok(value));
        assert_eq!(tree.remove(handle), Err(Error::StaleHandle));
    }
}

#[test]
fn compaction_gives_depth_first_order_with_no_gaps() {
    let mut random = Random::new(9);
    let mut tree = inserted(&Vec::from_iter((0..2000).map(|_| random_box(&mut random, 20.0))));
    for index in (0..2000).filter(|index| index % 3 == 0) {
        tree.remove(tree.view().item_at(index).unwrap().handle).unwrap();
    }
    let (bytes, before) = (tree.view().bytes(), pairs(&tree.view()));
    tree.compact();
    let mut order = Vec::new();
    tree.view().hierarchy().for_each_node(|node| order.push(node.index));
    assert_eq!(order, Vec::from_iter(0..order.len()));
    assert!(tree.view().bytes() < bytes && pairs(&tree.view()) == before && tree.validate().is_ok());
}

#[test]
fn bytes_with_a_cycle_are_refused() {
    let mut memory = Heap::new(tree::bytes(40), 40);
    let mut tree = Tree::<_, f32>::over(Lent::resume(memory.bytes_mut(), 40)).unwrap();
    tree.build(&Vec::from_iter((0..40).map(|at| along_x(at as f32, at as f32)))).unwrap();
    assert_eq!(TreeView::<f32>::over(memory.bytes(), 40).map(|view| view.len()), Ok(40));
    assert!(TreeView::<I16F16>::over(memory.bytes(), 40).is_err());
    assert!(TreeView::<f32>::over(&memory.bytes()[..999], 40).is_err());

    // The root follows a header of two slots, and its first link now leads back to it.
    memory.bytes_mut()[128 + 48..][..4].copy_from_slice(&15_u32.to_ne_bytes());
    assert!(TreeView::<f32>::over(memory.bytes(), 40).is_err());
    assert!(Tree::<_, f32>::over(memory).is_err());
}
