//! The first triangle that a moving shape touches.

use glam::Vec3;

use super::{
    QueryMath, Surface,
    float::{Cuboid, Motion, Round},
    inner_edges::{extent, height, smooth},
};
use crate::{
    error::Error,
    geometry::{Aabb, Corners, Ray},
    mesh::MeshView,
    number::{Number, Point},
    shape::{Capsule, OrientedBox, Sphere},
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
    /// The unit direction that leads the shape away from the surface. On an edge that the surface goes on from, flat or
    /// falling away, it is a face's normal.
    pub normal: S::Vector,
    /// How far along the normal the shape must go to be clear; zero unless it starts in contact.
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
    /// Whether it can meet a triangle's rim along that triangle's own normal while it reaches over the rim's neighbour.
    const HAS_EDGES: bool = false;

    /// A centre, and the half sides of a box and the radius of a ball around it that hold the shape but for their
    /// own rounding; `None` if the shape is not valid.
    fn hull(&self) -> Option<([S; 3], [S; 3], S)>;

    /// How far it must go along the unit `normal` to be wholly beyond `point`.
    fn depth(&self, normal: [S; 3], point: [S; 3]) -> S;

    /// Up to this depth, a contact gives the shortest way out of its triangle.
    fn exact_depth(&self) -> S {
        S::MAX
    }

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

impl<S: QueryMath> Path<S> {
    /// The shortest way out of a triangle is no longer than this, the least way along an axis that parts their boxes.
    #[inline(never)]
    fn most_depth(&self, corners: &Corners<S>) -> S {
        let (centre, [min, max]): ([S; 3], _) = (self.ray.origin.into(), Aabb::around(*corners).corners());
        let along = |axis: usize| {
            let inside =
                centre[axis].saturating_sub(min[axis]).lesser(max[axis].saturating_sub(centre[axis]));
            let size = extent(&[centre[axis], min[axis], max[axis], self.radius]);
            self.reach[axis].saturating_add(inside).saturating_add(S::rounding(size))
        };
        along(0).lesser(along(1)).lesser(along(2))
    }
}

/// The ray of a centre that moves from `t` = 0 to `tmax`. One that stands still gets any
/// direction and no time.
#[inline]
pub(super) fn centre_ray<S: Number>(centre: [S; 3], direction: [S; 3], tmax: S) -> Result<Ray<S>, Error> {
    let ray = match direction == [S::ZERO; 3] && tmax >= S::ZERO {
        true => Ray::new(centre, [S::ONE, S::ZERO, S::ZERO]).between(S::ZERO, S::ZERO),
        false => Ray::new(centre, direction).between(S::ZERO, tmax),
    };
    ray.is_valid().then_some(ray).ok_or(Error::InvalidMotion)
}

impl<S: QueryMath, W: Watch> MeshView<'_, S, W> {
    /// Moves `shape` by `t` times `direction`, for `t` from zero to `tmax`, and gives its first contact. `direction` may
    /// have any length, even zero.
    ///
    /// A shape that starts in contact gets its deepest contact. Other ties go to the lowest-numbered triangle.
    ///
    /// # Errors
    /// [`Error::InvalidShape`] or [`Error::InvalidMotion`].
    #[inline]
    pub fn sweep(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
    ) -> Result<Option<Contact<S>>, Error> {
        sweep(self, shape, direction.into(), tmax, None::<fn(&_) -> _>)
    }

    /// [`Self::sweep`] among the contacts that pass `accept`. A character that rests on the ground passes over those
    /// whose normals it is not moving against. It needs no skin: the inner edges of a flat floor have the floor's normal.
    ///
    /// # Errors
    /// As [`Self::sweep`].
    #[inline]
    pub fn sweep_where(
        &self,
        shape: &impl Sweep<S>,
        direction: impl Point<Scalar = S>,
        tmax: S,
        accept: impl FnMut(&Contact<S>) -> bool,
    ) -> Result<Option<Contact<S>>, Error> {
        sweep(self, shape, direction.into(), tmax, Some(accept))
    }
}

