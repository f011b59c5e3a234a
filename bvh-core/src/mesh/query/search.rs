//! From leaves to triangles: the two ways in which queries go through a mesh.

use core::ops::ControlFlow;

use super::{answer::Answer, simd_leaf::lanes_within};
use crate::{
    config::HAS_SIMD,
    math::{Aabb, Corners, Crossing, Hit, Number, Ray, float::MissRecorder},
    mesh::{triangles::Triangles, view::MeshView},
    node::{Grid, Leaf, MAX_LEAF, Node},
    probe::{BoxProbe, Key, Lanes, Probe, RayProbe, Scalar, flow},
    simd::set_bits,
    walk::StepCounter,
};

#[inline(always)]
pub(super) fn lanes_where<S: Number>(
    triangles: &Triangles<'_>,
    leaf: Leaf,
    holds: impl Fn(&Corners<S>) -> bool,
) -> u32 {
    let holds = |lane| triangles.get(leaf, lane).is_some_and(|(_, corners)| holds(&corners));
    (0..leaf.count.min(MAX_LEAF)).fold(0, |lanes, lane| lanes | u32::from(holds(lane)) << lane)
}

impl<S: Number, C: StepCounter> MeshView<'_, S, C> {
    /// Hands `visit` the triangles of each leaf that `probe` wants, with the leaf's key. One that spatial splits
    /// put in several leaves may come more than once, which suits queries for the best or any triangle.
    #[inline(always)]
    pub(crate) fn search<P: Probe, B>(
        &self,
        probe: &mut P,
        visit: impl FnMut(&mut P, u32, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.search_lanes(probe, Leaf::lanes, visit)
    }

    /// [`Self::search`], where vectors may first narrow each leaf down to some `lanes`.
    #[inline(always)]
    fn search_lanes<P: Probe, B>(
        &self,
        probe: &mut P,
        lanes: impl Fn(Leaf) -> u32,
        mut visit: impl FnMut(&mut P, u32, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.hierarchy.walk(
            probe,
            self.counter,
            #[inline(always)]
            |probe, leaf, _| {
                let mut test = |lane| match self.triangles.get(leaf, lane) {
                    Some((tag, corners)) => visit(probe, tag.triangle(), &corners),
                    None => ControlFlow::Continue(()),
                };
                if const { HAS_SIMD && S::IS_FLOAT } {
                    set_bits(lanes(leaf)).try_for_each(&mut test)
                } else {
                    (0..leaf.count).try_for_each(&mut test)
                }
            },
        )
    }

    /// Hands `visit` each triangle in the `lanes` of the leaves that `probe` wants, once. A triangle that spatial
    /// splits put in several leaves must be among the lanes of all or none of them.
    #[inline(always)]
    pub(crate) fn enumerate<P: Probe + Clone, B>(
        &self,
        probe: &P,
        lanes: impl Fn(Leaf, Key) -> u32,
        mut visit: impl FnMut(u32, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.hierarchy.walk(
            &mut probe.clone(),
            self.counter,
            #[inline(always)]
            |_, leaf, key| {
                for lane in set_bits(lanes(leaf, key)) {
                    if let Some((tag, corners)) = self.triangles.get(leaf, lane)
                        && !(tag.is_split() && self.comes_earlier(probe, leaf, lane))
                    {
                        visit(tag.triangle(), &corners)?;
                    }
                }
                ControlFlow::Continue(())
            },
        )
    }

    /// Whether `probe` also reaches the split triangle in `leaf`'s `lane` at an earlier position. Asking the tree
    /// again takes the place of remembering what was reported.
    #[cold]
    #[inline(never)]
    fn comes_earlier<P: Probe + Clone>(&self, probe: &P, leaf: Leaf, lane: usize) -> bool {
        let Some((tag, corners)) = self.triangles.get::<S>(leaf, lane) else { return false };
        let mut both = Both(probe.clone(), BoxProbe::new(&Aabb::around(corners)));
        let earlier = self.hierarchy.walk(&mut both, self.counter, |_, other, _| {
            let is_earlier =
                |at| other.first + at < leaf.first + lane && self.triangles.tag(other, at) == Some(tag);
            flow((0..other.count).any(is_earlier).then_some(()))
        });
        earlier.is_some()
    }
}

/// Wants what two probes both want, with the first one's keys.
struct Both<A, B>(A, B);

impl<A: Probe, B: Probe> Probe for Both<A, B> {
    const ORDERED: bool = false;

    fn enter(&mut self, grid: &Grid) {
        self.0.enter(grid);
        self.1.enter(grid);
    }

    fn test(&self, node: &Node, key: Key) -> Lanes {
        let lanes = self.0.test(node, key);
        Lanes { mask: lanes.mask & self.1.test(node, 0).mask, ..lanes }
    }
}

impl<S: Scalar, C: StepCounter> MeshView<'_, S, C> {
    /// With no vectors: for Q16.16, chips, metered views, and rays that start very far out.
    pub(crate) fn trace_by_triangle<A: Answer>(&self, ray: &Ray<S>, recorder: impl MissRecorder<S>) -> A {
        self.first_hit::<A, S::PlainProbe>(ray, recorder, |_, _, leaf| leaf.lanes(), |_, _, _, _| true)
    }

    /// Tests the triangles in the `lanes` of each leaf one by one, and answers from those that pass `accept`.
    #[inline(always)]
    pub(super) fn first_hit<A: Answer, P: RayProbe<S>>(
        &self,
        ray: &Ray<S>,
        mut recorder: impl MissRecorder<S>,
        lanes: impl Fn(&S::Line, S, Leaf) -> u32,
        mut accept: impl FnMut(&S::Line, u32, &Corners<S>, Crossing<S>) -> bool,
    ) -> A {
        let Some(line) = ray.is_valid().then(|| S::line(ray)) else { return A::MISS };
        let (mut tmax, mut best, width) =
            (ray.tmax, None::<(u32, Corners<S>, Crossing<S>)>, recorder.width(&line));
        let lanes = |leaf| lanes(&line, width, leaf);
        let blocked =
            self.search_lanes(&mut P::new(ray, recorder.reach()), lanes, |probe, triangle, corners| {
                if let Some(crossing) = recorder.cross(&line, corners, ray.tmin, tmax)
                    && best.as_ref().is_none_or(|(rival, its_corners, _)| {
                        crossing.t < tmax
                            || S::break_tie(&line, corners, its_corners).then(triangle.cmp(rival)).is_lt()
                    })
                    && accept(&line, triangle, corners, crossing)
                {
                    if A::ANY {
                        return ControlFlow::Break(A::BLOCKED);
                    }
                    (best, tmax) = (Some((triangle, *corners, crossing)), crossing.t);
                    probe.shorten(tmax);
                }
                ControlFlow::Continue(())
            });
        let closest = |(triangle, corners, crossing)| A::from_hit(Hit::new(triangle, &corners, crossing));
        blocked.unwrap_or_else(|| best.map_or(A::MISS, closest))
    }

    /// The lanes of `leaf` that `line` may come within `width` of.
    #[inline(always)]
    pub(crate) fn lanes_on_line(&self, line: &S::Line, width: S, leaf: Leaf) -> u32 {
        match S::shear(line) {
            Some(shear) if HAS_SIMD => {
                lanes_within(shear, width.to_f32(), &self.triangles, leaf).unwrap_or(0)
            }
            _ => leaf.lanes(),
        }
    }
}
