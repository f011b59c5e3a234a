//! Trees of distant islands, which need subgrids: their growth, copies, queries and damage.

use super::*;

/// Mostly a tiny box on one of three distant islands, each of which needs a subgrid; sometimes one between them.
fn island_box<S: Number>(random: &mut Random) -> Aabb<S> {
    let centre = match random.below(30) {
        0 => random.point(Vec3::splat(-1e4), Vec3::splat(1e4)),
        roll => Vec3::new(8e3, 4e3, -2e3) * ((roll % 3) as f32 - 1.0),
    };
    let bounds = random_box::<f32>(random, 4.0);
    let place = |corner: Vec3| (centre + corner / 8.0).to_array().map(|value| S::from_f32(value).unwrap());
    Aabb::new(place(bounds.min), place(bounds.max))
}

/// Whether some node lies on a subgrid, which adds a level of depth that has no node.
fn has_subgrids<S: Number>(view: &TreeView<'_, S>) -> bool {
    let (mut last_depth, mut found) = (0, false);
    view.hierarchy().for_each_node(|node| {
        found |= node.depth > last_depth + 1;
        last_depth = node.depth;
    });
    found
}

fn assert_holds<M: Storage, S: Scalar>(tree: &Tree<M, S>, model: &Model<S>, stale: &[Handle]) {
    assert_eq!((tree.validate(), tree.len()), (Ok(()), model.len()));
    for &(handle, value, bounds) in model {
        assert_eq!(tree.view().get(handle), Ok(tree::Item { handle, value, bounds }));
    }
    assert!(stale.iter().all(|&handle| tree.view().get(handle) == Err(Error::StaleHandle)));
    if let Some((.., bounds)) = model.last() {
        let expected = model.iter().filter(|item| item.2.overlaps(bounds)).map(|item| item.1);
        assert_eq!(found(&tree.view(), bounds), sorted(expected.collect()));
    }
}

/// Inserts, removes or moves one item, so that the tree tends to grow.
fn edit_islands<M: Storage, S: Scalar>(
    tree: &mut Tree<M, S>,
    model: &mut Model<S>,
    stale: &mut Vec<Handle>,
    random: &mut Random,
) {
    let (bounds, value) = (island_box(random), random.bits() as u32);
    let pick = random.below(model.len().max(1) as u32) as usize;
    match random.below(10) {
        0 | 1 if !model.is_empty() => {
            let (handle, value, _) = model.swap_remove(pick);
            assert_eq!(tree.remove(handle), Ok(value));
            stale.push(handle);
        }
        2 | 3 if !model.is_empty() => {
            model[pick].2 = bounds;
            tree.update(model[pick].0, &bounds).unwrap();
        }
        _ => model.push((tree.insert(&bounds, value).unwrap(), value, bounds)),
    }
}

#[test]
fn a_tree_grows_among_edits_and_keeps_its_handles() {
    fn check<S: Scalar>(seed: u64) {
        let (mut tree, mut random) = (Tree::<Heap, S>::default(), Random::new(seed));
        let (mut model, mut stale, mut growths_with_subgrids) = (Vec::new(), Vec::new(), 0);
        assert_eq!((tree.capacity(), tree.validate()), (0, Ok(())));
        for step in 0..2500 {
            let (capacity, additional) = (tree.capacity(), random.below(tree.len() as u32 + 2) as usize);
            if random.chance(0.005 * (seed % 2) as f32) {
                tree.reserve(additional).unwrap();
                assert!(tree.capacity() >= tree.len() + additional);
                assert_eq!(tree.capacity() == capacity, tree.len() + additional <= capacity);
            } else if step == 150 {
                tree.clear();
                stale.extend(model.drain(..).map(|item: (Handle, _, _)| item.0));
            } else {
                edit_islands(&mut tree, &mut model, &mut stale, &mut random);
                assert_eq!(tree.capacity() == capacity, tree.len() <= capacity);
            }
            if tree.capacity() != capacity {
                assert!(tree.capacity() >= 2 * capacity);
                growths_with_subgrids += u32::from(has_subgrids(&tree.view()));
                // A clone grows by itself too.
                tree = tree.clone();
            }
            if tree.capacity() != capacity || step % 50 == 0 {
                assert_holds(&tree, &model, &stale);
            }
        }
        assert!(growths_with_subgrids >= 2, "seed {seed}");
    }
    (0..4).for_each(check::<f32>);
    (4..8).for_each(check::<I16F16>);
}

