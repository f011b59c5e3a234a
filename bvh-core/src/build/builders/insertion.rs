//! The incremental builder, which inserts each item where it adds the least area. The search is that of Bittner,
//! Hapala and Havran, "Fast Insertion-Based Optimization of Bounding Volume Hierarchies" (2013).

use super::binary_tree::BinaryTree;
use crate::{
    build::{options::BuildOptions, record::BuildRecord},
    invariant::Checked,
    node::GridBox,
};

/// The most nodes that one search or one climb looks at, so that no input takes quadratic time.
pub(super) const STEPS: usize = 256;
/// The subtrees that can wait in a search. Any more are skipped.
const WAITING: usize = 48;

/// Inserts the items one by one.
pub(super) fn begin(mut record: BuildRecord<'_>, _: &BuildOptions) -> Checked {
    let len = record.len();
    let mut tree = BinaryTree::new(&mut record, len)?;
    tree.root = tree.leaf(0, 1)?;
    // In bit-reversed order, so that the first items are spread over the whole mesh.
    let bits = (2 * len - 1).checked_ilog2()?;
    let order = (1..1_u32 << bits).map(|turn| (turn.reverse_bits() >> (32 - bits)) as usize);
    for position in order.filter(|&position| position < len) {
        let (leaf, inner) = (tree.leaf(position, position + 1)?, tree.new_inner());
        let sibling = tree.best_sibling(&tree.get(leaf)?.bounds, (u64::MAX, tree.root))?;
        tree.put_beside(sibling, leaf, inner)?;
        tree.climb(inner, BinaryTree::rotate)?;
    }
    tree.flatten(&mut record)
}

impl BinaryTree<'_> {
    /// The node beside which `bounds` adds the least area, by branch and bound. `best` is the cost to beat, and the
    /// node to give if none does.
    pub(super) fn best_sibling(&self, bounds: &GridBox, mut best: (u64, u32)) -> Checked<u32> {
        let area = bounds.area();
        // A candidate: a node, the area that its ancestors would gain (the induced cost), and its area with `bounds`.
        let candidate =
            |node: u32, induced: u64| Some((node, induced, self.get(node)?.bounds.union(bounds).area()));
        let mut waiting = heapless::Vec::<_, WAITING>::new();
        waiting.push(candidate(self.root, 0)?).ok()?;
        for _ in 0..STEPS {
            let Some((index, induced, joined)) = waiting.pop() else { break };
            if induced + joined < best.0 {
                best = (induced + joined, index);
            }
            let node = self.get(index)?;
            let induced = induced + joined - node.bounds.area();
            if let Some([a, b]) = node.inner_children().filter(|_| induced + area < best.0) {
                let (a, b) = (candidate(a, induced)?, candidate(b, induced)?);
                let added = |(node, _, joined): (u32, u64, u64)| Some(joined - self.get(node)?.bounds.area());
                let (later, sooner) = if added(a)? < added(b)? { (b, a) } else { (a, b) };
                if waiting.len() + 1 < WAITING {
                    waiting.push(later).ok()?;
                }
                waiting.push(sooner).ok()?;
            }
        }
        Some(best.1)
    }

    /// Refits `inner`, after exchanging a child with a grandchild if that saves area, as in Kopta et al., "Fast,
    /// Effective BVH Updates for Animated Scenes" (2012).
    fn rotate(&mut self, inner: u32) -> Checked {
        let [a, b] = self.get(inner)?.children;
        let mut best = (0, None);
        for (child, other) in [(a, b), (b, a)] {
            let Some([c, d]) = self.get(other)?.inner_children() else { continue };
            for (rises, stays) in [(c, d), (d, c)] {
                let area = self.get(child)?.bounds.union(&self.get(stays)?.bounds).area();
                let saving = self.get(other)?.bounds.area().saturating_sub(area);
                if saving > best.0 {
                    best = (saving, Some((child, other, rises)));
                }
            }
        }
        if let Some((child, other, rises)) = best.1 {
            self.replace(inner, child, rises)?;
            self.replace(other, rises, child)?;
            self.refit(other)?;
        }
        self.refit(inner)
    }
}
