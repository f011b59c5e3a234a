//! Whether a triangle touches a box, another triangle or the inside of some planes.

use glam::Vec3;

use super::{
    algebra::{Float, Triple, Wide, edges, triple},
    number::power_of_two,
};
use crate::math::{aabb::Aabb, shape::Plane, triangle::Corners};

/// A triangle beside the part of a box that lies in the triangle's own box. The rest cannot touch it, and its
/// size would swamp the rounding.
pub(crate) struct Cropped<T> {
    pub(crate) corners: [Triple<T>; 3],
    pub(crate) min: Triple<T>,
    pub(crate) max: Triple<T>,
}

impl<T: Float> Cropped<T> {
    #[inline(always)]
    pub(crate) fn new(bounds: &Aabb, corners: [Triple<T>; 3]) -> Self {
        let [a, b, c] = corners;
        let min = a.fast_min(b).fast_min(c).fast_max(Triple::all(a.0[0], bounds.min.to_array()));
        let max = a.fast_max(b).fast_max(c).fast_min(Triple::all(a.0[0], bounds.max.to_array()));
        Self { corners, min, max }
    }

    #[inline(always)]
    pub(crate) fn may_touch(&self) -> T::Flags {
        self.min.at_most(self.max)
    }

    #[inline(always)]
    pub(crate) fn holds_a_corner(&self) -> T::Flags {
        let Triple([a, b, c]) =
            triple!(at => self.min.at_most(self.corners[at]) & self.corners[at].at_most(self.max));
        a | b | c
    }

    /// Whether the triangle's plane or one of its edges separates them (Akenine-Möller, 2001). Lengths are doubled.
    #[inline(always)]
    pub(crate) fn is_separated(&self) -> T::Flags {
        let (centre, half) = (self.min + self.max, self.max - self.min);
        let corners = triple!(at => self.corners[at] + self.corners[at] - centre).0;
        let edges = edges(&corners);
        let normal = edges[0].cross(edges[1]);
        let Triple([a, b, c]) = triple!(at => {
            let (Triple(edge), Triple(on), Triple(off)) = (edges[at], corners[at], corners[(at + 2) % 3]);
            let Triple([x, y, z]) = triple!(axis => {
                let (i, j) = ((axis + 1) % 3, (axis + 2) % 3);
                let (near, far) = (edge[i] * on[j] - edge[j] * on[i], edge[i] * off[j] - edge[j] * off[i]);
                (edge[i].abs() * half.0[j] + edge[j].abs() * half.0[i]).below(near.fast_min(far).fast_max(-near.fast_max(far)))
            });
            x | y | z
        });
        // The normal is rounded, which must not lift the triangle off a point that lies in it.
        let noise = edges[0].extent() * edges[1].extent() * corners[0].extent();
        let reach = normal.abs().dot(half) + noise * noise.constant(power_of_two(-48));
        a | b | c | reach.below(normal.dot(corners[0]).abs())
    }
}

pub(crate) fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
    let cropped = Cropped::new(bounds, triple!(at => Triple(corners[at])).0);
    cropped.may_touch()
        && (cropped.holds_a_corner()
            || !Cropped::new(bounds, triple!(at => Wide::new(corners[at])).0).is_separated())
}

/// By separating axes. Those across the world's axes settle triangles that share a plane or have no area.
pub(crate) fn triangles_touch(first: &Corners<f32>, second: &Corners<f32>) -> bool {
    if !Aabb::around(*first).overlaps(&Aabb::around(*second)) {
        return false;
    }
    let origin = Wide::new(first[0]);
    let (first, second) = (origin.relative(first), origin.relative(second));
    let separates = |axis: Wide| {
        let (a, b) = (axis.shadow(&first), axis.shadow(&second));
        a[1] < b[0] || b[1] < a[0]
    };
    let across = |a: &[Wide; 3], b: &[Wide; 3]| a.iter().any(|a| b.iter().any(|b| separates(a.cross(*b))));
    let (a, b) = (edges(&first), edges(&second));
    !(separates(a[0].cross(a[1]))
        || separates(b[0].cross(b[1]))
        || across(&a, &b)
        || across(&a, &Wide::AXES)
        || across(&b, &Wide::AXES))
}

/// A point of a triangle with `normal · p + offset >= 0` for all `planes`: `guess`, which is on the triangle, if
/// that will do. If a plane cuts the point off, any that is left can be found on that plane (Seidel, 1991).
pub(crate) fn common_point(
    corners: &[Wide; 3],
    guess: Wide,
    planes: impl Iterator<Item = (Wide, f64)> + Clone,
) -> Option<Wide> {
    let reach = corners[0].abs().fast_max(corners[1].abs()).fast_max(corners[2].abs());
    let mut point = guess;
    for (earlier, (normal, offset)) in planes.clone().enumerate() {
        if normal.dot(point) + offset >= 0.0 {
            continue;
        }
        let heights = corners.map(|corner| normal.dot(corner) + offset);
        let mut crossings = (0..3_usize).filter_map(|side| {
            let (i, j) = (side % 3, (side + 1) % 3);
            let share = ((heights[i] >= 0.0) != (heights[j] >= 0.0))
                .then(|| heights[i] / (heights[i] - heights[j]))?;
            Some(corners[i] + (corners[j] - corners[i]) * share)
        });
        let (Some(from), Some(to)) = (crossings.next(), crossings.next()) else {
            (heights[0] >= 0.0).then_some(())?;
            continue;
        };
        let (mut first, mut last) = (0.0, 1.0);
        for (normal, offset) in planes.clone().take(earlier) {
            // The crossings are rounded, and may lie in this plane too.
            let offset = offset + normal.abs().dot(reach) * f64::from(power_of_two(-44));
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
pub(crate) fn may_hold_box(planes: &[Plane], bounds: &Aabb) -> bool {
    planes.iter().all(|plane| {
        let inmost = Vec3::select(plane.normal.cmplt(Vec3::ZERO), bounds.min, bounds.max);
        Wide::new(plane.normal).dot(Wide::new(inmost)) + f64::from(plane.offset) >= 0.0
    })
}

/// Whether a point of the triangle is inside all planes.
pub(crate) fn hold_triangle(planes: &[Plane], corners: &Corners<f32>) -> bool {
    let corners = corners.map(Wide::new);
    let planes = planes.iter().map(|plane| (Wide::new(plane.normal), f64::from(plane.offset)));
    common_point(&corners, corners[0], planes).is_some()
}
