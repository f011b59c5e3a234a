//! One ray against a mesh.

use core::ops::ControlFlow;

use super::{answer::Answer, simd_ray::trace_ray};
use crate::{
    config::HAS_SIMD,
    math::{Aabb, Corners, Faces, Hit, Passage, Ray, float::MissRecorder},
    mesh::view::MeshView,
    probe::{BoxProbe, GO_ON, RayProbe, Scalar, flow},
    simd::dispatch,
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> MeshView<'_, S, C> {
    /// The nearest hit, and of equally near ones the lowest-numbered triangle. Triangles are two-sided, and no ray
    /// passes between two that share an edge.
    #[cfg_attr(precompiled, inline(never))]
    pub fn closest_hit(&self, ray: &Ray<S>) -> Option<Hit<S>> {
        self.trace(ray, ())
    }

    /// Whether the ray hits anything. It is faster than [`Self::closest_hit`], and agrees with it.
    #[cfg_attr(precompiled, inline(never))]
    pub fn any_hit(&self, ray: &Ray<S>) -> bool {
        self.trace(ray, ())
    }

    /// [`Self::closest_hit`] among the hits on `faces` that pass `accept`, which is where an alpha test goes.
    pub fn closest_hit_where(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        accept: impl FnMut(&Hit<S>) -> bool,
    ) -> Option<Hit<S>> {
        self.trace_where(ray, faces, (), accept)
    }

    /// Whether [`Self::closest_hit_where`] would find a hit. It stops at the first that passes.
    pub fn any_hit_where(&self, ray: &Ray<S>, faces: Faces, accept: impl FnMut(&Hit<S>) -> bool) -> bool {
        self.trace_where(ray, faces, (), accept)
    }

    /// The fastest way to an answer with no filter.
    #[inline(always)]
    pub(crate) fn trace<A: Answer>(
        &self,
        ray: &Ray<S>,
        recorder: impl MissRecorder<S> + MissRecorder<f32>,
    ) -> A {
        if const { HAS_SIMD && S::IS_FLOAT && !C::COUNTS } {
            return dispatch!(simd => trace_ray(simd, self, ray, recorder), plain => self.trace_by_triangle(ray, recorder));
        }
        self.trace_by_triangle(ray, recorder)
    }

    #[inline(always)]
    pub(crate) fn trace_where<A: Answer>(
        &self,
        ray: &Ray<S>,
        faces: Faces,
        recorder: impl MissRecorder<S>,
        mut accept: impl FnMut(&Hit<S>) -> bool,
    ) -> A {
        let lanes = |line: &_, width, leaf| self.lanes_on_line(line, width, leaf);
        self.first_hit::<A, S::MeshProbe>(ray, recorder, lanes, |line, triangle, corners, crossing| {
            faces.admit(|| S::incidence(line, corners)) && accept(&Hit::new(triangle, corners, crossing))
        })
    }

    /// Hands `visit` each hit on `faces`, until it breaks. Nearer hits tend to come first.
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
        mut recorder: impl MissRecorder<S>,
        mut visit: impl FnMut(&Hit<S>, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let line = ray.is_valid().then(|| S::line(ray))?;
        let width = recorder.width(&line);
        self.enumerate(
            &S::MeshProbe::new(ray, recorder.reach()),
            |leaf, _| self.lanes_on_line(&line, width, leaf),
            |triangle, corners| {
                if let Some(crossing) = recorder.cross(&line, corners, ray.tmin, ray.tmax)
                    && let incidence = S::incidence(&line, corners)
                    && faces.admit(|| incidence)
                    && let passage @ Some(_) = match incidence.weighted {
                        [true, true, true] => Some(Passage::Crossing),
                        _ => self.passage_on_edge(ray, faces, triangle, corners),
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
    fn passage_on_edge(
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
            |leaf, _| leaf.lanes(),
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
