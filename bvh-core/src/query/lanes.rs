//! Sets of a leaf's triangles, as one bit a lane.

use core::ops::ControlFlow;

pub(super) use crate::mesh::set_bits;
use crate::{
    geometry::{Aabb, Corners},
    grid::Grid,
    kernel::{BoxProbe, Key, Lanes, Probe},
    mesh::{MeshView, Triangles},
    node::{Leaf, MAX_LEAF, Node},
    number::Number,
    walk::Watch,
};

#[inline(always)]
pub(crate) fn every_lane(leaf: Leaf) -> u32 {
    (1 << leaf.count.min(MAX_LEAF)) - 1
}

#[inline(always)]
pub(super) fn lanes_where<S: Number>(
    triangles: &Triangles<'_, S>,
    leaf: Leaf,
    holds: impl Fn(&Corners<S>) -> bool,
) -> u32 {
    let holds = |lane| triangles.get(leaf, lane).is_some_and(|(_, corners)| holds(&corners));
    (0..leaf.count.min(MAX_LEAF)).fold(0, |lanes, lane| lanes | u32::from(holds(lane)) << lane)
}

impl<S: Number, W: Watch> MeshView<'_, S, W> {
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
            self.watch,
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
        let Some((tag, corners)) = self.triangles.get(leaf, lane) else { return false };
        let mut both = Both(probe.clone(), BoxProbe::new(&Aabb::around(corners)));
        let earlier = self.hierarchy.walk(&mut both, self.watch, |_, other, _| {
            let is_earlier =
                |at| other.first + at < leaf.first + lane && self.triangles.tag(other, at) == Some(tag);
            super::flow((0..other.count).any(is_earlier).then_some(()))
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
