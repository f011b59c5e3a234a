//! Spheres and capsules.

use glam::Vec3;

use crate::math::{
    aabb::Aabb,
    number::{Number, is_finite},
};

/// The points within `radius` of `centre`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere<S: Number = f32> {
    /// Its centre.
    pub centre: S::Vector,
    /// Its radius, which may be zero.
    pub radius: S,
}

impl<S: Number> Sphere<S> {
    /// The sphere of `radius` around `centre`.
    #[inline]
    pub fn new<P: Into<[S; 3]>>(centre: P, radius: S) -> Self {
        Self { centre: centre.into().into(), radius }
    }

    /// Whether the centre is finite and the radius is not negative. A radius of [`UNLIMITED`](Number::UNLIMITED) holds all.
    #[inline]
    pub fn is_valid(&self) -> bool {
        is_finite(self.centre.into()) & (self.radius >= S::ZERO)
    }

    /// The box around it.
    #[inline]
    pub fn bounds(&self) -> Aabb<S> {
        Aabb::new(self.centre, self.centre).grown(self.radius)
    }
}

/// The points within `radius` of the segment between two `ends`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    /// The centres of its two caps.
    pub ends: [Vec3; 2],
    /// Its radius, which may be zero.
    pub radius: f32,
}

impl Capsule {
    /// The capsule of `radius` around the segment from `a` to `b`.
    pub fn new(a: impl Into<[f32; 3]>, b: impl Into<[f32; 3]>, radius: f32) -> Self {
        Self { ends: [a.into().into(), b.into().into()], radius }
    }

    /// Whether both caps are [valid](Sphere::is_valid).
    pub fn is_valid(&self) -> bool {
        self.caps().iter().all(Sphere::is_valid)
    }

    /// The box around it.
    pub fn bounds(&self) -> Aabb {
        let [a, b] = self.caps();
        a.bounds().union(&b.bounds())
    }

    fn caps(&self) -> [Sphere; 2] {
        [Sphere::new(self.ends[0], self.radius), Sphere::new(self.ends[1], self.radius)]
    }
}
