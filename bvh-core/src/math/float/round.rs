//! A moving sphere or capsule against a triangle, in `f64`.
//!
//! Both are a moving point against what lies within the radius of a convex solid: the triangle, or the prism
//! that it sweeps along the capsule's axis. That is bounded by flat faces, cylinders and spheres.

use super::{
    algebra::{Float, Wide, edges},
    closest::{closest, has_area},
    motion::{Motion, Touch},
    number::power_of_two,
};
use crate::{
    config::{SMALL_CODE, out_of_line},
    math::{shape::Capsule, triangle::Corners},
};

/// A ball that leaves the origin, and the earliest time at which it has touched anything.
struct Ball {
    direction: Wide,
    radius: f64,
    limit: f64,
    has_touched: bool,
}

impl Ball {
    #[inline(always)]
    fn note(&mut self, t: f64) {
        if t <= self.limit {
            (self.limit, self.has_touched) = (t, true);
        }
    }

    /// Tries a convex face. Gives `false` if the ball stays clear of its plane, and so of its rim too.
    #[inline(always)]
    fn face<const N: usize>(&mut self, corners: &[Wide; N]) -> bool {
        let (first, second) = (corners[1] - corners[0], corners[2] - corners[1]);
        let normal = first.cross(second);
        if !has_area(normal, first, second) {
            return true;
        }
        let toward = normal * 1_f64.copysign(normal.dot(corners[0]));
        let length = toward.square().sqrt();
        let (gap, speed) = (toward.dot(corners[0]) - self.radius * length, toward.dot(self.direction));
        let (t, axis, pole) = match gap > 0.0 {
            true if speed <= 0.0 || gap > speed * self.limit => {
                let noise =
                    first.extent() * second.extent() * corners[0].extent() * f64::from(power_of_two(-46));
                return gap <= speed.fast_max(0.0) * self.limit + noise;
            }
            true => (gap / speed, self.direction, toward * (self.radius / length)),
            false => (0.0, toward, toward * 0.0),
        };
        let (mut least, mut most) = (0.0, 0.0);
        for (at, &start) in corners.iter().enumerate() {
            // Exactly the opposite for a neighbour, so a ball of no radius cannot pass between two faces.
            let end = corners[(at + 1) % N];
            let side = (start + end - pole * 2.0).cross(end - start).dot(axis);
            (least, most) = (side.fast_min(least), side.fast_max(most));
        }
        if least == 0.0 || most == 0.0 {
            self.note(t);
        }
        true
    }

    #[inline(always)]
    fn edge(&mut self, start: Wide, edge: Wide) {
        let (offset, drift, length) = (start.cross(edge), self.direction.cross(edge), edge.square());
        let (squared_radius, approach, miss) =
            (self.radius * self.radius, offset.dot(drift), start.dot(drift));
        let room = length * (squared_radius * drift.square() - miss * miss);
        let t = match offset.square() <= squared_radius * length {
            true => 0.0,
            false if approach <= 0.0 || room < 0.0 => return,
            false => ((approach - room.sqrt()) / drift.square()).fast_max(0.0),
        };
        let along = (self.direction * t - start).dot(edge);
        if 0.0 < along && along < length {
            self.note(t);
        }
    }

    #[inline(always)]
    fn corner(&mut self, corner: Wide) {
        let (squared_radius, speed) = (self.radius * self.radius, self.direction.square());
        let approach = corner.dot(self.direction);
        let room = squared_radius * speed - corner.cross(self.direction).square();
        if corner.square() <= squared_radius {
            self.note(0.0);
        } else if approach > 0.0 && room >= 0.0 {
            self.note(((approach - room.sqrt()) / speed).fast_max(0.0));
        }
    }

