//! Boxes in registers and in memory, for either scalar.

use core::{
    marker::PhantomData,
    ops::{Add, Sub},
};

use bvh_core::{
    Aabb, Number,
    config::HAS_SIMD,
    simd::{Baseline, baseline},
};
use bytemuck::{Pod, Zeroable, must_cast};
use fearless_simd::{f32x4, i32x4, mask32x4, prelude::*, u32x4};

/// `value * 2^exponent`. The caller sees that it does not overflow.
#[inline(always)]
pub(crate) fn scaled<S: Number>(value: S, exponent: i32) -> S {
    if S::IS_FLOAT {
        return must_cast(must_cast::<S, f32>(value) * f32::from_bits(((127 + exponent) as u32) << 23));
    }
    let bits: i32 = must_cast(value);
    must_cast(if exponent < 0 { bits >> -exponent } else { bits << exponent })
}

/// A sum that may overflow: to infinity, or to the end of the fixed range.
#[inline(always)]
pub(crate) fn sum<S: Number>(a: S, b: S) -> S {
    if S::IS_FLOAT { must_cast(must_cast::<S, f32>(a) + must_cast::<S, f32>(b)) } else { a.saturating_add(b) }
}

/// A difference that may overflow, like [`sum`].
#[inline(always)]
pub(crate) fn difference<S: Number>(a: S, b: S) -> S {
    if S::IS_FLOAT { must_cast(must_cast::<S, f32>(a) - must_cast::<S, f32>(b)) } else { a.saturating_sub(b) }
}

/// Three coordinates, and a fourth lane that nothing depends on.
#[derive(Clone, Copy)]
pub(crate) struct Xyz<S>(u32x4<Baseline>, PhantomData<S>);

macro_rules! lanewise {
    ($($name:ident: $plain:expr, $float:ident, $fixed:ident;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(self, other: Self) -> Self {
            if !HAS_SIMD {
                let ([a, b, c], [x, y, z]) = (self.to_array(), other.to_array());
                Self::new([$plain(a, x), $plain(b, y), $plain(c, z)])
            } else if S::IS_FLOAT {
                Self::of(self.floats().$float(other.floats()).bitcast())
            } else {
                Self::of(self.integers().$fixed(other.integers()).bitcast())
            }
        }
    )*};
}

impl<S: Number> Xyz<S> {
    lanewise! {
        min: S::lesser, min, min;
        max: S::greater, max, max;
        plus: sum, add, saturating_add;
        minus: difference, sub, saturating_sub;
    }

    #[inline(always)]
    fn of(bits: u32x4<Baseline>) -> Self {
        Self(bits, PhantomData)
    }

    /// From the bits of four words.
    #[inline(always)]
    pub(crate) fn load(words: &[u32]) -> Self {
        Self::of(u32x4::from_slice(baseline(), words))
    }

    #[inline(always)]
    pub(crate) fn new([x, y, z]: [S; 3]) -> Self {
        Self::of(u32x4::load_array(baseline(), must_cast([x, y, z, z])))
    }

    #[inline(always)]
    pub(crate) fn splat(value: S) -> Self {
        Self::of(u32x4::splat(baseline(), must_cast(value)))
    }

    #[inline(always)]
    pub(crate) fn to_array(self) -> [S; 3] {
        must_cast([self.0[0], self.0[1], self.0[2]])
    }

    #[inline(always)]
    fn floats(self) -> f32x4<Baseline> {
        self.0.bitcast()
    }

    #[inline(always)]
    fn integers(self) -> i32x4<Baseline> {
        self.0.bitcast()
    }

    #[inline(always)]
    pub(crate) fn scaled(self, exponent: i32) -> Self {
        if HAS_SIMD && S::IS_FLOAT {
            return Self::of((self.floats() * scaled(1.0_f32, exponent)).bitcast());
        }
        let [x, y, z] = self.to_array();
        Self::new([scaled(x, exponent), scaled(y, exponent), scaled(z, exponent)])
    }

    #[inline(always)]
    pub(crate) fn distance(self, other: Self) -> Self {
        self.max(other).minus(self.min(other))
    }

    #[inline(always)]
    pub(crate) fn greatest(self) -> S {
        let [x, y, z] = self.to_array();
        x.greater(y).greater(z)
    }

    #[inline(always)]
    pub(crate) fn least(self) -> S {
        let [x, y, z] = self.to_array();
        x.lesser(y).lesser(z)
    }
}

/// Whether each first is at most its second on every axis; false for NaN.
#[inline(always)]
pub(crate) fn all_in_order<S: Number, const N: usize>(pairs: [[Xyz<S>; 2]; N]) -> bool {
    if !HAS_SIMD {
        let holds = |axis: usize| pairs.iter().all(|[a, b]| a.to_array()[axis % 3] <= b.to_array()[axis % 3]);
        // Levels are wide and flat more often than not, so y is the least likely to decide.
        return holds(0) && holds(2) && holds(1);
    }
    lanes_in_order(pairs) & 7 == 7
}

/// A bit for each lane in which each first is at most its second.
#[inline(always)]
fn lanes_in_order<S: Number, const N: usize>(pairs: [[Xyz<S>; 2]; N]) -> u8 {
    let mut holds = mask32x4::splat(baseline(), true);
    for [a, b] in pairs {
        holds &=
            if S::IS_FLOAT { a.floats().simd_le(b.floats()) } else { a.integers().simd_le(b.integers()) };
    }
    holds.to_bitmask() as u8
}

