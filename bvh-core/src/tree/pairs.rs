//! A tree against itself or another: one walk down both at once.

use core::{hint::select_unpredictable, ops::ControlFlow};

use super::{Item, TreeView};
use crate::{
    grid::GridBox,
    kernel::{overlapping_lanes, overlapping_pairs},
    node::{LANES, Link, Node},
    number::Number,
    vector::HAS_VECTORS,
    walk::{MAX_DEPTH, Stack, Watch},
};

/// Two nodes, and their pairs of lanes that are still to be visited: bit `4 * first + second`.
#[derive(Clone, Copy)]
struct Frame {
    nodes: [u32; 2],
    pairs: u16,
}

const ALL_PAIRS: u16 = u16::MAX;
const SAME_LANE: u16 = 0b1000_0100_0010_0001;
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

    #[inline(always)]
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
        // Each frame is deeper than the one below it on both sides, or on the one that has not reached an item.
        let mut slots = Stack::<Frame, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        let mut frame =
            Frame { nodes: [ours.root, theirs.root].map(|root| root.index() as u32), pairs: ALL_PAIRS };
        loop {
            self.watch.node().then_some(())?;
            let (mut first, mut second) =
                (ours.nodes.get(frame.nodes[0] as usize)?, theirs.nodes.get(frame.nodes[1] as usize)?);
            let is_itself = is_alone & (frame.nodes[0] == frame.nodes[1]);
            frame.pairs = select_unpredictable(is_itself, EACH_PAIR_ONCE, frame.pairs);
            frame.pairs &= match HAS_VECTORS && same_grid {
                true => overlapping_pairs(first, second),
                false => overlaps(first, second, frame.pairs, on_their_grid),
            };
            let mut items = frame.pairs & (item_lanes(first, LANES) * 0xf) & (item_lanes(second, 1) * 0x1111);
            frame.pairs &= !items;
            items &= select_unpredictable(is_itself, !SAME_LANE, ALL_PAIRS);
            while items != 0 {
                let [i, j] = next_pair(&mut items);
                self.watch.items(1).then_some(())?;
                let (a, b) = (self.item_at(first.links[i].index())?, other.item_at(second.links[j].index())?);
                if a.bounds.overlaps(&b.bounds)
                    && let ControlFlow::Break(value) = visit(&a, &b)
                {
                    return Some(value);
                }
            }
            if frame.pairs == 0 {
                frame = path.pop()?;
                (first, second) =
                    (ours.nodes.get(frame.nodes[0] as usize)?, theirs.nodes.get(frame.nodes[1] as usize)?);
            }
            let [i, j] = next_pair(&mut frame.pairs);
            path.push_if(frame.pairs != 0, frame);
            // An item stays behind as the one wanted lane of its node.
            let below = |link: Link, node: u32, own_pairs: u16| {
                select_unpredictable(link.is_node(), (link.index() as u32, ALL_PAIRS), (node, own_pairs))
            };
            let a = below(first.links[i], frame.nodes[0], 0xf << (LANES * i));
            let b = below(second.links[j], frame.nodes[1], 0x1111 << j);
            frame = Frame { nodes: [a.0, b.0], pairs: a.1 & b.1 };
        }
    }
}

/// Takes the lowest bit out of `pairs`, and gives its two lanes.
#[inline(always)]
fn next_pair(pairs: &mut u16) -> [usize; 2] {
    let pair = pairs.trailing_zeros() as usize;
    *pairs &= pairs.wrapping_sub(1);
    [pair / LANES % LANES, pair % LANES]
}

/// Bit `stride * i` is set if lane `i` leads to no node.
#[inline(always)]
fn item_lanes(node: &Node, stride: usize) -> u16 {
    (0..LANES).fold(0, |lanes, lane| lanes | u16::from(!node.links[lane].is_node()) << (stride * lane))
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
    pairs as u16
}
