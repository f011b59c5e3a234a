//! Things that lie far apart, or differ hugely in size, take about the work that they would side by side.

use std::ops::ControlFlow;

use bvh_core::{
    Aabb, I16F16, Mesh, MeshTree, Meter, Number, Ray, Scalar, Scene, Tree, TreeView, Vec3, Visits,
    build::BuildOptions, glam::Affine3, scene::Instance, storage::Heap,
};
use bvh_physics::{Body, BroadPhase};
use bvh_suite::Random;

const GO_ON: ControlFlow<()> = ControlFlow::Continue(());
const ITEMS: usize = 20_000;
/// One item in this many is asked about.
const SAMPLING: usize = 37;

/// Unit boxes in `count` clusters of equal density, which `place` moves by their numbers.
fn islands(count: usize, place: impl Fn(usize) -> Vec3) -> Vec<Aabb> {
    let (mut random, each) = (Random::new(1), ITEMS / count);
    let room = Vec3::splat(2.5 * (each as f32).cbrt());
    let corner = |item| random.point(Vec3::ZERO, room) + place(item / each);
    (0..ITEMS).map(corner).map(|min| Aabb::new(min, min + 1.0)).collect()
}

fn two_islands(gap: f32) -> Vec<Aabb> {
    islands(2, |island| Vec3::X * gap * island as f32)
}

fn many_islands(gap: f32) -> Vec<Aabb> {
    islands(50, |island| Random::new(island as u64).point(Vec3::ZERO, Vec3::splat(gap)))
}

/// A tenth lie in one layer at `y`.
fn parked(y: f32) -> Vec<Aabb> {
    let mut boxes = two_islands(100.0);
    boxes.iter_mut().step_by(10).for_each(|bounds| (bounds.min.y, bounds.max.y) = (y, y + 1.0));
    boxes
}

/// Sides from 10⁻³ to 10⁶, each within `reach` sides of the origin.
fn many_sizes(reach: f32) -> Vec<Aabb> {
    let mut random = Random::new(2);
    let next = |_| {
        let side = 10_f32.powf(random.between(-3.0, 6.0));
        let min = random.point(Vec3::splat(-reach), Vec3::splat(reach)) * side;
        Aabb::new(min, min + side)
    };
    (0..ITEMS).map(next).collect()
}

/// One in a hundred lies farther out than the last, up to so many powers of ten.
fn strays(decades: f32) -> Vec<Aabb> {
    let (mut boxes, mut random) = (islands(1, |_| Vec3::ZERO), Random::new(3));
    for (at, bounds) in boxes.iter_mut().enumerate().filter(|(at, _)| at % 100 == 1 && at % SAMPLING != 0) {
        let min = random.direction() * 10_f32.powf(2.0 + (decades - 2.0) * at as f32 / ITEMS as f32);
        *bounds = Aabb::new(min, min + 1.0);
    }
    boxes
}

/// The multiples of an ordinary scene's work that another may take.
#[derive(Clone, Copy)]
struct Most {
    items: f64,
    /// Nodes and items together.
    steps: f64,
}

const TWICE: Most = Most { items: 2.0, steps: 2.0 };

