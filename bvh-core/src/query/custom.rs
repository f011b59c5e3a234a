//! Walks that the caller steers, by looking at the boxes of nodes.
//!
//! Those boxes are rounded outward, and in a [`Tree`](crate::Tree) may reach to the ends of the scalar's range.

use core::{marker::PhantomData, ops::ControlFlow};

use super::{GO_ON, QueryMath, Triangle, lanes::every_lane};
use crate::{
    geometry::Aabb,
    grid::Grid,
    kernel::{Key, Lanes, Probe},
    mesh::MeshView,
    node::{LANES, Link, Node},
    number::Number,
    tree::{Item, TreeView},
    walk::Watch,
};

impl<S: QueryMath, W: Watch> MeshView<'_, S, W> {
    /// Goes into each node whose box passes `enter`, and hands `visit` each triangle that it reaches, once, until
    /// it breaks. `enter` may be asked about a box twice, and must give the same answer.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb<S>) -> bool,
        mut visit: impl FnMut(&Triangle<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let probe = Steered::<_, _, false>::new(|bounds: &Aabb<S>| enter(bounds).then_some(0));
        self.enumerate(
            &probe,
            |leaf, _| every_lane(leaf),
            |number, corners| visit(&Triangle::new(number, corners)),
        )
    }

    /// The triangle of least `cost`, and that cost; the lowest-numbered on a tie. `bound` gives a value that no
    /// point in a box costs less than, and boxes are entered in that order. `None` passes a box or a triangle over.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb<S>) -> Option<S>,
        mut cost: impl FnMut(&Triangle<S>) -> Option<S>,
    ) -> Option<(Triangle<S>, S)> {
        let mut best = None;
        let mut probe = Steered::<_, _, true>::new(|bounds: &Aabb<S>| bound(bounds).map(S::sort_key));
        self.search(&mut probe, |probe, number, corners| {
            let triangle = Triangle::new(number, corners);
            probe.offer(&mut best, triangle, cost(&triangle), |triangle| triangle.number)
        });
        best
    }
}

impl<S: QueryMath, W: Watch> TreeView<'_, S, W> {
    /// Goes into each node whose box passes `enter`, and hands `visit` each item that it reaches, until it breaks.
    pub fn traverse<B>(
        &self,
        enter: impl Fn(&Aabb<S>) -> bool,
        mut visit: impl FnMut(&Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut probe = Steered::<_, _, false>::new(|bounds: &Aabb<S>| enter(bounds).then_some(0));
        self.search(&mut probe, |_, item, _| visit(item))
    }

    /// The item of least `cost`, and that cost; the lowest index on a tie. `bound` gives a value that nothing in a
    /// box costs less than, and boxes are entered in that order. `None` passes a box or an item over.
    pub fn minimize(
        &self,
        bound: impl Fn(&Aabb<S>) -> Option<S>,
        mut cost: impl FnMut(&Item<S>) -> Option<S>,
    ) -> Option<(Item<S>, S)> {
        let mut best = None;
        let mut probe = Steered::<_, _, true>::new(|bounds: &Aabb<S>| bound(bounds).map(S::sort_key));
        self.search(&mut probe, |probe, item, _| {
            probe.offer(&mut best, *item, cost(item), |item| item.handle)
        });
        best
    }
}

/// Wants the children to whose boxes `key` gives a key.
#[derive(Clone)]
struct Steered<S, F, const ORDERED: bool> {
    key: F,
    grid: Grid,
    limit: Key,
    scalar: PhantomData<S>,
}

impl<S: QueryMath, F, const ORDERED: bool> Steered<S, F, ORDERED> {
    fn new(key: F) -> Self {
        Self { key, grid: Grid::default(), limit: Key::MAX, scalar: PhantomData }
    }

    /// Keeps the better of `best` and `new`. A cost that is NaN counts as none.
    fn offer<T, R: Ord>(
        &mut self,
        best: &mut Option<(T, S)>,
        new: T,
        cost: Option<S>,
        rank: impl Fn(&T) -> R,
    ) -> ControlFlow<()> {
        if let Some(cost) = cost.filter(|cost| cost.partial_cmp(cost).is_some())
            && best.as_ref().is_none_or(|(rival, least)| (cost, rank(&new)) < (*least, rank(rival)))
        {
            (self.limit, *best) = (cost.sort_key(), Some((new, cost)));
        }
        GO_ON
    }
}

impl<S: Number, F: Fn(&Aabb<S>) -> Option<Key>, const ORDERED: bool> Probe for Steered<S, F, ORDERED> {
    const ORDERED: bool = ORDERED;

    fn enter(&mut self, grid: &Grid) {
        self.grid = *grid;
    }

    fn test(&self, node: &Node, _: Key) -> Lanes {
        let mut lanes = Lanes { mask: 0, keys: [0; LANES] };
        for lane in 0..LANES {
            if node.links[lane] != Link::EMPTY
                && let Some(key) =
                    (self.key)(&self.grid.bounds(&node.bounds(lane))).filter(|&key| key <= self.limit)
            {
                lanes.mask |= 1 << lane;
                lanes.keys[lane] = key;
            }
        }
        lanes
    }

    fn limit(&self) -> Key {
        self.limit
    }
}
