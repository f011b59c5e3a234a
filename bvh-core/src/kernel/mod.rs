//! One query against one node, or against the triangles of one leaf.

pub(crate) mod fixed;
mod lane_slab;
mod near_miss;
mod overlap;
pub(crate) mod slab;
pub(crate) mod triangle;

use core::cmp::Ordering;

pub(crate) use near_miss::{Lookout, NearMisses};
pub(crate) use overlap::{BoxProbe, overlapping_lanes, overlapping_pairs};

use crate::{
    geometry::{Corners, Hit, Ray},
    grid::Grid,
    node::{LANES, Node},
    number::Number,
};

/// A probe's word on a child, which comes back with it: a distance, or what is known of it. To save stack, a walk may
/// give back a shorter distance, or 0 for nothing known.
pub(crate) type Key = i32;

/// The children that a probe wants to visit.
#[derive(Clone, Copy)]
pub struct Lanes {
    /// Bit `i` is set to visit lane `i`.
    pub(crate) mask: u32,
    pub(crate) keys: [Key; LANES],
}

/// The node side of a query. It may want more children than it needs, never fewer.
pub trait Probe {
    /// Whether keys are distances: children are then visited nearest first, and not beyond [`Self::limit`].
    const ORDERED: bool;

    /// Moves the query onto the grid of the nodes that follow.
    fn enter(&mut self, grid: &Grid);

    /// Tests a node's four children. `key` is the one that the node got from its parent, 0 at the root.
    fn test(&self, node: &Node, key: Key) -> Lanes;

    /// The greatest key that is still of interest.
    #[inline(always)]
    fn limit(&self) -> Key {
        Key::MAX
    }
}

/// A ray, or a box moving along one, as a probe.
pub trait RayProbe<S: Number>: Probe + Clone {
    /// `ray` is valid. Node boxes are grown by `reach` on each side.
    fn new(ray: &Ray<S>, reach: [S; 3]) -> Self;

    /// Drops what lies beyond `tmax`; what lies at it stays.
    fn shorten(&mut self, tmax: S);
}

/// Where a ray's line crosses a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing<S> {
    pub(crate) t: S,
    pub(crate) u: S,
    pub(crate) v: S,
}

/// The arithmetic of rays, which each scalar does its own way.
pub trait RayMath: Number {
    /// For trees whose items all lie on the grid.
    type MeshProbe: RayProbe<Self>;
    /// For trees whose items may lie off the grid, with [`UNBOUNDED`](crate::grid::UNBOUNDED) codes.
    type OpenProbe: RayProbe<Self>;
    /// [`Self::MeshProbe`] as a chip with no vectors has it.
    type PlainProbe: RayProbe<Self>;
    /// A ray made ready for triangles.
    type Line;

    /// `ray` is valid.
    fn line(ray: &Ray<Self>) -> Self::Line;

    /// The watertight, two-sided triangle test, between `tmin` and `tmax`. Edges and corners count, where
    /// rounding has put them.
    fn cross(line: &Self::Line, corners: &Corners<Self>, tmin: Self, tmax: Self) -> Option<Crossing<Self>>;

    /// Which of two triangles that [`Self::cross`] gave the same `t` comes first, where `t` is too coarse to say.
    #[inline(always)]
    fn break_tie(_: &Self::Line, _first: &Corners<Self>, _second: &Corners<Self>) -> Ordering {
        Ordering::Equal
    }

    /// A positive multiple of `(b - a) × (c - a)`.
    fn perpendicular(corners: &Corners<Self>) -> [Self; 3];

    /// `vector` scaled to length one; zero stays zero.
    fn normalize(vector: [Self; 3]) -> [Self; 3];
}

impl<S: RayMath> Hit<S> {
    #[inline(always)]
    pub(crate) fn new(triangle: u32, corners: &Corners<S>, Crossing { t, u, v }: Crossing<S>) -> Self {
        Self { t, triangle, u, v, passage: None, perpendicular: S::perpendicular(corners) }
    }

    /// The triangle's unit normal, on the side from which its corners run anticlockwise.
    #[inline]
    pub fn normal(&self) -> S::Vector {
        S::normalize(self.perpendicular).into()
    }
}

cfg_select! {
    all(
        not(unoptimised),
        any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon"), target_feature = "simd128")
    ) => {
        type FloatProbe<const OPEN: bool> = slab::Slab<crate::vector::Baseline, OPEN>;
    }
    _ => {
        type FloatProbe<const OPEN: bool> = lane_slab::LaneSlab<OPEN>;
    }
}

impl RayMath for f32 {
    type MeshProbe = FloatProbe<false>;
    type OpenProbe = FloatProbe<true>;
    type PlainProbe = lane_slab::LaneSlab<false>;
    type Line = triangle::Shear;

    #[inline(always)]
    fn line(ray: &Ray) -> Self::Line {
        triangle::Shear::new(ray)
    }

    #[inline(always)]
    fn cross(line: &Self::Line, corners: &Corners<f32>, tmin: f32, tmax: f32) -> Option<Crossing<f32>> {
        line.cross(corners).filter(|crossing| tmin <= crossing.t && crossing.t <= tmax)
    }

    #[inline(always)]
    fn perpendicular(corners: &Corners<f32>) -> [f32; 3] {
        triangle::perpendicular(corners)
    }

    #[inline]
    fn normalize(vector: [f32; 3]) -> [f32; 3] {
        // Scaled first, so that the squares neither overflow nor vanish.
        let vector = glam::Vec3::from(vector);
        let scaled = vector / vector.abs().max_element().max(f32::MIN_POSITIVE);
        (scaled / libm::sqrtf(scaled.length_squared()).max(f32::MIN_POSITIVE)).into()
    }
}
