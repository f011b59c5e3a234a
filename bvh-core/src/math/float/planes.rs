//! The inside of some planes against a box or a triangle, in `f64`.

use glam::Vec3;

use super::{
    algebra::{Float, Triple64},
    number::power_of_two,
};
use crate::math::{aabb::Aabb, shape::Plane, triangle::Corners};

/// A point of a triangle with `normal · p + offset >= 0` for all `planes`: `guess`, which is on the triangle, if that will
/// do.
///
/// This is Seidel's incremental linear programming (1991). If a plane excludes the point so far, and any point satisfies it
/// and the earlier ones, then so does a point on the segment where that plane crosses the triangle.
pub(crate) fn common_point(
    corners: &[Triple64; 3],
    guess: Triple64,
    planes: impl Iterator<Item = (Triple64, f64)> + Clone,
) -> Option<Triple64> {
    let magnitude = corners[0].abs().fast_max(corners[1].abs()).fast_max(corners[2].abs());
    let mut point = guess;
    for (earlier, (normal, offset)) in planes.clone().enumerate() {
        if normal.dot(point) + offset >= 0.0 {
            continue;
        }
        let heights = corners.map(|corner| normal.dot(corner) + offset);
        let mut crossings = (0..3_usize).filter_map(|side| {
            let (i, j) = (side % 3, (side + 1) % 3);
            let fraction = ((heights[i] >= 0.0) != (heights[j] >= 0.0))
                .then(|| heights[i] / (heights[i] - heights[j]))?;
            Some(corners[i] + (corners[j] - corners[i]) * fraction)
        });
        let (Some(from), Some(to)) = (crossings.next(), crossings.next()) else {
            (heights[0] >= 0.0).then_some(())?;
            continue;
        };
        let (mut first, mut last) = (0.0, 1.0);
        for (normal, offset) in planes.clone().take(earlier) {
            // The crossings are rounded, and may lie in this plane too.
            let offset = offset + normal.abs().dot(magnitude) * f64::from(power_of_two(-44));
            let (at_from, at_to) = (normal.dot(from) + offset, normal.dot(to) + offset);
            match (at_from >= 0.0, at_to >= 0.0) {
                (true, true) => {}
                (true, false) => last = (at_from / (at_from - at_to)).fast_min(last),
                (false, true) => first = (at_from / (at_from - at_to)).fast_max(first),
                (false, false) => return None,
            }
        }
        point = (first <= last).then_some(from + (to - from) * ((first + last) * 0.5))?;
    }
    Some(point)
}

/// Whether no one plane has all of `bounds` outside it.
pub(crate) fn planes_may_touch_box(planes: &[Plane], bounds: &Aabb) -> bool {
    planes.iter().all(|plane| {
        let inmost = Vec3::select(plane.normal.cmplt(Vec3::ZERO), bounds.min, bounds.max);
        Triple64::new(plane.normal).dot(Triple64::new(inmost)) + f64::from(plane.offset) >= 0.0
    })
}

/// Whether a point of the triangle is inside all planes.
pub(crate) fn planes_touch_triangle(planes: &[Plane], corners: &Corners<f32>) -> bool {
    let corners = corners.map(Triple64::new);
    let planes = planes.iter().map(|plane| (Triple64::new(plane.normal), f64::from(plane.offset)));
    common_point(&corners, corners[0], planes).is_some()
}
