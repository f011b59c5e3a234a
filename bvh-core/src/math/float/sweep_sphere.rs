//! A moving sphere or capsule against a triangle, in `f64`.
//!
//! Each is a ray against a Minkowski sum: a convex solid, grown by the radius. For a sphere the solid is the triangle; for
//! a capsule it is the prism that the triangle makes when extruded back along the axis. The sum's surface is made of flat
//! faces, a cylinder for each edge and a sphere for each corner, which are tested one by one.

use super::{
    algebra::{Float, Triple64, edges},
    closest::{closest, has_area},
    number::power_of_two,
    sweep::{ContactPoint, SweepTest},
};
use crate::{
    config::{SMALL_CODE, out_of_line},
    math::{shape::Capsule, triangle::Corners},
};

/// A sphere that moves from the origin. `limit` shrinks to the earliest time at which it has touched anything.
struct MovingSphere {
    direction: Triple64,
    radius: f64,
    limit: f64,
    has_touched: bool,
}

impl MovingSphere {
    #[inline(always)]
    fn record(&mut self, t: f64) {
        if t <= self.limit {
            (self.limit, self.has_touched) = (t, true);
        }
    }

    /// Tests a convex face. Gives `false` if the sphere stays clear of its plane, and so of its edges too.
    #[inline(always)]
    fn face<const N: usize>(&mut self, corners: &[Triple64; N]) -> bool {
        let (first, second) = (corners[1] - corners[0], corners[2] - corners[1]);
        let normal = first.cross(second);
        if !has_area(normal, first, second) {
            return true;
        }
        let toward = normal * 1_f64.copysign(normal.dot(corners[0]));
        let length = toward.square().sqrt();
        let (gap, speed) = (toward.dot(corners[0]) - self.radius * length, toward.dot(self.direction));
        let (t, axis, support) = match gap > 0.0 {
            true if speed <= 0.0 || gap > speed * self.limit => {
                let noise =
                    first.max_abs() * second.max_abs() * corners[0].max_abs() * f64::from(power_of_two(-46));
                return gap <= speed.fast_max(0.0) * self.limit + noise;
            }
            true => (gap / speed, self.direction, toward * (self.radius / length)),
            false => (0.0, toward, toward * 0.0),
        };
        let (mut min, mut max) = (0.0, 0.0);
        for (at, &start) in corners.iter().enumerate() {
            // The neighbouring face gets exactly the opposite value, so a sphere of no radius cannot pass between them.
            let end = corners[(at + 1) % N];
            let side = (start + end - support * 2.0).cross(end - start).dot(axis);
            (min, max) = (side.fast_min(min), side.fast_max(max));
        }
        if min == 0.0 || max == 0.0 {
            self.record(t);
        }
        true
    }

    #[inline(always)]
    fn edge(&mut self, start: Triple64, edge: Triple64) {
        let (offset, drift, length) = (start.cross(edge), self.direction.cross(edge), edge.square());
        let (squared_radius, approach, miss) =
            (self.radius * self.radius, offset.dot(drift), start.dot(drift));
        let discriminant = length * (squared_radius * drift.square() - miss * miss);
        let t = match offset.square() <= squared_radius * length {
            true => 0.0,
            false if approach <= 0.0 || discriminant < 0.0 => return,
            false => ((approach - discriminant.sqrt()) / drift.square()).fast_max(0.0),
        };
        let along = (self.direction * t - start).dot(edge);
        if 0.0 < along && along < length {
            self.record(t);
        }
    }

    #[inline(always)]
    fn corner(&mut self, corner: Triple64) {
        let (squared_radius, speed) = (self.radius * self.radius, self.direction.square());
        let approach = corner.dot(self.direction);
        let discriminant = squared_radius * speed - corner.cross(self.direction).square();
        if corner.square() <= squared_radius {
            self.record(0.0);
        } else if approach > 0.0 && discriminant >= 0.0 {
            self.record(((approach - discriminant.sqrt()) / speed).fast_max(0.0));
        }
    }

    fn triangle(&mut self, corners: &[Triple64; 3]) {
        if out_of_line(
            #[inline(always)]
            || self.face(corners),
        ) {
            for (at, &corner) in corners.iter().enumerate() {
                if !SMALL_CODE && self.has_touched && self.limit == 0.0 {
                    return;
                }
                out_of_line(
                    #[inline(always)]
                    || self.edge(corner, corners[(at + 1) % 3] - corner),
                );
                out_of_line(
                    #[inline(always)]
                    || self.corner(corner),
                );
            }
        }
    }

    /// Tests the rest of the prism that a triangle makes when extruded back along `axis`.
    fn prism(&mut self, corners: &[Triple64; 3], axis: Triple64) {
        let mut segment = MovingSphere { direction: axis, radius: 0.0, limit: 1.0, has_touched: false };
        _ = out_of_line(|| segment.face(corners));
        if segment.has_touched {
            return self.record(0.0);
        }
        self.triangle(&corners.map(|corner| corner - axis));
        for (&start, edge) in corners.iter().zip(edges(corners)) {
            if out_of_line(|| self.face(&[start, start + edge, start + edge - axis, start - axis])) {
                out_of_line(|| self.edge(start - axis, axis));
            }
        }
    }
}

