//! The builders and their settings, on ordinary meshes.

use bvh_core::{Content, Error, I16F16, image, mesh};
use bvh_tests::on_every_level;

use super::*;

fn sah_cost(model: &Model, options: &BuildOptions) -> f64 {
    built(model, options).view(&model.mesh()).unwrap().hierarchy().stats().sah_cost
}

/// Long thin triangles at all angles, whose boxes overlap badly.
fn straws(count: usize) -> Model {
    let mut random = Random::new(3);
    Model::from_corners((0..count).map(|_| {
        let start = offset(&mut random);
        [start, start + offset(&mut random), start + 0.01 * offset(&mut random)].map(Into::into)
    }))
}

fn every_builder_matches_brute_force<S: Scalar>() {
    for model in [Model::generated(MeshKind::Room, 6000), Model::generated(MeshKind::Soup, 900), straws(200)]
    {
        let case = Case::<S>::new(&model, &rays_at(&model, 2.0, 150));
        assert!(case.distances.iter().flatten().count() > 100);
        for options in every_builder().flat_map(in_both_layouts) {
            let tree = case.build_and_check(&options);
            on_every_level(|level| case.check(&tree, &(level, options)));
        }
    }
}

#[test]
fn every_builder_matches_brute_force_in_floats() {
    every_builder_matches_brute_force::<f32>();
}

#[test]
fn every_builder_matches_brute_force_in_fixed_point() {
    every_builder_matches_brute_force::<I16F16>();
}

#[test]
fn the_tree_is_the_same_on_every_vector_level() {
    let model = Model::generated(MeshKind::Room, 3000);
    for options in every_builder() {
        let bake =
            || image::to_vec(&built(&model, &options).view(&model.mesh()).unwrap(), image::ByteOrder::NATIVE);
        let first = bake();
        on_every_level(|level| assert!(bake() == first, "{level} {options:?}"));
    }
}

#[test]
fn leaf_size_and_depth_are_kept() {
    let model = Model::generated(MeshKind::Room, 700);
    let case = Case::<f32>::new(&model, &rays_at(&model, 2.0, 30));
    for (options, leaf_size) in
        every_builder().flat_map(|options| [1, 2, 3, 5, 8].map(|size| (options, size)))
    {
        let least_depth = (1..).find(|depth| leaf_size << (2 * depth) >= model.triangles.len()).unwrap();
        for max_depth in [least_depth, least_depth + 2] {
            let options = options.with_leaf_size(leaf_size).with_max_depth(max_depth);
            let tree = case.build_and_check(&options);
            tree.view(&case.mesh()).unwrap().hierarchy().for_each_node(|node| {
                assert!(node.depth < max_depth, "{options:?}");
                for child in node.children::<f32>() {
                    assert!(
                        !matches!(child.content, Content::Leaf(items) if items.len() > leaf_size),
                        "{options:?}"
                    );
                }
            });
        }
    }
}

#[test]
fn bins_and_costs_change_the_tree() {
    let (model, base) = (knot(3000), BuildOptions::FAST_TRACE);
    let nodes = |options| built(&model, &options).view(&model.mesh()).unwrap().hierarchy().stats().nodes;
    let by_triangle = base.with_block_size(1).with_costs(1, 1);
    assert!(nodes(by_triangle.with_costs(40, 1)) < nodes(by_triangle.with_costs(1, 40)));
    assert!(sah_cost(&model, &by_triangle.with_costs(1, 255)) < sah_cost(&model, &base.with_costs(9, 1)));
    assert!(sah_cost(&model, &by_triangle.with_bins(64)) < sah_cost(&model, &by_triangle.with_bins(2)));
}

#[test]
fn settings_out_of_range_and_short_memory_are_refused_and_change_nothing() {
    let (model, base) = (knot(500), BuildOptions::FAST_TRACE);
    let (mesh, len) = (model.mesh(), model.triangles.len());
    let mut tree = built(&model, &base);
    let before = image::to_vec(&tree.view(&mesh).unwrap(), image::ByteOrder::NATIVE);
    let mut scratch = vec![0; 1 << 20];
    for options in [
        base.with_leaf_size(0),
        base.with_leaf_size(9),
        base.with_block_size(3),
        base.with_bins(1),
        base.with_bins(65),
        base.with_max_depth(2),
        base.with_max_depth(33),
        base.with_costs(0, 1),
        base.with_split_budget(101),
    ] {
        assert_eq!(tree.build(&mesh, &options, &mut scratch), Err(Error::InvalidOptions), "{options:?}");
    }
    let needed = mesh::scratch_bytes(len, &base);
    assert_eq!(tree.build(&mesh, &base, &mut scratch[..needed / 2]), Err(Error::ScratchTooSmall { needed }));
    let needed = mesh::bytes(len, &base.with_leaf_size(1));
    assert_eq!(
        tree.build(&mesh, &base.with_leaf_size(1), &mut scratch),
        Err(Error::StorageTooSmall { needed })
    );
    assert_eq!(tree.build(&knot(900).mesh(), &base, &mut scratch), Err(Error::Full { capacity: len }));
    assert!(image::to_vec(&tree.view(&mesh).unwrap(), image::ByteOrder::NATIVE) == before);
}

