//! A tree against itself or another: one walk down both at once.

use core::ops::ControlFlow;

use super::{Item, TreeView};
use crate::{
    grid::GridBox,
    kernel::overlapping_lanes,
    node::{LANES, Link, Node},
    number::Number,
    walk::{MAX_DEPTH, Stack, Watch},
};

/// Two nodes, and their pairs of lanes that are still to be visited: bit `4 * first + second`.
#[derive(Clone, Copy)]
struct Frame {
    nodes: [u32; 2],
    pairs: u16,
}

const ALL_PAIRS: u16 = u16::MAX;
/// The pairs in which the first lane is not after the second.
const EACH_PAIR_ONCE: u16 = 0b1000_1100_1110_1111;

impl<S: Number, W: Watch> TreeView<'_, S, W> {
    /// Hands `visit` each two items whose boxes overlap, once, until it breaks.
    pub fn pairs<B>(&self, visit: impl FnMut(&Item<S>, &Item<S>) -> ControlFlow<B>) -> Option<B> {
        self.walk_pairs(None, visit)
    }

    /// Hands `visit` each item of this tree with each of `other` whose box overlaps its own, until it breaks.
    pub fn pairs_with<B>(
        &self,
        other: &TreeView<'_, S>,
        visit: impl FnMut(&Item<S>, &Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.walk_pairs(Some(other), visit)
    }

    fn walk_pairs<B>(
        &self,
        other: Option<&TreeView<'_, S>>,
        mut visit: impl FnMut(&Item<S>, &Item<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        let (is_alone, other) = (other.is_none(), other.copied().unwrap_or(self.watched(())));
        let (ours, theirs) = (self.hierarchy, other.hierarchy);
        (ours.root.is_node() && theirs.root.is_node()).then_some(())?;
        let same_grid = ours.grid == theirs.grid;
        let on_their_grid = |bounds: GridBox| {
            if same_grid { bounds } else { theirs.grid.quantize(&ours.grid.bounds::<S>(&bounds)) }
        };
        let open = |nodes: [usize; 2], wanted: u16| {
            self.watch.node().then_some(())?;
            let wanted = if is_alone && nodes[0] == nodes[1] { EACH_PAIR_ONCE } else { wanted };
            let pairs =
                overlaps(ours.nodes.get(nodes[0])?, theirs.nodes.get(nodes[1])?, wanted, on_their_grid);
            Some(Frame { nodes: nodes.map(|index| index as u32), pairs })
        };
        // Each frame is deeper than the one below it on both sides, or on the one that has not reached an item.
        let mut slots = Stack::<Frame, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        let mut frame = open([ours.root.index(), theirs.root.index()], ALL_PAIRS)?;
        loop {
            while frame.pairs == 0 {
                frame = path.pop()?;
            }
            let pair = frame.pairs.trailing_zeros() as usize;
            frame.pairs &= frame.pairs - 1;
            let ([first, second], lanes) =
                (frame.nodes.map(|index| index as usize), [pair / LANES, pair % LANES]);
            let a = ours.nodes.get(first)?.links[lanes[0] % LANES];
            let b = theirs.nodes.get(second)?.links[lanes[1]];
            // An item stays behind as the one wanted lane of its node.
            let below = match (a.is_node(), b.is_node()) {
                (true, true) => open([a.index(), b.index()], ALL_PAIRS)?,
                (true, false) => open([a.index(), second], 0x1111 << lanes[1])?,
                (false, true) => open([first, b.index()], 0xf << (LANES * lanes[0]))?,
                (false, false) if is_alone && a == b => continue,
                (false, false) => {
                    self.watch.items(1).then_some(())?;
                    let (a, b) = (self.item_at(a.index())?, other.item_at(b.index())?);
                    if a.bounds.overlaps(&b.bounds)
                        && let ControlFlow::Break(value) = visit(&a, &b)
                    {
                        return Some(value);
                    }
                    continue;
                }
            };
            path.push(core::mem::replace(&mut frame, below));
        }
    }
}

/// Those of the `wanted` pairs of lanes whose boxes overlap.
#[inline(always)]
fn overlaps(first: &Node, second: &Node, wanted: u16, regrid: impl Fn(GridBox) -> GridBox) -> u16 {
    let mut pairs = 0;
    for lane in 0..LANES {
        if wanted >> (LANES * lane) & 0xf != 0 && first.links[lane] != Link::EMPTY {
            pairs |= overlapping_lanes(second, &regrid(first.bounds(lane))) << (LANES * lane);
        }
    }
    pairs as u16 & wanted
}
