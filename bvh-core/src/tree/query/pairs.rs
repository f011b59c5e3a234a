//! A tree against itself or another: a simultaneous descent of both.

use core::{hint::select_unpredictable, ops::ControlFlow};

use crate::{
    invariant::Invariant,
    math::Number,
    node::{LANES, Link, Node},
    probe::{overlapping_pairs, overlapping_pairs_by_lane},
    tree::view::{Item, TreeView},
    walk::{MAX_DEPTH, Stack, StepCounter},
};

/// Two nodes, and their pairs of lanes that are still to be visited: bit `4 * first + second`.
#[derive(Clone, Copy)]
struct NodePair {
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
        let (is_one_tree, other) = (other.is_none(), other.copied().unwrap_or(self.counted_by(())));
        let (ours, theirs) = (self.hierarchy, other.hierarchy);
        (ours.root.is_node() && theirs.root.is_node()).then_some(())?;
        let same_outer_grid = ours.grid == theirs.grid;
        let nodes_at = |[a, b]: [u32; 2]| Some((ours.nodes.get(a as usize)?, theirs.nodes.get(b as usize)?));
        // Each entry is deeper than the one below it on both sides, or on the one that has not reached an item.
        let mut slots = Stack::<NodePair, MAX_DEPTH>::slots();
        let mut path = Stack::new(&mut slots);
        let nodes = [ours.root, theirs.root].map(|root| root.index() as u32);
        let mut at = NodePair { nodes, grids: [Link::EMPTY; 2], pairs: ALL_PAIRS };
        loop {
            self.counter.node().then_some(())?;
            let (mut first, mut second) = nodes_at(at.nodes).asserted()?;
            let is_one_node = is_one_tree & (at.nodes[0] == at.nodes[1]);
            at.pairs = select_unpredictable(is_one_node, EACH_PAIR_ONCE, at.pairs);
            let same_grid = at.grids[0] == at.grids[1]
                && (is_one_tree || (same_outer_grid && at.grids[0] == Link::EMPTY));
            at.pairs &= match same_grid {
                true => overlapping_pairs(first, second, at.pairs),
                false => pairs_across_grids([(&self.counted_by(()), first), (&other, second)], at),
            };
            let mut items = at.pairs & (item_lanes(first, LANES) * 0xf) & (item_lanes(second, 1) * 0x1111);
            at.pairs &= !items;
            items &= select_unpredictable(is_one_node, !SAME_LANE, ALL_PAIRS);
            while items != 0 {
                let [i, j] = next_pair(&mut items);
                self.counter.items(1).then_some(())?;
                let a = self.item_at(first.links[i].index()).asserted()?;
                let b = other.item_at(second.links[j].index()).asserted()?;
                if a.bounds.overlaps(&b.bounds)
                    && let ControlFlow::Break(value) = visit(&a, &b)
                {
                    return Some(value);
                }
            }
            if at.pairs == 0 {
                at = path.pop()?;
                (first, second) = nodes_at(at.nodes).asserted()?;
            }
            let [i, j] = next_pair(&mut at.pairs);
            path.push_if(at.pairs != 0, at);
            // A side that has reached an item stays at its node, with only that item's lane wanted.
            let below = |link: Link, node: u32, own_pairs: u16| {
                select_unpredictable(link.is_inner(), (link.index() as u32, ALL_PAIRS), (node, own_pairs))
            };
            let a = below(first.links[i], at.nodes[0], 0xf << (LANES * i));
            let b = below(second.links[j], at.nodes[1], 0x1111 << j);
            at = NodePair { nodes: [a.0, b.0], pairs: a.1 & b.1, ..at };
            for (side, hierarchy, link) in [(0, &ours, first.links[i]), (1, &theirs, second.links[j])] {
                if link.is_subgrid() {
                    core::hint::cold_path();
                    (at.nodes[side], at.grids[side]) = (hierarchy.subtree(link).1.index() as u32, link);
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

/// [`overlapping_pairs`] for two nodes on different grids. Their boxes are compared on the finer one.
#[inline(never)]
fn pairs_across_grids<S: Number>(mut sides: [(&TreeView<'_, S>, &Node); 2], at: NodePair) -> u16 {
    let mut grids = [0, 1].map(|side| sides[side].0.hierarchy.subtree(at.grids[side]).0);
    let is_swapped = grids[0].finest_exponent() < grids[1].finest_exponent();
    if is_swapped {
        sides.reverse();
        grids.reverse();
    }
    let [(view, coarse), (_, fine)] = sides;
    let reorder = |pairs| if is_swapped { transposed(pairs) } else { pairs };
    reorder(overlapping_pairs_by_lane(coarse, fine, reorder(at.pairs), |lane| {
        // An item's own box, since its cells may cover the whole of the finer grid.
        match coarse.links[lane % LANES].as_leaf().and_then(|leaf| view.item_at(leaf.first).asserted()) {
            Some(item) => grids[1].quantize(&item.bounds),
            None => grids[1].regrid::<S>(&coarse.bounds(lane), grids[0]),
        }
    }))
}

/// `pairs` with their two lanes exchanged: the transpose of a 4 by 4 bit matrix.
fn transposed(pairs: u16) -> u16 {
    let exchange = |pairs: u16, mask: u16, distance: u32| {
        let differences = (pairs ^ pairs >> distance) & mask;
        pairs ^ differences ^ differences << distance
    };
    exchange(exchange(pairs, 0x0a0a, 3), 0x00cc, 6)
}
