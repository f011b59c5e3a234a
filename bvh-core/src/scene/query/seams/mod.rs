//! Rays at the seams between instances.
//!
//! Each instance is watertight in its own space, but rounds the ray in its own way on the way there, and its edges are
//! only where a rounded transform puts them. So a ray may miss both sides of a seam, or hit both. The kernels note the
//! triangles that a ray nearly hits, and the few rays that have such a note are looked at again here, in the world.

mod outline;
mod survey;

use bytemuck::{Pod, Zeroable};

use self::{
    outline::{Rim, Spot, WorldRay},
    survey::RADII,
};
use super::walk::Walker;
use crate::{
    config::out_of_line,
    math::{
        Corners, Crossing, Faces, Geometry, Hit, Number, Passage, Ray,
        float::{NearMisses, Placement, Shear, Triple},
    },
    mesh::MeshView,
    probe::{GO_ON, Probes, RayProbe},
    scene::{record::SEAMS, view::SceneView},
    walk::StepCounter,
};

/// A hit on the rim of a gap between instances.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub(super) instance: usize,
    pub(super) hit: Hit,
    pub(super) passage: Passage,
    /// Up to this `t`, the ray is in the same gap.
    end: f32,
}

/// The stretch of a ray in which it may have slipped through a seam.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct MissInterval([f32; 2]);

impl MissInterval {
    pub(super) const NONE: Self = Self([f32::INFINITY, f32::NEG_INFINITY]);

    /// Takes in the near misses on one instance, unless its `hit` explains them.
    #[inline(always)]
    pub(super) fn add(&mut self, notes: &NearMisses, hit: Option<f32>) {
        if notes.explained_until < hit.unwrap_or(f32::INFINITY) {
            self.0 = [self.0[0].lesser(notes.span[0]), self.0[1].greater(notes.span[1])];
        }
    }

    /// What is left after a gap.
    pub(super) fn after(self, gap: &Gap) -> Self {
        Self([gap.end.greater(gap.hit.t).next_up(), self.0[1]])
    }

    /// Whether there is any up to `t`.
    #[inline(always)]
    pub(super) fn starts_by(self, t: f32) -> bool {
        self.0[0] <= self.0[1].lesser(t)
    }
}

/// One ray in a scene.
pub(super) struct SeamResolver<'a, 's, C> {
    scene: &'s SceneView<'a, C>,
    ray: &'s Ray,
    faces: Faces,
    world: WorldRay,
}

/// The same ray in one instance.
struct Inside<'a> {
    mesh: &'a MeshView<'a>,
    placement: &'a Placement,
    line: Shear,
    notes: NearMisses,
}

impl Inside<'_> {
    /// Where the instance's own test has the ray's whole line cross a triangle.
    #[inline(never)]
    fn crossing(&self, corners: &Corners<f32>) -> Option<f32> {
        self.line.cross(corners).map(|crossing| crossing.t)
    }
}

impl<'a, 's, C: StepCounter> SeamResolver<'a, 's, C> {
    pub(super) fn new(scene: &'s SceneView<'a, C>, ray: &'s Ray, faces: Faces) -> Self {
        Self { scene, ray, faces, world: WorldRay::new(ray) }
    }

    /// The first hit in a gap, up to `tmax`, that passes `accept` with its instance's index.
    #[cold]
    #[inline(never)]
    pub(super) fn first_gap(
        &self,
        MissInterval([start, end]): MissInterval,
        tmax: f32,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
    ) -> Option<Gap> {
        let stretch = self.ray.between(start.greater(self.ray.tmin), end.lesser(tmax));
        let mut best = None;
        self.scene.walker().walk(&stretch, |index, _| {
            self.gaps_of(index, &stretch, accept, &mut best);
            Some(stretch.tmax)
        });
        best
    }