/// A capsule, or a sphere if it has no axis, and a triangle relative to the capsule's first end.
pub(crate) struct CapsuleTriangle {
    origin: Triple64,
    axis: Option<Triple64>,
    radius: f64,
    corners: [Triple64; 3],
}

impl CapsuleTriangle {
    #[inline]
    pub(crate) fn new(&Capsule { ends: [a, b], radius }: &Capsule, corners: &Corners<f32>) -> Self {
        let origin = Triple64::new(a);
        let axis = (a != b).then(|| Triple64::new(b) - origin);
        Self { origin, axis, radius: radius.into(), corners: origin.relative(corners) }
    }

    /// The fractions of the axis, besides zero, at which it may come closest to a triangle: its end, where it crosses the
    /// triangle's plane, and where it passes each edge and corner.
    fn fractions(axis: Triple64, corners: &[Triple64; 3]) -> impl Iterator<Item = f64> {
        let all = out_of_line(|| {
            let (edges, mut all) = (edges(corners), [[1.0; 2]; 4]);
            for ((corner, edge), pair) in corners.iter().zip(edges).zip(&mut all) {
                let across = axis.cross(edge);
                *pair = [corner.cross(edge).dot(across) / across.square(), corner.dot(axis) / axis.square()];
            }
            let normal = edges[0].cross(edges[1]);
            all[3][0] = normal.dot(corners[0]) / normal.dot(axis);
            all
        });
        (0..8).map(move |at| all[at / 2 % 4][at % 2]).filter(|&fraction| 0.0 < fraction && fraction <= 1.0)
    }

    /// How far it must go along `normal` to be clear of `corners`.
    fn penetration(&self, corners: &[Triple64; 3], normal: Triple64) -> f64 {
        self.radius + normal.dot_range(corners)[1]
            - self.axis.map_or(0.0, |axis| normal.dot(axis).fast_min(0.0))
    }

    /// The normal if the centre or the axis itself is on the triangle at `t`: the direction of least penetration, and of
    /// equal ones that against the motion. A shape that starts there leaves by the face, since leaving over an edge would
    /// put it in the neighbouring triangle.
    fn escape_normal(&self, corners: &[Triple64; 3], direction: Triple64, t: f64, noise: f64) -> Triple64 {
        let back = |normal: Triple64| normal.unit() * -1_f64.copysign(normal.dot(direction));
        let side = |at: usize| corners[(at + 1) % 3] - corners[at % 3];
        let (mut best, mut min) = (back(direction), f64::INFINITY);
        // The face's normal, then each edge crossed with the axis. A sphere that starts on a triangle with no area leaves
        // by any direction across it.
        for at in 0..4 {
            let axis = self.axis.or((t == 0.0).then_some(Triple64::AXES[at % 3]));
            let Some(first) = (if at == 0 { Some(side(1)) } else { axis }) else { break };
            let across = first.cross(side(at));
            if !has_area(across, first, side(at)) {
                continue;
            }
            for sign in [1.0, -1.0].into_iter().take(if t == 0.0 { 2 } else { 1 }) {
                let normal = back(across) * sign;
                let penetration = self.penetration(corners, normal);
                if penetration < min - noise {
                    (best, min) = (normal, penetration);
                }
            }
            if at == 0 && t == 0.0 {
                break;
            }
        }
        best
    }
}

impl SweepTest for CapsuleTriangle {
    fn time_of_impact(&self, direction: Triple64, limit: f64) -> Option<f64> {
        let mut sphere = MovingSphere { direction, radius: self.radius, limit, has_touched: false };
        sphere.triangle(&self.corners);
        if let Some(axis) = &self.axis {
            out_of_line(|| sphere.prism(&self.corners, *axis));
        }
        sphere.has_touched.then_some(sphere.limit)
    }

    fn contact_at(&self, direction: Triple64, t: f64) -> ContactPoint {
        let corners = &self.corners.map(|corner| corner - direction * t);
        let ((mut squared, mut gap), mut on_axis) = (out_of_line(|| closest(corners)), direction * 0.0);
        if let Some(axis) = self.axis {
            out_of_line(|| {
                for fraction in Self::fractions(axis, corners) {
                    let rival = out_of_line(|| closest(&corners.map(|corner| corner - axis * fraction)));
                    if rival.0 < squared {
                        ((squared, gap), on_axis) = (rival, axis * fraction);
                    }
                }
            });
        }
        let size = self.corners.iter().fold(0.0, |size, corner| corner.max_abs().fast_max(size));
        let noise = size * f64::from(power_of_two(-36));
        let normal = match squared > noise * noise {
            true => gap.unit() * -1.0,
            false => out_of_line(|| self.escape_normal(corners, direction, t, noise)),
        };
        let point = self.origin + direction * t + on_axis + gap;
        ContactPoint { point, normal, penetration: self.penetration(corners, normal) }
    }
}
