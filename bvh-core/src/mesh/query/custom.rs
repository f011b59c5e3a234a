//! Walks that the caller steers. The boxes of nodes are rounded outward.

use core::ops::ControlFlow;

use crate::{
    math::{Aabb, Triangle},
    mesh::view::MeshView,
    probe::{CustomProbe, Scalar},
    walk::StepCounter,
};

impl<S: Scalar, C: StepCounter> MeshView<'_, S, C> {
    /// Goes into each node whose box passes `enter`, and hands `visit` each triangle that it reaches, once, until
    /// it breaks. `enter` may be asked about a box twice, and must give the same answer.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb<S>) -> bool,
        mut visit: impl FnMut(&Triangle<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let probe = CustomProbe::<_, _, false>::new(|bounds: &Aabb<S>| enter(bounds).then_some(0));
        self.enumerate(
            &probe,
            |leaf, _| leaf.lanes(),
            |number, corners| visit(&Triangle::new(number, corners)),
        )
    }

    /// The triangle of least `cost`, and that cost; the lowest-numbered on a tie. `bound` gives a value that no
    /// point in a box costs less than, and boxes are entered in that order. `None` skips a box or a triangle.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb<S>) -> Option<S>,
        mut cost: impl FnMut(&Triangle<S>) -> Option<S>,
    ) -> Option<(Triangle<S>, S)> {
        let mut best = None;
        let mut probe = CustomProbe::<_, _, true>::new(|bounds: &Aabb<S>| bound(bounds).map(S::sort_key));
        _ = self.search(&mut probe, |probe, number, corners| {
            let triangle = Triangle::new(number, corners);
            probe.offer(&mut best, triangle, cost(&triangle), |triangle| triangle.number)
        });
        best
    }
}
