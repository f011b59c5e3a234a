//! An axis-aligned box against a triangle, and a moving one against another.

use super::{
    algebra::{Float, Triple, Triple64, edges, triple},
    number::power_of_two,
    sweep::clip_to_slab,
};
use crate::math::{aabb::Aabb, ray::Ray, triangle::Corners};

/// A triangle, and a box that is clipped to the triangle's own box. The rest of the box cannot touch it, and if that is
/// huge, its rounding error would swamp the test.
pub(crate) struct AabbTriangle<T> {
    pub(crate) corners: [Triple<T>; 3],
    pub(crate) min: Triple<T>,
    pub(crate) max: Triple<T>,
}

impl<T: Float> AabbTriangle<T> {
    #[inline(always)]
    pub(crate) fn new(bounds: &Aabb, corners: [Triple<T>; 3]) -> Self {
        let [a, b, c] = corners;
        let min = a.fast_min(b).fast_min(c).fast_max(Triple::splat(a.0[0], bounds.min.to_array()));
        let max = a.fast_max(b).fast_max(c).fast_min(Triple::splat(a.0[0], bounds.max.to_array()));
        Self { corners, min, max }
    }

    #[inline(always)]
    pub(crate) fn may_touch(&self) -> T::Mask {
        self.min.at_most(self.max)
    }

    #[inline(always)]
    pub(crate) fn holds_a_corner(&self) -> T::Mask {
        let Triple([a, b, c]) =
            triple!(at => self.min.at_most(self.corners[at]) & self.corners[at].at_most(self.max));
        a | b | c
    }

    /// Whether the triangle's plane or one of its edges separates them (Akenine-Möller, 2001). Lengths are doubled.
    #[inline(always)]
    pub(crate) fn is_separated(&self) -> T::Mask {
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
        let noise = edges[0].max_abs() * edges[1].max_abs() * corners[0].max_abs();
        let radius = normal.abs().dot(half) + noise * noise.constant(power_of_two(-48));
        a | b | c | radius.below(normal.dot(corners[0]).abs())
    }
}

pub(crate) fn box_touches(bounds: &Aabb, corners: &Corners<f32>) -> bool {
    let pair = AabbTriangle::new(bounds, triple!(at => Triple(corners[at])).0);
    pair.may_touch()
        && (pair.holds_a_corner()
            || !AabbTriangle::new(bounds, triple!(at => Triple64::new(corners[at])).0).is_separated())
}

/// When a moving box first touches another: the slab test.
#[inline]
pub(super) fn box_entry(moving: &Aabb, path: &Ray, target: &Aabb) -> Option<f32> {
    let Triple(min) = Triple64::new(target.min) - Triple64::new(moving.max);
    let Triple(max) = Triple64::new(target.max) - Triple64::new(moving.min);
    let mut times = [f64::NEG_INFINITY, f64::INFINITY];
    for ((min, max), speed) in min.into_iter().zip(max).zip(Triple64::new(path.direction).0) {
        times = clip_to_slab(times, [min, max], speed)?;
    }
    let [first, last] = times;
    let t = (first as f32).fast_max(path.tmin);
    (first <= last && t <= (last as f32).fast_min(path.tmax)).then_some(t)
}
