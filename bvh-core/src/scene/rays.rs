//! One ray through both levels. It is taken into each mesh's own space, where its `t` means the same.

use core::ops::ControlFlow;

use super::{
    Placed, SceneView,
    seams::{Doubt, Passing},
    walk::Anywhere,
};
use crate::{
    geometry::{Hit, Ray},
    mesh::{MeshView, any_hit_by_lane, closest_hit_by_lane},
    query::{Faces, float::Placement},
    walk::Watch,
};

impl<'a, W: Watch> SceneView<'a, W> {
    /// The nearest hit, as [`MeshView::closest_hit`] gives it. No ray passes between instances whose edges meet to within
    /// the rounding of their coordinates in the world.
    pub fn closest_hit(&self, ray: &Ray) -> Option<Placed<Hit>> {
        let mut doubt = Doubt::NONE;
        let first = match self.tree.watch.meter() {
            Some(meter) => self.instances.first_hit(self.walker(), ray, &mut doubt, |mesh, ray, notes, _| {
                closest_hit_by_lane(&mesh.metered(meter), ray, notes)
            }),
            None => self.instances.closest_hit(&self.tree.hierarchy, ray, &[], &mut doubt),
        };
        let (index, hit) = self.with_gaps(ray, Faces::Both, first, doubt, &mut |_, _| true)?;
        self.place_hit(index, &hit)
    }

    /// Whether the ray hits anything.
    pub fn any_hit(&self, ray: &Ray) -> bool {
        let mut doubt = Doubt::NONE;
        let is_hit = match self.tree.watch.meter() {
            Some(meter) => {
                let trace = |mesh: &MeshView<'_>, ray: &_, notes: &mut _, _| {
                    any_hit_by_lane(&mesh.metered(meter), ray, notes).then_some(())
                };
                self.instances.along(self.walker(), ray, &mut doubt, trace).is_some()
            }
            None => self.instances.any_hit(&self.tree.hierarchy, ray, &[], &mut doubt),
        };
        is_hit || self.with_gaps(ray, Faces::Both, None, doubt, &mut |_, _| true).is_some()
    }

    /// As [`MeshView::closest_hit_where`].
    pub fn closest_hit_where(
        &self,
        ray: &Ray,
        faces: Faces,
        mut accept: impl FnMut(&Placed<Hit>) -> bool,
    ) -> Option<Placed<Hit>> {
        let mut accept = |index, hit: &Hit| self.place_hit(index, hit).is_some_and(|hit| accept(&hit));
        let mut doubt = Doubt::NONE;
        let first = self.instances.first_hit(self.walker(), ray, &mut doubt, |mesh, ray, notes, index| {
            mesh.watched(self.tree.watch).first_hit(ray, faces, notes, |hit| accept(index, hit))
        });
        let (index, hit) = self.with_gaps(ray, faces, first, doubt, &mut accept)?;
        self.place_hit(index, &hit)
    }

    /// As [`MeshView::all_hits`]. A seam between instances counts once too.
    pub fn all_hits<B>(
        &self,
        ray: &Ray,
        faces: Faces,
        mut visit: impl FnMut(&Placed<Hit>) -> ControlFlow<B>,
    ) -> Option<B> {
        let (passing, mut doubt) = (ray.is_valid().then(|| Passing::new(self, ray, faces))?, Doubt::NONE);
        let mut visit = |index, hit: Option<Hit>| {
            hit.and_then(|hit| self.place_hit(index, &hit))
                .map_or(ControlFlow::Continue(()), |hit| visit(&hit))
        };
        let mut found = self.instances.along(self.walker(), ray, &mut doubt, |mesh, ray, notes, index| {
            let visit = |hit: &Hit, corners: &_| visit(index, passing.merged(index, hit, corners));
            mesh.watched(self.tree.watch).each_hit(ray, faces, notes, visit)
        });
        while found.is_none()
            && doubt.reaches(ray.tmax)
            && let Some(gap) = passing.first_gap(doubt, ray.tmax, &mut |_, _| true)
        {
            found = visit(gap.instance, Some(Hit { passage: Some(gap.passage), ..gap.hit })).break_value();
            doubt = doubt.after(&gap);
        }
        found
    }

    #[inline(always)]
    pub(super) fn walker(&self) -> Anywhere<'_> {
        Anywhere {
            hierarchy: &self.tree.hierarchy,
            is_on_grid: self.instances.is_on_grid,
            meter: self.tree.watch.meter(),
        }
    }

    /// The `first` hit on any one instance, or an earlier one in a gap between instances that passes `accept`.
    #[inline(always)]
    pub(super) fn with_gaps(
        &self,
        ray: &Ray,
        faces: Faces,
        first: Option<(usize, Hit)>,
        doubt: Doubt,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
    ) -> Option<(usize, Hit)> {
        let tmax = first.map_or(ray.tmax, |(_, hit)| hit.t);
        if !doubt.reaches(tmax) {
            return first;
        }
        let gap = Passing::new(self, ray, faces).first_gap(doubt, tmax, accept);
        gap.filter(|gap| first.is_none() || gap.hit.t < tmax).map(|gap| (gap.instance, gap.hit)).or(first)
    }

    /// A hit in the mesh of the instance at `index`, as callers see it.
    #[inline(always)]
    pub(super) fn place_hit(&self, index: usize, hit: &Hit) -> Option<Placed<Hit>> {
        let placement: &Placement = &self.instances.records.get(index)?.placement;
        let hit = Hit { perpendicular: placement.normal_to_world(hit.perpendicular), ..*hit };
        Some(Placed::new(&self.tree.item_at(index)?, hit))
    }
}
