//! Triangles to search, whether of one mesh or of a scene's instances.

use bytemuck::{must_cast, must_cast_ref};

use super::float::{Measure, search_along, search_near};
use crate::{
    math::{Aabb, Corners, Path},
    mesh::view::MeshView,
    probe::{BoxProbe, DistanceProbe, GO_ON, RayProbe, Scalar},
    walk::StepCounter,
};

/// A mesh or a scene, so that the choice of the nearest point and of the first contact is written once for both.
pub(crate) trait Surface<S: Scalar> {
    /// The instance that a triangle belongs to; `()` for a mesh. Ties go to the lowest.
    type InstanceId: Copy + Ord;
    /// A result with its instance, as callers see it.
    type WithInstance<T>;

    fn join<T>(instance: Self::InstanceId, found: T) -> Self::WithInstance<T>;

    fn split<T>(owned: &Self::WithInstance<T>) -> (Self::InstanceId, &T);

    /// Hands `offer` each triangle within `limit` of `point`, with its squared distance; `offer` gives the new
    /// limit. A split triangle may come more than once.
    fn search_near(
        &self,
        point: [S; 3],
        limit: S::Squared,
        measure: Measure,
        offer: impl FnMut(Self::InstanceId, S::Squared, u32, &Corners<S>) -> S::Squared,
    );

    /// Hands `offer` each triangle that the shape on `path` may touch; `offer` gives the new `tmax`. A split
    /// triangle may come more than once.
    fn search_along(&self, path: &Path<S>, offer: impl FnMut(Self::InstanceId, u32, &Corners<S>) -> S);

    /// Shows `visit` at least the triangles that touch `bounds`. One may come more than once.
    fn search_box(&self, bounds: &Aabb<S>, visit: &mut dyn FnMut(&Corners<S>));
}

impl<S: Scalar, C: StepCounter> Surface<S> for MeshView<'_, S, C> {
    type InstanceId = ();
    type WithInstance<T> = T;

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
        mut limit: S::Squared,
        measure: Measure,
        mut offer: impl FnMut((), S::Squared, u32, &Corners<S>) -> S::Squared,
    ) {
        if const { S::IS_FLOAT } {
            let offer = &mut |squared, triangle, corners: &_| {
                must_cast(offer((), must_cast(squared), triangle, must_cast_ref(corners)))
            };
            return search_near(self, None, must_cast(point), must_cast(limit), measure, offer);
        }
        _ = self.search(&mut S::DistanceProbe::new(point, limit), |probe, triangle, corners| {
            // The triangle's box is far cheaper to test than the triangle.
            if S::squared_distance(point, Aabb::around(*corners).clamp(point)) <= limit
                && let (squared, _) = S::closest_point(point, corners)
                && squared <= limit
            {
                limit = offer((), squared, triangle, corners);
                probe.shorten(limit);
            }
            GO_ON
        });
    }

    #[inline(always)]
    fn search_along(&self, path: &Path<S>, mut offer: impl FnMut((), u32, &Corners<S>) -> S) {
        if const { S::IS_FLOAT } {
            let Path { ray, half_extent, radius } = *path;
            let path =
                Path { ray: must_cast(ray), half_extent: must_cast(half_extent), radius: must_cast(radius) };
            return search_along(self, None, &path, |triangle, corners| {
                must_cast(offer((), triangle, must_cast_ref(corners)))
            });
        }
        _ = self.search(&mut S::MeshProbe::new(&path.ray, path.half_extent), |probe, triangle, corners| {
            probe.shorten(offer((), triangle, corners));
            GO_ON
        });
    }

    #[inline(never)]
    fn search_box(&self, bounds: &Aabb<S>, visit: &mut dyn FnMut(&Corners<S>)) {
        _ = self.search(&mut BoxProbe::new(bounds), |_, _, corners| {
            visit(corners);
            GO_ON
        });
    }
}
