//! The nearest points and items.

use heapless::VecView;

use super::{DistanceProbe, GO_ON, Measure, QueryMath, Surface};
use crate::{
    geometry::Corners,
    mesh::MeshView,
    number::Point,
    shape::is_finite,
    tree::{Item, TreeView},
    walk::Watch,
};

/// The point of a triangle that is closest to a query's point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nearest<S: QueryMath = f32> {
    /// How far apart the two are.
    pub distance: S,
    /// The triangle's number in the caller's mesh.
    pub triangle: u32,
    /// The point on the triangle.
    pub point: S::Vector,
    /// Finer than `distance`, and what triangles are ranked by.
    squared: S::Squared,
}

impl<S: QueryMath> Nearest<S> {
    #[inline]
    fn new(from: [S; 3], triangle: u32, corners: &Corners<S>) -> Self {
        let (squared, point) = S::closest_point(from, corners);
        Self { distance: S::root(squared), triangle, point: point.into(), squared }
    }
}

impl<S: QueryMath, W: Watch> MeshView<'_, S, W> {
    /// The mesh's closest point to `point`, if one is within `limit`, which may be
    /// [`UNLIMITED`](crate::Number::UNLIMITED). Of equally near triangles it names the lowest-numbered.
    #[inline]
    pub fn nearest(&self, point: impl Point<Scalar = S>, limit: S) -> Option<Nearest<S>> {
        self.nearest_where(point, limit, |_| true)
    }

    /// [`Self::nearest`] among the triangles whose numbers pass `accept`.
    #[inline]
    pub fn nearest_where(
        &self,
        point: impl Point<Scalar = S>,
        limit: S,
        mut accept: impl FnMut(u32) -> bool,
    ) -> Option<Nearest<S>> {
        nearest(self, point.into(), limit, |(), triangle| accept(triangle))
    }

    /// Refills `found` with the closest points of as many of the nearest triangles as it has room for, nearest
    /// first. Only those within `limit` whose numbers pass `accept` count.
    pub fn k_nearest(
        &self,
        point: impl Point<Scalar = S>,
        limit: S,
        found: &mut VecView<Nearest<S>>,
        mut accept: impl FnMut(u32) -> bool,
    ) {
        k_nearest(self, point.into(), limit, found, |(), triangle| accept(triangle));
    }
}

impl<S: QueryMath, W: Watch> TreeView<'_, S, W> {
    /// The item whose box is nearest to `point`, if one is within `limit`, and its distance. Ties go to the lowest
    /// index.
    #[inline]
    pub fn nearest(&self, point: impl Point<Scalar = S>, limit: S) -> Option<(Item<S>, S)> {
        self.nearest_with(point, limit, |item| Some(item.bounds.distance(point)))
    }

    /// [`Self::nearest`] among the caller's own primitives. `distance` measures what an item stands for, which lies
    /// in its box, or gives `None` to pass it over.
    #[inline]
    pub fn nearest_with(
        &self,
        point: impl Point<Scalar = S>,
        limit: S,
        distance: impl FnMut(&Item<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut found = heapless::Vec::<_, 1>::new();
        self.k_nearest_with(point, limit, &mut found, distance);
        found.pop()
    }

    /// Refills `found` with as many of the nearest items as it has room for, nearest first, as measured for
    /// [`Self::nearest_with`].
    #[inline]
    pub fn k_nearest_with(
        &self,
        point: impl Point<Scalar = S>,
        limit: S,
        found: &mut VecView<(Item<S>, S)>,
        mut distance: impl FnMut(&Item<S>) -> Option<S>,
    ) {
        found.clear();
        let Some(squared) = squared_limit(point.into(), limit) else { return };
        let rank = |&(item, distance): &(Item<S>, S)| {
            // Distances that are too great for the scalar are all held to its greatest value.
            let beyond = || S::squared_distance(point.into(), item.bounds.clamp(point.into()));
            (distance, (distance == S::MAX).then(beyond), item.handle)
        };
        self.search(&mut S::DistanceProbe::new(point.into(), squared), |probe, item, _| {
            if let Some(distance) = distance(item).filter(|&distance| distance <= limit)
                && let Some(last) = keep(found, (*item, distance), rank)
            {
                probe.shorten(S::square(last.1.greater(S::ZERO)));
            }
            GO_ON
        });
    }
}

#[inline(always)]
fn squared_limit<S: QueryMath>(point: [S; 3], limit: S) -> Option<S::Squared> {
    (is_finite(point) && limit >= S::ZERO).then(|| S::square(limit))
}

#[inline(always)]
pub(crate) fn nearest<S: QueryMath, T: Surface<S>>(
    surface: &T,
    point: [S; 3],
    limit: S,
    mut accept: impl FnMut(T::Owner, u32) -> bool,
) -> Option<T::Owned<Nearest<S>>> {
    let (mut limit, mut best) = (squared_limit(point, limit)?, None);
    surface.search_near(point, limit, Measure::Exact, |owner, squared, triangle, corners| {
        let wins = squared < limit || best.as_ref().is_none_or(|(rival, _)| (owner, triangle) < *rival);
        if wins && accept(owner, triangle) {
            (limit, best) = (squared, Some(((owner, triangle), *corners)));
        }
        limit
    });
    best.map(|((owner, triangle), corners)| T::join(owner, Nearest::new(point, triangle, &corners)))
}

#[inline(always)]
pub(crate) fn k_nearest<S: QueryMath, T: Surface<S>>(
    surface: &T,
    point: [S; 3],
    limit: S,
    found: &mut VecView<T::Owned<Nearest<S>>>,
    mut accept: impl FnMut(T::Owner, u32) -> bool,
) {
    found.clear();
    let Some(mut limit) = squared_limit(point, limit) else { return };
    let rank = |owned: &T::Owned<Nearest<S>>| {
        let (owner, nearest) = T::split(owned);
        (nearest.squared, owner, nearest.triangle)
    };
    surface.search_near(point, limit, Measure::Exact, |owner, _, triangle, corners| {
        if accept(owner, triangle)
            && let Some(last) = keep(found, T::join(owner, Nearest::new(point, triangle, corners)), rank)
        {
            limit = rank(last).0;
        }
        limit
    });
}

/// Puts `new` in its place in `found`, which is sorted, unless it is there already or would fall off the end. Gives
/// the last of them if there is no room for more.
#[inline]
fn keep<T, R: PartialOrd>(found: &mut VecView<T>, mut new: T, rank: impl Fn(&T) -> R) -> Option<&T> {
    // Things come roughly nearest first, so their places are near the end.
    let place = found.iter().rposition(|old| rank(old) < rank(&new)).map_or(0, |before| before + 1);
    if found.get(place).is_none_or(|old| rank(old) != rank(&new)) {
        found.iter_mut().skip(place).for_each(|old| core::mem::swap(old, &mut new));
        let _dropped = found.push(new);
    }
    found.last().filter(|_| found.is_full())
}
