//! A tree against itself or another: one walk down both at once.

use core::{hint::select_unpredictable, ops::ControlFlow};

use crate::{
    config::HAS_SIMD,
    math::Number,
    node::{GridBox, LANES, Link, Node},
    probe::{overlapping_lanes, overlapping_pairs},
    tree::view::{Item, TreeView},
    walk::{MAX_DEPTH, Stack, StepCounter},
};

/// Two nodes, and their pairs of lanes that are still to be visited: bit `4 * first + second`.
#[derive(Clone, Copy)]
struct Frame {
    nodes: [u32; 2],
    /// The subgrids that they lie on, or [`Link::EMPTY`].
    grids: [Link; 2],
    pairs: u16,
}

const ALL_PAIRS: u16 = u16::MAX;
const SAME_LANE: u16 = 0b1000_0100_0010_0001;
/// The pairs in which the first lane is not after the second.
const EACH_PAIR_ONCE: u16 = 0b1000_1100_1110_1111;

impl<S: Number, C: StepCounter> TreeView<'_, S, C> {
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
        let (is_alone, other) = (other.is_none(), other.copied().unwrap_or(self.counted_by(())));
        let (ours, theirs) = (self.hierarchy, other.hierarchy);
        (ours.root.is_node() && theirs.root.is_node()).then_some(())?;
        let same_outer_grid = ours.grid == theirs.grid;
        // Each frame is deeper than the one below it on both sides, or on the one that has not reached an item.
        let mut slots = Stack::<Frame, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        let nodes = [ours.root, theirs.root].map(|root| root.index() as u32);
        let mut frame = Frame { nodes, grids: [Link::EMPTY; 2], pairs: ALL_PAIRS };
        loop {
            self.counter.node().then_some(())?;
            let (mut first, mut second) =
                (ours.nodes.get(frame.nodes[0] as usize)?, theirs.nodes.get(frame.nodes[1] as usize)?);
            let is_itself = is_alone & (frame.nodes[0] == frame.nodes[1]);
            frame.pairs = select_unpredictable(is_itself, EACH_PAIR_ONCE, frame.pairs);
            let same_grid = frame.grids[0] == frame.grids[1]
                && (is_alone || (same_outer_grid && frame.grids[0] == Link::EMPTY));
            frame.pairs &= match same_grid {
                true if HAS_SIMD => overlapping_pairs(first, second),
                true => overlaps(first, second, frame.pairs, |lane| first.bounds(lane)),
                false => overlaps_across([(&self.counted_by(()), first), (&other, second)], frame),
            };
            let mut items = frame.pairs & (item_lanes(first, LANES) * 0xf) & (item_lanes(second, 1) * 0x1111);
            frame.pairs &= !items;
            items &= select_unpredictable(is_itself, !SAME_LANE, ALL_PAIRS);
            while items != 0 {
                let [i, j] = next_pair(&mut items);
                self.counter.items(1).then_some(())?;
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
                select_unpredictable(link.is_inner(), (link.index() as u32, ALL_PAIRS), (node, own_pairs))
            };
            let a = below(first.links[i], frame.nodes[0], 0xf << (LANES * i));
            let b = below(second.links[j], frame.nodes[1], 0x1111 << j);
            frame = Frame { nodes: [a.0, b.0], pairs: a.1 & b.1, ..frame };
            for (side, hierarchy, link) in [(0, &ours, first.links[i]), (1, &theirs, second.links[j])] {
                if link.is_subgrid() {
                    core::hint::cold_path();
                    (frame.nodes[side], frame.grids[side]) = (hierarchy.subtree(link).1.index() as u32, link);
                }
            }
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

/// Bit `stride * i` is set if lane `i` leads to no node or subgrid.
#[inline(always)]
fn item_lanes(node: &Node, stride: usize) -> u16 {
    (0..LANES).fold(0, |lanes, lane| lanes | u16::from(!node.links[lane].is_inner()) << (stride * lane))
}

/// Those of `frame`'s pairs whose boxes overlap, where the two nodes lie on different grids. They meet on the finer one.
#[inline(never)]
fn overlaps_across<S: Number>(mut sides: [(&TreeView<'_, S>, &Node); 2], frame: Frame) -> u16 {
    let mut grids = [0, 1].map(|side| sides[side].0.hierarchy.subtree(frame.grids[side]).0);
    let is_swapped = grids[0].finest_exponent() < grids[1].finest_exponent();
    if is_swapped {
        sides.reverse();
        grids.reverse();
    }
    let (turned, [(view, coarse), (_, fine)]) =
        (|pairs| if is_swapped { transposed(pairs) } else { pairs }, sides);
    turned(overlaps(coarse, fine, turned(frame.pairs), |lane| {
        // An item's own box, since its cells may cover the whole of the finer grid.
        match coarse.links[lane % LANES].as_leaf().and_then(|leaf| view.item_at(leaf.first)) {
            Some(item) => grids[1].quantize(&item.bounds),
            None => grids[1].regrid::<S>(&coarse.bounds(lane), grids[0]),
        }
    }))
}

/// `pairs` with their two lanes exchanged.
fn transposed(pairs: u16) -> u16 {
    let exchange = |pairs: u16, mask: u16, distance: u32| {
        let differences = (pairs ^ pairs >> distance) & mask;
        pairs ^ differences ^ differences << distance
    };
    exchange(exchange(pairs, 0x0a0a, 3), 0x00cc, 6)
}

/// Those of the `wanted` pairs of lanes whose boxes overlap. `bounds_of` gives `first`'s on `second`'s grid.
#[inline(always)]
fn overlaps(first: &Node, second: &Node, wanted: u16, bounds_of: impl Fn(usize) -> GridBox) -> u16 {
    let mut pairs = 0;
    for lane in 0..LANES {
        if wanted >> (LANES * lane) & 0xf != 0 && first.links[lane] != Link::EMPTY {
            pairs |= overlapping_lanes(second, &bounds_of(lane)) << (LANES * lane);
        }
    }
    pairs as u16
}
