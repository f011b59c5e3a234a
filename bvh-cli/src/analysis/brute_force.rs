//! Every triangle against a query, in double precision and with none of the library's code.
//!
//! Rounding lets the library differ near an edge or a tie. So each triangle is judged twice, shrunk and grown by
//! the rounding error. An answer must be true of its grown triangle, and no shrunk triangle may beat it.

use bvh_core::Ray;
use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};

use super::candidates::Candidates;
use crate::files::Bounds;
use crate::scene::{SceneHit, SceneNearest};

/// The library's error over the size of the coordinates involved: a few units in the last place of an `f32`.
const RELATIVE_ERROR: f64 = 1e-6;

/// How far the library's rounded point may be from the file's, given the scalar's resolution.
fn tolerance(resolution: f64, points: &[DVec3]) -> f64 {
    2.0 * resolution
        + RELATIVE_ERROR * points.iter().map(|point| point.abs().max_element()).fold(0.0, f64::max)
}

/// The range of `t` in which a ray may hit a triangle, given the rounding error.
struct HitInterval {
    earliest: f64,
    latest: f64,
    /// Whether no rounding could turn it into a miss.
    is_certain: bool,
}

/// An orthonormal frame in which the ray starts at zero and runs along z.
struct RayFrame {
    origin: DVec3,
    direction: DVec3,
    frame: DMat3,
    length: f64,
    resolution: f64,
}

impl RayFrame {
    fn new(ray: &Ray, resolution: f64) -> Self {
        let direction = ray.direction.as_dvec3();
        let (x, y) = direction.normalize().any_orthonormal_pair();
        let frame = DMat3::from_cols(x, y, direction.normalize()).transpose();
        Self { origin: ray.origin.as_dvec3(), direction, frame, length: direction.length(), resolution }
    }

    /// Whether the ray may be in `bounds` between two values of `t`.
    fn crosses(&self, bounds: &Bounds, from: f64, to: f64) -> bool {
        let tolerance =
            tolerance(self.resolution, &[bounds.min, bounds.max, self.origin]) + f64::MIN_POSITIVE;
        let [a, b] =
            [bounds.min - tolerance, bounds.max + tolerance].map(|end| (end - self.origin) / self.direction);
        a.min(b).max_element().max(from) <= a.max(b).min_element().min(to)
    }

    /// An early out for [`Self::intersect`]: whether a triangle lies wholly to one side, so that no hit is certain.
    fn is_beside(&self, corners: [DVec3; 3]) -> bool {
        let [a, b, c] = corners.map(|corner| self.frame.row(0).dot(corner - self.origin));
        (a > 0.0) == (b > 0.0) && (b > 0.0) == (c > 0.0)
    }

    fn intersect(&self, [a, b, c]: [DVec3; 3]) -> Option<HitInterval> {
        let tolerance = 2.0 * tolerance(self.resolution, &[a, b, c, self.origin]);
        let [a, b, c] = [a, b, c].map(|corner| self.frame * (corner - self.origin));
        let (low, high) = (a.min(b).min(c) - tolerance, a.max(b).max(c) + tolerance);
        if low.xy().cmpgt(DVec2::ZERO).any() || high.xy().cmplt(DVec2::ZERO).any() {
            return None;
        }
        let normal = (b - a).cross(c - a);
        let inside = |from: DVec3, to: DVec3| {
            from.xy().perp_dot(to.xy()) * normal.z.signum()
                / from.xy().distance(to.xy()).max(f64::MIN_POSITIVE)
        };
        let margin = inside(a, b).min(inside(b, c)).min(inside(c, a));
        // Moving a slanted triangle sideways moves the hit far along the ray, but never off the triangle.
        let (depth, depth_error) =
            (a.dot(normal) / normal.z, 2.0 * tolerance * normal.length() / normal.z.abs());
        // One that is thinner than the tolerance has no reliable plane.
        let depth_error =
            if normal.length() > tolerance * (high - low).length() { depth_error } else { f64::INFINITY };
        (margin >= -tolerance).then(|| HitInterval {
            earliest: (depth - depth_error).max(low.z) / self.length - self.resolution,
            latest: (depth + depth_error).min(high.z) / self.length + self.resolution,
            is_certain: margin > tolerance,
        })
    }
}

