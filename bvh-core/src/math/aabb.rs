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
        in_order(|axis| [[S::MIN, min[axis]], [min[axis], max[axis]], [max[axis], S::MAX]])
    }

    /// Whether the boxes share a point.
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        let ([min, max], [other_min, other_max]) = (self.corners(), other.corners());
        in_order(|axis| [[min[axis], other_max[axis]], [other_min[axis], max[axis]]])
    }

    /// Whether all of `other` is inside.
    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        let ([min, max], [other_min, other_max]) = (self.corners(), other.corners());
        in_order(|axis| [[min[axis], other_min[axis]], [other_max[axis], max[axis]]])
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

/// Whether, on every axis, the first of each of `pairs` is at most the second; false for NaN.
#[inline(always)]
fn in_order<S: Number, const N: usize>(pairs: impl Fn(usize) -> [[S; 2]; N]) -> bool {
    if HAS_SIMD {
        let holds = |axis| pairs(axis).iter().fold(true, |all, [a, b]| all & (a <= b));
        return holds(0) & holds(1) & holds(2);
    }
    // Leaves early. Game levels tend to be wide and flat, so y is the least likely to decide.
    let holds = |axis| pairs(axis).iter().all(|[a, b]| a <= b);
    holds(0) && holds(2) && holds(1)
}
