//! The peers' trees, built by obvhs and laid out for their shaders.

use std::time::Duration;

use bvh_gpu::{Gpu, wgpu::Buffer};
use glam::DMat3;
use obvhs::{BvhBuildParams, bvh2::Bvh2, triangle::Triangle};
use rayon::prelude::*;
use rivals::Mesh;

use crate::timer::buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Binary,
    Wide,
}

pub struct Tree {
    /// How it was built.
    pub name: String,
    /// The most nodes on a path.
    pub depth: usize,
    pub nodes: Buffer,
    /// As a corner and two edges, and as Woop's transforms.
    pub triangles: [Buffer; 2],
    /// The number of the triangle at each position.
    pub numbers: Buffer,
}

/// A tree from each of obvhs's better presets, with small and with larger leaves.
pub fn build(gpu: &Gpu, shape: Shape, mesh: &Mesh) -> Vec<Tree> {
    let corners = (0..mesh.triangles.len()).map(|triangle| mesh.corners(triangle).map(Into::into));
    let triangles: Vec<_> = corners.map(|[v0, v1, v2]| Triangle { v0, v1, v2 }).collect();
    let presets = [("medium", BvhBuildParams::medium_build()), ("slow", BvhBuildParams::slow_build())];
    let settings: Vec<_> = presets.into_iter().flat_map(|preset| [1, 3].map(|leaf| (preset, leaf))).collect();
    let build = |((preset, settings), max_prims_per_leaf)| {
        let settings = BvhBuildParams { max_prims_per_leaf, collapse_traversal_cost: 1.0, ..settings };
        let unused = &mut Duration::default();
        let (nodes, order, depth) = if shape == Shape::Wide {
            let tree = obvhs::cwbvh::builder::build_cwbvh_from_tris(&triangles, settings, unused);
            let depth = tree.validate(&triangles, false).max_depth as usize + 1;
            (buffer(gpu, &tree.nodes), tree.primitive_indices, depth)
        } else {
            let tree = obvhs::bvh2::builder::build_bvh2_from_tris(&triangles, settings, unused);
            let (nodes, depth) = binary_nodes(&tree)?;
            (buffer(gpu, &nodes), tree.primitive_indices, depth)
        };
        let rows = |form: fn([glam::Vec3; 3]) -> [[f32; 4]; 3]| {
            buffer(gpu, &order.iter().map(|&at| form(mesh.corners(at as usize))).collect::<Vec<_>>())
        };
        Some(Tree {
            depth,
            name: format!("{preset} preset, leaves of {max_prims_per_leaf}"),
            nodes,
            triangles: [rows(edges), rows(woop)],
            numbers: buffer(gpu, &order),
        })
    };
    settings.into_par_iter().filter_map(build).collect()
}

/// Aila and Laine's 64 bytes: both children's x and y, their z, and their links. Also gives the depth.
fn binary_nodes(tree: &Bvh2) -> Option<(Vec<[u32; 16]>, usize)> {
    let root = tree.nodes.first().filter(|root| !root.is_leaf())?;
    let (mut nodes, mut waiting, mut deepest) = (vec![[0; 16]], vec![(root, 0, 1)], 0);
    while let Some((node, at, depth)) = waiting.pop() {
        deepest = deepest.max(depth);
        for (side, child) in tree.nodes[node.first_index as usize..][..2].iter().enumerate() {
            let (min, max) = (child.aabb().min, child.aabb().max);
            nodes[at][4 * side..][..4].copy_from_slice(&[min.x, max.x, min.y, max.y].map(f32::to_bits));
            nodes[at][8 + 2 * side..][..2].copy_from_slice(&[min.z, max.z].map(f32::to_bits));
            nodes[at][12 + side] = if child.is_leaf() {
                child.first_index << 4 | child.prim_count
            } else {
                waiting.push((child, nodes.len(), depth + 1));
                nodes.push([0; 16]);
                (nodes.len() as u32 - 1) << 4 | 15
            };
        }
    }
    Some((nodes, deepest))
}

fn edges([a, b, c]: [glam::Vec3; 3]) -> [[f32; 4]; 3] {
    [a, b - a, c - a].map(|row| row.extend(0.0).into())
}

/// The rows that give a point's height over the triangle, its `u` and its `v`.
fn woop(corners: [glam::Vec3; 3]) -> [[f32; 4]; 3] {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3());
    let inverse = DMat3::from_cols(b - a, c - a, (b - a).cross(c - a)).inverse();
    [2, 0, 1].map(|row| inverse.row(row).extend(-inverse.row(row).dot(a)).as_vec4().into())
}
