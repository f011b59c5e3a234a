//! The nearest points.

use heapless::VecView;

use super::{float::Measure, surface::Surface};
use crate::{
    math::Corners,
    mesh::view::MeshView,
    probe::Scalar,
    tree::{keep, squared_limit},
    walk::StepCounter,
};

/// The point of a triangle that is closest to a query's point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nearest<S: Scalar = f32> {
    /// How far apart the two are.
    pub distance: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// The point on the triangle.
    pub point: S::Vector,
    /// Finer than `distance`, and what triangles are ranked by.
    squared: S::Squared,
}

impl<S: Scalar> Nearest<S> {
    #[inline]
    fn new(from: [S; 3], triangle: u32, corners: &Corners<S>) -> Self {
        let (squared, point) = S::closest_point(from, corners);
        Self { distance: S::from_squared(squared), triangle, point: point.into(), squared }
    }
}

impl<S: Scalar, C: StepCounter> MeshView<'_, S, C> {
    /// The mesh's closest point to `point`, if one is within `limit`, which may be
    /// [`UNLIMITED`](crate::Number::UNLIMITED). Of equally near triangles it names the lowest-numbered.
    #[inline]
    pub fn nearest(&self, point: impl Into<[S; 3]>, limit: S) -> Option<Nearest<S>> {
        self.nearest_where(point, limit, |_| true)
    }

    /// [`Self::nearest`] among the triangles whose numbers pass `accept`.
    #[inline]
    pub fn nearest_where(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        mut accept: impl FnMut(u32) -> bool,
    ) -> Option<Nearest<S>> {
        nearest(self, point.into(), limit, |(), triangle| accept(triangle))
    }

    /// Refills `found` with the closest points of as many of the nearest triangles as it has room for, nearest
    /// first. Only those within `limit` whose numbers pass `accept` count.
    pub fn k_nearest(
        &self,
        point: impl Into<[S; 3]>,
        limit: S,
        found: &mut VecView<Nearest<S>>,
        mut accept: impl FnMut(u32) -> bool,
    ) {
        k_nearest(self, point.into(), limit, found, |(), triangle| accept(triangle));
    }
}

#[inline(always)]
pub(crate) fn nearest<S: Scalar, T: Surface<S>>(
    surface: &T,
    point: [S; 3],
    limit: S,
    mut accept: impl FnMut(T::InstanceId, u32) -> bool,
) -> Option<T::WithInstance<Nearest<S>>> {
    let (mut limit, mut best) = (squared_limit(point, limit)?, None);
    surface.search_near(point, limit, Measure::Exact, |instance, squared, triangle, corners| {
        let wins = squared < limit || best.as_ref().is_none_or(|(rival, _)| (instance, triangle) < *rival);
        if wins && accept(instance, triangle) {
            (limit, best) = (squared, Some(((instance, triangle), *corners)));
        }
        limit
    });
    best.map(|((instance, triangle), corners)| T::join(instance, Nearest::new(point, triangle, &corners)))
}

#[inline(always)]
pub(crate) fn k_nearest<S: Scalar, T: Surface<S>>(
    surface: &T,
    point: [S; 3],
    limit: S,
    found: &mut VecView<T::WithInstance<Nearest<S>>>,
    mut accept: impl FnMut(T::InstanceId, u32) -> bool,
) {
    found.clear();
    let Some(mut limit) = squared_limit(point, limit) else { return };
    let rank = |owned: &T::WithInstance<Nearest<S>>| {
        let (instance, nearest) = T::split(owned);
        (nearest.squared, instance, nearest.triangle)
    };
    surface.search_near(point, limit, Measure::Exact, |instance, _, triangle, corners| {
        if accept(instance, triangle)
            && let Some(last) = keep(found, T::join(instance, Nearest::new(point, triangle, corners)), rank)
        {
            limit = rank(last).0;
        }
        limit
    });
}
