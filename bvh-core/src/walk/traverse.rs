//! The depth-first traversal of one tree by one probe, nearest child first if the probe gives distances.

use core::{hint::select_unpredictable, ops::ControlFlow};

use super::{
    hierarchy::{Hierarchy, MAX_DEPTH},
    meter::StepCounter,
    stack::Stack,
};
use crate::{
    config::{HAS_SIMD, SMALL_CODE, SMALL_STACK},
    invariant::Invariant,
    node::{LANES, Leaf, Link, Node, Target},
    probe::{Key, Lanes, Probe},
    simd::each,
};

/// Each level leaves at most three siblings on the stack.
pub(crate) const STACK_ENTRIES: usize = (LANES - 1) * MAX_DEPTH + 1;

/// Where stack is scarce, the siblings of a level share one entry.
const ENTRIES: usize = if SMALL_STACK { MAX_DEPTH + 1 } else { STACK_ENTRIES };

/// The low bits of a shared entry's key list its lanes: two bits each, the next to visit lowest, below a 1 that ends the
/// list. The high bits serve as every sibling's key: the nearest one's, rounded down, or zero if keys are not distances.
const LANE_LIST: Key = 0x7f;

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
                debug_assert!(current.link.is_subgrid(), "a link leads nowhere");
                (!current.link.is_node()).then_some(())?;
                stack.push(Entry { link: Link::leave(subgrid), key: Key::MIN });
                (subgrid, current.link) = (current.link, self.subtree(current.link).1);
            }
        }
    }
}

/// A child that is still to be visited.
#[derive(Clone, Copy)]
struct Entry {
    link: Link,
    key: Key,
}

/// A child whose link has not been loaded yet.
#[derive(Clone, Copy)]
struct LaneKey {
    lane: usize,
    key: Key,
}

impl LaneKey {
    #[inline(always)]
    fn entry(self, node: &Node) -> Entry {
        Entry { link: node.links[self.lane % LANES], key: self.key }
    }
}

type TraversalStack<'a> = Stack<'a, Entry, ENTRIES>;

impl TraversalStack<'_> {
    /// The next child to visit.
    #[inline(always)]
    fn pop_child(&mut self, nodes: &[Node]) -> Option<Entry> {
        let entry = self.pop()?;
        if !SMALL_STACK || !entry.link.is_siblings() {
            return Some(entry);
        }
        let (key, list) = (entry.key & !LANE_LIST, entry.key & LANE_LIST);
        self.push_if(list >> 2 > 1, Entry { key: key | list >> 2, ..entry });
        Some(LaneKey { lane: list as usize, key }.entry(nodes.get(entry.link.index()).asserted()?))
    }

    /// Gives the child of `node`, which is at `link`, to visit first, and pushes the other wanted ones.
    ///
    /// It branches on the mask, so the next node's address comes from branch prediction and does not wait for the box test.
    /// The processor then works on several nodes at once.
    #[inline(always)]
    fn push_all_but_first<P: Probe>(&mut self, link: Link, node: &Node, lanes: &Lanes) -> Option<Entry> {
        // Keys are read from memory only where they are needed, not all taken out of their vector beforehand.
        let keys = if HAS_SIMD { core::hint::black_box(&lanes.keys) } else { &lanes.keys };
        let entry = |lane: usize| Entry { link: node.links[lane], key: keys[lane] };
        let mut two = |near: Entry, far: Entry| {
            if far.key < near.key {
                self.push(near);
                return Some(far);
            }
            self.push(far);
            Some(near)
        };
        match lanes.mask {
            0 => None,
            _ if SMALL_CODE => Some(self.sort::<P>(link, node, lanes).entry(node)),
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
            _ => Some(self.sort::<P>(link, node, lanes).entry(node)),
        }
    }

    /// [`Self::push_all_but_first`] for any mask but zero.
    #[inline(always)]
    fn sort<P: Probe>(&mut self, link: Link, node: &Node, lanes: &Lanes) -> LaneKey {
        let mut mask = lanes.mask;
        let next = |mask: &mut u32| {
            let lane = mask.trailing_zeros() as usize % LANES;
            *mask &= *mask - 1;
            LaneKey { lane, key: lanes.keys[lane] }
        };
        let sorted = |a: LaneKey, b: LaneKey| {
            let swap = P::ORDERED && b.key < a.key;
            (select_unpredictable(swap, b, a), select_unpredictable(swap, a, b))
        };
        let a = next(&mut mask);
        if mask == 0 {
            return a;
        }
        let (a, b) = sorted(a, next(&mut mask));
        if mask == 0 {
            self.push(b.entry(node));
            return a;
        }
        let (a, c) = sorted(a, next(&mut mask));
        let (b, c) = sorted(b, c);
        if mask == 0 {
            self.push_siblings::<P, 2>(link, node, [c, b]);
            return a;
        }
        let (a, d) = sorted(a, next(&mut mask));
        let (b, d) = sorted(b, d);
        let (c, d) = sorted(c, d);
        self.push_siblings::<P, 3>(link, node, [d, c, b]);
        a
    }

    /// The last of `siblings` will be popped first.
    #[inline(always)]
    fn push_siblings<P: Probe, const N: usize>(&mut self, link: Link, node: &Node, siblings: [LaneKey; N]) {
        let mut list = 1;
        for sibling in siblings {
            list = list << 2 | sibling.lane as Key;
            if !SMALL_STACK {
                self.push(sibling.entry(node));
            }
        }
        if SMALL_STACK {
            let key = if P::ORDERED { siblings[N - 1].key & !LANE_LIST } else { 0 };
            self.push(Entry { link: Link::siblings(link.index()), key: key | list });
        }
    }
}
