//! Q16.16 rays against nodes and triangles, in integers alone.
//!
//! Everything here counts in *bits*, the units of 2⁻¹⁶ that a Q16.16 number is stored in. Vertices are within
//! 2²⁶ bits of zero, so their differences are within 2²⁷; an origin or a direction may be any three `i32`s.

mod rough;
mod slab;
mod triangle;
pub(crate) mod wide;

use core::cmp::Ordering;

use fixed::types::I16F16;

pub(crate) use rough::Rough;

use super::{Crossing, RayMath};
use crate::geometry::{Corners, Ray};

impl RayMath for I16F16 {
    type MeshProbe = slab::Slab<false>;
    type OpenProbe = slab::Slab<true>;
    type PlainProbe = Self::MeshProbe;
    type Line = triangle::Line;

    #[inline(always)]
    fn line(ray: &Ray<Self>) -> Self::Line {
        triangle::Line::new(ray)
    }

    #[inline(always)]
    fn cross(line: &Self::Line, corners: &Corners<Self>, tmin: Self, tmax: Self) -> Option<Crossing<Self>> {
        line.cross(corners).filter(|crossing| tmin <= crossing.t && crossing.t <= tmax)
    }

    #[inline]
    fn break_tie(line: &Self::Line, first: &Corners<Self>, second: &Corners<Self>) -> Ordering {
        line.order(first, second)
    }

    #[inline]
    fn perpendicular(&[a, b, c]: &Corners<Self>) -> [Self; 3] {
        let cross = wide::cross(wide::difference(b, a), wide::difference(c, a));
        wide::each_axis(|axis| Self::from_bits(wide::narrowed(cross)[axis]))
    }

    fn normalize(vector: [Self; 3]) -> [Self; 3] {
        wide::unit(wide::bits(vector))
    }
}
