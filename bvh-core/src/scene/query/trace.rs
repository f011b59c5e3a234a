//! A ray's hits on each instance, in that instance's own space. Gaps between them are left to `seams`.

use super::{
    seams::MissInterval,
    walk::{Anywhere, OnGrid, Walker},
};
use crate::{
    math::{Ray, float::NearMisses},
    mesh::{Answer, MeshView, trace_recording},
    scene::record::Instances,
    simd::dispatch,
    walk::Hierarchy,
};

impl<'a> Instances<'a> {
    /// [`Self::first_hit`] with no filter or meter, among those in `tree` that are not `done`. The vector level is chosen
    /// once for both levels.
    pub(super) fn trace<A: Answer>(
        &self,
        tree: &Hierarchy<'_>,
        ray: &Ray,
        done: &[u32],
        interval: &mut MissInterval,
    ) -> (usize, A) {
        dispatch!(
            simd => match OnGrid::new(simd, tree, self.is_on_grid, ray) {
                Some(walker) => self.first_hit(walker, ray, interval, #[inline(always)] |mesh, ray, near_misses, index| {
                    if is_among(done, index) { A::MISS } else { trace_recording(simd, mesh, ray, near_misses) }
                }),
                None => self.trace_anywhere(tree, ray, done, interval),
            },
            basic => self.trace_anywhere(tree, ray, done, interval)
        )
    }

    #[inline(never)]
    fn trace_anywhere<A: Answer>(
        &self,
        hierarchy: &Hierarchy<'_>,
        ray: &Ray,
        done: &[u32],
        interval: &mut MissInterval,
    ) -> (usize, A) {
        let walker = Anywhere { hierarchy, is_on_grid: false, meter: None };
        self.first_hit(walker, ray, interval, |mesh, ray, near_misses, index| {
            if is_among(done, index) { A::MISS } else { trace_instance(mesh, ray, near_misses) }
        })
    }

    /// The first of the hits that `trace` finds in the instances' meshes, after its instance's index.
    #[inline(always)]
    pub(super) fn first_hit<A: Answer>(
        &self,
        walker: impl Walker,
        ray: &Ray,
        interval: &mut MissInterval,
        mut trace: impl FnMut(&MeshView<'a>, &Ray, &mut NearMisses, usize) -> A,
    ) -> (usize, A) {
        let (mut rest, mut best) = (*ray, (usize::MAX, A::MISS));
        walker.walk(
            ray,
            #[inline(always)]
            |index, _| {
                if let Some((mesh, placement)) = self.open(index) {
                    let mut near_misses = placement.near_misses(ray);
                    let answer = trace(mesh, &placement.ray_to_local(&rest), &mut near_misses, index);
                    interval.add(&near_misses, answer.t());
                    if A::ANY {
                        best.1 = answer;
                    } else if let Some(t) = answer.t().filter(|&t| t < rest.tmax || index < best.0) {
                        (rest.tmax, best) = (t, (index, answer));
                    }
                }
                (!(A::ANY && best.1.is_hit())).then_some(rest.tmax)
            },
        );
        best
    }
}

/// One ray in one mesh, on the best vector level.
#[inline(never)]
pub(super) fn trace_instance<A: Answer>(mesh: &MeshView<'_>, ray: &Ray, near_misses: &mut NearMisses) -> A {
    dispatch!(simd => trace_recording(simd, mesh, ray, near_misses), plain => mesh.trace_by_triangle(ray, near_misses))
}

#[inline(always)]
fn is_among(indices: &[u32], index: usize) -> bool {
    !indices.is_empty() && indices.contains(&(index as u32))
}
