//! A moving sphere against a triangle: its face, then its edges as cylinders and its corners as spheres.
//!
//! Each time is a quotient of exact terms that are all positive, so it is right to one part in 2²⁷.

use fixed::types::I16F16;

use super::{
    algebra::{
        bits, cross, dot, edge_cross, edge_dot, long_dot, narrowed, product, wide_bits, wide_dot, widened,
    },
    closest::{PointTriangle, point_before},
    soft_float::{SoftFloat, unit},
};
use crate::math::{
    aabb::Aabb, contact::Contact, geometry::Geometry, number::each_axis, shape::Sphere, triangle::Corners,
};

/// A time's relative error is below 2 to the minus this.
const TRUSTED_BITS: i32 = 27;
/// Times are rounded from this many more bits than they are reported in.
const GUARD_BITS: i32 = 24;

struct SphereTriangle {
    pair: PointTriangle,
    direction: [i32; 3],
    squared_radius: i128,
}

/// How the sphere meets the triangle's plane.
enum Face {
    /// It starts within its radius of the plane.
    Near,
    /// Inside the triangle, at this time.
    Touched(SoftFloat),
    /// Outside the triangle.
    Passed,
}

/// The first contact, whose `t` is rounded down before it is compared with `tmax`.
pub(super) fn first_contact(
    sphere: &Sphere<I16F16>,
    direction: [i32; 3],
    tmax: I16F16,
    corners: &Corners<I16F16>,
) -> Option<Contact<I16F16>> {
    let around = Aabb::around(*corners);
    let may_overlap = |axis: usize| {
        let travel = match tmax.to_bits().checked_add(1) {
            Some(time) => product(time, direction[axis]) >> 16,
            None => i64::from(direction[axis]) << 32,
        };
        let [min, max, centre, radius] =
            [around.min[axis], around.max[axis], sphere.centre[axis], sphere.radius];
        let (centre, radius) = (wide_bits(centre), wide_bits(radius));
        wide_bits(min) - centre - radius <= travel.max(0) && wide_bits(max) - centre + radius >= travel.min(0)
    };
    (may_overlap(0) && may_overlap(2) && may_overlap(1)).then_some(())?;
    let squared_radius = product(sphere.radius.to_bits(), sphere.radius.to_bits()).into();
    let pair = PointTriangle::new(widened(bits(sphere.centre)), corners);
    let test = SphereTriangle { pair, direction, squared_radius };
    let time = test.time_of_impact(tmax)?;
    let t = Some(rounded(time)).filter(|&t| t <= tmax)?;
    Some(test.contact_at(sphere, time, t, corners))
}

impl SphereTriangle {
    #[inline(never)]
    fn contact_at(
        &self,
        sphere: &Sphere<I16F16>,
        time: SoftFloat,
        t: I16F16,
        corners: &Corners<I16F16>,
    ) -> Contact<I16F16> {
        let start = widened(bits(sphere.centre));
        let centre = each_axis(|axis| start[axis] + time.long_multiple(self.direction[axis].into()));
        let pair = PointTriangle::new(centre, corners);
        let closest = pair.closest();
        let away = if closest.is_over_face { pair.facing(pair.height()) } else { narrowed(closest.offset) };
        // A centre on the triangle is pushed back the way it came.
        let back = self.pair.facing(if long_dot(self.pair.normal, self.direction) > 0 { -1 } else { 1 });
        let is_point = sphere.radius == I16F16::ZERO;
        let normal = match [away, back].into_iter().skip(is_point.into()).find(|vector| *vector != [0; 3]) {
            Some(vector) => unit(vector),
            None => unit(self.direction).map(I16F16::wrapping_neg),
        };
        let starts_in_contact = time.is_zero();
        let distance = if starts_in_contact { I16F16::from_squared(closest.squared) } else { sphere.radius };
        let point = point_before(centre, closest.offset);
        Contact { t, triangle: 0, point, normal, depth: sphere.radius - distance, starts_in_contact }
    }

