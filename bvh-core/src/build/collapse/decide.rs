//! Choosing which binary nodes become four-wide nodes and leaves, by the dynamic programming of Ylitie, Karras and
//! Laine, "Efficient Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs" (2017).

use core::{hint::select_unpredictable, ops::Range};

use bytemuck::{Pod, Zeroable, must_cast};

use crate::{
    build::{
        options::BuildOptions,
        record::{MIN_SCRATCH, SplitDepth, UNSPLIT},
        reference::{Reference, union},
    },
    config::HAS_SIMD,
    invariant::Checked,
    node::{GridBox, INDEX_LIMIT, MAX_LEAF},
};

const _: () = assert!(size_of::<Decision>() == MIN_SCRATCH);

/// How best to collapse one binary node. A binary node is named by the position of its split, and 0 names none.
///
/// Each word has a child's split in its low 28 bits. Above them, the first word has the lanes that the first child
/// gets out of two and out of three, or zero to keep the node in one lane. The second has those out of four, and
/// whether the node is a leaf.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Decision([u32; 2]);

impl Decision {
    #[inline(always)]
    pub(super) fn children(self) -> [u32; 2] {
        [self.0[0] % INDEX_LIMIT as u32, self.0[1] % INDEX_LIMIT as u32]
    }

    /// The first child's share of one to four `lanes`; zero if the node is best kept in one.
    #[inline(always)]
    pub(super) fn first_lanes(self, lanes: usize) -> usize {
        ((self.0[0] >> 28 << 4 | self.0[1] >> 28 << 8) >> (2 * lanes) & 3) as usize
    }

    /// Whether it is best as a leaf, when it has one lane.
    #[inline(always)]
    pub(super) fn is_leaf(self) -> bool {
        self.0[1] >> 30 != 0
    }
}

/// A subtree whose decisions are made.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Costed {
    bounds: GridBox,
    /// Its least cost in at most one, two and three lanes. A sum that wraps gives a poor tree, but a valid one.
    costs: [u64; 3],
    start: u32,
    split: u32,
}

/// Fills `decisions` for the items in `range`, bottom up, and gives the split at their root. First children wait for
/// their siblings in `room`. If that is full they are joined early, which costs only quality. With no room at all it
/// gives 0.
#[inline(never)]
pub(super) fn decide(
    references: &[Reference],
    depths: &[SplitDepth],
    decisions: &mut [Decision],
    range: Range<usize>,
    room: &mut [u32],
    options: &BuildOptions,
) -> Checked<u32> {
    let (references, depths) = (references.get(..range.end)?, depths.get(..range.end)?);
    let (node_cost, block_cost) = (u64::from(options.costs().0), u64::from(options.costs().1));
    let leaf_cost = |area: u64, count: usize| area.wrapping_mul(block_cost * options.blocks(count as u32));
    let stack = room.as_chunks_mut::<{ size_of::<Costed>() / 4 }>().0;
    let (mut start, mut waiting) = (range.start, 0);
    loop {
        let (end, bounds) = unsplit_range(references, depths, start)?;
        let costs = [leaf_cost(bounds.area(), end - start); 3];
        let mut second = Costed { bounds, costs, start: start as u32, split: 0 };
        let next_depth = depths.get(end).copied().unwrap_or(0);
        while waiting > 0 && (*depths.get(second.start as usize)? >= next_depth || waiting == stack.len()) {
            waiting -= 1;
            let first: Costed = must_cast(*stack.get(waiting)?);
            let (bounds, count) = (first.bounds.union(&second.bounds), end - first.start as usize);
            let area = bounds.area();
            if count <= options.min_leaf_size() {
                second = Costed { bounds, costs: [leaf_cost(area, count); 3], start: first.start, split: 0 };
                continue;
            }
            // A cost, with the first child's lanes in its two lowest bits.
            let shared = |lanes: usize, others: usize| {
                first.costs[lanes - 1].wrapping_add(second.costs[others - 1]) << 2 | lanes as u64
            };
            let four = shared(1, 3).min(shared(2, 2)).min(shared(3, 1));
            let as_node = (four >> 2).wrapping_add(area * node_cost);
            let is_leaf = (count <= options.leaf_size()) & (leaf_cost(area, count) <= as_node);
            let one = select_unpredictable(is_leaf, leaf_cost(area, count), as_node) << 2;
            let (two, three) = (one.min(shared(1, 1)), one.min(shared(1, 2)).min(shared(2, 1)));
            *decisions.get_mut(second.start as usize)? = Decision([
                first.split | (two as u32 & 3) << 28 | (three as u32) << 30,
                second.split | (four as u32 & 3) << 28 | u32::from(is_leaf) << 30,
            ]);
            second = Costed {
                bounds,
                costs: [one >> 2, two >> 2, three >> 2],
                start: first.start,
                split: second.start,
            };
        }
        if end == range.end || stack.is_empty() {
            return Some(second.split);
        }
        *stack.get_mut(waiting)? = must_cast(second);
        (start, waiting) = (end, waiting + 1);
    }
}

/// The end and the box of the unsplit range at `start`.
#[inline(always)]
fn unsplit_range(references: &[Reference], depths: &[SplitDepth], start: usize) -> Checked<(usize, GridBox)> {
    let (references, later) = (references.get(start..)?, depths.get(start + 1..)?);
    if HAS_SIMD
        && let (Some(block), Some(&ahead)) = (references.first_chunk::<MAX_LEAF>(), later.first_chunk())
    {
        // A range that fits in a leaf takes no branch on its length.
        let last = u64::from_le_bytes(ahead).trailing_ones() as usize / 8;
        if last < MAX_LEAF {
            let bounds =
                (1..MAX_LEAF).fold(block[0].bounds, |bounds, at| bounds.union(&block[last.min(at)].bounds));
            return Some((start + last + 1, bounds));
        }
    }
    let len = 1 + later.iter().take_while(|&&depth| depth == UNSPLIT).count();
    Some((start + len, union(references.get(..len)?)))
}
