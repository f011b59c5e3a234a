//! Measures how much slower refits have made a tree. The unit is the *step*: a query's visit to one node or leaf.

use fixed::types::I16F16;

use super::{
    arena::{Arena, header},
    owner::MeshTree,
};
use crate::{
    build::{Treelet, ratio},
    math::Number,
    node::{Grid, GridBox, Node},
    storage::Storage,
};

/// One, as a [`ratio`].
const ONE: u32 = 256;
/// The steps in the top that a ray is taken to spend on reaching a treelet.
const STEPS_TO_TREELET: u32 = 2 * ONE;

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// The steps that a ray is expected to take, over the fewest since the tree was built: 1 for a fresh tree.
    /// Refits measure it as they go, so asking is free.
    pub fn decay(&self) -> I16F16 {
        let measured =
            header(self.storage.bytes()).map(|header| header.decay).filter(|it| it.fresh_steps > 0);
        let decay = measured.map_or(ONE, |it| ratio(it.steps.into(), it.fresh_steps.into()));
        I16F16::from_bits((decay.min(1 << 22) << 8) as i32)
    }
}

/// The area of `treelet` in cells of the tree's `own` grid.
fn area_of(treelet: &Treelet, slots: &[Node], own: &Grid) -> u64 {
    let finer = own.coarsest_exponent() - treelet.grid(slots, own).coarsest_exponent();
    treelet.bounds.area() >> (2 * finer).clamp(0, 63)
}

impl Arena<'_> {
    fn area(&self) -> u64 {
        self.slots.first().map_or(GridBox::EMPTY, |root| root.union()).area()
    }

    /// Measures a tree that has not been refitted yet. Builds leave this out, since most trees never are.
    pub(super) fn measure_if_fresh(&mut self) {
        if self.header.decay.fresh_steps == 0 {
            self.measure(0);
        }
    }

    /// Sums the treelets' steps by their areas, and adds the `subgrid_steps`, a [`ratio`], that added subgrids cost.
    pub(super) fn measure(&mut self, subgrid_steps: u32) {
        let cost = |treelet: &Treelet| {
            let steps = treelet.steps.min(1 << 24) + STEPS_TO_TREELET;
            area_of(treelet, self.slots, &self.header.grid) * u64::from(steps) / u64::from(ONE)
        };
        let cost = self.treelets.iter().map(cost).fold(0, u64::saturating_add);
        let (steps, decay) = (ratio(cost, self.area()).max(1) + subgrid_steps, &mut self.header.decay);
        decay.steps = steps;
        decay.fresh_steps = if decay.fresh_steps == 0 { steps } else { decay.fresh_steps.min(steps) };
    }

    /// Adds the steps that `queries` lose to decay to the counts of the tree and of each treelet.
    pub(super) fn count_lost_steps(&mut self, queries: u32) {
        let (queries, area, decay) = (u64::from(queries), self.area(), &mut self.header.decay);
        let lost = queries * u64::from(decay.steps - decay.fresh_steps) / u64::from(ONE);
        (decay.lost_steps, decay.updates) =
            (decay.lost_steps.saturating_add(lost), decay.updates.saturating_add(1));
        for treelet in &mut *self.treelets {
            let lost = queries * u64::from(treelet.steps - treelet.fresh_steps);
            let lost = lost.saturating_mul(area_of(treelet, self.slots, &self.header.grid));
            treelet.lost_steps = treelet.lost_steps.saturating_add(ratio(lost / u64::from(ONE * ONE), area));
        }
    }
}
