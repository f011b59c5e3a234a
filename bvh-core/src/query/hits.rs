//! Rays that pass some triangles by, or go through them all.

use core::ops::ControlFlow;

use super::{GO_ON, QueryMath, flow, lanes::set_bits};
use crate::{
    geometry::{Aabb, Corners, Hit, Ray},
    kernel::{BoxProbe, RayProbe},
    mesh::MeshView,
    walk::Watch,
};

/// The sides of triangles that a ray can hit. The front is the side from which the corners run anticlockwise in
/// their own mesh, also under a transform that mirrors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Faces {
    /// Either side.
    #[default]
    Both,
    /// Back faces are culled.
    Front,
    /// Front faces are culled.
    Back,
}

impl Faces {
    #[inline(always)]
    fn admit(self, passage: impl FnOnce() -> Passage) -> bool {
        self == Self::Both || passage().front == (self == Self::Front)
    }
}

/// How a ray passes through a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passage {
    /// Whether it meets the side from which the corners run anticlockwise.
    pub(crate) front: bool,
    /// The corners whose weights are above zero: two on an edge, and one at a corner.
    pub(crate) weighted: [bool; 3],
}

impl Passage {
    fn weighted_corners<S: Copy>(self, corners: &Corners<S>) -> impl Iterator<Item = [S; 3]> + Clone {
        corners.iter().zip(self.weighted).filter_map(|(&corner, is_weighted)| is_weighted.then_some(corner))
    }
}

impl<S: QueryMath, W: Watch> MeshView<'_, S, W> {
    /// The nearest hit on `faces` that passes `accept`, which is where an alpha test goes. Of equally near ones it
    /// is that on the lowest-numbered triangle.
    pub fn closest_hit_where(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        mut accept: impl FnMut(&Hit<S>) -> bool,
    ) -> Option<Hit<S>> {
        let line = ray.is_valid().then(|| S::line(ray))?;
        let (mut tmax, mut best) = (ray.tmax, None::<(Hit<S>, Corners<S>)>);
        self.hierarchy.walk(&mut S::MeshProbe::new(ray, [S::ZERO; 3]), self.watch, |probe, leaf, _| {
            for lane in set_bits(S::lanes_on_line(&line, self, leaf)) {
                if let Some((tag, corners)) = self.triangles.get(leaf, lane)
                    && let Some(crossing) = S::cross(&line, &corners, ray.tmin, tmax)
                    && best.as_ref().is_none_or(|(rival, its_corners)| {
                        let order = || S::break_tie(&line, &corners, its_corners);
                        crossing.t < tmax || order().then(tag.triangle().cmp(&rival.triangle)).is_lt()
                    })
                    && faces.admit(|| S::passage(ray, &corners))
                    && let hit = Hit::new(tag.triangle(), &corners, crossing)
                    && accept(&hit)
                {
                    (tmax, best) = (hit.t, Some((hit, corners)));
                    probe.shorten(tmax);
                }
            }
            GO_ON
        });
        best.map(|(hit, _)| hit)
    }

    /// Hands `visit` each hit on `faces`, until it breaks; breaking at the first that passes an alpha test makes
    /// this a shadow ray. Nearer hits tend to come first.
    ///
    /// A ray through an edge or a corner that triangles share has one hit there, on the lowest-numbered of them.
    /// Corners are shared if their coordinates are equal.
    pub fn all_hits<B>(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        mut visit: impl FnMut(&Hit<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let line = ray.is_valid().then(|| S::line(ray))?;
        self.enumerate(
            &S::MeshProbe::new(ray, [S::ZERO; 3]),
            |leaf, _| S::lanes_on_line(&line, self, leaf),
            |triangle, corners| {
                if let Some(crossing) = S::cross(&line, corners, ray.tmin, ray.tmax)
                    && let passage = S::passage(ray, corners)
                    && faces.admit(|| passage)
                    && (passage.weighted == [true; 3]
                        || !self.is_counted_elsewhere(ray, faces, triangle, corners))
                {
                    visit(&Hit::new(triangle, corners, crossing))?;
                }
                ControlFlow::Continue(())
            },
        )
    }

    /// Whether a hit on an edge or a corner belongs to another triangle there: one that the ray hits further inside,
    /// which only rounding allows, or else one with a lower number.
    #[cold]
    #[inline(never)]
    fn is_counted_elsewhere(&self, ray: &Ray<S>, faces: Faces, triangle: u32, corners: &Corners<S>) -> bool {
        let (line, shared) = (S::line(ray), S::passage(ray, corners).weighted_corners(corners));
        let Some(corner) = shared.clone().next() else { return false };
        let rival = self.search(&mut BoxProbe::new(&Aabb::new(corner, corner)), |_, rival, its_corners| {
            let takes_it = rival != triangle
                && shared.clone().all(|corner| its_corners.contains(&corner))
                && S::cross(&line, its_corners, ray.tmin, ray.tmax).is_some()
                && {
                    let passage = S::passage(ray, its_corners);
                    let its_shared = passage.weighted_corners(its_corners);
                    faces.admit(|| passage)
                        && (its_shared.count(), triangle) > (shared.clone().count(), rival)
                };
            flow(takes_it.then_some(()))
        });
        rival.is_some()
    }
}
