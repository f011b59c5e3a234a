//! A ray against a triangle in double precision, allowing for the rounding of `f32`. It shares no code with the
//! library.

use bvh_core::glam::{DVec2, DVec3};

use super::Line;

/// How far rounding may seem to move a corner, as a share of its distance from the ray's origin: 8 units in the
/// last place.
pub(super) const BLUR: f64 = 1.0 / (1 << 20) as f64;
/// How far the rounding of weights may move a hit within its triangle, as a share of the triangle's size.
const SLIP: f64 = 1.0 / (1 << 16) as f64;

/// A triangle as a line sees it.
pub struct Sighting {
    corners: [DVec3; 3],
    blur: f64,
    /// Each corner's weight times twice the area, and the most that the blur can change that.
    weights: DVec3,
    doubts: DVec3,
}

impl Sighting {
    /// `corners` seen along `line`.
    #[inline]
    pub fn new(line: &Line, corners: &[DVec3; 3]) -> Self {
        let corners = corners.map(|corner| line.rotation * (corner - line.origin));
        let blur = BLUR * corners.iter().map(|corner| corner.abs().element_sum()).fold(0.0, f64::max);
        let [a, b, c] = corners.map(DVec3::truncate);
        let doubt =
            |from: DVec2, to: DVec2| blur * (from.abs().element_sum() + to.abs().element_sum() + blur);
        let weights = DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        Self { corners, blur, weights, doubts: DVec3::new(doubt(b, c), doubt(c, a), doubt(a, b)) }
    }

    /// Whether the line passes outside an edge, however the corners are blurred.
    #[inline]
    pub fn is_surely_missed(&self) -> bool {
        self.weights.cmpgt(self.doubts).any() && self.weights.cmplt(-self.doubts).any()
    }

    /// The least and the greatest distance along the line, if it passes inside however the corners are blurred.
    pub fn sure_hit(&self) -> Option<[f64; 2]> {
        let area = self.weights.element_sum();
        (self.weights * area.signum()).cmpgt(self.doubts).all().then(|| {
            let [a, b, c] = self.corners;
            let normal = (b - a).cross(c - a);
            let depth = self.weights.dot(DVec3::new(a.z, b.z, c.z)) / area;
            let doubt = self.tolerance() + self.blur * (normal.x.abs() + normal.y.abs()) / area.abs();
            [depth - doubt, depth + doubt]
        })
    }

    /// Whether the point at `depth` along the line is on the triangle, but for rounding.
    pub fn admits(&self, depth: f64) -> bool {
        distance_to_triangle(DVec3::Z * depth, self.corners) <= self.tolerance()
    }

    fn tolerance(&self) -> f64 {
        let [a, b, c] = self.corners;
        self.blur + SLIP * (a.max(b).max(c) - a.min(b).min(c)).max_element()
    }
}

/// The distance from `point` to a triangle, which may have no area.
pub fn distance_to_triangle(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let (normal, edges) = ((b - a).cross(c - a), [(a, b - a), (b, c - b), (c, a - c)]);
    let to_edge = |&(from, along): &(DVec3, DVec3)| {
        let share = (point - from).dot(along) / along.length_squared().max(f64::MIN_POSITIVE);
        point.distance_squared(from + along * share.clamp(0.0, 1.0))
    };
    let to_rim = edges.iter().map(to_edge).fold(f64::INFINITY, f64::min).sqrt();
    let is_above = edges.iter().all(|&(from, along)| along.cross(point - from).dot(normal) > 0.0);
    // Corners in a line have a normal that is only rounding.
    if is_above { to_rim.min((point - a).dot(normal).abs() / normal.length()) } else { to_rim }
}
