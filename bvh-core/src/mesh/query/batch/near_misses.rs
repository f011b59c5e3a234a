//! Recording near misses for a batch. The vector kernels look as far from each ray as any of them needs, and what they find is
//! then judged by that ray's own reach.

use crate::{
    invariant::Invariant,
    math::{
        Number, Ray,
        float::{NearMisses, power_of_two},
    },
    mesh::{query::simd_leaf::record_near_misses, triangles::Triangles},
    node::{Grid, Leaf},
};

/// A reach of more cells than this would slow all the other rays down.
const MAX_CELLS: f32 = 64.0;

/// It costs nothing unless it `RECORDS`.
pub(super) struct BatchRecorder<'a, const RECORDS: bool> {
    /// One for each ray, or none.
    pub(super) each: &'a mut [NearMisses],
    /// The longest reach of any, along any axis.
    reach: f32,
}

impl<'a, const RECORDS: bool> BatchRecorder<'a, RECORDS> {
    /// `None` if the rays are better traced one at a time.
    #[inline]
    pub(super) fn new(each: &'a mut [NearMisses], grid: &Grid) -> Option<Self> {
        let longest =
            |all: [f32; 4], one: &NearMisses| core::array::from_fn(|axis| all[axis].greater(one.reach[axis]));
        let [x, y, z, _] = each.iter().fold([0.0; 4], longest);
        let reach = x.greater(y).greater(z);
        (reach <= MAX_CELLS * power_of_two(grid.coarsest_exponent())).then_some(Self { each, reach })
    }

    #[inline(always)]
    pub(super) fn reach(&self) -> f32 {
        // Adding this zero changes no number, so the compiler leaves it out.
        if RECORDS { self.reach } else { -0.0 }
    }

    /// The reach across any ray, whose slopes are at most one.
    #[inline(always)]
    pub(super) fn width(&self) -> f32 {
        2.0 * self.reach()
    }

    /// Those of the rays from `start` on.
    #[inline(always)]
    pub(super) fn from(&mut self, start: usize) -> BatchRecorder<'_, RECORDS> {
        BatchRecorder { each: self.each.get_mut(start..).unwrap_or_default(), reach: self.reach }
    }

    /// Records which of some `lanes` of `leaf` are near misses of the ray `at` a position of `rays`.
    #[cold]
    #[inline(never)]
    pub(super) fn record(
        &mut self,
        rays: &[Ray],
        at: usize,
        triangles: &Triangles<'_>,
        leaf: Leaf,
        lanes: u32,
    ) {
        if let Some((ray, mut near_misses)) = rays.get(at).zip(self.each.get_mut(at)).asserted() {
            record_near_misses(triangles, leaf, lanes, ray, &mut near_misses);
        }
    }
}