/// Each case with its bounds, the ordinary scene, and its own.
fn cases() -> [(&'static str, Most, Vec<Aabb>, Vec<Aabb>); 8] {
    // The way to a small box leads through the middle of each larger scale.
    let nested = Most { steps: 7.0, ..TWICE };
    [
        ("10 km", TWICE, two_islands(1e3), two_islands(1e4)),
        ("100 km", TWICE, two_islands(1e3), two_islands(1e5)),
        ("1,000 km", TWICE, two_islands(1e3), two_islands(1e6)),
        ("parked", TWICE, parked(-1e3), parked(-1e9)),
        ("many islands", TWICE, many_islands(1e3), many_islands(1e6)),
        // On each scale, rounding puts a few clusters of strays in the cell that holds the rest.
        ("strays", Most { items: 8.0, steps: 3.0 }, strays(3.0), strays(20.0)),
        ("many sizes", nested, two_islands(1e3), many_sizes(100.0)),
        ("many sizes, crowded", nested, two_islands(1e3), many_sizes(30.0)),
    ]
}

/// From the middle of a box, five of its sides along a level direction.
fn short_ray(bounds: &Aabb) -> Ray {
    let side = bounds.max.x - bounds.min.x;
    Ray::new((bounds.min + bounds.max) / 2.0, Vec3::new(0.8, 0.0, 0.6) * side).between(0.0, 5.0)
}

fn assert_within(most: Most, name: &str, [ordinary, far]: [Vec<Visits>; 2]) {
    for (query, (ordinary, far)) in ordinary.iter().zip(far).enumerate() {
        let steps = |visits: &Visits| (visits.nodes + visits.items) as f64;
        let is_within = far.items as f64 <= most.items * ordinary.items as f64
            && steps(&far) <= most.steps * steps(ordinary);
        assert!(is_within, "{name}, query {query}: {far:?} against {ordinary:?}");
    }
}

/// The work of overlaps, rays, nearest items and all pairs.
fn work(tree: &Tree<Heap>, boxes: &[Aabb]) -> Vec<Visits> {
    assert_eq!(tree.validate(), Ok(()));
    for bounds in boxes.iter().step_by(20 * SAMPLING) {
        let mut count = 0;
        tree.view().overlapping(bounds, |_| {
            count += 1;
            ControlFlow::<()>::Continue(())
        });
        assert_eq!(count, boxes.iter().filter(|other| other.overlaps(bounds)).count());
    }
    let each = |query: &dyn Fn(TreeView<'_, f32, &Meter>, &Aabb)| {
        let sample = boxes.iter().step_by(SAMPLING);
        Meter::count(|meter| sample.for_each(|bounds| query(tree.view().metered(meter), bounds))).1
    };
    vec![
        each(&|view, bounds| _ = view.overlapping(bounds, |_| GO_ON)),
        each(&|view, bounds| _ = view.all_hits(&short_ray(bounds), |_, _| GO_ON)),
        each(&|view, bounds| _ = view.nearest(bounds.max, f32::INFINITY)),
        Meter::count(|meter| tree.view().metered(meter).pairs(|_, _| GO_ON)).1,
    ]
}

fn inserted(boxes: &[Aabb]) -> Tree<Heap> {
    let mut tree = Tree::with_capacity(boxes.len());
    boxes.iter().for_each(|bounds| _ = tree.insert(bounds, 0).unwrap());
    tree
}

#[test]
fn a_tree_keeps_its_precision_however_its_items_got_there() {
    let start = islands(1, |_| Vec3::ZERO);
    let built = |boxes: &[Aabb]| Tree::from_boxes(boxes).unwrap();
    let moved = |boxes: &[Aabb]| {
        let mut tree = built(&start);
        for (index, bounds) in boxes.iter().enumerate() {
            tree.update(tree.view().item_at(index).unwrap().handle, bounds).unwrap();
        }
        tree
    };
    let refitted = |boxes: &[Aabb]| {
        let mut tree = built(&start);
        (0..3).for_each(|_| tree.refit(boxes).unwrap());
        tree
    };
    let compacted = |boxes: &[Aabb]| {
        let mut tree = inserted(boxes);
        tree.compact();
        tree
    };
    type Way<'a> = (&'a str, &'a dyn Fn(&[Aabb]) -> Tree<Heap>);
    let ways: [Way<'_>; 5] = [
        ("built", &built),
        ("inserted", &inserted),
        ("moved", &moved),
        ("refitted", &refitted),
        ("compacted", &compacted),
    ];
    for (name, most, ordinary, far) in cases() {
        for (way, make) in ways {
            assert_within(
                most,
                &format!("{name}, {way}"),
                [&ordinary, &far].map(|boxes| work(&make(boxes), boxes)),
            );
        }
    }
}

#[test]
fn two_trees_meet_on_their_finer_grids() {
    let visits = [1e3, 1e6].map(|gap| {
        let boxes = two_islands(gap);
        let probes: Vec<_> = boxes.iter().step_by(SAMPLING).chain(&boxes[..3]).copied().collect();
        let (all, few) = (Tree::from_boxes(&boxes).unwrap(), Tree::from_boxes(&probes).unwrap());
        let expected: usize = probes.iter().map(|a| boxes.iter().filter(|b| a.overlaps(b)).count()).sum();
        let meet = |(first, second): (&Tree<Heap>, &Tree<Heap>)| {
            let mut count = 0;
            let visit = |_: &_, _: &_| {
                count += 1;
                ControlFlow::<()>::Continue(())
            };
            let visits =
                Meter::count(|meter| first.view().metered(meter).pairs_with(&second.view(), visit)).1;
            assert_eq!(count, expected);
            visits
        };
        [(&all, &few), (&few, &all)].map(meet).to_vec()
    });
    assert_within(TWICE, "two trees", visits);
}

#[test]
fn small_things_at_both_ends_of_the_fixed_range_stay_apart() {
    fn visits<S: Scalar>(gap: f32) -> Vec<Visits> {
        let place =
            |point: Vec3, side: f32| (point / 64.0 + side * gap).to_array().map(|x| S::from_f32(x).unwrap());
        let boxes = islands(1, |_| Vec3::ZERO).into_iter().zip([-1.0, 1.0].into_iter().cycle());
        let boxes: Vec<_> =
            boxes.map(|(it, side)| Aabb::new(place(it.min, side), place(it.max, side))).collect();
        let (tree, sample) = (Tree::from_boxes(&boxes).unwrap(), boxes.iter().step_by(SAMPLING));
        vec![
            Meter::count(|meter| {
                sample.for_each(|it| _ = tree.view().metered(meter).overlapping(it, |_| GO_ON))
            })
            .1,
        ]
    }
    assert_within(TWICE, "Q16.16", [2.0, I16F16::MAX.to_f32() - 9.0].map(visits::<I16F16>));
}

#[test]
fn a_scene_keeps_its_precision() {
    let vertices = [[0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]];
    let mesh = Mesh::new(&vertices, &[[0_u16, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]).unwrap();
    let tree = MeshTree::from_mesh(&mesh, &BuildOptions::default()).unwrap();
    let meshes = [tree.view(&mesh).unwrap()];
    let visits = |boxes: &Vec<Aabb>| {
        let mut scene = Scene::with_capacity(boxes.len());
        for bounds in boxes {
            let scale = Affine3::from_scale(Vec3::splat((bounds.max.x - bounds.min.x).max(1e-4)));
            scene.insert(&meshes, &Instance::new(0, Affine3::from_translation(bounds.min) * scale)).unwrap();
        }
        let (view, sample) = (scene.view(&meshes).unwrap(), || boxes.iter().step_by(SAMPLING));
        vec![
            Meter::count(|meter| sample().for_each(|it| _ = view.metered(meter).overlapping(it, |_| GO_ON)))
                .1,
            Meter::count(|meter| sample().for_each(|it| _ = view.metered(meter).closest_hit(&short_ray(it))))
                .1,
        ]
    };
    for (name, most, ordinary, far) in cases() {
        assert_within(most, name, [&ordinary, &far].map(visits));
    }
}

#[test]
fn a_broad_phase_keeps_its_precision() {
    let visits = |boxes: &Vec<Aabb>, at_a_time: usize| {
        let mut phase = BroadPhase::with_capacity(boxes.len(), 8 * boxes.len());
        for some in boxes.chunks(at_a_time) {
            some.iter().for_each(|bounds| _ = phase.insert(&Body::new(*bounds, 0)).unwrap());
            phase.update(drop);
        }
        assert_eq!(phase.validate(), Ok(()));
        let (view, sample) = (phase.view(), || boxes.iter().step_by(SAMPLING));
        vec![
            Meter::count(|meter| sample().for_each(|it| _ = view.metered(meter).overlapping(it, |_| GO_ON)))
                .1,
            Meter::count(|meter| {
                sample().for_each(|it| _ = view.metered(meter).all_hits(&short_ray(it), |_, _| GO_ON))
            })
            .1,
        ]
    };
    for (name, most, ordinary, far) in cases() {
        for at_a_time in [ITEMS, 50] {
            assert_within(
                most,
                &format!("{name}, {at_a_time}"),
                [&ordinary, &far].map(|boxes| visits(boxes, at_a_time)),
            );
        }
    }
}

#[test]
fn a_speck_whose_cells_underflow_is_still_in_its_pairs() {
    let huge = Aabb::new(Vec3::splat(-1e25), Vec3::splat(1e25));
    for speck in [1e-26, -1e-26].map(|at| Aabb::new(Vec3::splat(at), Vec3::splat(at))) {
        let (all, one) = (
            Tree::from_boxes(&[speck, speck, huge, huge, huge]).unwrap(),
            Tree::from_boxes(&[speck]).unwrap(),
        );
        let mut count = 0;
        all.view().pairs_with(&one.view(), |_, _| {
            count += 1;
            ControlFlow::<()>::Continue(())
        });
        assert_eq!(count, 5);
    }
}

/// Eighteen powers of ten use up all the depth that there is.
#[test]
fn insertions_seldom_rebuild_a_tree_whose_subgrids_nest_deeply() {
    let (mut tree, mut random, mut rebuilds) = (Tree::with_capacity(ITEMS), Random::new(4), 0);
    for _ in 0..ITEMS {
        let side = 10_f32.powf(random.between(-3.0, 15.0));
        let (min, before) =
            (random.point(Vec3::splat(-100.0), Vec3::splat(100.0)) * side, tree.view().bytes());
        tree.insert(&Aabb::new(min, min + side), 0).unwrap();
        // Only a rebuild takes nodes away.
        rebuilds += usize::from(tree.view().bytes() < before);
    }
    assert_eq!(tree.validate(), Ok(()));
    assert!((1..40).contains(&rebuilds), "{rebuilds}");
}
