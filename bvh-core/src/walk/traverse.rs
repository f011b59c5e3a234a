//! The depth-first traversal of one tree by one probe.

use core::ops::ControlFlow;

use super::{
    hierarchy::Hierarchy,
    meter::StepCounter,
    order::{Entry, TraversalStack},
};
use crate::{
    config::SMALL_STACK,
    invariant::Invariant,
    node::{Leaf, Link, Target},
    probe::{Key, Probe},
    simd::each,
};

impl Hierarchy<'_> {
    /// Hands `visit` each leaf that `probe` wants, with its key, until it breaks or `counter` runs out.
    #[inline(always)]
    pub(crate) fn walk<P: Probe, B>(
        &self,
        probe: &mut P,
        counter: impl StepCounter,
        mut visit: impl FnMut(&mut P, Leaf, Key) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut slots = TraversalStack::slots();
        let mut stack = TraversalStack::new(&mut slots);
        let (nodes, mut subgrid) = (self.nodes, Link::EMPTY);
        let mut current = Entry { link: self.root, key: 0 };
        loop {
            probe.enter(self.subtree(subgrid).0);
            // This loop ends only for a change of grid, so the probe's constants stay in registers.
            loop {
                if let Some(node) = nodes.get(current.link.node_index()) {
                    counter.node().then_some(())?;
                    let lanes = probe.test(node, current.key);
                    if !SMALL_STACK && !P::ORDERED {
                        each!(lane in [3, 2, 1, 0] => {
                            let entry = Entry { link: node.links[lane], key: lanes.keys[lane] };
                            stack.push_if(lanes.mask >> lane & 1 == 1, entry);
                        });
                    } else if let Some(nearest) = stack.push_all_but_first::<P>(current.link, node, &lanes) {
                        current = nearest;
                        continue;
                    }
                } else if let Some(leaf) = current.link.as_leaf() {
                    counter.items(leaf.count).then_some(())?;
                    if let ControlFlow::Break(value) = visit(probe, leaf, current.key) {
                        return Some(value);
                    }
                } else if current.link != Link::EMPTY {
                    break;
                }
                current = loop {
                    let entry = stack.pop_child(nodes)?;
                    if !P::ORDERED || entry.key <= probe.limit() {
                        break entry;
                    }
                };
            }
            if let Target::Leave(outer) = current.link.target() {
                (subgrid, current.link) = (outer, Link::EMPTY);
            } else {
                current.link.is_subgrid().then_some(()).asserted()?;
                stack.push(Entry { link: Link::leave(subgrid), key: Key::MIN });
                (subgrid, current.link) = (current.link, self.subtree(current.link).1);
            }
        }
    }
}
