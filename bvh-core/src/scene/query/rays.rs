//! One ray through both levels. It is taken into each mesh's own space, where its `t` means the same.

use core::ops::ControlFlow;

use super::{
    seams::{MissInterval, SeamResolver},
    walk::Anywhere,
};
use crate::{
    invariant::Invariant,
    math::{Faces, Hit, Ray, float::Placement},
    mesh::Answer,
    scene::{instance::Placed, view::SceneView},
    walk::StepCounter,
};

impl<'a, C: StepCounter> SceneView<'a, C> {
    /// The nearest hit, as [`MeshView::closest_hit`](crate::MeshView::closest_hit) gives it. No ray passes between instances whose edges meet to within
    /// the rounding of their coordinates in the world.
    #[cfg_attr(precompiled, inline(never))]
    pub fn closest_hit(&self, ray: &Ray) -> Option<Placed<Hit>> {
        let mut interval = MissInterval::NONE;
        let (index, hit) = self.trace::<Option<Hit>>(ray, &mut interval);
        self.with_gaps(ray, Faces::Both, hit.map(|hit| (index, hit)), interval, &mut |_, _| true)
    }

    /// Whether the ray hits anything.
    #[cfg_attr(precompiled, inline(never))]
    pub fn any_hit(&self, ray: &Ray) -> bool {
        let mut interval = MissInterval::NONE;
        self.trace(ray, &mut interval).1
            || self.with_gaps(ray, Faces::Both, None, interval, &mut |_, _| true).is_some()
    }

    #[inline(always)]
    fn trace<A: Answer>(&self, ray: &Ray, interval: &mut MissInterval) -> (usize, A) {
        if const { !C::COUNTS } {
            return self.instances.trace(&self.tree.hierarchy, ray, &[], interval);
        }
        self.instances.first_hit(self.walker(), ray, interval, |mesh, ray, near_misses, _| {
            mesh.counted_by(self.tree.counter).trace_by_triangle(ray, near_misses)
        })
    }

    /// As [`MeshView::closest_hit_where`](crate::MeshView::closest_hit_where).
    pub fn closest_hit_where(
        &self,
        ray: &Ray,
        faces: Faces,
        mut accept: impl FnMut(&Placed<Hit>) -> bool,
    ) -> Option<Placed<Hit>> {
        let mut accept = |index, hit: &Hit| self.place_hit(index, hit).is_some_and(|hit| accept(&hit));
        let mut interval = MissInterval::NONE;
        let (index, hit) = self.trace_where::<Option<Hit>>(ray, faces, &mut interval, &mut accept);
        self.with_gaps(ray, faces, hit.map(|hit| (index, hit)), interval, &mut accept)
    }

    /// As [`MeshView::any_hit_where`](crate::MeshView::any_hit_where).
    pub fn any_hit_where(
        &self,
        ray: &Ray,
        faces: Faces,
        mut accept: impl FnMut(&Placed<Hit>) -> bool,
    ) -> bool {
        let mut accept = |index, hit: &Hit| self.place_hit(index, hit).is_some_and(|hit| accept(&hit));
        let mut interval = MissInterval::NONE;
        self.trace_where(ray, faces, &mut interval, &mut accept).1
            || self.with_gaps(ray, faces, None, interval, &mut accept).is_some()
    }

    #[inline(always)]
    fn trace_where<A: Answer>(
        &self,
        ray: &Ray,
        faces: Faces,
        interval: &mut MissInterval,
        accept: &mut impl FnMut(usize, &Hit) -> bool,
    ) -> (usize, A) {
        self.instances.first_hit(self.walker(), ray, interval, |mesh, ray, near_misses, index| {
            mesh.counted_by(self.tree.counter).trace_where(ray, faces, near_misses, |hit| accept(index, hit))
        })
    }

    /// As [`MeshView::all_hits`](crate::MeshView::all_hits). A seam between instances counts once too.
    pub fn all_hits<B>(
        &self,
        ray: &Ray,
        faces: Faces,
        mut visit: impl FnMut(&Placed<Hit>) -> ControlFlow<B>,
    ) -> Option<B> {
        let (resolver, mut interval) =
            (ray.is_valid().then(|| SeamResolver::new(self, ray, faces))?, MissInterval::NONE);
        let mut visit = |index, hit: Option<Hit>| {
            hit.and_then(|hit| self.place_hit(index, &hit))
                .map_or(ControlFlow::Continue(()), |hit| visit(&hit))
        };
        let mut found = None;
        _ = self.instances.first_hit(self.walker(), ray, &mut interval, |mesh, ray, near_misses, index| {
            let visit = |hit: &Hit, corners: &_| visit(index, resolver.merged(index, hit, corners));
            found = mesh.counted_by(self.tree.counter).each_hit(ray, faces, near_misses, visit);
            found.is_some()
        });
        while found.is_none()
            && interval.starts_by(ray.tmax)
            && let Some(gap) = resolver.first_gap(interval, ray.tmax, &mut |_, _| true)
        {
            found = visit(gap.instance, Some(Hit { passage: Some(gap.passage), ..gap.hit })).break_value();
            interval = interval.after(&gap);
        }
        found
    }

    #[inline(always)]
    pub(super) fn walker(&self) -> Anywhere<'_> {
        Anywhere {
            hierarchy: &self.tree.hierarchy,
            is_on_grid: self.instances.is_on_grid,
            meter: self.tree.counter.meter(),
        }
    }

    /// The `first` hit on any one instance, or an earlier one in a gap between instances that passes `accept`.
    #[inline(always)]
    fn with_gaps(
        &self,
        ray: &Ray,
        faces: Faces,
        mut first: Option<(usize, Hit)>,
        interval: MissInterval,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
    ) -> Option<Placed<Hit>> {
        let tmax = first.map_or(ray.tmax, |(_, hit)| hit.t);
        if interval.starts_by(tmax)
            && let Some(gap) = SeamResolver::new(self, ray, faces).first_gap(interval, tmax, accept)
            && (first.is_none() || gap.hit.t < tmax)
        {
            first = Some((gap.instance, gap.hit));
        }
        first.and_then(|(index, hit)| self.place_hit(index, &hit))
    }

    /// A hit in the mesh of the instance at `index`, as callers see it.
    #[inline(always)]
    pub(super) fn place_hit(&self, index: usize, hit: &Hit) -> Option<Placed<Hit>> {
        let placement: &Placement = &self.instances.records.get(index).asserted()?.placement;
        let hit = Hit { perpendicular: placement.normal_to_world(hit.perpendicular), ..*hit };
        Some(Placed::new(&self.tree.item_at(index).asserted()?, hit))
    }
}
