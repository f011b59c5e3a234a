//! Triangles to search, whether of one mesh or of a scene's instances.

use super::{GO_ON, Measure, Path, QueryMath};
use crate::{
    geometry::{Aabb, Corners},
    kernel::BoxProbe,
    mesh::MeshView,
    walk::Watch,
};

/// Lets the nearest point and the first contact be chosen the same way on one level and on two.
pub(crate) trait Surface<S: QueryMath> {
    /// Whose a triangle is. Ties go to the least.
    type Owner: Copy + Ord;
    /// A result with its owner, as callers see it.
    type Owned<T>;

    fn join<T>(owner: Self::Owner, found: T) -> Self::Owned<T>;

    fn split<T>(owned: &Self::Owned<T>) -> (Self::Owner, &T);

    /// As [`QueryMath::search_near`].
    fn search_near(
        &self,
        point: [S; 3],
        limit: S::Squared,
        measure: Measure,
        offer: impl FnMut(Self::Owner, S::Squared, u32, &Corners<S>) -> S::Squared,
    );

    /// As [`QueryMath::search_along`].
    fn search_along(&self, path: &Path<S>, offer: impl FnMut(Self::Owner, u32, &Corners<S>) -> S);

    /// Shows `visit` at least the triangles that touch `bounds`. One may come more than once.
    fn search_box(&self, bounds: &Aabb<S>, visit: &mut dyn FnMut(&Corners<S>));
}

impl<S: QueryMath, W: Watch> Surface<S> for MeshView<'_, S, W> {
    type Owner = ();
    type Owned<T> = T;

    #[inline(always)]
    fn join<T>((): (), found: T) -> T {
        found
    }

    #[inline(always)]
    fn split<T>(found: &T) -> ((), &T) {
        ((), found)
    }

    #[inline(always)]
    fn search_near(
        &self,
        point: [S; 3],
        limit: S::Squared,
        measure: Measure,
        mut offer: impl FnMut((), S::Squared, u32, &Corners<S>) -> S::Squared,
    ) {
        S::search_near(self, point, limit, measure, |squared, triangle, corners| {
            offer((), squared, triangle, corners)
        });
    }

    #[inline(always)]
    fn search_along(&self, path: &Path<S>, mut offer: impl FnMut((), u32, &Corners<S>) -> S) {
        S::search_along(self, path, |triangle, corners| offer((), triangle, corners));
    }

    #[inline(never)]
    fn search_box(&self, bounds: &Aabb<S>, visit: &mut dyn FnMut(&Corners<S>)) {
        self.search(&mut BoxProbe::new(bounds), |_, _, corners| {
            visit(corners);
            GO_ON
        });
    }
}
