//! Whether a triangle touches a box, another triangle or the inside of some planes.

use super::algebra::{Float, Triple, Wide, edges, triple};
use crate::{
    geometry::{Aabb, Corners},
    number::power_of_two,
};

/// A triangle beside the part of a box that lies in the triangle's own box. The rest cannot touch it, and its
/// size would swamp the rounding.
pub(super) struct Cropped<T> {
    pub(super) corners: [Triple<T>; 3],
    pub(super) min: Triple<T>,
    pub(super) max: Triple<T>,
}

impl<T: Float> Cropped<T> {
    #[inline(always)]
    pub(super) fn new(bounds: &Aabb, corners: [Triple<T>; 3]) -> Self {
        let [a, b, c] = corners;
        let min = a.least(b).least(c).most(Triple::all(a.0[0], bounds.min.to_array()));
        let max = a.most(b).most(c).least(Triple::all(a.0[0], bounds.max.to_array()));
        Self { corners, min, max }
    }

    #[inline(always)]
    pub(super) fn may_touch(&self) -> T::Flags {
        self.min.at_most(self.max)
    }

    #[inline(always)]
    pub(super) fn holds_a_corner(&self) -> T::Flags {
        let Triple([a, b, c]) =
            triple!(at => self.min.at_most(self.corners[at]) & self.corners[at].at_most(self.max));
        a | b | c
    }

    /// Whether the triangle's plane or one of its edges separates them (Akenine-Möller, 2001). Lengths are doubled.
    #[inline(always)]
    pub(super) fn is_separated(&self) -> T::Flags {
        let (centre, half) = (self.min + self.max, self.max - self.min);
        let corners = triple!(at => self.corners[at] + self.corners[at] - centre).0;
        let edges = edges(&corners);
        let normal = edges[0].cross(edges[1]);
        let Triple([a, b, c]) = triple!(at => {
            let (Triple(edge), Triple(on), Triple(off)) = (edges[at], corners[at], corners[(at + 2) % 3]);
            let Triple([x, y, z]) = triple!(axis => {
                let (i, j) = ((axis + 1) % 3, (axis + 2) % 3);
                let (near, far) = (edge[i] * on[j] - edge[j] * on[i], edge[i] * off[j] - edge[j] * off[i]);
                (edge[i].size() * half.0[j] + edge[j].size() * half.0[i]).below(near.least(far).most(-near.most(far)))
            });
            x | y | z
        });
        // The normal is rounded, which must not lift the triangle off a point that lies in it.
        let noise = edges[0].extent() * edges[1].extent() * corners[0].extent();
        let reach = normal.size().dot(half) + noise * noise.constant(power_of_two(-48));
        a | b | c | reach.below(normal.dot(corners[0]).size())
    }
}

pub(super) fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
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
pub(super) fn common_point(
    corners: &[Wide; 3],
    guess: Wide,
    planes: impl Iterator<Item = (Wide, f64)> + Clone,
) -> Option<Wide> {
    let reach = corners[0].size().most(corners[1].size()).most(corners[2].size());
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
            let offset = offset + normal.size().dot(reach) * f64::from(power_of_two(-44));
            let (at_from, at_to) = (normal.dot(from) + offset, normal.dot(to) + offset);
            match (at_from >= 0.0, at_to >= 0.0) {
                (true, true) => {}
                (true, false) => last = (at_from / (at_from - at_to)).least(last),
                (false, true) => first = (at_from / (at_from - at_to)).most(first),
                (false, false) => return None,
            }
        }
        point = (first <= last).then_some(from + (to - from) * ((first + last) * 0.5))?;
    }
    Some(point)
}
