//! Writing the nodes' links, top down. A slot holds its pending subtree until it is written, so there is no stack.

use bytemuck::{Pod, Zeroable};

use super::decide::{Decision, decide};
use crate::{
    build::{
        options::{BLOCK, BuildOptions},
        record::BuildRecord,
    },
    invariant::Checked,
    node::{LANES, Link, Node},
    storage::take_mut,
};

/// The most nodes that [`collapse`] needs for more items than a block or a leaf holds.
///
/// In an [even](Method::Even) tree a node above another has four children, and any node has more items than a leaf.
pub(crate) const fn worst_case_nodes(items: usize, leaf_size: usize) -> usize {
    match leaf_size {
        0 | 1 => items - items.div_ceil(3),
        2 => items / 2,
        _ => items / 3,
    }
}

/// The positions of a subtree.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Span {
    start: u32,
    end: u32,
    /// The position of its root's split; 0 if it has none, or none is decided yet.
    split: u32,
}

/// What a slot holds until its node is written.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Waiting {
    span: Span,
    /// The levels of nodes that it may take, its own included.
    levels: u32,
    /// The slot to write after this one's subtree, or zero.
    next: u32,
    unused: [u32; 11],
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// By the least SAH cost.
    Optimal,
    /// Into children of equal counts, whatever the splits.
    Even,
}

struct OutOfSlots;

/// Writes the nodes of a fully split record that is not empty, the root first and siblings together, and gives their
/// number. Links count nodes from `first_node` and positions from `first`. The boxes are left to `refit_nodes`.
pub(crate) fn collapse(
    mut record: BuildRecord<'_>,
    nodes: &mut [Node],
    first_node: usize,
    first: usize,
    levels: u32,
    options: &BuildOptions,
) -> Checked<usize> {
    let slots = nodes.get_mut(..worst_case_nodes(record.len(), options.leaf_size()).max(1))?;
    // Cheap nodes over small blocks can outnumber the slots. Over full blocks no real mesh has so many, but only the even
    // tree is sure to fit.
    let attempts = [(Method::Optimal, options.block_size()), (Method::Optimal, BLOCK), (Method::Even, BLOCK)];
    for (method, block_size) in attempts {
        let options = options.with_block_size_only(block_size);
        if let Ok(count) = write(record.reborrow(), slots, [first_node, first], levels, method, &options)? {
            return Some(count);
        }
    }
    None
}

#[inline(never)]
fn write(
    mut record: BuildRecord<'_>,
    nodes: &mut [Node],
    [first_node, first]: [usize; 2],
    levels: u32,
    method: Method,
    options: &BuildOptions,
) -> Checked<Result<usize, OutOfSlots>> {
    let len = record.len();
    let decisions: &mut [Decision] = take_mut(&mut record.scratch, len)?;
    let slots: &mut [Waiting] = bytemuck::must_cast_slice_mut(nodes);
    *slots.first_mut()? =
        Waiting { span: Span { start: 0, end: len as u32, split: 0 }, levels, ..Zeroable::zeroed() };
    let (mut current, mut used) = (0, 1);
    loop {
        let Waiting { mut span, levels, mut next, .. } = *slots.get(current)?;
        if method == Method::Optimal && span.split == 0 {
            // The slots that are still free, which at the root are all.
            let room = bytemuck::must_cast_slice_mut(slots.get_mut(if current == 0 { 0 } else { used }..)?);
            let range = span.start as usize..span.end as usize;
            span.split = decide(record.references, record.depths, decisions, range, room, options)?;
        }
        let levels = levels.checked_sub(1)?;
        let fits = |span: &Span| u64::from(span.end - span.start) <= options.max_items(levels);
        let spans = if span.split == 0 { None } else { Some(follow(span, decisions)?) };
        let spans = spans.filter(|spans| fits(&span) || spans.iter().all(fits));
        let spans = spans.unwrap_or_else(|| even(span, options));

        let (mut links, mut lane, first_child) = ([Link::EMPTY; LANES], 0, used);
        for span in spans.into_iter().filter(|span| span.end > span.start) {
            let count = (span.end - span.start) as usize;
            let may_be_leaf = span.split == 0 || levels == 0 || decisions.get(span.split as usize)?.is_leaf();
            links[lane % LANES] = if may_be_leaf && count <= options.leaf_size() {
                Link::leaf(first + span.start as usize, count)
            } else {
                let Some(slot) = slots.get_mut(used) else { return Some(Err(OutOfSlots)) };
                used += 1;
                (slot.span, slot.levels, slot.next) = (span, levels, used as u32);
                Link::node(first_node + used - 1)
            };
            lane += 1;
        }
        if used > first_child {
            (slots.get_mut(used - 1)?.next, next) = (next, first_child as u32);
        }
        bytemuck::must_cast_mut::<_, Node>(slots.get_mut(current)?).links = links;
        if next == 0 {
            return Some(Ok(used));
        }
        current = next as usize;
    }
}

/// The children that the decisions give a node that has a split. Some may be empty.
#[inline(always)]
fn follow(span: Span, decisions: &[Decision]) -> Checked<[Span; LANES]> {
    let (mut spans, mut shares) = ([Span::zeroed(); LANES], [0; LANES]);
    (spans[0], shares[0]) = (span, LANES);
    for lane in 0..LANES - 1 {
        while shares[lane] > 1 && spans[lane].split != 0 {
            let Span { start, end, split: middle } = spans[lane];
            let decision = decisions.get(middle as usize)?;
            let (kept, [first, second]) = (decision.first_lanes(shares[lane]), decision.children());
            if kept == 0 {
                break;
            }
            let other = (lane + kept) % LANES;
            (spans[other], shares[other]) = (Span { start: middle, end, split: second }, shares[lane] - kept);
            (spans[lane], shares[lane]) = (Span { start, end: middle, split: first }, kept);
        }
    }
    Some(spans)
}

/// As few equal children as will do, up to four: for a range with no split, or when depth or slots run out.
#[cold]
fn even(Span { start, end, .. }: Span, options: &BuildOptions) -> [Span; LANES] {
    let count = (end - start).div_ceil((options.leaf_size() as u32).max(1)).clamp(1, LANES as u32);
    let edge = |lane: usize| start + (end - start) * count.min(lane as u32) / count.max(1);
    core::array::from_fn(|lane| Span { start: edge(lane), end: edge(lane + 1), split: 0 })
}
