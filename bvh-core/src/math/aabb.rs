//! Axis-aligned boxes.

use core::array::from_fn;

use super::number::Number;
use crate::config::HAS_SIMD;

/// An axis-aligned box. It is closed: boxes that touch overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Aabb<S: Number = f32> {
    /// The least corner.
    pub min: S::Vector,
    /// The greatest corner.
    pub max: S::Vector,
}

impl<S: Number> Aabb<S> {
    /// The box from `min` to `max`.
    #[inline(always)]
    pub fn new<P: Into<[S; 3]>>(min: P, max: P) -> Self {
        Self { min: min.into().into(), max: max.into().into() }
    }

    /// The box that holds nothing, and leaves any box as it is in a [`union`](Self::union). It is not valid.
    #[inline(always)]
    pub fn empty() -> Self {
        Self::new([S::MAX; 3], [S::MIN; 3])
    }

    /// The least box that holds all `points`.
    #[inline(always)]
    pub fn around<P: Into<[S; 3]>>(points: impl IntoIterator<Item = P>) -> Self {
        points
            .into_iter()
            .map(P::into)
            .fold(Self::empty(), |bounds, point| bounds.union(&Self::new(point, point)))
    }

    /// The least and the greatest corner, as arrays.
    #[inline(always)]
    pub fn corners(&self) -> [[S; 3]; 2] {
        [self.min.into(), self.max.into()]
    }

    /// Whether every coordinate is finite and no minimum is above its maximum.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        let [min, max] = self.corners();
        every_axis(|axis| (S::MIN <= min[axis]) & (min[axis] <= max[axis]) & (max[axis] <= S::MAX))
    }

    /// Whether the boxes share a point.
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        let ([min, max], [other_min, other_max]) = (self.corners(), other.corners());
        // With software floats `<=` is cheaper on some chips and `>=` on others, so there is one of each.
        every_axis(|axis| (min[axis] <= other_max[axis]) & (max[axis] >= other_min[axis]))
    }

    /// Whether all of `other` is inside.
    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        let ([min, max], [other_min, other_max]) = (self.corners(), other.corners());
        every_axis(|axis| (min[axis] <= other_min[axis]) & (max[axis] >= other_max[axis]))
    }

    /// Its longest side, held to [`Number::MAX`].
    pub(crate) fn longest_side(&self) -> S {
        let [min, max] = self.corners();
        (0..3).fold(S::ZERO, |longest, axis| longest.greater(max[axis].saturating_sub(min[axis])))
    }

    /// The same box, larger by `margin` on every side and still finite.
    #[inline]
    pub(crate) fn grown(&self, margin: S) -> Self {
        let [min, max] = self.corners();
        Self::new::<[S; 3]>(
            from_fn(|axis| min[axis].saturating_sub(margin)),
            from_fn(|axis| max[axis].saturating_add(margin)),
        )
    }

    /// The least box that holds both.
    #[inline(always)]
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        let ([min, max], [other_min, other_max]) = (self.corners(), other.corners());
        Self::new::<[S; 3]>(
            from_fn(|axis| min[axis].lesser(other_min[axis])),
            from_fn(|axis| max[axis].greater(other_max[axis])),
        )
    }

    /// The point of the box that is closest to `point`.
    #[inline(always)]
    pub fn clamp(&self, point: impl Into<[S; 3]>) -> [S; 3] {
        let ([min, max], point) = (self.corners(), point.into());
        from_fn(|axis| point[axis].greater(min[axis]).lesser(max[axis]))
    }

    /// What two boxes that overlap have in common.
    #[inline(always)]
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        Self::new(other.clamp(self.min.into()), other.clamp(self.max.into()))
    }
}

/// Whether `holds` is true of x, y and z.
#[inline(always)]
fn every_axis(holds: impl Fn(usize) -> bool) -> bool {
    if HAS_SIMD {
        return holds(0) & holds(1) & holds(2);
    }
    // Leaves early. Game levels tend to be wide and flat, so y is the least likely to decide.
    holds(0) && holds(2) && holds(1)
}
