//! A first pass over every triangle, quick enough for a hundred million rays.

use bvh_core::glam::{DMat3, DVec3};

/// A ray's whole line, with axes of its own: two across it and one along it.
pub struct Line {
    pub(super) origin: DVec3,
    /// From the world's axes to its own.
    pub(super) rotation: DMat3,
}

impl Line {
    /// The line through `origin` along `direction`, which is not zero.
    pub fn new(origin: DVec3, direction: DVec3) -> Self {
        let along = direction.normalize();
        let (right, up) = along.any_orthonormal_pair();
        Self { origin, rotation: DMat3::from_cols(right, up, along).transpose() }
    }
}

const BLOCK: usize = 16;

/// A sphere around each triangle.
pub struct Sieve {
    centre: DVec3,
    radius: f64,
    /// Rows of x, y and z from `centre`, and of radii.
    blocks: Vec<[[f32; BLOCK]; 4]>,
}

impl Sieve {
    /// The spheres of `triangles`.
    pub fn new(triangles: &[[DVec3; 3]]) -> Self {
        let centre = triangles.first().map_or(DVec3::ZERO, |corners| corners[0]);
        let farthest =
            |points: &[DVec3], from: DVec3| points.iter().map(|at| at.distance(from)).fold(0.0, f64::max);
        let mut blocks = vec![[[f32::NAN; BLOCK]; 4]; triangles.len().div_ceil(BLOCK)];
        for (at, corners) in triangles.iter().enumerate() {
            let middle = corners.iter().sum::<DVec3>() / 3.0;
            let sphere = (middle - centre).extend(farthest(corners, middle));
            for (row, value) in blocks[at / BLOCK].iter_mut().zip(sphere.to_array()) {
                row[at % BLOCK] = value as f32;
            }
        }
        Self { centre, radius: farthest(triangles.as_flattened(), centre), blocks }
    }

    /// Calls `visit`, in order, with each triangle whose sphere `line` meets or misses by several times the blur.
    pub fn pass(&self, line: &Line, mut visit: impl FnMut(u32)) {
        let margin = ((line.origin.distance(self.centre) + self.radius) * 4.0 * super::blurred::BLUR) as f32;
        let offset = (line.rotation * (self.centre - line.origin)).as_vec3();
        let (right, up) = (line.rotation.row(0).as_vec3(), line.rotation.row(1).as_vec3());
        for (block, [x, y, z, radius]) in self.blocks.iter().enumerate() {
            let mut near = [0_u8; BLOCK];
            for (lane, near) in near.iter_mut().enumerate() {
                let across = x[lane] * right.x + y[lane] * right.y + z[lane] * right.z + offset.x;
                let above = x[lane] * up.x + y[lane] * up.y + z[lane] * up.z + offset.y;
                let reach = radius[lane] + margin;
                *near = u8::from((across.abs() <= reach) & (above.abs() <= reach));
            }
            let mut near = u128::from_le_bytes(near);
            while near != 0 {
                visit((block * BLOCK) as u32 + near.trailing_zeros() / 8);
                near &= near - 1;
            }
        }
    }
}
