//! Writing the links of the nodes that a plan chose. Until its turn comes, a node's slot holds what it is to
//! become, so there is no stack.

use bytemuck::{Pod, Zeroable};

use super::plan::{Fork, plan};
use crate::{
    build::{
        options::{BLOCK, BuildOptions},
        run::Run,
    },
    node::{LANES, Link, Node},
    storage::take_mut,
};

/// The most nodes that [`emit`] needs for more items than a block or a leaf holds.
///
/// In an even tree a node above another has four children, and any node has more items than a leaf holds.
pub(crate) const fn worst_case_nodes(items: usize, leaf_size: usize) -> usize {
    match leaf_size {
        0 | 1 => items - items.div_ceil(3),
        2 => items / 2,
        _ => items / 3,
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Part {
    start: u32,
    end: u32,
    fork: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Waiting {
    part: Part,
    /// The levels of nodes that it may take, its own included.
    levels: u32,
    /// The slot whose turn comes after this one's subtree, or zero.
    next: u32,
    unused: [u32; 11],
}

/// Writes the nodes of a finished run that is not empty, the root first and siblings together, and gives their
/// number. Links count nodes from `first_node` and positions from `first`. The boxes are left to `fit`.
pub(crate) fn emit(
    mut run: Run<'_>,
    nodes: &mut [Node],
    first_node: usize,
    first: usize,
    levels: u32,
    options: &BuildOptions,
) -> Option<usize> {
    let slots = nodes.get_mut(..worst_case_nodes(run.len(), options.leaf_size()).max(1))?;
    // Cheap nodes over small blocks can be too many. Over full blocks no real mesh has so many, but nothing rules it out.
    let attempts = [(true, options.block_size()), (true, BLOCK), (false, BLOCK)];
    attempts.into_iter().find_map(|(planned, block_size)| {
        write(run.all(), slots, [first_node, first], levels, planned, &options.priced_in(block_size))
    })
}

#[inline(never)]
fn write(
    mut run: Run<'_>,
    nodes: &mut [Node],
    [first_node, first]: [usize; 2],
    levels: u32,
    planned: bool,
    options: &BuildOptions,
) -> Option<usize> {
    let len = run.len();
    let forks: &mut [Fork] = take_mut(&mut run.spare, len)?;
    let slots: &mut [Waiting] = bytemuck::must_cast_slice_mut(nodes);
    *slots.first_mut()? =
        Waiting { part: Part { start: 0, end: len as u32, fork: 0 }, levels, ..Zeroable::zeroed() };
    let (mut current, mut used) = (0, 1);
    loop {
        let Waiting { mut part, levels, mut next, .. } = *slots.get(current)?;
        if planned && part.fork == 0 {
            // The slots that are still free, which at the root are all.
            let room = bytemuck::must_cast_slice_mut(slots.get_mut(if current == 0 { 0 } else { used }..)?);
            let range = part.start as usize..part.end as usize;
            part.fork = plan(run.references, run.gaps, forks, range, room, options).unwrap_or(0);
        }
        let levels = levels.checked_sub(1)?;
        let fits = |part: &Part| u64::from(part.end - part.start) <= options.max_items(levels);
        let parts = follow(part, forks).filter(|parts| fits(&part) || parts.iter().all(fits));
        let parts = parts.unwrap_or_else(|| even(part, options));

        let (mut links, mut lane, earliest) = ([Link::EMPTY; LANES], 0, used);
        for part in parts.into_iter().filter(|part| part.end > part.start) {
            let count = (part.end - part.start) as usize;
            let may_end = part.fork == 0 || levels == 0 || forks.get(part.fork as usize)?.is_leaf();
            links[lane % LANES] = if may_end && count <= options.leaf_size() {
                Link::leaf(first + part.start as usize, count)
            } else {
                let slot = slots.get_mut(used)?;
                used += 1;
                (slot.part, slot.levels, slot.next) = (part, levels, used as u32);
                Link::node(first_node + used - 1)
            };
            lane += 1;
        }
        if used > earliest {
            (slots.get_mut(used - 1)?.next, next) = (next, earliest as u32);
        }
        bytemuck::must_cast_mut::<_, Node>(slots.get_mut(current)?).links = links;
        if next == 0 {
            return Some(used);
        }
        current = next as usize;
    }
}

/// The children that the plan gives a node; some may be empty. `None` if it has no fork.
#[inline(always)]
fn follow(part: Part, forks: &[Fork]) -> Option<[Part; LANES]> {
    (part.fork != 0).then_some(())?;
    let (mut parts, mut shares) = ([Part::zeroed(); LANES], [0; LANES]);
    (parts[0], shares[0]) = (part, LANES);
    for lane in 0..LANES - 1 {
        while shares[lane] > 1 && parts[lane].fork != 0 {
            let Part { start, end, fork: middle } = parts[lane];
            let fork = forks.get(middle as usize)?;
            let (kept, [first, second]) = (fork.first_lanes(shares[lane]), fork.children());
            if kept == 0 {
                break;
            }
            let other = (lane + kept) % LANES;
            (parts[other], shares[other]) = (Part { start: middle, end, fork: second }, shares[lane] - kept);
            (parts[lane], shares[lane]) = (Part { start, end: middle, fork: first }, kept);
        }
    }
    Some(parts)
}

/// As few equal children as will do, up to four: for when the depth is running out.
#[cold]
fn even(Part { start, end, .. }: Part, options: &BuildOptions) -> [Part; LANES] {
    let count = (end - start).div_ceil((options.leaf_size() as u32).max(1)).clamp(1, LANES as u32);
    let edge = |lane: usize| start + (end - start) * count.min(lane as u32) / count.max(1);
    core::array::from_fn(|lane| Part { start: edge(lane), end: edge(lane + 1), fork: 0 })
}
