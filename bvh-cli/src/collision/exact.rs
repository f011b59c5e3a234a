//! Events that are exact for a table's own numbers.
//!
//! Rounding can make two boxes touch that are slightly apart, but never parts two that overlap. So the broad phase holds
//! every true pair, and some false ones, which are kept track of here as an engine's narrow phase would.

use std::ops::ControlFlow;

use bvh_core::Aabb;
use bvh_core::storage::Lent;
use bvh_physics::{BroadPhase, Kind};
use rustc_hash::FxHashSet;

use super::{Changes, Frame, Slot};
use crate::files::Bounds;
use crate::scene::Coordinate;

/// A query for one body costs about as much as listing the pairs of this many bodies.
const QUERY_COST: usize = 16;

/// Filters the broad phase's pairs by the unrounded boxes.
pub(super) struct NarrowPhase {
    /// By slot.
    boxes: Vec<Bounds>,
    kinds: Vec<Kind>,
    /// The broad phase's pairs whose boxes do not really overlap, each with the lower slot first.
    false_pairs: FxHashSet<[Slot; 2]>,
}

fn ordered([a, b]: [Slot; 2]) -> [Slot; 2] {
    [a.min(b), a.max(b)]
}

impl NarrowPhase {
    pub fn new(slots: usize) -> Self {
        Self {
            boxes: vec![Bounds::EMPTY; slots],
            kinds: vec![Kind::Dynamic; slots],
            false_pairs: FxHashSet::default(),
        }
    }

    /// Turns the broad phase's `changes` for `frame` into the true ones. `placed` has the frame's boxes as it got them.
    pub fn correct<S: Coordinate>(
        &mut self,
        frame: &Frame,
        placed: &[Aabb<S>],
        phase: &mut BroadPhase<Lent, S>,
        changes: &mut Changes,
    ) {
        let Self { boxes, kinds, false_pairs } = self;
        let is_moved = |&(&(slot, bounds), _): &(&(Slot, Bounds), _)| boxes[slot as usize] != bounds;
        let moved: Vec<_> =
            frame.moves.iter().zip(placed).filter(is_moved).map(|(&(slot, _), at)| (slot, at)).collect();
        frame.boxes().for_each(|(slot, bounds)| boxes[slot as usize] = *bounds);
        let inserted = frame.inserts.iter().map(|&(slot, _, kind)| (slot, kind));
        frame.new_kinds.iter().copied().chain(inserted).for_each(|(slot, kind)| kinds[slot as usize] = kind);
        let overlap = |[a, b]: [Slot; 2]| boxes[a as usize].overlaps(&boxes[b as usize]);

        changes.ended.retain(|&pair| !false_pairs.remove(&ordered(pair)));
        changes.begun.retain(|&pair| overlap(pair) || !false_pairs.insert(ordered(pair)));
        // Within a pair that the broad phase keeps, a move may have opened or closed a gap that it cannot see.
        let mut changed = Vec::new();
        let mut check = |pair| {
            let pair = ordered(pair);
            if overlap(pair) == false_pairs.contains(&pair)
                && pair.iter().any(|&slot| kinds[slot as usize] != Kind::Static)
            {
                changed.push(pair);
            }
        };
        if moved.len() * QUERY_COST > phase.len() {
            phase.pairs(check);
        } else {
            let view = phase.view();
            for (slot, at) in moved {
                view.overlapping(at, |other| {
                    check([slot, other.body.value]);
                    ControlFlow::<()>::Continue(())
                });
            }
        }
        changed.sort_unstable();
        changed.dedup();
        for pair in changed {
            if false_pairs.remove(&pair) {
                changes.begun.push(pair);
            } else {
                false_pairs.insert(pair);
                changes.ended.push(pair);
            }
        }
    }
}