#[test]
fn a_tree_with_a_capacity_grows_only_when_asked() {
    fn check<S: Scalar>() {
        let mut random = Random::new(10);
        let boxes = Vec::from_iter((0..41).map(|_| island_box::<S>(&mut random)));
        let mut tree = Tree::with_capacity(0);
        for capacity in [0, 20, 40] {
            tree.reserve(capacity - tree.len()).unwrap();
            boxes[tree.len()..capacity].iter().for_each(|bounds| _ = tree.insert(bounds, 0).unwrap());
            let full = Err(Error::Full { capacity });
            assert_eq!(tree.insert(&boxes[0], 0).map(drop), full);
            assert_eq!(tree.build(&boxes), full);
            assert_eq!(tree.build_quickly(41, |_| unreachable!()), full);
            assert_eq!((tree.len(), tree.capacity(), tree.validate()), (capacity, capacity, Ok(())));
        }
    }
    check::<f32>();
    check::<I16F16>();
}

#[test]
fn an_error_does_not_make_a_tree_grow() {
    fn check<S: Scalar>() {
        let mut random = Random::new(11);
        let mut boxes = Vec::from_iter((0..100).map(|_| island_box::<S>(&mut random)));
        let mut tree = Tree::<Heap, S>::default();
        tree.build(&boxes).unwrap();
        let model = Vec::from_iter(tree.view().items().map(|item| (item.handle, item.value, item.bounds)));
        boxes.push(Aabb::empty());
        let (invalid, full) =
            (Err(Error::InvalidBox { item: 100 }), Err(Error::Full { capacity: tree::MAX_ITEMS }));
        assert_eq!(tree.insert(&boxes[100], 100).map(drop), invalid);
        assert_eq!(tree.build(&boxes), invalid);
        assert_eq!(tree.build_quickly(101, |index| boxes[index]), invalid);
        assert_eq!(tree.build_quickly(usize::MAX, |_| unreachable!()), full);
        assert_eq!(tree.reserve(tree::MAX_ITEMS - 99), full);
        assert_eq!(tree.reserve(usize::MAX), full);
        assert_eq!(tree.capacity(), 100);
        assert_holds(&tree, &model, &[]);
    }
    check::<f32>();
    check::<I16F16>();
}

#[test]
fn a_copy_has_the_same_handles_and_can_be_edited() {
    fn check<S: Scalar>(capacity: usize) {
        let (mut memory, mut random) = (Heap::new(tree::bytes(400), 400), Random::new(12));
        let mut original = Tree::<_, S>::over(Lent::resume(memory.bytes_mut(), 400)).unwrap();
        let (mut model, mut stale) = (Vec::new(), Vec::new());
        while model.len() < 300 {
            edit_islands(&mut original, &mut model, &mut stale, &mut random);
        }
        let bytes = memory.bytes();
        assert_eq!(
            Tree::<_, S>::with_capacity(399).copy_from(bytes, 400),
            Err(Error::Full { capacity: 399 })
        );

        // The copy starts full of other items.
        let mut copy =
            Tree::<_, S>::from_boxes(&Vec::from_iter((0..capacity).map(|_| island_box(&mut random))))
                .unwrap();
        let others = Vec::from_iter(copy.view().items().map(|item| (item.handle, item.value, item.bounds)));
        let too_small = Err(Error::StorageTooSmall { needed: tree::bytes(400) });
        // Each length ends in another part of the storage.
        for length in [0, 999, 30_000, 41_000, 45_000] {
            assert_eq!(copy.copy_from(&bytes[..length], 400), too_small);
        }
        assert_eq!(copy.copy_from(&bytes[1..], 400), too_small);
        assert_holds(&copy, &others, &[]);

        copy.copy_from(bytes, 400).unwrap();
        assert!(has_subgrids(&copy.view()));
        assert_holds(&copy, &model, &stale);
        while model.len() < capacity {
            edit_islands(&mut copy, &mut model, &mut stale, &mut random);
        }
        assert_holds(&copy, &model, &stale);
    }
    for capacity in [400, 900] {
        check::<f32>(capacity);
        check::<I16F16>(capacity);
    }
}

