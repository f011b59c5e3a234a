//! The one walk that every query on one tree takes.

mod inspect;
mod meter;
mod stack;
mod stats;
mod waiting;

use core::ops::ControlFlow;

pub use inspect::{Child, Content, NodeInfo, RawHierarchy};
pub use meter::{Meter, RanOut, StepCounter, Visits};
pub use stats::Stats;
use waiting::{Entry, Waiting};

use crate::{
    config::SMALL_STACK,
    debug::summary,
    node::{Grid, Leaf, Link, Node, Subgrid, Target},
    probe::{Key, Probe},
    simd::each,
};
pub(crate) use stack::Stack;
pub(crate) use waiting::STACK_ENTRIES;

/// The most nodes on a path from the root, a change of grid counting as one. Builds, edits and the image loader
/// all keep to it, so a walk's fixed stack cannot overflow.
pub const MAX_DEPTH: usize = 32;

/// The nodes of a tree, without its items.
#[derive(Clone, Copy)]
pub struct Hierarchy<'a> {
    pub(crate) nodes: &'a [Node],
    pub(crate) grid: &'a Grid,
    /// A node, or nothing for an empty tree.
    pub(crate) root: Link,
}

impl<'a> Hierarchy<'a> {
    pub(crate) const EMPTY: Self =
        Self { nodes: &[], grid: &Grid { exponent: [0; 4], base: [0; 4] }, root: Link::EMPTY };

    /// The grid and the root of a subgrid's link, or the tree's own for [`Link::EMPTY`].
    #[inline(always)]
    pub(crate) fn subtree(&self, subgrid: Link) -> (&'a Grid, Link) {
        match self.nodes.get(subgrid.index()).map(Subgrid::in_slot) {
            Some(inner) if subgrid != Link::EMPTY => (&inner.grid, inner.root),
            _ => (self.grid, self.root),
        }
    }

    /// Hands `visit` each leaf that `probe` wants, with its key, until it breaks or `counter` runs out.
    #[inline(always)]
    pub(crate) fn walk<P: Probe, B>(
        &self,
        probe: &mut P,
        counter: impl StepCounter,
        mut visit: impl FnMut(&mut P, Leaf, Key) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut slots = Waiting::slots();
        let mut waiting = Waiting::new(&mut slots);
        let (nodes, mut subgrid) = (self.nodes, Link::EMPTY);
        let mut current = Entry { link: self.root, key: 0 };
        loop {
            probe.enter(self.subtree(subgrid).0);
            // Leaves only to change grid, so the probe's constants stay in registers.
            loop {
                if let Some(node) = nodes.get(current.link.node_index()) {
                    counter.node().then_some(())?;
                    let lanes = probe.test(node, current.key);
                    if !SMALL_STACK && !P::ORDERED {
                        each!(lane in [3, 2, 1, 0] => {
                            let entry = Entry { link: node.links[lane], key: lanes.keys[lane] };
                            waiting.push_if(lanes.mask >> lane & 1 == 1, entry);
                        });
                    } else if let Some(nearest) = waiting.all_but_first::<P>(current.link, node, &lanes) {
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
                    let entry = waiting.next(nodes)?;
                    if !P::ORDERED || entry.key <= probe.limit() {
                        break entry;
                    }
                };
            }
            if let Target::Leave(outer) = current.link.target() {
                (subgrid, current.link) = (outer, Link::EMPTY);
            } else {
                (!current.link.is_node()).then_some(())?;
                waiting.push(Entry { link: Link::leave(subgrid), key: Key::MIN });
                (subgrid, current.link) = (current.link, self.subtree(current.link).1);
            }
        }
    }
}

summary!([] Hierarchy<'_>, self => slots = self.nodes.len());
