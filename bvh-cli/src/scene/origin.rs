//! Where the library's zero lies in a file's coordinates.
//!
//! At survey coordinates an `f32` has steps of half a metre, and Q16.16 no value at all. So the command subtracts an
//! origin in double precision on the way in, and adds it on the way out.

use bvh_core::{I16F16, Number};
use glam::DVec3;

use super::Coordinate;
use crate::files::Bounds;

/// How many triangles are sampled to choose an origin.
pub(super) const SAMPLES: u64 = 1024;

/// Whether something of this `size` loses precision that matters at `distance` from zero: the distance is over four
/// times the size, and leaves fewer than 12 of an `f32`'s 24 bits to resolve a length of `min(size, 1)`.
pub(super) fn is_far(distance: f64, size: f64) -> bool {
    distance > 4.0 * size && distance > 4096.0 * size.min(1.0)
}

/// A point with short decimal coordinates near the median of `points`, ignoring outliers; zero if they are near that.
pub(super) fn robust_centre(points: &[DVec3]) -> DVec3 {
    let Some(&first) = points.first() else { return DVec3::ZERO };
    let median = |of: &dyn Fn(DVec3) -> f64| {
        let mut values: Vec<f64> = points.iter().copied().map(of).collect();
        *values.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1
    };
    let distance = |a: DVec3, b: DVec3| (a - b).abs().max_element();
    // With several clusters, the per-axis medians may lie in none of them, so take the point nearest to the medians.
    let medians = DVec3::from([0, 1, 2].map(|axis| median(&|point| point[axis])));
    let centre =
        points.iter().fold(first, |a, &b| if distance(b, medians) < distance(a, medians) { b } else { a });
    let whole = Bounds::around(points.iter().copied()).size();
    // Points that coincide say nothing of the size.
    let size = (4.0 * median(&|point| distance(point, centre))).max(whole.min(1.0)).min(whole);
    if is_far(distance(centre, DVec3::ZERO), size) { round(centre, size) } else { DVec3::ZERO }
}

/// A round point from which Q16.16 reaches all of `bounds`, if there is one; zero if that will do.
pub(super) fn within_fixed_reach(bounds: &Bounds) -> Option<DVec3> {
    let limit = I16F16::LIMIT.to_f64();
    // Whole numbers, so that coordinates round to the same 65536ths as they would without it.
    let tolerance = (limit - bounds.size() / 2.0).min(bounds.size().max(1.0));
    let middle = round(bounds.min.midpoint(bounds.max), tolerance).round();
    let reaches = |origin: &DVec3| {
        I16F16::nearest(Bounds { min: bounds.min - origin, max: bounds.max - origin }.max_abs())
            .is_within_limit()
    };
    [DVec3::ZERO, middle].into_iter().find(reaches)
}

/// On each axis, the number with the fewest decimal digits that is within `tolerance`.
fn round(point: DVec3, tolerance: f64) -> DVec3 {
    point.map(|value| {
        let with_digits = |digits: usize| format!("{value:.digits$e}").parse().ok();
        let mut candidates = [0.0].into_iter().chain((0..16).filter_map(with_digits));
        candidates.find(|candidate| (candidate - value).abs() <= tolerance).unwrap_or(value)
    })
}

/// A point as options take it.
pub(crate) fn show_point(point: DVec3) -> String {
    format!("{},{},{}", point.x, point.y, point.z)
}