    /// The time of first contact, which may be after `tmax`. It is zero only if the two touch from the start.
    #[inline(never)]
    fn time_of_impact(&self, tmax: I16F16) -> Option<SoftFloat> {
        match self.at_face(tmax)? {
            Face::Touched(time) => return Some(time),
            Face::Near if i128::from(self.pair.closest().squared) <= self.squared_radius => {
                return Some(SoftFloat::of(0));
            }
            Face::Near | Face::Passed => {}
        }
        let mut first = None;
        for (edge, offset) in self.pair.sides() {
            let times = [first, self.time_at_edge(edge, &offset), self.time_at_corner(&offset)];
            first = times.into_iter().flatten().min();
        }
        first
    }

    /// `None` if the sphere does not reach the triangle's plane by `tmax`.
    #[inline(never)]
    fn at_face(&self, tmax: I16F16) -> Option<Face> {
        let normal = &self.pair.normal;
        let (height, area) = (self.pair.height(), wide_dot(normal, normal));
        let gap = SoftFloat::excess([height, height], [self.squared_radius, area]);
        let Some(gap) = gap.filter(|gap| !gap.is_zero()) else { return Some(Face::Near) };
        let speed =
            Some(long_dot(*normal, self.direction)).filter(|speed| speed.signum() == -height.signum())?;
        let radius = SoftFloat::of(self.squared_radius).times(SoftFloat::of(area)).sqrt();
        let time = gap.over(SoftFloat::of(height).plus(radius).times(SoftFloat::of(speed)));
        (rounded(time) <= tmax).then_some(())?;
        let is_inside = |(edge, offset)| {
            let start = self.pair.inward(edge, &offset);
            is_not_negative(start, self.pair.inward(edge, &widened(self.direction)), time)
        };
        Some(if self.pair.sides().all(is_inside) { Face::Touched(time) } else { Face::Passed })
    }

    #[inline(never)]
    fn time_at_edge(&self, &edge: &[i32; 3], offset: &[i64; 3]) -> Option<SoftFloat> {
        let length = i128::from(dot(edge, edge));
        let time =
            entry(&edge_cross(&edge, offset), &cross(edge, self.direction), self.squared_radius * length)?;
        let (along, rate) = (edge_dot(edge, *offset).into(), dot(edge, self.direction).into());
        (is_not_negative(along, rate, time) && is_not_negative(length - along, -rate, time)).then_some(time)
    }

    #[inline(never)]
    fn time_at_corner(&self, offset: &[i64; 3]) -> Option<SoftFloat> {
        entry(offset, &widened(self.direction), self.squared_radius)
    }
}

/// When the square of `start + t * rate` comes down to `limit` from above.
#[inline(never)]
fn entry(start: &[i64; 3], rate: &[i64; 3], limit: i128) -> Option<SoftFloat> {
    let approach = Some(wide_dot(start, rate)).filter(|&approach| approach < 0)?;
    let gap = Some(wide_dot(start, start) - limit).filter(|&gap| gap > 0)?;
    let discriminant = SoftFloat::excess([approach, approach], [wide_dot(rate, rate), gap])?;
    Some(SoftFloat::of(gap).over(SoftFloat::of(approach).plus(discriminant.sqrt())))
}

/// Whether `start + time * rate` may be zero or more, given the error of `time`. So nothing slips between a face, an edge
/// and a corner.
#[inline(never)]
fn is_not_negative(start: i128, rate: i128, time: SoftFloat) -> bool {
    let (base, change) = (SoftFloat::of(start), SoftFloat::of(rate).times(time));
    let (gain, loss) = match (start < 0, rate < 0) {
        (false, false) => return true,
        (true, true) => return false,
        (false, true) => (base, change),
        (true, false) => (change, base),
    };
    gain.plus(gain.shifted(-TRUSTED_BITS)) >= loss
}

/// Rounds down, unless the time is within its own error of the next bit. It is never half a bit late.
fn rounded(time: SoftFloat) -> I16F16 {
    let fine = time.shifted(16 + GUARD_BITS).floor();
    let error = fine >> TRUSTED_BITS;
    let bits = (fine - error + (2 * error + 1).min(1 << (GUARD_BITS - 1))) >> GUARD_BITS;
    I16F16::from_bits(bits.try_into().unwrap_or(i32::MAX))
}