#[test]
fn used_and_misaligned_memory_gives_the_same_tree() {
    let (model, other) = (Model::generated(MeshKind::Room, 5000), straws(2000));
    let (mesh, len) = (model.mesh(), model.triangles.len());
    for options in every_builder() {
        let (mut memory, mut scratch) =
            (vec![0; mesh::bytes(len, &options) + 1], vec![0xa5; mesh::scratch_bytes(len, &options) + 3]);
        let mut tree = MeshTree::lent(&mut memory[1..]);
        tree.build(
            &other.mesh(),
            &BuildOptions::FAST_BUILD.with_layout(options.layout()).with_leaf_size(4),
            &mut scratch,
        )
        .unwrap();
        tree.build(&mesh, &options, &mut scratch[3..]).unwrap();
        let bake = |view| image::to_vec(&view, image::ByteOrder::NATIVE);
        assert!(
            bake(tree.view(&mesh).unwrap()) == bake(built(&model, &options).view(&mesh).unwrap()),
            "{options:?}"
        );
    }
}

#[test]
fn spatial_splits_keep_to_their_budget_and_pay() {
    let model = straws(600);
    let rays = rays_at(&model, 2.0, 300);
    let mut tests = u64::MAX;
    for percent in [0, 20, 100] {
        let options = BuildOptions::SMALL_CHIP.with_builder(Builder::Spatial).with_split_budget(percent);
        let tree = built(&model, &options);
        let (view, mut listed) = (tree.view(&model.mesh()).unwrap(), 0);
        view.for_each_triangle(|_, _| listed += 1);
        assert!((600 + usize::from(percent)..=600 + 6 * usize::from(percent)).contains(&listed), "{listed}");
        assert!(visits(&view, &rays).items < tests, "{percent}");
        tests = visits(&view, &rays).items;
    }
}

#[test]
fn the_optimiser_improves_any_tree() {
    let model = Model::generated(MeshKind::Room, 5000);
    let case = Case::<f32>::new(&model, &rays_at(&model, 2.0, 60));
    for options in every_builder() {
        let (mut tree, options) = (case.build_and_check(&options), options.with_reinsertion(2));
        // As the builders price it: a leaf's triangles are tested at once, for the price of two nodes.
        let cost = |tree: &MeshTree<Heap>| {
            let mut cost = 0.0;
            tree.view(&case.mesh()).unwrap().hierarchy().for_each_node(|node| {
                for child in node.children::<f32>() {
                    let side = child.bounds.max - child.bounds.min;
                    let price = if matches!(child.content, Content::Leaf(_)) { 2.0 } else { 1.0 };
                    cost += price * side.dot(Vec3::new(side.y, side.z, side.x));
                }
            });
            cost
        };
        let before = cost(&tree);
        tree.optimize(
            &case.mesh(),
            &options,
            &mut vec![0; mesh::scratch_bytes(model.triangles.len(), &options)],
        )
        .unwrap();
        case.check(&tree, &options);
        let allowed = if options.builder() == Builder::Median { 0.9 } else { 1.05 };
        assert!(cost(&tree) < allowed * before, "{} from {before}: {options:?}", cost(&tree));
    }
}

#[test]
fn the_default_tree_is_small() {
    for kind in MeshKind::ALL {
        let mut model = Model::generated(kind, 20_000);
        let len = model.triangles.len();
        let [fast, mut compact] =
            in_both_layouts(BuildOptions::FAST_TRACE).map(|options| built(&model, &options));
        assert!(fast.view(&model.mesh()).unwrap().bytes() <= 48 * len, "{kind:?}");
        assert!(compact.view(&model.mesh()).unwrap().bytes() <= 12 * len, "{kind:?}");
        compact.reorder(|a, b| model.triangles.swap(a, b)).unwrap();
        assert!(compact.view(&model.mesh()).unwrap().bytes() <= 6 * len, "{kind:?}");
    }
}

#[test]
fn a_reordered_mesh_needs_no_tags() {
    let mut model = knot(5000);
    let mut numbers: Vec<usize> = (0..model.triangles.len()).collect();
    let original = model.clone();
    assert_eq!(built(&model, &BuildOptions::FAST_TRACE).reorder(|_, _| panic!()), Err(Error::InvalidOptions));
    let mut tree = built(&model, &BuildOptions::SMALL_CHIP);
    let swap = |a, b| {
        model.triangles.swap(a, b);
        numbers.swap(a, b);
    };
    tree.reorder(swap).unwrap();
    assert!(numbers.iter().map(|&number| original.triangles[number]).eq(model.triangles.iter().copied()));
    Case::<f32>::new(&model, &rays_at(&model, 2.0, 50)).check(&tree, &"reordered");

    let bent = model.mapped(|point| point + point.x * point.x * Vec3::Z);
    let case = Case::<f32>::new(&bent, &rays_at(&bent, 2.0, 50));
    tree.refit(&case.mesh()).unwrap();
    case.check(&tree, &"refitted");
    let rebuilt =
        tree.rebuild_decayed(&case.mesh(), &BuildOptions::FAST_TRACE, I16F16::ZERO, &mut vec![0; 1 << 20]);
    assert_eq!(rebuilt, Ok(model.triangles.len()));
    case.check(&tree, &"rebuilt");
}

#[test]
fn the_sah_cost_counts_nodes_and_items_by_area() {
    let slab = |low: f32, high: f32, count| vec![across(Aabb::new([low, 0.0, 0.0], [high, 1.0, 1.0])); count];
    // Slabs of a unit cube that are 0.1, 0 and 0.5 thick have the areas 2.4, 2 and 4.
    for (slabs, leaf_size, cost) in [
        ([slab(0.0, 0.1, 2), slab(0.9, 1.0, 2)], 2, 2.6),
        ([slab(0.0, 0.0, 1), slab(0.5, 1.0, 3)], 3, 10.0 / 3.0),
    ] {
        let measured = sah_cost(
            &Model::from_corners(slabs.concat()),
            &BuildOptions::FAST_TRACE.with_leaf_size(leaf_size),
        );
        assert!((measured - cost).abs() < 1e-3, "{measured}");
    }
}
