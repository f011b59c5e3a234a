//! One ray through both levels. It is taken into each mesh's own space, where its `t` means the same.

use core::ops::ControlFlow;

use super::{Placed, SceneView};
use crate::{
    geometry::{Hit, Ray},
    kernel::{
        Key, RayMath, RayProbe,
        slab::{self, Slab},
    },
    mesh::MeshView,
    query::{Faces, float::Placement, flow},
    vector::dispatch,
    walk::{Hierarchy, Meter, Watch},
};

impl<'a, W: Watch> SceneView<'a, W> {
    /// The nearest hit, as [`MeshView::closest_hit`] gives it. Each instance is watertight, but rounds the ray in its
    /// own way: two that only meet at an edge may let a ray through that edge, so tiles should overlap a little.
    pub fn closest_hit(&self, ray: &Ray) -> Option<Placed<Hit>> {
        let (index, hit) = self.first_hit(ray, |mesh, ray, _| match self.tree.watch.meter() {
            Some(meter) => mesh.metered(meter).closest_hit(ray),
            None => mesh.closest_hit(ray),
        })?;
        self.place_hit(index, &hit)
    }

    /// Whether the ray hits anything.
    pub fn any_hit(&self, ray: &Ray) -> bool {
        let found = self.along(ray, |mesh, ray, _| {
            let is_hit = match self.tree.watch.meter() {
                Some(meter) => mesh.metered(meter).any_hit(ray),
                None => mesh.any_hit(ray),
            };
            is_hit.then_some(())
        });
        found.is_some()
    }

    /// As [`MeshView::closest_hit_where`].
    pub fn closest_hit_where(
        &self,
        ray: &Ray,
        faces: Faces,
        mut accept: impl FnMut(&Placed<Hit>) -> bool,
    ) -> Option<Placed<Hit>> {
        let (index, hit) = self.first_hit(ray, |mesh, ray, index| {
            let accept = |hit: &Hit| self.place_hit(index, hit).is_some_and(|hit| accept(&hit));
            mesh.watched(self.tree.watch).closest_hit_where(ray, faces, accept)
        })?;
        self.place_hit(index, &hit)
    }

    /// As [`MeshView::all_hits`]. Instances share no edges with each other.
    pub fn all_hits<B>(
        &self,
        ray: &Ray,
        faces: Faces,
        mut visit: impl FnMut(&Placed<Hit>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.along(ray, |mesh, ray, index| {
            let visit =
                |hit: &Hit| self.place_hit(index, hit).map_or(ControlFlow::Continue(()), |hit| visit(&hit));
            mesh.watched(self.tree.watch).all_hits(ray, faces, visit)
        })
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
        mut trace: impl FnMut(&MeshView<'a>, &Ray, usize) -> Option<Hit>,
    ) -> Option<(usize, Hit)> {
        let (mut rest, mut best) = (*ray, None);
        self.walk(ray, &mut |index, _| {
            if let Some((mesh, placement)) = self.open(index)
                && let Some(hit) = trace(mesh, &placement.ray_to_local(&rest), index)
                && (hit.t < rest.tmax || best.is_none_or(|(rival, _)| index < rival))
            {
                (rest.tmax, best) = (hit.t, Some((index, hit)));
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
        mut trace: impl FnMut(&MeshView<'a>, &Ray, usize) -> Option<B>,
    ) -> Option<B> {
        let mut found = None;
        self.walk(ray, &mut |index, _| {
            found = self
                .open(index)
                .and_then(|(mesh, placement)| trace(mesh, &placement.ray_to_local(ray), index));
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
        simd => if slab::is_valid(simd, ray) {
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
