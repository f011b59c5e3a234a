//! The children that wait for their turn in a walk, and the order that they get it in.

use core::hint::select_unpredictable;

use super::{MAX_DEPTH, stack::Stack};
use crate::{
    config::{HAS_SIMD, SMALL_CODE, SMALL_STACK},
    node::{LANES, Link, Node},
    probe::{Key, Lanes, Probe},
};

/// Each level leaves at most three siblings waiting.
pub(crate) const STACK_ENTRIES: usize = (LANES - 1) * MAX_DEPTH + 1;

/// Where stack is scarce, the siblings of a level share one entry.
const ENTRIES: usize = if SMALL_STACK { MAX_DEPTH + 1 } else { STACK_ENTRIES };

/// The bits of a shared entry's key that list its lanes: two for each, the next one lowest, under a leading one. The
/// other bits stand in for each sibling's own key: at most that if keys are distances, and else the root's.
const TURNS: Key = 0x7f;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) link: Link,
    pub(super) key: Key,
}

#[derive(Clone, Copy)]
struct Wanted {
    lane: usize,
    key: Key,
}

impl Wanted {
    #[inline(always)]
    fn entry(self, node: &Node) -> Entry {
        Entry { link: node.links[self.lane % LANES], key: self.key }
    }
}

pub(super) type Waiting<'a> = Stack<'a, Entry, ENTRIES>;

impl Waiting<'_> {
    /// The child whose turn it is.
    #[inline(always)]
    pub(super) fn next(&mut self, nodes: &[Node]) -> Option<Entry> {
        let entry = self.pop()?;
        if !SMALL_STACK || !entry.link.is_siblings() {
            return Some(entry);
        }
        let (key, turns) = (entry.key & !TURNS, entry.key & TURNS);
        self.push_if(turns >> 2 > 1, Entry { key: key | turns >> 2, ..entry });
        Some(Wanted { lane: turns as usize, key }.entry(nodes.get(entry.link.index())?))
    }

    /// Gives the wanted child of `node`, which is at `link`, to visit first, and takes the others.
    ///
    /// It jumps on the mask. The next node's address then rests on a guess and not on the test, so the processor
    /// works on several nodes at once.
    #[inline(always)]
    pub(super) fn all_but_first<P: Probe>(
        &mut self,
        link: Link,
        node: &Node,
        lanes: &Lanes,
    ) -> Option<Entry> {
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

    /// [`Self::all_but_first`] for any mask but zero.
    #[inline(always)]
    fn sort<P: Probe>(&mut self, link: Link, node: &Node, lanes: &Lanes) -> Wanted {
        let mut mask = lanes.mask;
        let next = |mask: &mut u32| {
            let lane = mask.trailing_zeros() as usize % LANES;
            *mask &= *mask - 1;
            Wanted { lane, key: lanes.keys[lane] }
        };
        let sorted = |a: Wanted, b: Wanted| {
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

    /// The last of `siblings` has the next turn.
    #[inline(always)]
    fn push_siblings<P: Probe, const N: usize>(&mut self, link: Link, node: &Node, siblings: [Wanted; N]) {
        let mut turns = 1;
        for sibling in siblings {
            turns = turns << 2 | sibling.lane as Key;
            if !SMALL_STACK {
                self.push(sibling.entry(node));
            }
        }
        if SMALL_STACK {
            let key = if P::ORDERED { siblings[N - 1].key & !TURNS } else { 0 };
            self.push(Entry { link: Link::siblings(link.index()), key: key | turns });
        }
    }
}
