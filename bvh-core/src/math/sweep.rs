//! The shapes that sweeps take.

use glam::Vec3;

use super::{
    aabb::Aabb,
    contact::Contact,
    float::{Cuboid, Motion, Round},
    geometry::Geometry,
    number::Number,
    shape::{Capsule, OrientedBox, Sphere},
    triangle::Corners,
};

/// A shape that can be swept against triangles: a [`Sphere`], and in `f32` also a [`Capsule`], an [`Aabb`] or an
/// [`OrientedBox`].
pub trait Sweep<S: Number = f32>: Body<S> {}

impl<S: Number, B: Body<S>> Sweep<S> for B {}

/// What walks need of a [`Sweep`], which it seals.
pub trait Body<S: Number> {
    /// Whether it can meet a triangle's rim along that triangle's own normal while it reaches over the rim's neighbour.
    const HAS_EDGES: bool = false;

    /// Whether it fills the ball of its [`Self::hull`], so that it is deepest in the triangle nearest to its centre.
    const IS_BALL: bool = false;

    /// A centre, and the half sides of a box and the radius of a ball around it that hold the shape but for their
    /// own rounding; `None` if the shape is not valid.
    fn hull(&self) -> Option<([S; 3], [S; 3], S)>;

    /// How far it must go along the unit `normal` to be wholly beyond `point`.
    fn depth(&self, normal: [S; 3], point: [S; 3]) -> S;

    /// The middle of the part of it that lies farthest against the unit `normal`.
    fn foot(&self, normal: [S; 3]) -> [S; 3];

    /// Up to this depth, a contact gives the shortest way out of its triangle.
    fn exact_depth(&self) -> S {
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

impl<S: Geometry> Body<S> for Sphere<S> {
    const IS_BALL: bool = true;

    #[inline]
    fn hull(&self) -> Option<([S; 3], [S; 3], S)> {
        (self.is_valid() && self.radius.is_finite())
            .then(|| (self.centre.into(), [self.radius; 3], self.radius))
    }

    #[inline]
    fn depth(&self, normal: [S; 3], point: [S; 3]) -> S {
        self.radius.saturating_add(height(&normal, &self.centre.into(), &point))
    }

    #[inline]
    fn foot(&self, normal: [S; 3]) -> [S; 3] {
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

impl Body<f32> for Capsule {
    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        let (centre, reach) = Aabb::around(self.ends).centre_and_reach();
        let reach = Vec3::from(reach);
        let is_valid = self.is_valid() && self.radius.is_finite();
        is_valid.then(|| (centre, (reach + self.radius).into(), length(reach) + self.radius))
    }

    fn depth(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        let [a, b] = self.ends.map(|end| Sphere::new(end, self.radius).depth(normal, point));
        a.greater(b)
    }

    fn foot(&self, normal: [f32; 3]) -> [f32; 3] {
        let ([a, b], normal) = (self.ends, Vec3::from(normal));
        let is_level = (b - a).dot(normal).abs() <= length(b - a) * f32::FLAT;
        let lowest = if is_level {
            a.midpoint(b)
        } else if (b - a).dot(normal) > 0.0 {
            a
        } else {
            b
        };
        (lowest - normal * self.radius).into()
    }

    fn exact_depth(&self) -> f32 {
        self.radius
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Round::new(self, corners).contact(direction, tmax)
    }
}

impl Body<f32> for Aabb {
    const HAS_EDGES: bool = true;

    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        let (centre, reach) = self.centre_and_reach();
        self.is_valid().then(|| (centre, reach, length(reach.into())))
    }

    fn depth(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        Cuboid::upright(self).depth(normal, point)
    }

    fn foot(&self, normal: [f32; 3]) -> [f32; 3] {
        Cuboid::upright(self).foot(normal, f32::FLAT)
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Cuboid::upright(self).beside(corners).contact(direction, tmax)
    }
}

impl Body<f32> for OrientedBox {
    const HAS_EDGES: bool = true;

    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        self.is_valid().then(|| (self.centre.into(), self.reach().into(), length(self.half_size)))
    }

    fn depth(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        Cuboid::turned(self).depth(normal, point)
    }

    fn foot(&self, normal: [f32; 3]) -> [f32; 3] {
        Cuboid::turned(self).foot(normal, f32::FLAT)
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Cuboid::turned(self).beside(corners).contact(direction, tmax)
    }
}
