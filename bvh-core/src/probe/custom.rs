//! A probe that the caller steers, by looking at the boxes of nodes.

use core::{marker::PhantomData, ops::ControlFlow};

use super::{GO_ON, Key, Lanes, Probe};
use crate::{
    math::{Aabb, Geometry, Number},
    node::{Grid, Link, Node},
};

/// Wants the children to whose boxes `key` gives a key.
#[derive(Clone)]
pub(crate) struct CustomProbe<S, F, const ORDERED: bool> {
    key: F,
    grid: Grid,
    limit: Key,
    scalar: PhantomData<S>,
}

impl<S: Geometry, F, const ORDERED: bool> CustomProbe<S, F, ORDERED> {
    pub(crate) fn new(key: F) -> Self {
        Self { key, grid: Grid::default(), limit: Key::MAX, scalar: PhantomData }
    }

    /// Keeps the better of `best` and `new`. A cost that is NaN counts as none.
    pub(crate) fn offer<T, R: Ord>(
        &mut self,
        best: &mut Option<(T, S)>,
        new: T,
        cost: Option<S>,
        rank: impl Fn(&T) -> R,
    ) -> ControlFlow<()> {
        if let Some(cost) = cost.filter(|cost| cost.partial_cmp(cost).is_some())
            && best.as_ref().is_none_or(|(rival, min)| (cost, rank(&new)) < (*min, rank(rival)))
        {
            (self.limit, *best) = (cost.sort_key(), Some((new, cost)));
        }
        GO_ON
    }
}

impl<S: Number, F: Fn(&Aabb<S>) -> Option<Key>, const ORDERED: bool> Probe for CustomProbe<S, F, ORDERED> {
    const ORDERED: bool = ORDERED;

    fn enter(&mut self, grid: &Grid) {
        self.grid = *grid;
    }

    fn test(&self, node: &Node, _: Key) -> Lanes {
        Lanes::from_fn(|lane| {
            (node.links[lane] != Link::EMPTY).then_some(())?;
            (self.key)(&self.grid.bounds(&node.bounds(lane))).filter(|&key| key <= self.limit)
        })
    }

    fn limit(&self) -> Key {
        self.limit
    }
}
