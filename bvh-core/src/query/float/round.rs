//! A moving sphere or capsule against a triangle, in `f64`.
//!
//! Both are a moving point against what lies within the radius of a convex solid: the triangle, or the prism
//! that it sweeps along the capsule's axis. That is bounded by flat faces, cylinders and spheres.

use super::{
    algebra::{Float, Wide, edges},
    closest::{closest, has_area},
    motion::{Motion, Touch},
};
use crate::{geometry::Corners, number::power_of_two, shape::Capsule};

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
        let length = toward.square().root();
        let (gap, speed) = (toward.dot(corners[0]) - self.radius * length, toward.dot(self.direction));
        let (t, axis, pole) = match gap > 0.0 {
            true if speed <= 0.0 || gap > speed * self.limit => {
                let noise =
                    first.extent() * second.extent() * corners[0].extent() * f64::from(power_of_two(-46));
                return gap <= speed.most(0.0) * self.limit + noise;
            }
            true => (gap / speed, self.direction, toward * (self.radius / length)),
            false => (0.0, toward, toward * 0.0),
        };
        let (mut least, mut most) = (0.0, 0.0);
        for (at, &start) in corners.iter().enumerate() {
            // Exactly the opposite for a neighbour, so a ball of no radius cannot pass between two faces.
            let end = corners[(at + 1) % N];
            let side = (start + end - pole * 2.0).cross(end - start).dot(axis);
            (least, most) = (side.least(least), side.most(most));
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
            false => ((approach - room.root()) / drift.square()).most(0.0),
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
            self.note(((approach - room.root()) / speed).most(0.0));
        }
    }

    fn triangle(&mut self, corners: &[Wide; 3]) {
        if self.face(corners) {
            for (&corner, edge) in corners.iter().zip(edges(corners)) {
                self.edge(corner, edge);
                self.corner(corner);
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
        let edges = edges(corners);
        let normal = edges[0].cross(edges[1]);
        let passes = corners.iter().zip(edges).flat_map(move |(corner, edge)| {
            let across = axis.cross(edge);
            [corner.cross(edge).dot(across) / across.square(), corner.dot(axis) / axis.square()]
        });
        let crossing = normal.dot(corners[0]) / normal.dot(axis);
        passes.chain([crossing, 1.0]).filter(|&share| 0.0 < share && share <= 1.0)
    }
}

impl Motion for Round {
    fn time(&self, direction: Wide, limit: f64) -> Option<f64> {
        let mut ball = Ball { direction, radius: self.radius, limit, has_touched: false };
        ball.triangle(&self.corners);
        if let Some(axis) = self.axis {
            let mut needle = Ball { direction: axis, radius: 0.0, limit: 1.0, has_touched: false };
            needle.face(&self.corners);
            if needle.has_touched {
                return Some(0.0);
            }
            ball.triangle(&self.corners.map(|corner| corner - axis));
            for (&start, edge) in self.corners.iter().zip(edges(&self.corners)) {
                if ball.face(&[start, start + edge, start + edge - axis, start - axis]) {
                    ball.edge(start - axis, axis);
                }
            }
        }
        ball.has_touched.then_some(ball.limit)
    }

    fn touch(&self, direction: Wide, t: f64) -> Touch {
        let corners = self.corners.map(|corner| corner - direction * t);
        let ((mut squared, mut gap), mut core) = (closest(&corners), direction * 0.0);
        let axis = self.axis.unwrap_or(core);
        for share in self.axis.into_iter().flat_map(|axis| Self::shares(axis, &corners)) {
            let rival = closest(&corners.map(|corner| corner - axis * share));
            if rival.0 < squared {
                ((squared, gap), core) = (rival, axis * share);
            }
        }
        let depth = |normal: Wide| self.radius + normal.shadow(&corners)[1] - normal.dot(axis).least(0.0);
        let size = self.corners.iter().fold(0.0, |size, corner| corner.extent().most(size));
        let noise = size * f64::from(power_of_two(-36));
        let normal = if squared > noise * noise {
            gap.unit() * -1.0
        } else {
            // The core itself is on the triangle: the shortest way out, and of equal ones back the way it came.
            // One that starts there leaves by the face, since a step over an edge would land in the neighbour.
            let sides @ [ab, bc, _] = edges(&corners);
            let by_face = t == 0.0 && has_area(ab.cross(bc), ab, bc);
            let pairs = sides.into_iter().filter(|_| !by_face).map(|side| (axis, side));
            let ways = [(ab, bc)].into_iter().chain(pairs).filter(|&(a, b)| has_area(a.cross(b), a, b));
            let back = |way: Wide| way.unit() * -1_f64.copysign(way.dot(direction));
            let ways = ways.map(|(a, b)| back(a.cross(b)));
            let ways = ways.flat_map(|way| [way, if t == 0.0 { way * -1.0 } else { way }]);
            let shorter = |best: Wide, way: Wide| if depth(way) < depth(best) - noise { way } else { best };
            ways.reduce(shorter).unwrap_or_else(|| back(direction))
        };
        Touch { point: self.origin + direction * t + core + gap, normal, depth: depth(normal) }
    }
}
