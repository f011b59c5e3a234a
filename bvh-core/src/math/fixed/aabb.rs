//! An axis-aligned box against a triangle, and a moving one against another.

use fixed::types::I16F16;

use super::algebra::{cross, difference, long_dot, product, wide_bits};
use crate::{
    invariant::Invariant,
    math::{aabb::Aabb, number::each_axis, ray::Ray, triangle::Corners},
};

/// Whether no axis separates the box from the triangle (Akenine-Möller, 2001).
pub(super) fn box_touches(bounds: &Aabb<I16F16>, corners: &Corners<I16F16>) -> bool {
    // Only the part of the box inside the triangle's own matters, and that part is within the limit.
    let around = Aabb::around(*corners);
    let min = each_axis(|axis| bounds.min[axis].max(around.min[axis]));
    let max = each_axis(|axis| bounds.max[axis].min(around.max[axis]));
    if (0..3).any(|axis| min[axis] > max[axis]) {
        return false;
    }
    let [a, b, c] = *corners;
    let normal = cross(difference(b, a), difference(c, a));
    let height = |highest: bool| {
        let corner = each_axis(|axis| if (normal[axis] > 0) == highest { max[axis] } else { min[axis] });
        long_dot(normal, difference(corner, a))
    };
    if height(false) > 0 || height(true) < 0 {
        return false;
    }
    [[a, b], [b, c], [c, a]].iter().all(|&[from, to]| {
        let (edge, low, high) = (difference(to, from), difference(min, from), difference(max, from));
        // Along the cross product of the edge and `axis`, the triangle spans from zero to the normal's component.
        (0..3).all(|axis| {
            let (i, j) = ((axis + 1) % 3, (axis + 2) % 3);
            let (first, second) = (span(edge[i], low[j], high[j]), span(-edge[j], low[i], high[i]));
            first[0] + second[0] <= normal[axis].max(0) && first[1] + second[1] >= normal[axis].min(0)
        })
    })
}

/// The least and the greatest product of `factor` with a value from `low` to `high`.
#[inline(always)]
fn span(factor: i32, low: i32, high: i32) -> [i64; 2] {
    let (min, max) = if factor < 0 { (high, low) } else { (low, high) };
    [product(factor, min), product(factor, max)]
}

/// A time as an exact fraction: a distance below 2³², over a speed from 1 to 2³¹.
#[derive(Clone, Copy)]
struct Time(i64, i64);

impl Time {
    #[inline(always)]
    fn is_after(self, other: Self) -> bool {
        self.0 * other.1 > other.0 * self.1
    }
}

/// When the boxes first touch, rounded down before it is compared with the path's `tmax`.
pub(super) fn box_entry(moving: &Aabb<I16F16>, path: &Ray<I16F16>, target: &Aabb<I16F16>) -> Option<I16F16> {
    let (mut entry, mut exit) = (Time(wide_bits(path.tmin), 1 << 16), Time(u32::MAX.into(), 1));
    for axis in 0..3 {
        let near = wide_bits(target.min[axis]) - wide_bits(moving.max[axis]);
        let far = wide_bits(target.max[axis]) - wide_bits(moving.min[axis]);
        let (enters, leaves) = match wide_bits(path.direction[axis]) {
            0 if near <= 0 && far >= 0 => continue,
            0 => return None,
            speed @ 1.. => (Time(near, speed), Time(far, speed)),
            speed => (Time(-far, -speed), Time(-near, -speed)),
        };
        entry = if enters.is_after(entry) { enters } else { entry };
        exit = if exit.is_after(leaves) { leaves } else { exit };
        if entry.is_after(exit) {
            return None;
        }
    }
    let t = (entry.0 << 16).checked_div_euclid(entry.1).asserted()?;
    Some(I16F16::from_bits(t.try_into().unwrap_or(i32::MAX))).filter(|&t| t <= path.tmax)
}
