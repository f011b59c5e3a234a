//! The first triangle that a moving shape touches.

use glam::Vec3;

use super::{
    QueryMath, Surface,
    float::{Cuboid, Motion, Round},
};
use crate::{
    geometry::{Aabb, Corners, Ray},
    mesh::MeshView,
    number::{Number, Point},
    shape::{Capsule, OrientedBox, Sphere, is_in_range},
    walk::Watch,
};

/// Where a moving shape first touches a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact<S: Number = f32> {
    /// How far the shape has moved, in units of its direction.
    pub t: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// A point of the triangle that the shape touches.
    pub point: S::Vector,
    /// The unit direction that leads the shape away from the triangle.
    pub normal: S::Vector,
    /// How far along the normal the shape must go to be clear of this triangle; zero unless it starts in contact.
    pub depth: S,
    /// Whether the shape touched the triangle before it moved. Then `t` is zero.
    pub starts_in_contact: bool,
}

/// A shape that can be swept against triangles: a [`Sphere`], and in `f32` also a [`Capsule`], an [`Aabb`] or an
/// [`OrientedBox`].
pub trait Sweep<S: Number = f32>: Body<S> {}

impl<S: Number, B: Body<S>> Sweep<S> for B {}

/// What walks need of a [`Sweep`], which it seals.
pub trait Body<S: Number> {
    /// A centre, and the half sides of a box and the radius of a ball around it that hold the shape but for their
    /// own rounding; `None` if the shape is not valid.
    fn hull(&self) -> Option<([S; 3], [S; 3], S)>;

    /// As [`QueryMath::sweep_sphere`].
    fn contact(&self, direction: [S; 3], tmax: S, corners: &Corners<S>) -> Option<Contact<S>>;
}

/// The way that a shape goes.
pub struct Path<S: Number> {
    /// That of its centre. It is valid.
    pub(crate) ray: Ray<S>,
    /// The half sides of a box around the shape, and the radius of a ball.
    pub(crate) reach: [S; 3],
    pub(crate) radius: S,
}

/// The ray of a centre that moves from `t` = 0 to `tmax`, if that is valid. One that stands still gets any
/// direction and no time.
#[inline]
pub(super) fn centre_ray<S: Number>(centre: [S; 3], direction: [S; 3], tmax: S) -> Option<Ray<S>> {
    let ray = match direction == [S::ZERO; 3] && tmax >= S::ZERO {
        true => Ray::new(centre, [S::ONE, S::ZERO, S::ZERO]).between(S::ZERO, S::ZERO),
        false => Ray::new(centre, direction).between(S::ZERO, tmax),
    };
    ray.is_valid().then_some(ray)
}

impl<S: QueryMath, W: Watch> MeshView<'_, S, W> {
    /// Moves `shape` by `t` times `direction`, for `t` from zero to `tmax`, and gives its first contact; of
    /// those whose `t` rounds alike, that with the lowest-numbered triangle. `direction` may have any length, even zero.
    #[inline]
    pub fn sweep(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
    ) -> Option<Contact<S>> {
        self.sweep_where(shape, direction, tmax, |_| true)
    }

    /// [`Self::sweep`] among the contacts that pass `accept`. A character that rests on the ground passes over
    /// those that it starts in and is not moving into.
    #[inline]
    pub fn sweep_where(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
        accept: impl FnMut(&Contact<S>) -> bool,
    ) -> Option<Contact<S>> {
        sweep(self, shape, direction.into(), tmax, accept)
    }
}

#[inline(always)]
pub(crate) fn sweep<S: QueryMath, T: Surface<S>>(
    surface: &T,
    shape: &impl Sweep<S>,
    direction: [S; 3],
    tmax: S,
    mut accept: impl FnMut(&T::Owned<Contact<S>>) -> bool,
) -> Option<T::Owned<Contact<S>>> {
    let (centre, reach, radius) = shape.hull()?;
    let ray = centre_ray(centre, direction, tmax)?;
    let (mut tmax, mut best) = (ray.tmax, None::<T::Owned<Contact<S>>>);
    surface.search_along(&Path { ray, reach, radius }, |owner, triangle, corners| {
        let wins_ties =
            best.as_ref().map(T::split).is_none_or(|(its, rival)| (owner, triangle) < (its, rival.triangle));
        if (wins_ties || tmax > S::ZERO)
            && let Some(contact) = shape.contact(ray.direction.into(), tmax, corners)
            && (wins_ties || contact.t < tmax)
            && let owned = T::join(owner, Contact { triangle, ..contact })
            && accept(&owned)
        {
            (tmax, best) = (contact.t, Some(owned));
        }
        tmax
    });
    best
}

impl<S: QueryMath> Body<S> for Sphere<S> {
    #[inline]
    fn hull(&self) -> Option<([S; 3], [S; 3], S)> {
        self.is_valid().then(|| (self.centre.into(), [self.radius; 3], self.radius))
    }

    #[inline]
    fn contact(&self, direction: [S; 3], tmax: S, corners: &Corners<S>) -> Option<Contact<S>> {
        S::sweep_sphere(self, direction, tmax, corners)
    }
}

fn length(vector: Vec3) -> f32 {
    f32::root(f32::squared_distance(vector.into(), [0.0; 3]))
}

impl Body<f32> for Capsule {
    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        let (centre, reach) = Aabb::around(self.ends).centre_and_reach();
        let reach = Vec3::from(reach);
        self.is_valid().then(|| (centre, (reach + self.radius).into(), length(reach) + self.radius))
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Round::new(self, corners).contact(direction, tmax)
    }
}

impl Body<f32> for Aabb {
    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        let (centre, reach) = self.centre_and_reach();
        (self.is_valid() && self.corners().into_iter().all(is_in_range))
            .then(|| (centre, reach, length(reach.into())))
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Cuboid::upright(self).beside(corners).contact(direction, tmax)
    }
}

impl Body<f32> for OrientedBox {
    fn hull(&self) -> Option<([f32; 3], [f32; 3], f32)> {
        self.is_valid().then(|| (self.centre.into(), self.reach().into(), length(self.half_size)))
    }

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Cuboid::turned(self).beside(corners).contact(direction, tmax)
    }
}
