//! Input that has broken other builders.

use bvh_core::{I16F16, MAX_DEPTH};

use super::*;

fn check_every_builder<S: Scalar>(model: &Model, rays: &[Ray]) {
    let case = Case::<S>::new(model, rays);
    for options in every_builder().flat_map(in_both_layouts) {
        let tree = case.build_and_check(&options);
        assert!(tree.view(&case.mesh()).unwrap().hierarchy().stats().depth <= MAX_DEPTH);
    }
}

fn check_in_both_scalars(model: &Model) {
    let rays = rays_at(model, 3.0, 20);
    check_every_builder::<f32>(model, &rays);
    check_every_builder::<I16F16>(model, &rays);
}

#[test]
fn tiny_trees() {
    let soup = Model::generated(MeshKind::Soup, 80);
    for len in (0..=9).chain([31, 32, 33, 64, 65]) {
        check_in_both_scalars(&Model { triangles: soup.triangles[..len].to_vec(), ..soup.clone() });
    }
}

#[test]
fn flat_and_degenerate_triangles() {
    let whole = [[0.0, 0.0, 5.0], [4.0, 0.0, 5.0], [0.0, 4.0, 5.0]];
    let line = [[1.0, 1.0, 5.0], [2.0, 2.0, 5.0], [3.0, 3.0, 5.0]];
    check_in_both_scalars(&Model::from_corners([whole, [[9.0, 9.0, 5.0]; 3], line]));
    check_in_both_scalars(&Model::from_corners([[[9.0, 9.0, 5.0]; 3]; 200].into_iter().chain([whole])));
}

#[test]
fn equal_centres_and_equal_boxes() {
    let cube = |k: f32| across(Aabb::new([-k; 3], [k; 3]));
    check_in_both_scalars(&Model::from_corners((1..=300).map(|k| cube(k as f32))));
    check_every_builder::<f32>(
        &Model::from_corners([cube(1.0); 4096]),
        &[Ray::new([0.0, 0.5, -9.0], [0.0, 0.0, 1.0])],
    );
}

#[test]
fn sizes_that_double_keep_within_the_depth() {
    let at = |power: i32| 2_f32.powi(power);
    let model = Model::from_corners(
        (-41..79).map(|i| across(Aabb::new([at(i), 0.0, 0.0], [1.5 * at(i), at(i), at(i)]))),
    );
    let rays: Vec<_> =
        (-20..40).map(|i| Ray::new([1.2 * at(i), 0.8 * at(i), -at(i)], [0.0, 0.0, at(i)])).collect();
    check_every_builder::<f32>(&model, &rays);
}

#[test]
fn counts_around_sixteen_bits() {
    let terrain = Model::generated(MeshKind::Terrain, 70_000);
    for (len, options) in [65_535, 65_536, 65_537].into_iter().cycle().zip(every_builder()) {
        let model = Model { triangles: terrain.triangles[..len].to_vec(), ..terrain.clone() };
        let [a, b, c] = model.corners().last().unwrap();
        let ray = Ray::new((a + b + c) / 3.0 + Vec3::Y, Vec3::NEG_Y);
        let hit = built(&model, &options).view(&model.mesh()).unwrap().closest_hit(&ray);
        assert_eq!(hit.map(|hit| hit.triangle as usize), Some(len - 1), "{options:?}");
    }
}

#[test]
fn a_ground_at_the_limit_and_vertices_that_no_triangle_uses() {
    let (knot, far) = (knot(300), 2_f32.powi(80));
    let rays = rays_at(&knot, 1.0, 30);
    let mut model =
        joined(&knot, &Model::from_corners([[[-far, -9.0, -far], [far, -9.0, -far], [0.0, -9.0, far]]]));
    check_every_builder::<f32>(&model, &rays);
    model.triangles.pop();
    check_every_builder::<f32>(&model, &rays);
}

#[test]
fn strided_data_with_anything_between_the_vertices() {
    let model = knot(400);
    let coordinates: Vec<f32> =
        model.vertices.iter().flat_map(|at| [at.x, at.y, at.z, f32::NAN, 7.0]).collect();
    let indices: Vec<u16> =
        model.triangles.iter().flat_map(|&[a, b, c]| [a as u16, b as u16, c as u16, u16::MAX]).collect();
    let mesh = Mesh::strided(&coordinates[..coordinates.len() - 2], 5, &indices, 4).unwrap();
    let case = Case::<f32>::new(&model, &rays_at(&model, 2.0, 50));
    for options in in_both_layouts(BuildOptions::FAST_TRACE) {
        let mut tree = MeshTree::from_mesh(&mesh, &options).unwrap();
        case.check(&tree, &options);
        tree.refit(&mesh).unwrap();
        case.check(&tree, &options);
    }
}