    fn triangle(&mut self, corners: &[Wide; 3]) {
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

    /// Tries the rest of the prism that a triangle sweeps back along `axis`.
    fn prism(&mut self, corners: &[Wide; 3], axis: Wide) {
        let mut needle = Ball { direction: axis, radius: 0.0, limit: 1.0, has_touched: false };
        out_of_line(|| needle.face(corners));
        if needle.has_touched {
            return self.note(0.0);
        }
        self.triangle(&corners.map(|corner| corner - axis));
        for (&start, edge) in corners.iter().zip(edges(corners)) {
            if out_of_line(|| self.face(&[start, start + edge, start + edge - axis, start - axis])) {
                out_of_line(|| self.edge(start - axis, axis));
            }
        }
    }
}

/// A capsule, or a sphere if it has no axis, and a triangle as seen from its first end.
pub(crate) struct Round {
    origin: Wide,
    axis: Option<Wide>,
    radius: f64,
    corners: [Wide; 3],
}

impl Round {
    #[inline]
    pub(crate) fn new(&Capsule { ends: [a, b], radius }: &Capsule, corners: &Corners<f32>) -> Self {
        let origin = Wide::new(a);
        let axis = (a != b).then(|| Wide::new(b) - origin);
        Self { origin, axis, radius: radius.into(), corners: origin.relative(corners) }
    }

    /// The shares of the axis at which it may come closest to `corners`: its ends, where it crosses their plane,
    /// and where it passes each edge and corner.
    fn shares(axis: Wide, corners: &[Wide; 3]) -> impl Iterator<Item = f64> {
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
        (0..8).map(move |at| all[at / 2 % 4][at % 2]).filter(|&share| 0.0 < share && share <= 1.0)
    }

    /// How far it must go along `normal` to be clear of `corners`.
    fn depth(&self, corners: &[Wide; 3], normal: Wide) -> f64 {
        self.radius + normal.shadow(corners)[1] - self.axis.map_or(0.0, |axis| normal.dot(axis).fast_min(0.0))
    }

    /// For a core that is on the triangle at `t`: the shortest way out, and of equal ones back the way it came. One
    /// that starts there leaves by the face, since a step over an edge would land in the neighbour.
    fn way_out(&self, corners: &[Wide; 3], direction: Wide, t: f64, noise: f64) -> Wide {
        let back = |way: Wide| way.unit() * -1_f64.copysign(way.dot(direction));
        let side = |at: usize| corners[(at + 1) % 3] - corners[at % 3];
        let (mut best, mut least) = (back(direction), f64::INFINITY);
        // The face, then each side with the axis. A sphere that starts on a mere line leaves by any way across it.
        for at in 0..4 {
            let axis = self.axis.or((t == 0.0).then_some(Wide::AXES[at % 3]));
            let Some(first) = (if at == 0 { Some(side(1)) } else { axis }) else { break };
            let across = first.cross(side(at));
            if !has_area(across, first, side(at)) {
                continue;
            }
            for sign in [1.0, -1.0].into_iter().take(if t == 0.0 { 2 } else { 1 }) {
                let way = back(across) * sign;
                let depth = self.depth(corners, way);
                if depth < least - noise {
                    (best, least) = (way, depth);
                }
            }
            if at == 0 && t == 0.0 {
                break;
            }
        }
        best
    }
}

impl Motion for Round {
    fn time(&self, direction: Wide, limit: f64) -> Option<f64> {
        let mut ball = Ball { direction, radius: self.radius, limit, has_touched: false };
        ball.triangle(&self.corners);
        if let Some(axis) = &self.axis {
            out_of_line(|| ball.prism(&self.corners, *axis));
        }
        ball.has_touched.then_some(ball.limit)
    }

    fn touch(&self, direction: Wide, t: f64) -> Touch {
        let corners = &self.corners.map(|corner| corner - direction * t);
        let ((mut squared, mut gap), mut core) = (out_of_line(|| closest(corners)), direction * 0.0);
        if let Some(axis) = self.axis {
            out_of_line(|| {
                for share in Self::shares(axis, corners) {
                    let rival = out_of_line(|| closest(&corners.map(|corner| corner - axis * share)));
                    if rival.0 < squared {
                        ((squared, gap), core) = (rival, axis * share);
                    }
                }
            });
        }
        let size = self.corners.iter().fold(0.0, |size, corner| corner.extent().fast_max(size));
        let noise = size * f64::from(power_of_two(-36));
        let normal = match squared > noise * noise {
            true => gap.unit() * -1.0,
            false => out_of_line(|| self.way_out(corners, direction, t, noise)),
        };
        Touch { point: self.origin + direction * t + core + gap, normal, depth: self.depth(corners, normal) }
    }
}
