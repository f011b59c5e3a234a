//! The one walk that every query on one tree takes.

mod inspect;
mod meter;
mod stack;
mod stats;

use core::ops::ControlFlow;

pub use inspect::{Child, Content, NodeInfo};
pub use meter::{Meter, RanOut, Visits, Watch};
pub(crate) use stack::Stack;
pub use stats::Stats;

use crate::{
    grid::Grid,
    kernel::{Key, Lanes, Probe},
    node::{LANES, Leaf, Link, Node, Subgrid, Target},
    vector::{HAS_VECTORS, each},
};

/// The most nodes on a path from the root, a change of grid counting as one. Builds, edits and the image loader
/// all keep to it, so a walk's fixed stack cannot overflow.
pub const MAX_DEPTH: usize = 32;

/// Each level leaves at most three siblings waiting.
pub(crate) const STACK_ENTRIES: usize = (LANES - 1) * MAX_DEPTH + 1;

/// A child that waits for its turn.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) link: Link,
    pub(crate) key: Key,
}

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

    /// Hands `visit` each leaf that `probe` wants, with its key, until it breaks or `watch` runs out.
    #[inline(always)]
    pub(crate) fn walk<P: Probe, B>(
        &self,
        probe: &mut P,
        watch: impl Watch,
        mut visit: impl FnMut(&mut P, Leaf, Key) -> ControlFlow<B>,
    ) -> Option<B> {
        let mut slots = Stack::<Entry, STACK_ENTRIES>::slots();
        let mut waiting = Stack::new(&mut slots);
        let (nodes, mut subgrid) = (self.nodes, Link::EMPTY);
        let mut current = Entry { link: self.root, key: 0 };
        loop {
            probe.enter(self.subtree(subgrid).0);
            // Leaves only to change grid, so the probe's constants stay in registers.
            loop {
                if let Some(node) = nodes.get(current.link.node_index()) {
                    watch.node().then_some(())?;
                    let lanes = probe.test(node, current.key);
                    if HAS_VECTORS && !P::ORDERED {
                        each!(lane in [3, 2, 1, 0] => {
                            let entry = Entry { link: node.links[lane], key: lanes.keys[lane] };
                            waiting.push_if(lanes.mask >> lane & 1 == 1, entry);
                        });
                    } else if let Some(nearest) = by_case::<P>(node, &lanes, &mut waiting) {
                        current = nearest;
                        continue;
                    }
                } else if let Some(leaf) = current.link.as_leaf() {
                    watch.items(leaf.count).then_some(())?;
                    if let ControlFlow::Break(value) = visit(probe, leaf, current.key) {
                        return Some(value);
                    }
                } else if current.link != Link::EMPTY {
                    break;
                }
                current = loop {
                    let entry = waiting.pop()?;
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

/// [`first_of`], through a jump on the mask. The next node's address then rests on a guess and not on the test, so
/// the processor works on several nodes at once.
#[inline(always)]
fn by_case<P: Probe>(
    node: &Node,
    lanes: &Lanes,
    waiting: &mut Stack<'_, Entry, STACK_ENTRIES>,
) -> Option<Entry> {
    // Keys are read from memory only where they are needed, not all taken out of their vector beforehand.
    let keys = if HAS_VECTORS { core::hint::black_box(&lanes.keys) } else { &lanes.keys };
    let entry = |lane: usize| Entry { link: node.links[lane], key: keys[lane] };
    let mut two = |near: Entry, far: Entry| {
        if far.key < near.key {
            waiting.push(near);
            return Some(far);
        }
        waiting.push(far);
        Some(near)
    };
    match lanes.mask {
        0 => None,
        _ if !HAS_VECTORS => Some(first_of::<P>(node, lanes, waiting)),
        1 => Some(entry(0)),
        2 => Some(entry(1)),
        4 => Some(entry(2)),
        8 => Some(entry(3)),
        3 => two(entry(0), entry(1)),
        5 => two(entry(0), entry(2)),
        6 => two(entry(1), entry(2)),
        9 => two(entry(0), entry(3)),
        10 => two(entry(1), entry(3)),
        12 => two(entry(2), entry(3)),
        _ => Some(first_of::<P>(node, lanes, waiting)),
    }
}

/// The wanted child to visit first. The others go on the stack, the next one on top.
#[inline(always)]
fn first_of<P: Probe>(node: &Node, lanes: &Lanes, waiting: &mut Stack<'_, Entry, STACK_ENTRIES>) -> Entry {
    let mut mask = lanes.mask;
    let next = |mask: &mut u32| {
        let lane = mask.trailing_zeros() as usize % LANES;
        *mask &= *mask - 1;
        Entry { link: node.links[lane], key: lanes.keys[lane] }
    };
    let sorted = |a: Entry, b: Entry| {
        let swap = P::ORDERED && b.key < a.key;
        (core::hint::select_unpredictable(swap, b, a), core::hint::select_unpredictable(swap, a, b))
    };
    let a = next(&mut mask);
    if mask == 0 {
        return a;
    }
    let (a, b) = sorted(a, next(&mut mask));
    if mask == 0 {
        waiting.push(b);
        return a;
    }
    let (a, c) = sorted(a, next(&mut mask));
    let (b, c) = sorted(b, c);
    if mask == 0 {
        waiting.push(c);
        waiting.push(b);
        return a;
    }
    let (a, d) = sorted(a, next(&mut mask));
    let (b, d) = sorted(b, d);
    let (c, d) = sorted(c, d);
    waiting.push(d);
    waiting.push(c);
    waiting.push(b);
    a
}
