//! The instances that a view sees, and a ray's hits on each in its own space. Gaps between them are left to `seams`.

use super::{
    record::Record,
    seams::Doubt,
    walk::{Anywhere, OnGrid, Walker},
};
use crate::{
    geometry::{Hit, Ray},
    kernel::NearMisses,
    mesh::{MeshView, trace_noting},
    query::float::Placement,
    vector::dispatch,
    walk::Hierarchy,
};

#[derive(Clone, Copy)]
pub(super) struct Instances<'a> {
    pub(super) records: &'a [Record],
    pub(super) meshes: &'a [MeshView<'a>],
    pub(super) mask: u32,
    /// Whether none reaches off the grid of their tree, which spares rays some work.
    pub(super) is_on_grid: bool,
}

impl<'a> Instances<'a> {
    /// The mesh of the instance at `index` and where it is, unless the mask hides it.
    #[inline(always)]
    pub(super) fn open(&self, index: usize) -> Option<(&'a MeshView<'a>, &'a Placement)> {
        let record = self.records.get(index).filter(|record| record.mask & self.mask != 0)?;
        Some((self.meshes.get(record.mesh as usize)?, &record.placement))
    }

    /// [`Self::first_hit`] with no filter or meter, among those in `tree` that are not `done`. The vector level is chosen
    /// once for both levels.
    pub(super) fn closest_hit(
        &self,
        tree: &Hierarchy<'_>,
        ray: &Ray,
        done: &[u32],
        doubt: &mut Doubt,
    ) -> Option<(usize, Hit)> {
        dispatch!(
            simd => match OnGrid::new(simd, tree, self.is_on_grid, ray) {
                Some(walker) => self.first_hit(walker, ray, doubt, #[inline(always)] |mesh, ray, notes, index| {
                    if is_among(done, index) { None } else { trace_noting(simd, mesh, ray, notes) }
                }),
                None => self.closest_hit_anywhere(tree, ray, done, doubt),
            },
            basic => self.closest_hit_anywhere(tree, ray, done, doubt)
        )
    }

    /// Likewise [`Self::along`].
    pub(super) fn any_hit(&self, tree: &Hierarchy<'_>, ray: &Ray, done: &[u32], doubt: &mut Doubt) -> bool {
        dispatch!(
            simd => match OnGrid::new(simd, tree, self.is_on_grid, ray) {
                Some(walker) => self.along(walker, ray, doubt, #[inline(always)] |mesh, ray, notes, index| {
                    (!is_among(done, index) && trace_noting(simd, mesh, ray, notes)).then_some(())
                }).is_some(),
                None => self.any_hit_anywhere(tree, ray, done, doubt),
            },
            basic => self.any_hit_anywhere(tree, ray, done, doubt)
        )
    }

    #[inline(never)]
    fn closest_hit_anywhere(
        &self,
        hierarchy: &Hierarchy<'_>,
        ray: &Ray,
        done: &[u32],
        doubt: &mut Doubt,
    ) -> Option<(usize, Hit)> {
        self.first_hit(
            Anywhere { hierarchy, is_on_grid: false, meter: None },
            ray,
            doubt,
            |mesh, ray, notes, index| {
                if is_among(done, index) { None } else { mesh.closest_hit_noting(ray, notes) }
            },
        )
    }

    #[inline(never)]
    fn any_hit_anywhere(
        &self,
        hierarchy: &Hierarchy<'_>,
        ray: &Ray,
        done: &[u32],
        doubt: &mut Doubt,
    ) -> bool {
        let found = self.along(
            Anywhere { hierarchy, is_on_grid: false, meter: None },
            ray,
            doubt,
            |mesh, ray, notes, index| {
                (!is_among(done, index) && mesh.any_hit_noting(ray, notes)).then_some(())
            },
        );
        found.is_some()
    }

    /// The first of the hits that `trace` finds in the instances' meshes, after its instance's index.
    #[inline(always)]
    pub(super) fn first_hit(
        &self,
        walker: impl Walker,
        ray: &Ray,
        doubt: &mut Doubt,
        mut trace: impl FnMut(&MeshView<'a>, &Ray, &mut NearMisses, usize) -> Option<Hit>,
    ) -> Option<(usize, Hit)> {
        let (mut rest, mut best) = (*ray, None);
        walker.walk(
            ray,
            #[inline(always)]
            |index, _| {
                if let Some((mesh, placement)) = self.open(index) {
                    let mut notes = placement.near_misses(ray);
                    let hit = trace(mesh, &placement.ray_to_local(&rest), &mut notes, index);
                    doubt.add(&notes, hit.map(|hit| hit.t));
                    if let Some(hit) =
                        hit.filter(|hit| hit.t < rest.tmax || best.is_none_or(|(rival, _)| index < rival))
                    {
                        (rest.tmax, best) = (hit.t, Some((index, hit)));
                    }
                }
                Some(rest.tmax)
            },
        );
        best
    }

    /// Hands `trace` the mesh of each instance that the ray may hit, until it gives something.
    #[inline(always)]
    pub(super) fn along<B>(
        &self,
        walker: impl Walker,
        ray: &Ray,
        doubt: &mut Doubt,
        mut trace: impl FnMut(&MeshView<'a>, &Ray, &mut NearMisses, usize) -> Option<B>,
    ) -> Option<B> {
        let mut found = None;
        walker.walk(
            ray,
            #[inline(always)]
            |index, _| {
                if let Some((mesh, placement)) = self.open(index) {
                    let mut notes = placement.near_misses(ray);
                    found = trace(mesh, &placement.ray_to_local(ray), &mut notes, index);
                    doubt.add(&notes, None);
                }
                found.is_none().then_some(ray.tmax)
            },
        );
        found
    }
}

#[inline(always)]
fn is_among(indices: &[u32], index: usize) -> bool {
    !indices.is_empty() && indices.contains(&(index as u32))
}
