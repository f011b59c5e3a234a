//! The shapes that sweeps take.

use glam::Vec3;

use super::{
    aabb::Aabb,
    contact::Contact,
    float::{CapsuleTriangle, Cuboid, SweepTest},
    geometry::Geometry,
    number::Number,
    shape::{Capsule, OrientedBox, Sphere},
    triangle::Corners,
};

/// A shape that can be swept against triangles: a [`Sphere`], and in `f32` also a [`Capsule`], an [`Aabb`] or an
/// [`OrientedBox`].
pub trait Sweep<S: Number = f32>: SealedSweep<S> {}

impl<S: Number, B: SealedSweep<S>> Sweep<S> for B {}

/// What walks need of a [`Sweep`], which it seals.
pub trait SealedSweep<S: Number> {
    /// Whether it has edges of its own. It can then meet a triangle's edge with that triangle's normal, though it lies over
    /// the neighbouring triangle.
    const HAS_EDGES: bool = false;

    /// Whether it fills its bounding ball, so that it penetrates most the triangle that is nearest to its centre.
    const IS_SPHERE: bool = false;

    /// The centre, the half extent of a bounding box and the radius of a bounding ball; `None` if the shape is not valid.
    /// They may be too small by their own rounding.
    fn bounding_volumes(&self) -> Option<([S; 3], [S; 3], S)>;

    /// How far it must go along the unit `normal` to be wholly beyond `point`.
    fn penetration(&self, normal: [S; 3], point: [S; 3]) -> S;

    /// Its farthest point against the unit `normal`. If that is a whole edge or face, the middle of it.
    fn support_point(&self, normal: [S; 3]) -> [S; 3];

    /// Up to this penetration, a contact's is the shortest way out of its triangle.
    fn max_exact_penetration(&self) -> S {
        S::MAX
    }

    /// As [`Geometry::sweep_sphere`].
    fn contact(&self, direction: [S; 3], tmax: S, corners: &Corners<S>) -> Option<Contact<S>>;
}

/// How far `to` lies beyond `from` along the unit `normal`.
#[inline(never)]
pub(crate) fn height<S: Geometry>(normal: &[S; 3], from: &[S; 3], to: &[S; 3]) -> S {
    let term = |axis: usize| S::product(normal[axis], to[axis].saturating_sub(from[axis]));
    (0..3).fold(S::ZERO, |sum, axis| sum.saturating_add(term(axis)))
}

impl<S: Geometry> SealedSweep<S> for Sphere<S> {
    const IS_SPHERE: bool = true;

    #[inline]
    fn bounding_volumes(&self) -> Option<([S; 3], [S; 3], S)> {
        (self.is_valid() && self.radius.is_finite())
            .then(|| (self.centre.into(), [self.radius; 3], self.radius))
    }

    #[inline]
    fn penetration(&self, normal: [S; 3], point: [S; 3]) -> S {
        self.radius.saturating_add(height(&normal, &self.centre.into(), &point))
    }

    #[inline]
    fn support_point(&self, normal: [S; 3]) -> [S; 3] {
        let centre: [S; 3] = self.centre.into();
        core::array::from_fn(|axis| centre[axis].saturating_sub(S::product(normal[axis], self.radius)))
    }

    #[inline]
    fn contact(&self, direction: [S; 3], tmax: S, corners: &Corners<S>) -> Option<Contact<S>> {
        S::sweep_sphere(self, direction, tmax, corners)
    }
}

fn length(vector: Vec3) -> f32 {
    f32::from_squared(f32::squared_distance(vector.into(), [0.0; 3]))
}

impl SealedSweep<f32> for Capsule {
    fn bounding_volumes(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        let (centre, half_extent) = Aabb::around(self.ends).centre_and_half_extent();
        let half_extent = Vec3::from(half_extent);
        let is_valid = self.is_valid() && self.radius.is_finite();
        is_valid.then(|| (centre, (half_extent + self.radius).into(), length(half_extent) + self.radius))
    }

    fn penetration(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        let [a, b] = self.ends.map(|end| Sphere::new(end, self.radius).penetration(normal, point));
        a.greater(b)
    }

    fn support_point(&self, normal: [f32; 3]) -> [f32; 3] {
        let ([a, b], normal) = (self.ends, Vec3::from(normal));
        let is_parallel = (b - a).dot(normal).abs() <= length(b - a) * f32::FLAT;
        let lowest = if is_parallel {
            a.midpoint(b)
        } else if (b - a).dot(normal) > 0.0 {
            a
        } else {
            b
        };
        (lowest - normal * self.radius).into()
    }

    fn max_exact_penetration(&self) -> f32 {
        self.radius
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        CapsuleTriangle::new(self, corners).contact(direction, tmax)
    }
}

/// A box, from its [`SealedSweep::bounding_volumes`] and the function that makes a [`Cuboid`] of it.
macro_rules! box_sweep {
    ($shape:ty, $cuboid:path, $this:ident => $bounding_volumes:expr) => {
        impl SealedSweep<f32> for $shape {
            const HAS_EDGES: bool = true;

            fn bounding_volumes(&$this) -> Option<([f32; 3], [f32; 3], f32)> {
                $this.is_valid().then(|| $bounding_volumes)
            }

            fn penetration(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
                $cuboid(self).penetration(normal, point)
            }

            fn support_point(&self, normal: [f32; 3]) -> [f32; 3] {
                $cuboid(self).support_point(normal, f32::FLAT)
            }

            fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
                $cuboid(self).against(corners).contact(direction, tmax)
            }
        }
    };
}

box_sweep!(OrientedBox, Cuboid::oriented, self => (self.centre.into(), self.half_extent().into(), length(self.half_size)));
box_sweep!(Aabb, Cuboid::axis_aligned, self => {
    let (centre, half_extent) = self.centre_and_half_extent();
    (centre, half_extent, length(half_extent.into()))
});
