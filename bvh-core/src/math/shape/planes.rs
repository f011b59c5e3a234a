//! Convex shapes that are bounded by planes.

use glam::{Mat4, Vec3, Vec4, vec3};

use crate::math::transform::Transform;

/// A half-space: the points `p` with `normal · p + offset >= 0`. A slice of them is the shape inside them all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Points inward, and need not have length one.
    pub normal: Vec3,
    /// The value of `normal · p + offset` at the origin.
    pub offset: f32,
}

impl Plane {
    /// The points `p` with `normal · p + offset >= 0`.
    pub fn new(normal: impl Into<[f32; 3]>, offset: f32) -> Self {
        Self { normal: normal.into().into(), offset }
    }

    /// Whether it is finite.
    pub fn is_valid(&self) -> bool {
        self.normal.is_finite() && self.offset.is_finite()
    }

    /// The points with `normal · p >= min`, with the offset rounded outward.
    pub(crate) fn at_least(normal: Vec3, min: f64) -> Self {
        let offset = -min as f32;
        Self::new(normal, if f64::from(offset) < -min { offset.next_up() } else { offset })
    }
}

/// The depths that a projection maps the visible range to, in either order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClipDepth {
    /// As in Vulkan, Direct3D, Metal and WebGPU.
    ZeroToOne,
    /// As in OpenGL.
    MinusOneToOne,
}

/// What a camera sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    /// Its sides, in any order.
    pub planes: [Plane; 6],
}

impl Frustum {
    /// The points that a projection times a view matrix takes into clip space (Gribb and Hartmann). Depth may be
    /// reversed, and the far plane may be at infinity.
    pub fn from_matrix<V>(clip_from_world: &(impl Transform<V> + Copy), depth: ClipDepth) -> Self {
        let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: w } = clip_from_world.into_matrix().transpose();
        let near = if depth == ClipDepth::ZeroToOne { z } else { w + z };
        let plane = |row: Vec4| Plane::new(row.truncate(), row.w);
        Self { planes: [w + x, w - x, w + y, w - y, near, w - z].map(plane) }
    }
}

/// A discrete oriented polytope, or k-DOP: an interval along each of k / 2 fixed axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dop<const AXES: usize> {
    pub(crate) slabs: [[Plane; 2]; AXES],
}

impl<const AXES: usize> Dop<AXES> {
    /// The points `p` for which each `axis · p` is from the first to the second of its `intervals`.
    pub fn new(axes: &[impl Into<[f32; 3]> + Copy; AXES], intervals: &[[f32; 2]; AXES]) -> Self {
        Self::between(&axes.map(|axis| axis.into().into()), |at| intervals[at].map(f64::from))
    }

    /// The smallest one that holds all `points`. With no points it is not valid.
    pub fn around(axes: &[impl Into<[f32; 3]> + Copy; AXES], points: &[impl Into<[f32; 3]> + Copy]) -> Self {
        let axes = &axes.map(|axis| Vec3::from(axis.into()));
        Self::between(axes, |at| {
            let heights =
                points.iter().map(|&point| axes[at].as_dvec3().dot(Vec3::from(point.into()).as_dvec3()));
            heights.fold([f64::INFINITY, f64::NEG_INFINITY], |[min, max], height| {
                [min.min(height), max.max(height)]
            })
        })
    }

    fn between(axes: &[Vec3; AXES], interval: impl Fn(usize) -> [f64; 2]) -> Self {
        Self {
            slabs: core::array::from_fn(|at| {
                let [min, max] = interval(at);
                [Plane::at_least(axes[at], min), Plane::at_least(-axes[at], -max)]
            }),
        }
    }
}

/// The axes of a 14-DOP: a cube's faces and corners.
pub const DOP_14: [Vec3; 7] = {
    let [x, y, z, .., a, b, c, d] = DOP_26;
    [x, y, z, a, b, c, d]
};

/// The axes of an 18-DOP: a cube's faces and edges.
pub const DOP_18: [Vec3; 9] = {
    let [axes @ .., _, _, _, _] = DOP_26;
    axes
};

/// The axes of a 26-DOP: a cube's faces, edges and corners.
pub const DOP_26: [Vec3; 13] = [
    Vec3::X,
    Vec3::Y,
    Vec3::Z,
    vec3(1.0, 1.0, 0.0),
    vec3(1.0, -1.0, 0.0),
    vec3(1.0, 0.0, 1.0),
    vec3(1.0, 0.0, -1.0),
    vec3(0.0, 1.0, 1.0),
    vec3(0.0, 1.0, -1.0),
    vec3(1.0, 1.0, 1.0),
    vec3(1.0, 1.0, -1.0),
    vec3(1.0, -1.0, 1.0),
    vec3(1.0, -1.0, -1.0),
];
