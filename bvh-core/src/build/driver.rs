//! Top-down building: split a node's largest part until there are four, then go into each part in turn.

use super::{
    BuildOptions, Builder, binned, median,
    reference::{Reference, union},
};
use crate::{
    grid::{Grid, GridBox},
    node::{LANES, Link, Node, Subgrid},
    walk::{MAX_DEPTH, Stack},
};

/// The fewest items that are worth a grid of their own.
const SUBGRID_ITEMS: usize = 32;
/// Items whose boxes are about this many cells across, or fewer, are blurred by the grid.
const BLURRED_SIDE: u64 = 8;
/// The longest side, in cells, of a subtree that gains enough from a grid of its own.
const SUBGRID_SIDE: i32 = 1 << 12;

/// The most node slots that `items` need, subgrids aside.
///
/// A node above another has four children, and a node above leaves alone has more than `leaf_size` items.
pub(crate) const fn worst_case_nodes(items: usize, leaf_size: usize) -> usize {
    1 + match leaf_size {
        0 | 1 => items - items / 3,
        2 => items / 2,
        _ => items / 3,
    }
}

/// Gives a subtree a finer grid.
pub(crate) trait Refine {
    /// Rounds `references` again, on the grid returned. `None` leaves them as they are.
    fn refine(&self, references: &mut [Reference], coarse: &Grid) -> Option<Grid>;
}

/// No subgrids.
impl Refine for () {
    fn refine(&self, _: &mut [Reference], _: &Grid) -> Option<Grid> {
        None
    }
}

/// The outcome of [`build`].
#[derive(Clone, Copy)]
pub(crate) struct Built {
    pub(crate) root: Link,
    /// The slots used, from the first.
    pub(crate) nodes: usize,
}

/// A node whose children are being built.
#[derive(Clone, Copy)]
struct Frame {
    node: u32,
    /// Lane `i` has the references from `edges[i]` to `edges[i + 1]`.
    edges: [u32; LANES + 1],
    subgrid: Link,
    next_lane: u8,
    /// The levels of nodes that may still go below it.
    levels: u8,
}

/// Orders `references` and writes their tree to `nodes` depth first; leaves name positions in `references`.
/// `options` have been checked. Slots beyond [`worst_case_nodes`] go to subgrids; with fewer it may give `None`.
pub(crate) fn build(
    references: &mut [Reference],
    nodes: &mut [Node],
    grid: &Grid,
    options: &BuildOptions,
    items: &impl Refine,
) -> Option<Built> {
    if references.is_empty() {
        return Some(Built { root: Link::EMPTY, nodes: 0 });
    }
    let mut spare = nodes.len().saturating_sub(worst_case_nodes(references.len(), options.leaf_size));
    let mut slots = Stack::<Frame, MAX_DEPTH>::slots();
    let mut path = Stack::new(&mut slots);
    let levels = options.max_depth as u8 - 1;
    let edges = fill(nodes.first_mut()?, references, 0, union(references), levels, options)?;
    path.push(Frame { node: 0, edges, subgrid: Link::EMPTY, next_lane: 0, levels });
    let mut used = 1;
    while let Some(frame) = path.pop() {
        let lane = usize::from(frame.next_lane) % LANES;
        if lane + 1 < LANES {
            path.push(Frame { next_lane: frame.next_lane + 1, ..frame });
        }
        let start = frame.edges[lane] as usize;
        let part = references.get_mut(start..frame.edges[lane + 1] as usize)?;
        if part.len() <= options.leaf_size {
            continue;
        }
        let mut bounds = nodes.get(frame.node as usize)?.bounds(lane);
        let (mut link, mut subgrid, mut levels) =
            (Link::node(used), frame.subgrid, frame.levels.checked_sub(1)?);
        if spare > 0 && part.len() as u64 <= options.most_items(levels.into()) && is_blurred(part, &bounds) {
            let coarse = if subgrid == Link::EMPTY {
                grid
            } else {
                &Subgrid::in_slot(nodes.get(subgrid.index())?).grid
            };
            if let Some(fine) = items.refine(part, coarse) {
                *nodes.get_mut(used)? = Subgrid::new(fine, Link::node(used + 1)).into_slot();
                (link, subgrid, bounds) = (Link::subgrid(used), Link::subgrid(used), union(part));
                (used, spare, levels) = (used + 1, spare - 1, levels.checked_sub(1)?);
            }
        }
        nodes.get_mut(frame.node as usize)?.links[lane] = link;
        let edges = fill(nodes.get_mut(used)?, part, start as u32, bounds, levels, options)?;
        path.push(Frame { node: used as u32, edges, subgrid, next_lane: 0, levels });
        used += 1;
    }
    Some(Built { root: Link::node(0), nodes: used })
}

fn is_blurred(references: &[Reference], bounds: &GridBox) -> bool {
    references.len() >= SUBGRID_ITEMS
        && (0..3).all(|axis| bounds.side(axis) <= SUBGRID_SIDE)
        && bounds.area() <= references.len() as u64 * BLURRED_SIDE * BLURRED_SIDE
}

/// Splits `references`, which start at `offset`, among `node`'s lanes, and links those that are leaves.
fn fill(
    node: &mut Node,
    references: &mut [Reference],
    offset: u32,
    bounds: GridBox,
    levels: u8,
    options: &BuildOptions,
) -> Option<[u32; LANES + 1]> {
    // Any split will do while all of them fit under one lane; otherwise only even quarters are sure to.
    let cramped = references.len() as u64 > options.most_items(levels.into());
    let mut edges = [references.len(); LANES + 1];
    let mut boxes = [bounds; LANES];
    edges[0] = 0;
    for parts in 1..LANES {
        let count = |lane: usize| edges[lane % LANES + 1] - edges[lane % LANES];
        let size = |&lane: &usize| if cramped { count(lane) as u64 } else { boxes[lane % LANES].area() };
        let Some(lane) = (0..parts).filter(|&lane| count(lane) > options.leaf_size).max_by_key(size) else {
            break;
        };
        let lane = lane % (LANES - 1);
        let part = references.get_mut(edges[lane]..edges[lane + 1])?;
        let mut first = match options.builder {
            Builder::Binned if !cramped => binned::split(part, options.leaf_size),
            _ => 0,
        };
        if first == 0 || first >= part.len() {
            first = median::split(part, &boxes[lane]);
        }
        let (low, high) = part.split_at_checked(first)?;
        for later in (lane + 1..LANES - 1).rev() {
            (boxes[later + 1], edges[later + 1]) = (boxes[later], edges[later]);
        }
        (boxes[lane], boxes[lane + 1], edges[lane + 1]) = (union(low), union(high), edges[lane] + first);
    }
    *node = Node::EMPTY;
    for (lane, bounds) in boxes.iter().enumerate() {
        let count = edges[lane + 1] - edges[lane];
        if count > 0 {
            let leaf = Link::leaf(offset as usize + edges[lane], count);
            node.set(lane, bounds, if count <= options.leaf_size { leaf } else { Link::EMPTY });
        }
    }
    Some(edges.map(|edge| offset + edge as u32))
}
