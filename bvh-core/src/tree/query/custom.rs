//! Walks that the caller steers. The boxes of nodes are rounded outward, and may reach to the ends of the scalar's range.

use core::ops::ControlFlow;

use crate::{
    math::Aabb,
    probe::{CustomProbe, Scalar},
    tree::view::{Item, TreeView},
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> TreeView<'_, S, C> {
    /// Goes into each node whose box passes `enter`, and hands `visit` each item that it reaches, until it breaks.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb<S>) -> bool,
        mut visit: impl FnMut(&Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut probe = CustomProbe::<_, _, false>::new(|bounds: &Aabb<S>| enter(bounds).then_some(0));
        self.search(&mut probe, |_, item, _| visit(item))
    }

    /// The item of least `cost`, and that cost; the lowest index on a tie. This is branch and bound: `bound` gives a
    /// lower bound on the costs in a box, and boxes are entered in that order. `None` skips a box or an item.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb<S>) -> Option<S>,
        mut cost: impl FnMut(&Item<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut best = None;
        let mut probe = CustomProbe::<_, _, true>::new(|bounds: &Aabb<S>| bound(bounds).map(S::sort_key));
        _ = self.search(&mut probe, |probe, item, _| {
            probe.offer(&mut best, *item, cost(item), |item| item.handle)
        });
        best
    }
}
