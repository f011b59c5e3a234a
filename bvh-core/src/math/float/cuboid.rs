//! A box at any angle against a triangle or an upright box, by separating axes in `f64`.

use super::{
    algebra::{Float, Triple, Wide, edges, triple},
    closest::closest,
    motion::{Motion, Touch},
    number::power_of_two,
    touch::common_point,
};
use crate::math::{
    aabb::Aabb,
    shape::{OrientedBox, Plane},
    triangle::Corners,
};

#[derive(Clone, Copy)]
pub struct Cuboid {
    centre: Wide,
    axes: [Wide; 3],
    half_size: Wide,
}

impl Cuboid {
    pub(crate) fn upright(bounds: &Aabb) -> Self {
        let (min, max) = (Wide::new(bounds.min), Wide::new(bounds.max));
        Self { centre: (min + max) * 0.5, axes: Wide::AXES, half_size: (max - min) * 0.5 }
    }

    pub(crate) fn turned(shape: &OrientedBox) -> Self {
        let axes = shape.axes().to_cols_array_2d().map(Triple);
        Self { centre: Wide::new(shape.centre), axes, half_size: Wide::new(shape.half_size) }
    }

    /// How far it reaches from its centre, times the length of `axis`.
    #[inline(always)]
    fn reach(&self, axis: Wide) -> f64 {
        triple!(own => axis.dot(self.axes[own]).abs()).dot(self.half_size)
    }

    /// How far it must go along the unit `normal` to be wholly beyond `point`.
    pub(crate) fn depth(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        let normal = Wide::new(normal);
        (self.reach(normal) + normal.dot(Wide::new(point) - self.centre)) as f32
    }

    /// The middle of the corner, edge or face that lies farthest against the unit `normal`. An axis whose cosine with that
    /// is within `flat` counts as level.
    pub(crate) fn foot(&self, normal: [f32; 3], flat: f32) -> [f32; 3] {
        let step = |foot: Wide, (axis, half): (Wide, f64)| match axis.dot(Wide::new(normal)) {
            cosine if cosine.abs() <= f64::from(flat) => foot,
            cosine => foot - axis * half.copysign(cosine),
        };
        self.axes.into_iter().zip(self.half_size.0).fold(self.centre, step).narrow()
    }

    /// Planes that hold it, a little loosely since their normals are rounded.
    pub(crate) fn planes(&self) -> [Plane; 6] {
        core::array::from_fn(|side| {
            let normal = (self.axes[side / 2] * [1.0, -1.0][side % 2]).narrow();
            let axis = Wide::new(normal);
            Plane::at_least(normal.into(), axis.dot(self.centre) - self.reach(axis))
        })
    }

    /// Its own axes, then those across them and `edges`.
    fn axes_against(&self, edges: [Wide; 3]) -> impl Iterator<Item = Wide> {
        let own = self.axes;
        own.into_iter().chain((0..9).map(move |pair| own[pair % 3].cross(edges[pair / 3 % 3])))
    }

    /// `other` lies within this one's bounds, or its size would swamp the rounding.
    pub(crate) fn touches_box(&self, other: &Aabb) -> bool {
        let other = Self::upright(other);
        let mut axes = self.axes_against(other.axes).chain(other.axes);
        axes.all(|axis| axis.dot(other.centre - self.centre).abs() <= self.reach(axis) + other.reach(axis))
    }

    pub(crate) fn beside(&self, corners: &Corners<f32>) -> Beside<'_> {
        Beside { cuboid: self, corners: self.centre.relative(corners) }
    }
}

/// A box, and a triangle as seen from its centre.
pub(crate) struct Beside<'a> {
    cuboid: &'a Cuboid,
    corners: [Wide; 3],
}

impl Beside<'_> {
    /// Each axis that may separate them, and the least and greatest shift along it at which it does not.
    fn overlaps(&self) -> impl Iterator<Item = (Wide, f64, f64)> {
        let edges = edges(&self.corners);
        let axes = core::iter::once(edges[0].cross(edges[1])).chain(self.cuboid.axes_against(edges));
        axes.map(|axis| {
            let ([least, most], reach) = (axis.shadow(&self.corners), self.cuboid.reach(axis));
            (axis, least - reach, most + reach)
        })
    }
}

impl Motion for Beside<'_> {
    fn time(&self, direction: Wide, limit: f64) -> Option<f64> {
        let (mut first, mut last) = (0.0, limit);
        for (axis, least, most) in self.overlaps() {
            let speed = axis.dot(direction);
            if speed == 0.0 {
                (least <= 0.0 && 0.0 <= most).then_some(())?;
                continue;
            }
            let (a, b) = (least / speed, most / speed);
            (first, last) = (a.fast_min(b).fast_max(first), a.fast_max(b).fast_min(last));
            // A flat box crosses a triangle in an instant, which rounding must not lose.
            (first <= last * (1.0 + f64::from(power_of_two(-44)))).then_some(())?;
        }
        Some(first)
    }

    fn touch(&self, direction: Wide, t: f64) -> Touch {
        let size =
            self.corners.iter().fold(self.cuboid.half_size.extent(), |size, at| at.extent().fast_max(size));
        let noise = size * f64::from(power_of_two(-36));
        // The shortest way out, and of equal ones the first: a face before an edge.
        let (mut normal, mut depth) = (direction.unit() * -1.0, f64::INFINITY);
        for (axis, least, most) in self.overlaps().filter(|(axis, ..)| axis.square() > 0.0) {
            let (speed, length) = (axis.dot(direction), axis.square().sqrt());
            let (up, down) = ((1.0, most - speed * t), (-1.0, speed * t - least));
            let ways = if speed > 0.0 { [down, up] } else { [up, down] };
            for (sign, way) in ways.into_iter().filter(|(sign, _)| t == 0.0 || sign * speed < 0.0) {
                if way / length < depth - noise {
                    (normal, depth) = (axis * (sign / length), way / length);
                }
            }
        }
        let corners = self.corners.map(|corner| corner - direction * t);
        let Cuboid { centre, axes, half_size: Triple(half_size) } = *self.cuboid;
        let sides = (0..6).map(|side| (axes[side % 3] * [1.0, -1.0][side % 2], half_size[side % 3] + noise));
        let guess = closest(&corners).1;
        let point = common_point(&corners, guess, sides).unwrap_or(guess);
        Touch { point: centre + direction * t + point, normal, depth }
    }
}
