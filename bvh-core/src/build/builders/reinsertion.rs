//! Optimising a tree by reinsertion, after Bittner, Hapala and Havran (see `insertion.rs`): each subtree is taken out
//! and put back where it is cheapest, so the tree's area never grows.

use super::{
    bin_mapping::ReferenceInfo,
    binary_tree::{BinaryNode, BinaryTree, NONE},
    insertion::STEPS,
    top_down::split,
};
use crate::{
    build::{
        options::BuildOptions,
        record::{BuildRecord, UNSPLIT},
        reference::{Reference, union},
    },
    invariant::Checked,
};

/// [`top`] has at most one leaf for this many items.
const ITEMS_PER_LEAF: usize = 16;
/// For each item: a copy of its reference, and its share of a leaf's two nodes.
pub(super) const TOP_SCRATCH: usize =
    (size_of::<Reference>() + 2 * size_of::<BinaryNode>() / ITEMS_PER_LEAF).next_multiple_of(8);
/// A mesh is uneven if no more than this many of its largest item fit across it...
const LARGE_ACROSS: u32 = 8;
/// ...and that item is this many times as long as those of a regular surface with as many items.
const UNEVENNESS: u32 = 12;
/// [`top`] splits a range that has more than `2^-AREA_SHIFT` of the whole area.
const AREA_SHIFT: u32 = 6;
const TOP_PASSES: u8 = 2;

/// Reinserts only the top of a tree in which large items lie among small ones, as walls do in a level.
///
/// Splits by centres place such items poorly. So ranges with much area are split further first. All other unsplit
/// ranges move whole, which keeps this a small share of the build.
pub(super) fn top(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    let (len, info) = (record.len(), ReferenceInfo::of(record.references));
    let across = LARGE_ACROSS.min((len as u32).isqrt() / UNEVENNESS + 1);
    if across as i32 * info.max_side <= info.centres.longest_side() {
        return Some(());
    }
    let min_area = union(record.references).area() >> AREA_SHIFT;
    let (mut start, mut leaves) = (0, record.depths.iter().filter(|&&depth| depth != UNSPLIT).count());
    if leaves >= len / ITEMS_PER_LEAF {
        return Some(());
    }
    while start < len && leaves < len / ITEMS_PER_LEAF {
        let part = record.slice(start..record.next_split(start + 1))?;
        if part.len() > 1 && union(part.references).area() > min_area {
            let depth = part.next_depth();
            *part.depths.get_mut(split(part.references, depth, options))? = depth;
            leaves += 1;
        } else {
            start += part.len();
        }
    }
    reinsert(record, leaves, TOP_PASSES)
}

/// Reinserts every subtree, as often as `options` say.
pub(super) fn whole(mut record: BuildRecord<'_>, options: &BuildOptions) -> Checked {
    record.finish_splitting(options)?;
    let len = record.len();
    if len == 0 { Some(()) } else { reinsert(record, len, options.reinsertion()) }
}

/// Makes `passes` over the tree of `record`, which has at most `leaves` unsplit ranges.
fn reinsert(mut record: BuildRecord<'_>, leaves: usize, passes: u8) -> Checked {
    let mut tree = BinaryTree::new(&mut record, leaves)?;
    tree.unflatten(&record)?;
    for _ in 0..passes {
        // The leaves come last, when the subtrees around them have settled.
        for is_inner in [true, false] {
            for node in 0..tree.len {
                if tree.get(node)?.inner_children().is_some() == is_inner {
                    tree.reinsert(node)?;
                }
            }
        }
    }
    tree.flatten(&mut record)
}

impl BinaryTree<'_> {
    fn ancestors(&self, lowest: u32) -> impl Iterator<Item = &BinaryNode> {
        core::iter::successors(self.get(lowest), |ancestor| self.get(ancestor.parent))
    }

    /// Moves `node` to its cheapest place, unless it is the root or lies too deep to be worth the climb.
    fn reinsert(&mut self, node: u32) -> Checked {
        let BinaryNode { bounds, parent, .. } = *self.get(node)?;
        if parent == NONE || self.ancestors(parent).nth(STEPS).is_some() {
            return Some(());
        }
        let BinaryNode { children: [a, b], parent: above, .. } = *self.get(parent)?;
        let sibling = a ^ b ^ node;
        self.replace(above, parent, sibling)?;
        self.climb(above, Self::refit)?;
        // Its old place is the one to beat.
        let induced = self.ancestors(above).map(|it| it.bounds.union(&bounds).area() - it.bounds.area());
        let cost = induced.sum::<u64>() + self.get(sibling)?.bounds.union(&bounds).area();
        self.put_beside(self.best_sibling(&bounds, (cost, sibling))?, node, parent)?;
        self.climb(parent, Self::refit)
    }
}
