//! One ray through both levels. It is taken into each mesh's own space, where its `t` means the same.

use core::ops::ControlFlow;

use super::{
    Placed, SceneView,
    seams::{Doubt, Passing},
};
use crate::{
    geometry::{Hit, Ray},
    kernel::{
        Key, NearMisses, RayMath, RayProbe,
        slab::{self, Slab},
    },
    mesh::{MeshView, any_hit_by_lane, closest_hit_by_lane},
    query::{Faces, float::Placement, flow},
    vector::dispatch,
    walk::{Hierarchy, Meter, Watch},
};

impl<'a, W: Watch> SceneView<'a, W> {
    /// The nearest hit, as [`MeshView::closest_hit`] gives it. No ray passes between instances whose edges meet to within
    /// the rounding of their coordinates in the world.
    pub fn closest_hit(&self, ray: &Ray) -> Option<Placed<Hit>> {
        let mut doubt = Doubt::NONE;
        let first = self.first_hit(ray, &mut doubt, |mesh, ray, notes, _| match self.tree.watch.meter() {
            Some(meter) => closest_hit_by_lane(&mesh.metered(meter), ray, notes),
            None => mesh.closest_hit_noting(ray, notes),
        });
        let (index, hit) = self.with_gaps(ray, Faces::Both, first, doubt, &mut |_, _| true)?;
        self.place_hit(index, &hit)
    }

    /// Whether the ray hits anything.
    pub fn any_hit(&self, ray: &Ray) -> bool {
        let mut doubt = Doubt::NONE;
        let found = self.along(ray, &mut doubt, |mesh, ray, notes, _| {
            let is_hit = match self.tree.watch.meter() {
                Some(meter) => any_hit_by_lane(&mesh.metered(meter), ray, notes),
                None => mesh.any_hit_noting(ray, notes),
            };
            is_hit.then_some(())
        });
        found.is_some() || self.with_gaps(ray, Faces::Both, None, doubt, &mut |_, _| true).is_some()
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
        let first = self.first_hit(ray, &mut doubt, |mesh, ray, notes, index| {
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
        let mut found = self.along(ray, &mut doubt, |mesh, ray, notes, index| {
            let visit = |hit: &Hit, corners: &_| visit(index, passing.merged(index, hit, corners));
            mesh.watched(self.tree.watch).each_hit(ray, faces, notes, visit)
        });
        if found.is_none() && doubt.reaches(ray.tmax) {
            passing.for_each_gap(doubt, &mut |index, hit, is_first| {
                visit(index, is_first.then_some(*hit)).map_break(|value| found = Some(value))
            });
        }
        found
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
        gap.filter(|(_, gap)| first.is_none() || gap.t < tmax).or(first)
    }

    /// A hit in the mesh of the instance at `index`, as callers see it.
    #[inline(always)]
    pub(super) fn place_hit(&self, index: usize, hit: &Hit) -> Option<Placed<Hit>> {
        let placement: &Placement = &self.records.get(index)?.placement;
        let hit = Hit { perpendicular: placement.normal_to_world(hit.perpendicular), ..*hit };
        Some(Placed::new(&self.tree.item_at(index)?, hit))
    }

    /// The first of the hits that `trace` finds in the instances' meshes, after its instance's index.
    #[inline(always)]
    pub(super) fn first_hit(
        &self,
        ray: &Ray,
        doubt: &mut Doubt,
        mut trace: impl FnMut(&MeshView<'a>, &Ray, &mut NearMisses, usize) -> Option<Hit>,
    ) -> Option<(usize, Hit)> {
        let (mut rest, mut best) = (*ray, None);
        self.walk(ray, &mut |index, _| {
            if let Some((mesh, placement)) = self.open(index) {
                let mut notes = placement.near_misses(rest.origin);
                let hit = trace(mesh, &placement.ray_to_local(&rest), &mut notes, index);
                doubt.add(&notes, hit.map(|hit| hit.t));
                if let Some(hit) =
                    hit.filter(|hit| hit.t < rest.tmax || best.is_none_or(|(rival, _)| index < rival))
                {
                    (rest.tmax, best) = (hit.t, Some((index, hit)));
                }
            }
            Some(rest.tmax)
        });
        best
    }

    /// Hands `trace` the mesh of each instance that the ray may hit, until it gives something.
    #[inline(always)]
    pub(super) fn along<B>(
        &self,
        ray: &Ray,
        doubt: &mut Doubt,
        mut trace: impl FnMut(&MeshView<'a>, &Ray, &mut NearMisses, usize) -> Option<B>,
    ) -> Option<B> {
        let mut found = None;
        self.walk(ray, &mut |index, _| {
            if let Some((mesh, placement)) = self.open(index) {
                let mut notes = placement.near_misses(ray.origin);
                found = trace(mesh, &placement.ray_to_local(ray), &mut notes, index);
                doubt.add(&notes, None);
            }
            found.is_none().then_some(ray.tmax)
        });
        found
    }

    /// Visits the instances whose boxes the ray enters, about nearest first.
    #[inline(always)]
    pub(super) fn walk(&self, ray: &Ray, visit: Visit<'_>) {
        let hierarchy = &self.tree.hierarchy;
        match self.tree.watch.meter() {
            None if self.is_on_grid => walk_on_grid(hierarchy, ray, visit),
            meter => walk_anywhere(hierarchy, ray, meter, visit),
        }
    }
}

/// Takes an instance's index and its key. Gives the ray's `tmax` from then on, or `None` to stop.
type Visit<'a> = &'a mut dyn FnMut(usize, Key) -> Option<f32>;

fn walk_on_grid(hierarchy: &Hierarchy<'_>, ray: &Ray, visit: Visit<'_>) {
    dispatch!(
        simd => if !slab::is_ordinary(simd, ray) {
            walk_anywhere(hierarchy, ray, None, visit);
        } else {
            hierarchy.walk(&mut Slab::<_, false>::on(simd, ray), (), #[inline(always)] |probe, leaf, key| {
                flow(visit(leaf.first, key).map(#[inline(always)] |tmax| probe.set_tmax(tmax)).is_none().then_some(()))
            });
        },
        basic => walk_anywhere(hierarchy, ray, None, visit)
    );
}

fn walk_anywhere(hierarchy: &Hierarchy<'_>, ray: &Ray, meter: Option<&Meter>, visit: Visit<'_>) {
    if ray.is_valid() {
        hierarchy.walk(&mut <f32 as RayMath>::OpenProbe::new(ray, [0.0; 3]), meter, |probe, leaf, key| {
            flow(visit(leaf.first, key).map(|tmax| probe.shorten(tmax)).is_none().then_some(()))
        });
    }
}
