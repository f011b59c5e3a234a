//! An oriented box against a triangle or an axis-aligned box, by separating axes in `f64`.

use super::{
    algebra::{Float, Triple, Triple64, edges, triple},
    closest::closest,
    number::power_of_two,
    planes::common_point,
    sweep::{ContactPoint, SweepTest, clip_to_slab},
};
use crate::math::{
    aabb::Aabb,
    shape::{OrientedBox, Plane},
    triangle::Corners,
};

#[derive(Clone, Copy)]
pub struct Cuboid {
    centre: Triple64,
    axes: [Triple64; 3],
    half_size: Triple64,
}

impl Cuboid {
    pub(crate) fn axis_aligned(bounds: &Aabb) -> Self {
        let (min, max) = (Triple64::new(bounds.min), Triple64::new(bounds.max));
        Self { centre: (min + max) * 0.5, axes: Triple64::AXES, half_size: (max - min) * 0.5 }
    }

    pub(crate) fn oriented(shape: &OrientedBox) -> Self {
        let axes = shape.axes().to_cols_array_2d().map(Triple);
        Self { centre: Triple64::new(shape.centre), axes, half_size: Triple64::new(shape.half_size) }
    }

    /// The radius of its projection on `axis`, times the length of that.
    #[inline(always)]
    fn radius_along(&self, axis: Triple64) -> f64 {
        triple!(own => axis.dot(self.axes[own]).abs()).dot(self.half_size)
    }

    /// How far it must go along the unit `normal` to be wholly beyond `point`.
    pub(crate) fn penetration(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        let normal = Triple64::new(normal);
        (self.radius_along(normal) + normal.dot(Triple64::new(point) - self.centre)) as f32
    }

    /// The middle of the corner, edge or face that lies farthest against the unit `normal`. An axis counts as perpendicular
    /// to `normal` if their cosine is within `flat`.
    pub(crate) fn support_point(&self, normal: [f32; 3], flat: f32) -> [f32; 3] {
        let step = |point: Triple64, (axis, half): (Triple64, f64)| match axis.dot(Triple64::new(normal)) {
            cosine if cosine.abs() <= f64::from(flat) => point,
            cosine => point - axis * half.copysign(cosine),
        };
        self.axes.into_iter().zip(self.half_size.0).fold(self.centre, step).narrow()
    }

    /// Planes that hold it, a little loosely since their normals are rounded.
    pub(crate) fn planes(&self) -> [Plane; 6] {
        core::array::from_fn(|side| {
            let normal = (self.axes[side / 2] * [1.0, -1.0][side % 2]).narrow();
            let axis = Triple64::new(normal);
            Plane::at_least(normal.into(), axis.dot(self.centre) - self.radius_along(axis))
        })
    }

    /// Its own axes, then their cross products with `edges`.
    fn axes_against(&self, edges: [Triple64; 3]) -> impl Iterator<Item = Triple64> {
        let own = self.axes;
        own.into_iter().chain((0..9).map(move |pair| own[pair % 3].cross(edges[pair / 3 % 3])))
    }

    /// `other` must lie within this one's bounds, or its rounding error could swamp the test.
    pub(crate) fn touches_box(&self, other: &Aabb) -> bool {
        let other = Self::axis_aligned(other);
        let mut axes = self.axes_against(other.axes).chain(other.axes);
        axes.all(|axis| {
            axis.dot(other.centre - self.centre).abs() <= self.radius_along(axis) + other.radius_along(axis)
        })
    }

    pub(crate) fn against(&self, corners: &Corners<f32>) -> CuboidTriangle<'_> {
        CuboidTriangle { cuboid: self, corners: self.centre.relative(corners) }
    }
}

/// A box, and a triangle relative to its centre.
pub(crate) struct CuboidTriangle<'a> {
    cuboid: &'a Cuboid,
    corners: [Triple64; 3],
}

impl CuboidTriangle<'_> {
    /// Each axis that may separate them, and the interval of shifts of the box along it for which it does not.
    fn overlaps(&self) -> impl Iterator<Item = (Triple64, f64, f64)> {
        let edges = edges(&self.corners);
        let axes = core::iter::once(edges[0].cross(edges[1])).chain(self.cuboid.axes_against(edges));
        axes.map(|axis| {
            let ([min, max], radius) = (axis.dot_range(&self.corners), self.cuboid.radius_along(axis));
            (axis, min - radius, max + radius)
        })
    }
}

impl SweepTest for CuboidTriangle<'_> {
    fn time_of_impact(&self, direction: Triple64, limit: f64) -> Option<f64> {
        let mut times = [0.0, limit];
        for (axis, min, max) in self.overlaps() {
            // A flat box crosses a triangle in an instant, which rounding must not lose.
            times = clip_to_slab(times, [min, max], axis.dot(direction))
                .filter(|&[first, last]| first <= last * (1.0 + f64::from(power_of_two(-44))))?;
        }
        Some(times[0])
    }

    fn contact_at(&self, direction: Triple64, t: f64) -> ContactPoint {
        let size =
            self.corners.iter().fold(self.cuboid.half_size.max_abs(), |size, at| at.max_abs().fast_max(size));
        let noise = size * f64::from(power_of_two(-36));
        // The axis of least penetration, and of equal ones the first: a face before an edge.
        let (mut normal, mut penetration) = (direction.unit() * -1.0, f64::INFINITY);
        for (axis, min, max) in self.overlaps().filter(|(axis, ..)| axis.square() > 0.0) {
            let (speed, length) = (axis.dot(direction), axis.square().sqrt());
            let (up, down) = ((1.0, max - speed * t), (-1.0, speed * t - min));
            let exits = if speed > 0.0 { [down, up] } else { [up, down] };
            for (sign, distance) in exits.into_iter().filter(|(sign, _)| t == 0.0 || sign * speed < 0.0) {
                if distance / length < penetration - noise {
                    (normal, penetration) = (axis * (sign / length), distance / length);
                }
            }
        }
        let corners = self.corners.map(|corner| corner - direction * t);
        let Cuboid { centre, axes, half_size: Triple(half_size) } = *self.cuboid;
        let sides = (0..6).map(|side| (axes[side % 3] * [1.0, -1.0][side % 2], half_size[side % 3] + noise));
        let guess = closest(&corners).1;
        // Rounding may leave them no common point.
        let point = common_point(&corners, guess, sides).unwrap_or(guess);
        ContactPoint { point: centre + direction * t + point, normal, penetration }
    }
}
