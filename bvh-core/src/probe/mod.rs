//! One query against one node. A *probe* is what Jolt calls a visitor's box test: it tells a walk which children to enter.

mod custom;
mod fixed;
mod float;
mod overlap;
mod volume;

use core::ops::ControlFlow;

use crate::{
    math::{Geometry, Number, Ray},
    node::{Grid, LANES, Node},
};
pub(crate) use custom::CustomProbe;
pub(crate) use float::{
    MAX_INVERSE_SLOPE, PointProbe, RayOnGrid, Slab, inverse_slopes, is_ordinary, padding, widen,
};
pub(crate) use overlap::{BoxProbe, overlapping_pairs, overlapping_pairs_by_lane};
pub(crate) use volume::VolumeProbe;

/// What a probe says of a child, and gets back when the walk goes there: a distance, or bits of what is known about it. To
/// save stack, a walk may give back a shorter distance, or 0 for nothing known.
pub(crate) type Key = i32;

/// The children that a probe wants to visit.
#[derive(Clone, Copy, Debug)]
pub struct Lanes {
    /// Bit `i` is set to visit lane `i`.
    pub(crate) mask: u32,
    pub(crate) keys: [Key; LANES],
}

impl Lanes {
    /// Wants the lanes to which `key` gives a key.
    #[inline(always)]
    fn from_fn(key: impl Fn(usize) -> Option<Key>) -> Self {
        let mut lanes = Self { mask: 0, keys: [0; LANES] };
        for lane in 0..LANES {
            if let Some(key) = key(lane) {
                (lanes.mask, lanes.keys[lane]) = (lanes.mask | 1 << lane, key);
            }
        }
        lanes
    }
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
    /// `ray` is valid. Node boxes are grown by `half_extent` on each side.
    fn new(ray: &Ray<S>, half_extent: [S; 3]) -> Self;

    /// Drops what lies beyond `tmax`; what lies at it stays.
    fn shorten(&mut self, tmax: S);
}

/// A point as a probe: it wants the children within a distance, nearest first.
pub trait DistanceProbe<S: Geometry>: Probe {
    /// `point` is finite.
    fn new(point: [S; 3], limit: S::Squared) -> Self;

    /// Drops what lies beyond `limit`. What lies at it stays, and so does what has the same [`Geometry::from_squared`].
    fn shorten(&mut self, limit: S::Squared);
}

/// Each scalar's probes.
pub trait Probes: Geometry {
    /// For trees whose items all lie on the grid.
    type MeshProbe: RayProbe<Self>;
    /// For trees whose items may lie off the grid, with [`UNBOUNDED`](crate::node::UNBOUNDED) codes.
    type OpenProbe: RayProbe<Self>;
    /// [`Self::MeshProbe`] with no SIMD.
    type PlainProbe: RayProbe<Self>;
    /// For either kind of tree.
    type DistanceProbe: DistanceProbe<Self>;
}

/// A coordinate type that every tree and query works on: `f32`, or [`I16F16`](crate::I16F16) for chips
/// with no floating-point unit.
pub trait Scalar: Probes {}

impl<S: Probes> Scalar for S {}

/// What a visitor that never breaks returns.
pub(crate) const GO_ON: ControlFlow<()> = ControlFlow::Continue(());

/// Lets a walk's result end an outer walk.
#[inline(always)]
pub(crate) fn flow<B>(broke: Option<B>) -> ControlFlow<B> {
    broke.map_or(ControlFlow::Continue(()), ControlFlow::Break)
}