    #[inline(never)]
    fn gaps_of(
        &self,
        index: usize,
        stretch: &Ray,
        accept: &mut dyn FnMut(usize, &Hit) -> bool,
        best: &mut Option<Gap>,
    ) -> Option<()> {
        let inside = self.enter(index)?;
        let [x, y, z, _] = inside.notes.margin;
        let probe = <f32 as Probes>::MeshProbe::new(&inside.placement.ray_to_local(stretch), [x, y, z]);
        let (mesh, width) =
            (inside.mesh.counted_by(self.scene.tree.counter), inside.line.width(&inside.notes.margin));
        let lanes = |leaf, _| mesh.lanes_on_line(&inside.line, width, leaf);
        mesh.enumerate(&probe, lanes, |triangle, corners| {
            if let Some((crossing, spot)) = self.candidate(&inside, corners)
                && (stretch.tmin..=stretch.tmax).contains(&crossing.t)
                && best.is_none_or(|best| {
                    (crossing.t, index, triangle) < (best.hit.t, best.instance, best.hit.triangle)
                })
                && let Some(passage) = self.survey(&spot, index).gap()
                && let hit = Hit::new(triangle, corners, crossing)
                && accept(index, &hit)
            {
                let end = hit.t + self.world.t_at(spot.length(RADII)).abs();
                *best = Some(Gap { instance: index, hit, passage, end });
            }
            GO_ON
        })
    }

    /// If its instance's test misses a triangle that is near enough to border a gap: a hit on its rim, and the spot in
    /// which the gap's other side may lie.
    #[inline(never)]
    fn candidate(&self, inside: &Inside<'_>, corners: &Corners<f32>) -> Option<(Crossing<f32>, Spot)> {
        inside.notes.on_rim(&inside.line, corners, self.ray.tmin, self.ray.tmax)?;
        (inside.crossing(corners).is_none() && self.admits(inside, corners)).then_some(())?;
        let (outline, seam) =
            (self.world.outline(inside.placement, corners), f64::from(inside.placement.seam));
        // In the world the ray hits it, so only the ray's own rounding has missed.
        let is_covered = outline.covers(Triple([0.0; 3]));
        let Rim { point, weights: [u, v] } =
            Some(outline.rim()).filter(|rim| is_covered || rim.is_within(seam))?;
        let spot =
            outline.spot(point, if is_covered { self.blur(inside.placement) } else { SEAMS * seam })?;
        Some((Crossing { t: self.world.t_at(point.0[2]), u, v }, spot))
    }

    /// What becomes of a hit of `all_hits`, which has these `corners` in the instance at `index`. Where instances overlap
    /// at a seam only the first counts, and together they decide its passage.
    #[inline(never)]
    pub(super) fn merged(&self, index: usize, hit: &Hit, corners: &Corners<f32>) -> Option<Hit> {
        let spot = out_of_line(|| {
            let placement = self.scene.instances.open(index)?.1;
            let (outline, radius) = (self.world.outline(placement, corners), self.blur(placement));
            (!outline.is_clear_of_rim(radius)).then_some(())?;
            outline.spot(Some(outline.rim()).filter(|rim| rim.is_within(radius))?.point, radius)
        });
        match spot.and_then(|spot| self.survey(&spot, index).seam()) {
            Some((first, _)) if first != index => None,
            Some((_, passage)) => Some(Hit { passage: Some(passage), ..*hit }),
            None => Some(*hit),
        }
    }

    /// How far from an instance's edge the ray may be, and its neighbour's edge, if its own test cannot tell the side.
    fn blur(&self, placement: &Placement) -> f64 {
        SEAMS * f64::from(placement.seam + placement.ray_blur(self.ray.origin))
    }

    #[inline(never)]
    fn enter(&self, index: usize) -> Option<Inside<'a>> {
        let (mesh, placement) = self.scene.instances.open(index)?;
        let local = Some(placement.ray_to_local(self.ray)).filter(Ray::is_valid)?;
        Some(Inside { mesh, placement, line: Shear::new(&local), notes: placement.near_misses(self.ray) })
    }

    #[inline(never)]
    fn admits(&self, inside: &Inside<'_>, corners: &Corners<f32>) -> bool {
        self.faces.admit(|| f32::incidence(&inside.line, corners))
    }
}
