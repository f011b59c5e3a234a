//! Rays at the seams between instances, such as the tiles of a floor.
//!
//! Each instance is watertight in its own space. But each rounds the ray differently on the way there, and its edges are
//! only where a rounded transform puts them. So at a seam a ray may miss both instances (a *gap*), or hit both. Growing the
//! instances would change the answers at every outer edge, so seams are closed afterwards:
//!
//! 1. The kernels record *near misses*: triangles that the ray passes within rounding of. Most rays have none.
//! 2. For the rest, each such triangle is moved into the world in `f64` ([`ray_space`]). Its edge's nearest point to the
//!    ray is a candidate hit.
//! 3. The triangles of all instances around that point are counted ([`tally`]). If triangles of two or more instances
//!    surround the ray and it crosses none, it is in a gap, and the candidate becomes a hit.
//!
//! `all_hits` takes the same tally for each hit near an edge, so that two instances which overlap at a seam give one hit.

mod ray_space;
mod resolver;
mod tally;

use bytemuck::{Pod, Zeroable};

use self::{
    ray_space::{EdgePoint, Vicinity},
    resolver::InstanceRay,
    tally::RADII,
};
use super::walk::Walker;
use crate::{
    config::out_of_line,
    invariant::Invariant,
    math::{
        Corners, Crossing, Hit, Number, Passage, Ray,
        float::{NearMisses, Triple},
    },
    probe::{GO_ON, Probes, RayProbe},
    scene::record::SEAMS,
    walk::StepCounter,
};
pub(crate) use resolver::SeamResolver;

/// A hit on the edge of a gap between instances.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub(super) instance: usize,
    pub(super) hit: Hit,
    pub(super) passage: Passage,
    /// Up to this `t`, the ray is in the same gap.
    end: f32,
}

/// The interval of `t` in which a ray has near misses, and so may have slipped through a seam.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MissInterval([f32; 2]);

impl MissInterval {
    pub(super) const NONE: Self = Self([f32::INFINITY, f32::NEG_INFINITY]);

    /// Adds the near misses on one instance, unless its `hit` is on a neighbour of the first of them.
    #[inline(always)]
    pub(super) fn add(&mut self, near_misses: &NearMisses, hit: Option<f32>) {
        if near_misses.explained_until < hit.unwrap_or(f32::INFINITY) {
            self.0 = [self.0[0].lesser(near_misses.span[0]), self.0[1].greater(near_misses.span[1])];
        }
    }

    /// What is left after a gap.
    pub(super) fn after(self, gap: &Gap) -> Self {
        Self([gap.end.greater(gap.hit.t).next_up(), self.0[1]])
    }

    /// Whether it is not empty, and starts at or before `t`.
    #[inline(always)]
    pub(super) fn starts_by(self, t: f32) -> bool {
        self.0[0] <= self.0[1].lesser(t)
    }
}

impl<C: StepCounter> SeamResolver<'_, '_, C> {
    /// The first hit in a gap, up to `tmax`, that passes `accept` with its instance's index.
    #[cold]
    #[inline(never)]
    pub(super) fn first_gap(
        &self,
        MissInterval([start, end]): MissInterval,
        tmax: f32,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
    ) -> Option<Gap> {
        let segment = self.ray.between(start.greater(self.ray.tmin), end.lesser(tmax));
        let mut best = None;
        self.scene.walker().walk(&segment, |index, _| {
            self.gaps_of(index, &segment, accept, &mut best);
            Some(segment.tmax)
        });
        best
    }

    /// Replaces `best` with any earlier gap that the instance at `index` borders.
    #[inline(never)]
    fn gaps_of(
        &self,
        index: usize,
        segment: &Ray,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
        best: &mut Option<Gap>,
    ) {
        let Some(local) = self.enter(index) else { return };
        let [x, y, z, _] = local.near_misses.reach;
        let probe = <f32 as Probes>::MeshProbe::new(&local.placement.ray_to_local(segment), [x, y, z]);
        let mesh = local.mesh.counted_by(self.scene.tree.counter);
        let width = local.line.width(&local.near_misses.reach);
        let lanes = |leaf, _| mesh.lanes_on_line(&local.line, width, leaf);
        _ = mesh.enumerate(&probe, lanes, |triangle, corners| {
            if let Some((crossing, vicinity)) = self.candidate(&local, corners)
                && (segment.tmin..=segment.tmax).contains(&crossing.t)
                && best.is_none_or(|best| {
                    (crossing.t, index, triangle) < (best.hit.t, best.instance, best.hit.triangle)
                })
                && let Some(passage) = self.tally(&vicinity, index).gap()
                && let hit = Hit::new(triangle, corners, crossing)
                && accept(index, &hit)
            {
                let end = hit.t + self.space.t_at(vicinity.length(RADII)).abs();
                *best = Some(Gap { instance: index, hit, passage, end });
            }
            GO_ON
        });
    }

    /// If its instance's test misses a triangle that is near enough to border a gap: a hit on its edge, and the vicinity in
    /// which the gap's other side may lie.
    #[inline(never)]
    fn candidate(
        &self,
        local: &InstanceRay<'_>,
        corners: &Corners<f32>,
    ) -> Option<(Crossing<f32>, Vicinity)> {
        let near = local.near_misses.near_edge(&local.line, corners, self.ray.tmin, self.ray.tmax);
        (near.is_some() && local.crossing(corners).is_none() && self.admits(local, corners)).then_some(())?;
        let (placed, seam) = (self.space.place(local.placement, corners), f64::from(local.placement.seam));
        // If the ray hits it in the world, it was missed only through the ray's own rounding.
        let is_covered = placed.covers(Triple([0.0; 3]));
        let EdgePoint { point, weights: [u, v] } =
            Some(placed.nearest_edge_point()).filter(|it| is_covered || it.is_within(seam))?;
        let radius = if is_covered { self.uncertainty(local.placement) } else { SEAMS * seam };
        Some((Crossing { t: self.space.t_at(point.0[2]), u, v }, placed.vicinity(point, radius)?))
    }

    /// What becomes of a hit of `all_hits`, which has these `corners` in the instance at `index`. Where instances overlap
    /// at a seam only the first counts, and together they decide its passage.
    #[inline(never)]
    pub(super) fn merged(&self, index: usize, hit: &Hit, corners: &Corners<f32>) -> Option<Hit> {
        let vicinity = out_of_line(|| {
            let placement = self.scene.instances.open(index).asserted()?.1;
            let (placed, radius) = (self.space.place(placement, corners), self.uncertainty(placement));
            (!placed.is_clear_of_edges(radius)).then_some(())?;
            let nearest = Some(placed.nearest_edge_point()).filter(|it| it.is_within(radius))?;
            placed.vicinity(nearest.point, radius)
        });
        match vicinity.and_then(|vicinity| self.tally(&vicinity, index).seam()) {
            Some((first, _)) if first != index => None,
            Some((_, passage)) => Some(Hit { passage: Some(passage), ..*hit }),
            None => Some(*hit),
        }
    }
}
