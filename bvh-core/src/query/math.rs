//! What each scalar does its own way.

use super::{
    Contact, GO_ON, Incidence, Path,
    lanes::{every_lane, lanes_where},
};
use crate::{
    geometry::{Aabb, Corners, Ray},
    kernel::{Probe, RayMath, RayProbe},
    mesh::MeshView,
    node::Leaf,
    shape::Sphere,
    walk::Watch,
};

/// A point as a probe: it wants the children within a distance, nearest first.
pub trait DistanceProbe<S: QueryMath>: Probe {
    /// `point` is finite.
    fn new(point: [S; 3], limit: S::Squared) -> Self;

    /// Drops what lies beyond `limit`. What lies at it stays, and so does what has the same [`QueryMath::root`].
    fn shorten(&mut self, limit: S::Squared);
}

/// Which squared distance a search goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// That of [`QueryMath::closest_point`].
    Exact,
    /// That, less any rounding of [`QueryMath::sweep_sphere`] that grows with the triangle's size. Only `f32`
    /// with vectors has it.
    Lenient,
}

/// The arithmetic of volume, distance and sweep queries. Corners are within the scalar's limit, and shapes are
/// valid; those and boxes may lie anywhere in its range.
pub trait QueryMath: RayMath {
    /// A squared distance, wide enough never to overflow.
    type Squared: Copy + PartialOrd + core::fmt::Debug + Send + Sync;
    /// For meshes, and for trees whose items may lie off the grid.
    type DistanceProbe: DistanceProbe<Self>;

    /// The slope up to which two directions count as one: 2⁻¹².
    const FLAT: Self;

    /// The square of a length that is not negative. That of `UNLIMITED` is below no distance's.
    fn square(length: Self) -> Self::Squared;

    /// The nearest length.
    fn root(squared: Self::Squared) -> Self;

    /// The squared distance between any two points.
    fn squared_distance(a: [Self; 3], b: [Self; 3]) -> Self::Squared;

    /// A value half way from `a` to `b`, rounded either way.
    fn middle(a: Self, b: Self) -> Self;

    /// An integer that sorts as `self` does.
    fn sort_key(self) -> i32;

    /// The product, rounded either way. In Q16.16 it is held within range.
    fn product(a: Self, b: Self) -> Self;

    /// A few times the rounding of coordinates up to this `magnitude`.
    fn rounding(magnitude: Self) -> Self;

    /// The triangle's closest point to `point`, and its squared distance. Triangles that have it on a shared edge
    /// or corner give the same distance. The triangle may have no area.
    fn closest_point(point: [Self; 3], corners: &Corners<Self>) -> (Self::Squared, [Self; 3]);

    /// Whether a box and a triangle share a point.
    fn box_touches(bounds: &Aabb<Self>, corners: &Corners<Self>) -> bool;

    /// The least `t` between `path`'s limits at which `moving`, shifted by `t` times `path`'s direction, touches
    /// `target`. `path`'s origin plays no part. Its direction is not zero.
    fn box_entry(moving: &Aabb<Self>, path: &Ray<Self>, target: &Aabb<Self>) -> Option<Self>;

    /// The first contact of `sphere`, shifted by `t` times `direction`, for `t` from zero to `tmax`. `direction`
    /// is not zero. The contact's `triangle` is left at zero.
    fn sweep_sphere(
        sphere: &Sphere<Self>,
        direction: [Self; 3],
        tmax: Self,
        corners: &Corners<Self>,
    ) -> Option<Contact<Self>>;

    /// Exactly how `line` meets a triangle that [`RayMath::cross`] says it hits.
    fn incidence(line: &Self::Line, corners: &Corners<Self>) -> Incidence;

    /// Whether `line` would hit a triangle if it were moved aside by too little to measure, the same way for all
    /// triangles. It then meets no edge: Edelsbrunner and Mücke's simulation of simplicity (1990).
    fn is_hit_when_nudged(line: &Self::Line, corners: &Corners<Self>) -> bool;

    /// Bit `i` is clear if `line` surely misses `leaf`'s lane `i`, by more than `width`.
    #[inline(always)]
    fn lanes_on_line(
        _line: &Self::Line,
        _width: Self,
        _view: &MeshView<'_, Self, impl Watch>,
        leaf: Leaf,
    ) -> u32 {
        every_lane(leaf)
    }

    /// Bit `i` is set if [`Self::box_touches`] holds for `leaf`'s lane `i`.
    #[inline]
    fn lanes_in_box(bounds: &Aabb<Self>, view: &MeshView<'_, Self, impl Watch>, leaf: Leaf) -> u32 {
        lanes_where(&view.triangles, leaf, |corners| Self::box_touches(bounds, corners))
    }

    /// Hands `offer` each triangle within `limit` of `point`, with its squared distance; `offer` gives the new
    /// limit. A split triangle may come more than once.
    #[inline]
    fn search_near(
        view: &MeshView<'_, Self, impl Watch>,
        point: [Self; 3],
        mut limit: Self::Squared,
        _measure: Measure,
        mut offer: impl FnMut(Self::Squared, u32, &Corners<Self>) -> Self::Squared,
    ) {
        view.search(&mut Self::DistanceProbe::new(point, limit), |probe, triangle, corners| {
            // The triangle's box is far cheaper to ask than the triangle.
            if Self::squared_distance(point, Aabb::around(*corners).clamp(point)) <= limit
                && let (squared, _) = Self::closest_point(point, corners)
                && squared <= limit
            {
                limit = offer(squared, triangle, corners);
                probe.shorten(limit);
            }
            GO_ON
        });
    }

    /// Hands `offer` each triangle that the shape on `path` may touch; `offer` gives the new `tmax`. A split
    /// triangle may come more than once.
    #[inline]
    fn search_along(
        view: &MeshView<'_, Self, impl Watch>,
        path: &Path<Self>,
        mut offer: impl FnMut(u32, &Corners<Self>) -> Self,
    ) {
        view.search(&mut Self::MeshProbe::new(&path.ray, path.reach), |probe, triangle, corners| {
            probe.shorten(offer(triangle, corners));
            GO_ON
        });
    }
}
