//! Rays that pass some triangles by, or go through them all.

use core::ops::ControlFlow;

use super::{
    GO_ON, QueryMath, flow,
    lanes::{every_lane, set_bits},
};
use crate::{
    geometry::{Aabb, Corners, Hit, Passage, Ray},
    kernel::{BoxProbe, Lookout, RayProbe},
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
    pub(crate) fn admit(self, incidence: impl FnOnce() -> Incidence) -> bool {
        self == Self::Both || incidence().front == (self == Self::Front)
    }
}

/// How a ray meets a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incidence {
    /// Whether it meets the side from which the corners run anticlockwise.
    pub(crate) front: bool,
    /// The corners whose weights are above zero: two on an edge, and one at a corner.
    pub(crate) weighted: [bool; 3],
}

impl Incidence {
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
        accept: impl FnMut(&Hit<S>) -> bool,
    ) -> Option<Hit<S>> {
        self.first_hit(ray, faces, (), accept)
    }

    #[inline(always)]
    pub(crate) fn first_hit(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        mut lookout: impl Lookout<S>,
        mut accept: impl FnMut(&Hit<S>) -> bool,
    ) -> Option<Hit<S>> {
        let line = ray.is_valid().then(|| S::line(ray))?;
        let width = lookout.width(&line);
        let (mut tmax, mut best) = (ray.tmax, None::<(Hit<S>, Corners<S>)>);
        self.hierarchy.walk(&mut S::MeshProbe::new(ray, lookout.reach()), self.watch, |probe, leaf, _| {
            for lane in set_bits(S::lanes_on_line(&line, width, self, leaf)) {
                if let Some((tag, corners)) = self.triangles.get(leaf, lane)
                    && let Some(crossing) = lookout.cross(&line, &corners, ray.tmin, tmax)
                    && best.as_ref().is_none_or(|(rival, its_corners)| {
                        let order = || S::break_tie(&line, &corners, its_corners);
                        crossing.t < tmax || order().then(tag.triangle().cmp(&rival.triangle)).is_lt()
                    })
                    && faces.admit(|| S::incidence(&line, &corners))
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
    /// Corners are shared if their coordinates are equal. Each hit's [`passage`](Hit::passage) says whether the ray
    /// crosses the surface there or only touches it.
    pub fn all_hits<B>(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        mut visit: impl FnMut(&Hit<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.each_hit(ray, faces, (), |hit, _| visit(hit))
    }

    /// [`Self::all_hits`], with each hit's corners.
    #[inline(always)]
    pub(crate) fn each_hit<B>(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        mut lookout: impl Lookout<S>,
        mut visit: impl FnMut(&Hit<S>, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let line = ray.is_valid().then(|| S::line(ray))?;
        let width = lookout.width(&line);
        self.enumerate(
            &S::MeshProbe::new(ray, lookout.reach()),
            |leaf, _| S::lanes_on_line(&line, width, self, leaf),
            |triangle, corners| {
                if let Some(crossing) = lookout.cross(&line, corners, ray.tmin, ray.tmax)
                    && let incidence = S::incidence(&line, corners)
                    && faces.admit(|| incidence)
                    && let passage @ Some(_) = match incidence.weighted {
                        [true, true, true] => Some(Passage::Crossing),
                        _ => self.passage_on_rim(ray, faces, triangle, corners),
                    }
                {
                    visit(&Hit { passage, ..Hit::new(triangle, corners, crossing) }, corners)?;
                }
                ControlFlow::Continue(())
            },
        )
    }

    /// For a hit on an edge or a corner: the ray crosses there if a nudged one would hit an odd number of the triangles
    /// around it. `None` if the hit belongs to another of them: one that the ray hits further inside, which only rounding
    /// allows, or else one with a lower number.
    #[cold]
    #[inline(never)]
    fn passage_on_rim(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        triangle: u32,
        corners: &Corners<S>,
    ) -> Option<Passage> {
        let line = S::line(ray);
        let shared = S::incidence(&line, corners).weighted_corners(corners);
        let Some(corner) = shared.clone().next() else { return Some(Passage::Touch) };
        let (probe, mut is_odd) = (BoxProbe::new(&Aabb::new(corner, corner)), false);
        let is_taken = self.enumerate(
            &probe,
            |leaf, _| every_lane(leaf),
            |rival, its_corners| {
                if !shared.clone().all(|corner| its_corners.contains(&corner)) {
                    return GO_ON;
                }
                let incidence = S::incidence(&line, its_corners);
                let (ours, theirs) =
                    (shared.clone().count(), incidence.weighted_corners(its_corners).count());
                is_odd ^= ours == theirs && S::is_hit_when_nudged(&line, its_corners);
                let takes_it = (theirs, triangle) > (ours, rival)
                    && faces.admit(|| incidence)
                    && S::cross(&line, its_corners, ray.tmin, ray.tmax).is_some();
                flow(takes_it.then_some(()))
            },
        );
        is_taken.is_none().then_some(if is_odd { Passage::Crossing } else { Passage::Touch })
    }
}