/// A closed box.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<S> {
    pub(crate) min: Xyz<S>,
    pub(crate) max: Xyz<S>,
}

impl<S: Number> Bounds<S> {
    /// Leaves any box as it is in a union.
    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Self { min: Xyz::splat(S::MAX), max: Xyz::splat(S::MIN) }
    }

    #[inline(always)]
    pub(crate) fn of(aabb: &Aabb<S>) -> Self {
        Packed::of(aabb).get()
    }

    /// From a [`Packed`] box and any word after it: two loads and no shuffle.
    #[inline(always)]
    pub(crate) fn from_words(words: &[u32; 7]) -> Self {
        Self { min: Xyz::load(&words[..4]), max: Xyz::load(&words[3..]) }
    }

    /// Whether it is finite and not inverted.
    #[inline(always)]
    pub(crate) fn is_valid(&self) -> bool {
        let Self { min: greatest, max: least } = Self::empty();
        all_in_order([[least, self.min], [self.min, self.max], [self.max, greatest]])
    }

    #[inline(always)]
    pub(crate) fn equals(&self, other: &Self) -> bool {
        if !HAS_SIMD {
            return self.pack().0.iter().zip(other.pack().0).all(|(&a, b)| a == b);
        }
        let same = |a: Xyz<S>, b: Xyz<S>| a.integers().simd_eq(b.integers());
        (same(self.min, other.min) & same(self.max, other.max)).to_bitmask() & 7 == 7
    }

    #[inline(always)]
    pub(crate) fn to_aabb(self) -> Aabb<S> {
        Aabb::new(self.min.to_array(), self.max.to_array())
    }

    #[inline(always)]
    pub(crate) fn pack(self) -> Packed {
        Packed(must_cast([self.min.to_array(), self.max.to_array()]))
    }

    /// [`Self::pack`], in two stores that overlap.
    #[inline(always)]
    pub(crate) fn store(self, to: &mut Packed) {
        if !HAS_SIMD {
            return *to = self.pack();
        }
        self.min.0.store_slice(&mut to.0[..4]);
        self.min
            .floats()
            .rotate_elements_right::<1>()
            .slide::<3>(self.max.floats())
            .to_bits()
            .store_slice(&mut to.0[2..]);
    }

    #[inline(always)]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        all_in_order([[self.min, other.max], [other.min, self.max]])
    }

    /// A bit for each axis on which the two overlap, and a fourth that means nothing.
    #[inline(always)]
    pub(crate) fn overlapping_axes(&self, other: &Self) -> u8 {
        lanes_in_order([[self.min, other.max], [other.min, self.max]])
    }

    #[inline(always)]
    pub(crate) fn contains(&self, other: &Self) -> bool {
        all_in_order([[self.min, other.min], [other.max, self.max]])
    }

    #[inline(always)]
    pub(crate) fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Wider by `margin` on every side, and still finite.
    #[inline(always)]
    pub(crate) fn grown(&self, margin: S) -> Self {
        let (margin, Self { min: greatest, max: least }) = (Xyz::splat(margin), Self::empty());
        let (min, max) = (self.min.minus(margin), self.max.plus(margin));
        if S::IS_FLOAT { Self { min: min.max(least), max: max.min(greatest) } } else { Self { min, max } }
    }

    /// Narrower by `margin` on every side, which may invert it.
    #[inline(always)]
    pub(crate) fn shrunk(&self, margin: S) -> Self {
        Self { min: self.min.plus(Xyz::splat(margin)), max: self.max.minus(Xyz::splat(margin)) }
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> Xyz<S> {
        self.max.minus(self.min)
    }

    #[inline(always)]
    pub(crate) fn centre(&self) -> Xyz<S> {
        self.min.scaled(-1).plus(self.max.scaled(-1))
    }
}

/// A box in memory: the bits of its minima, then of its maxima.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Packed(pub(crate) [u32; 6]);

impl Packed {
    #[inline(always)]
    pub(crate) fn of<S: Number>(aabb: &Aabb<S>) -> Self {
        Self(must_cast(aabb.corners()))
    }

    /// [`Bounds::overlaps`] for chips with no vectors, which loads only what it compares.
    #[inline(always)]
    pub(crate) fn overlaps_by_axis<S: Number>(&self, other: &Self) -> bool {
        let at_most = |a: u32, b: u32| must_cast::<u32, S>(a) <= must_cast(b);
        let meets = |axis: usize| {
            at_most(self.0[axis], other.0[axis + 3]) && at_most(other.0[axis], self.0[axis + 3])
        };
        meets(0) && meets(2) && meets(1)
    }

    /// Two loads that overlap, and one shuffle.
    #[inline(always)]
    pub(crate) fn get<S: Number>(&self) -> Bounds<S> {
        let [.., d, e, f] = self.0;
        let max = match HAS_SIMD {
            true => Xyz::of(Xyz::<S>::load(&self.0[2..]).floats().rotate_elements_left::<1>().bitcast()),
            false => Xyz::new(must_cast([d, e, f])),
        };
        Bounds { min: Xyz::load(&self.0[..4]), max }
    }
}