/// What is wrong with `answer` as the closest hit of `ray`, if anything.
pub(super) fn judge_hit(
    candidates: &Candidates,
    resolution: f64,
    ray: &Ray,
    answer: Option<SceneHit>,
) -> Option<String> {
    let (frame, source) = (RayFrame::new(ray, resolution), candidates.source);
    let (tmin, tmax) = (f64::from(ray.tmin), f64::from(ray.tmax));
    if let Some(SceneHit { t, triangle, .. }) = answer {
        let interval =
            (triangle < source.triangle_count()).then(|| frame.intersect(source.corners(triangle)));
        if !interval.flatten().is_some_and(|at| at.earliest.max(tmin) <= t && t <= at.latest.min(tmax)) {
            return Some(format!("it does not meet triangle {triangle} at t = {t}"));
        }
    }
    let (reached, mut fault) = (answer.map_or(tmax, |hit| hit.t), None);
    candidates.for_each(
        |bounds| frame.crosses(bounds, tmin, reached),
        |triangle, corners| {
            if !frame.is_beside(corners)
                && let Some(at) = frame
                    .intersect(corners)
                    .filter(|at| at.is_certain && tmin < at.earliest && at.latest < reached)
            {
                fault = Some(format!(
                    "it passes through triangle {triangle} at t = {}",
                    at.earliest.midpoint(at.latest)
                ));
            }
        },
    );
    fault
}

fn distance(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let (edges, normal) = ([(a, b), (b, c), (c, a)], (b - a).cross(c - a));
    if edges.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) > 0.0) {
        return (point - a).dot(normal).abs() / normal.length();
    }
    let to_edge = |(from, to): (DVec3, DVec3)| {
        let along = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
        point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
    };
    edges.map(to_edge).into_iter().fold(f64::INFINITY, f64::min)
}

/// What is wrong with `answer` as the closest point to `point`, if anything.
pub(super) fn judge_nearest(
    candidates: &Candidates,
    resolution: f64,
    point: DVec3,
    answer: SceneNearest,
) -> Option<String> {
    let tolerance = |[a, b, c]: [DVec3; 3]| 4.0 * tolerance(resolution, &[a, b, c, point]);
    let (found, reported, source) = (DVec3::from(answer.point), answer.distance, candidates.source);
    let is_true = |corners| {
        distance(found, corners).max((found.distance(point) - reported).abs()) <= tolerance(corners)
    };
    if answer.triangle >= source.triangle_count() || !is_true(source.corners(answer.triangle)) {
        return Some(format!("{found} is not on triangle {} at a distance of {reported}", answer.triangle));
    }
    let (mut fault, margin) = (None, tolerance(source.corners(answer.triangle)));
    let may_be_nearer =
        |bounds: &Bounds| point.max(bounds.min).min(bounds.max).distance_squared(point) < reported * reported;
    candidates.for_each(may_be_nearer, |triangle, corners| {
        if may_be_nearer(&Bounds::around(corners))
            && distance(point, corners) + tolerance(corners) + margin < reported
        {
            fault = Some(format!(
                "triangle {triangle} is at {}, nearer than {reported}",
                distance(point, corners)
            ));
        }
    });
    fault
}

#[cfg(test)]
mod tests {
    use glam::{Vec3, dvec3, vec3};

    use super::*;
    use crate::files::TriangleMesh;
    use crate::scene::Source;

    fn floors() -> Source {
        let at = |z| [dvec3(0.0, 0.0, z), dvec3(4.0, 0.0, z), dvec3(0.0, 4.0, z)];
        Source::new("floors", TriangleMesh::from_corners([at(3.0), at(7.0)].into_iter()).into(), None)
    }

    #[test]
    fn only_the_closest_hit_passes() {
        let passes = |origin: Vec3, answer: Option<(f64, u64)>| {
            let answer = answer.map(|(t, triangle)| SceneHit { t, triangle, normal: Vec3::Z });
            judge_hit(&Candidates::new(&floors()), 0.0, &Ray::new(origin, Vec3::Z), answer).is_none()
        };
        let (inside, on_edge, outside) = (vec3(1.0, 1.0, 0.0), vec3(2.0, 2.0, 0.0), vec3(2.01, 2.0, 0.0));
        assert!(passes(inside, Some((3.0, 0))) && passes(on_edge, Some((3.0, 0))) && passes(outside, None));
        for wrong in [None, Some((7.0, 1)), Some((3.0, 1)), Some((2.999, 0)), Some((3.0, 2))] {
            assert!(!passes(inside, wrong), "{wrong:?}");
        }
        assert!(!passes(outside, Some((3.0, 0))));
    }

    #[test]
    fn only_the_nearest_point_passes() {
        let passes = |distance, triangle, point| {
            judge_nearest(
                &Candidates::new(&floors()),
                0.0,
                dvec3(1.0, 1.0, 4.0),
                SceneNearest { distance, triangle, point },
            )
            .is_none()
        };
        assert!(passes(1.0, 0, [1.0, 1.0, 3.0]));
        assert!(!passes(3.0, 1, [1.0, 1.0, 7.0]) && !passes(1.0, 1, [1.0, 1.0, 3.0]));
        assert!(!passes(0.5, 0, [1.0, 1.0, 3.0]) && !passes(0.5, 0, [1.0, 1.0, 3.5]));
    }
}