#[test]
fn rays_sweeps_and_nearest_items_match_brute_force() {
    fn check<S: Scalar>(seed: u64) {
        let (mut tree, mut model, mut random) = (Tree::<Heap, S>::default(), Vec::new(), Random::new(seed));
        let (scalar, mut hits) = (|value: f32| S::from_f32(value).unwrap(), 0);
        for step in 0..1200 {
            let view = tree.view();
            // What `measure` finds, least first and then by index.
            let ranked = |measure: &dyn Fn(&tree::Item<S>) -> Option<S>| {
                let mut all = Vec::from_iter(view.items().filter_map(|item| Some((item, measure(&item)?))));
                all.sort_by(|a, b| a.1.partial_cmp(&b.1).unwrap());
                all
            };
            let is_even = |item: &tree::Item<S>| item.value.is_multiple_of(2);
            let moving = island_box::<S>(&mut random);
            let (point, limit) = (moving.corners()[0], [scalar(0.25), scalar(9e3), S::UNLIMITED][step % 3]);
            // Along an axis, towards the other islands, or anywhere.
            let direction =
                [Vec3::NEG_X, Vec3::new(1.0, 0.5, -0.25), random.direction(), random.direction()][step % 4];
            let direction = direction.to_array().map(scalar);

            let ray = Ray::new(point, direction).between(scalar(0.0625 * (step % 2) as f32), limit);
            let expected = ranked(&|item| item.bounds.entry(&ray));
            assert_eq!(view.closest_hit(&ray), expected.first().copied());
            assert_eq!(view.any_hit(&ray), !expected.is_empty());
            assert_eq!(view.any_hit_where(&ray, is_even), expected.iter().any(|(item, _)| is_even(item)));
            hits += usize::from(!expected.is_empty());

            let expected = ranked(&|item| moving.sweep(direction, limit, &item.bounds).unwrap());
            assert_eq!(view.sweep(&moving, direction, limit), Ok(expected.first().copied()));

            let expected = ranked(&|item| {
                Some(item.bounds.distance(point)).filter(|&far| far <= limit && is_even(item))
            });
            assert_eq!(view.nearest_where(point, limit, is_even), expected.first().copied());
            let mut found = heapless::Vec::<_, 5>::new();
            view.k_nearest(point, limit, &mut found, is_even);
            assert_eq!(found[..], expected[..expected.len().min(5)]);

            edit_islands(&mut tree, &mut model, &mut Vec::new(), &mut random);
        }
        assert!(has_subgrids(&tree.view()) && (200..1100).contains(&hits), "{hits}");
        assert_eq!(tree.view().sweep(&Aabb::empty(), [S::ONE; 3], S::ONE), Err(Error::InvalidShape));
        assert_eq!(tree.view().sweep(&model[0].2, [S::ONE; 3], scalar(-1.0)), Err(Error::InvalidMotion));
    }
    check::<f32>(13);
    check::<I16F16>(14);
}

#[test]
fn boxes_that_change_after_their_check_trip_no_assertion() {
    let bad =
        [cube(f32::NAN, f32::NAN), cube(1.0, -1.0), Aabb::empty(), cube(f32::NEG_INFINITY, f32::INFINITY)];
    for (seed, share) in (0..12).zip([0.02, 0.5, 1.0].into_iter().cycle()) {
        let (mut tree, mut random, calls) = (Tree::with_capacity(300), Random::new(seed), Cell::new(0));
        let good = Vec::from_iter((0..300).map(|_| island_box::<f32>(&mut random)));
        let later = Vec::from_iter(
            good.iter().map(|it| if random.chance(share) { bad[seed as usize % 4] } else { *it }),
        );
        let fickle = |index: usize| {
            if calls.replace(calls.get() + 1) % 600 < 300 { good[index] } else { later[index] }
        };
        tree.build_quickly(300, fickle).unwrap();
        (0..4).for_each(|_| tree.refit_with(fickle).unwrap());
        tree.rebuild();
        _ = (pairs(&tree.view()), found(&tree.view(), &good[0]));
        tree.refit(&good).unwrap();
        assert_eq!(tree.validate(), Ok(()));
    }
}

#[test]
fn damaged_bytes_are_refused_or_safe_to_edit() {
    let (mut memory, mut random) = (Heap::new(tree::bytes(120), 120), Random::new(15));
    let mut tree = Tree::<_, f32>::over(Lent::resume(memory.bytes_mut(), 120)).unwrap();
    let mut model = Vec::new();
    while model.len() < 100 {
        edit_islands(&mut tree, &mut model, &mut Vec::new(), &mut random);
    }
    assert!(has_subgrids(&tree.view()));
    for at in 0..memory.bytes().len() {
        let mut damaged = memory.clone();
        damaged.bytes_mut()[at] ^= 1 << random.below(8);
        if let Ok(mut tree) = Tree::<_, f32>::over(damaged) {
            let handle = tree.insert(&island_box(&mut random), 0).unwrap();
            tree.update(handle, &island_box(&mut random)).unwrap();
            tree.compact();
            assert_eq!(tree.validate(), Ok(()), "byte {at}");
        }
    }
}