#[inline(always)]
pub(crate) fn sweep<S: QueryMath, T: Surface<S>, B: Sweep<S>>(
    surface: &T,
    shape: &B,
    direction: [S; 3],
    tmax: S,
    mut accept: Option<impl FnMut(&T::Owned<Contact<S>>) -> bool>,
) -> Result<Option<T::Owned<Contact<S>>>, Error> {
    let (centre, reach, radius) = shape.hull().ok_or(Error::InvalidShape)?;
    let path = Path { ray: centre_ray(centre, direction, tmax)?, reach, radius };
    // Smoothing takes a search of its own. With no filter only the winner needs it, unless that then ranks lower.
    let mut smooths_each = accept.is_some();
    loop {
        let (mut tmax, mut best) = (path.ray.tmax, None::<Candidate<S, _>>);
        surface.search_along(&path, |owner, triangle, corners| {
            if best.as_ref().is_some_and(|best| {
                best.contact.starts_in_contact
                    && path.most_depth(corners) < best.depth.lesser(shape.exact_depth())
            }) {
                return tmax;
            }
            let Some(contact) = shape.contact(path.ray.direction.into(), tmax, corners) else { return tmax };
            let depth = if contact.starts_in_contact { contact.depth } else { S::MIN };
            let mut next =
                Candidate { owner, contact: Contact { triangle, ..contact }, depth, corners: *corners };
            if smooths_each && next.beats(&best) {
                next.smooth(surface, shape, &path, accept.is_some());
            }
            if next.beats(&best) && accept.as_mut().is_none_or(|accept| accept(&T::join(owner, next.contact)))
            {
                (tmax, best) = (contact.t, Some(next));
            }
            tmax
        });
        let Some(best) = &mut best else { return Ok(None) };
        let depth = best.depth;
        if !smooths_each {
            best.smooth(surface, shape, &path, false);
        }
        if best.depth >= depth {
            return Ok(Some(T::join(best.owner, best.contact)));
        }
        smooths_each = true;
    }
}

/// A contact that may be the sweep's answer.
struct Candidate<S: Number, O> {
    owner: O,
    contact: Contact<S>,
    /// What contacts at the start rank by; the least number for the others.
    depth: S,
    corners: Corners<S>,
}

impl<S: QueryMath, O: Copy + PartialOrd> Candidate<S, O> {
    #[inline(always)]
    fn beats(&self, rival: &Option<Self>) -> bool {
        rival.as_ref().is_none_or(|rival| {
            (self.contact.t, rival.depth, self.owner, self.contact.triangle)
                < (rival.contact.t, self.depth, rival.owner, rival.contact.triangle)
        })
    }

    #[inline(always)]
    fn smooth<B: Body<S>>(
        &mut self,
        surface: &impl Surface<S>,
        shape: &B,
        path: &Path<S>,
        is_filtered: bool,
    ) {
        // Unless a filter has passed it over, the surface before an inner edge has been touched first. Only a box can
        // meet that edge like a wall from a hair above the surface.
        let may_touch_more = is_filtered || self.contact.starts_in_contact;
        if may_touch_more || B::HAS_EDGES {
            smooth(surface, shape, path, &self.corners, may_touch_more, (&mut self.contact, &mut self.depth));
        }
    }
}

impl<S: QueryMath> Body<S> for Sphere<S> {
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
        let is_valid = self.is_valid() && self.radius.is_finite();
        is_valid.then(|| (centre, (reach + self.radius).into(), length(reach) + self.radius))
    }

    fn depth(&self, normal: [f32; 3], point: [f32; 3]) -> f32 {
        let [a, b] = self.ends.map(|end| Sphere::new(end, self.radius).depth(normal, point));
        a.greater(b)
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

    fn contact(&self, direction: [f32; 3], tmax: f32, corners: &Corners<f32>) -> Option<Contact> {
        Cuboid::turned(self).beside(corners).contact(direction, tmax)
    }
}
