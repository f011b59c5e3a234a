//! Putting a subtree where it adds the least area: once for each item as a builder, and again for each subtree as
//! an optimiser. The search is that of Bittner, Hapala and Havran, "Fast Insertion-Based Optimization of Bounding
//! Volume Hierarchies" (2013).

use super::binary::{BinaryTree, NONE};
use crate::{
    build::{options::BuildOptions, run::Run},
    node::GridBox,
};

/// The most joints that one search or one climb looks at, so that no input takes quadratic time.
const STEPS: usize = 256;
/// The subtrees that can wait in a search. Any more are passed over.
const WAITING: usize = 48;

/// Inserts the items one by one.
pub(super) fn begin(mut run: Run<'_>, _: &BuildOptions) -> Option<()> {
    let len = run.len();
    let mut tree =
        BinaryTree::new(run.references, run.references.len(), &mut core::mem::take(&mut run.spare))?;
    tree.root = tree.leaf(0, 1)?;
    // In the order of the reversed bits, so that the first items are spread over the whole mesh.
    let bits = (2 * len - 1).checked_ilog2()?;
    let order = (1..1_u32 << bits).map(|turn| (turn.reverse_bits() >> (32 - bits)) as usize);
    for position in order.filter(|&position| position < len) {
        let (leaf, fork) = (tree.leaf(position, position + 1)?, tree.new_fork());
        let sibling = tree.best_sibling(&tree.get(leaf)?.bounds, (u64::MAX, tree.root))?;
        tree.put_beside(sibling, leaf, fork)?;
        tree.climb(fork, BinaryTree::rotate)?;
    }
    tree.flatten(&mut run)
}

/// Takes each subtree out and puts it back where it is cheapest, so the tree's area never grows.
pub(super) fn reinsert(mut run: Run<'_>, options: &BuildOptions) -> Option<()> {
    run.finish(options)?;
    if run.len() == 0 {
        return Some(());
    }
    let mut tree =
        BinaryTree::new(run.references, run.references.len(), &mut core::mem::take(&mut run.spare))?;
    tree.read(&run)?;
    for _ in 0..options.reinsertion() {
        tree.move_each_to_best()?;
    }
    tree.flatten(&mut run)
}

impl BinaryTree<'_> {
    /// One pass of the optimiser.
    pub(super) fn move_each_to_best(&mut self) -> Option<()> {
        // The leaves come last, when the subtrees around them have settled.
        for is_fork in [true, false] {
            for joint in 0..self.len {
                if self.get(joint)?.fork().is_some() == is_fork {
                    self.move_to_best(joint);
                }
            }
        }
        Some(())
    }

    /// Makes the tree that `run` notes.
    pub(super) fn read(&mut self, run: &Run<'_>) -> Option<()> {
        let mut start = run.next_split(1);
        let mut last = self.leaf(0, start)?;
        self.root = last;
        // Until the end, a fork's box holds its gap instead.
        while start < run.len() {
            let (end, gap) = (run.next_split(start + 1), i16::from(*run.gaps.get(start)?));
            while self.get(self.get(last)?.parent).is_some_and(|parent| parent.bounds.0[0][0] >= gap) {
                last = self.get(last)?.parent;
                self.fit(last)?;
            }
            let (leaf, fork) = (self.leaf(start, end)?, self.new_fork());
            self.put_beside(last, leaf, fork)?;
            self.get_mut(fork)?.bounds.0[0][0] = gap;
            (start, last) = (end, leaf);
        }
        self.climb(self.get(last)?.parent, Self::fit)
    }

    /// Calls `mend` on `fork` and each one above it.
    fn climb(&mut self, mut fork: u32, mend: impl Fn(&mut Self, u32) -> Option<()>) -> Option<()> {
        while fork != NONE {
            mend(self, fork)?;
            fork = self.get(fork)?.parent;
        }
        Some(())
    }

    /// `None` if `joint` is the root, or lies too deep to be worth the climb.
    fn move_to_best(&mut self, joint: u32) -> Option<()> {
        let (bounds, fork) = (self.get(joint)?.bounds, self.get(joint)?.parent);
        let ([a, b], above) = (self.get(fork)?.children, self.get(fork)?.parent);
        let ancestors = core::iter::successors(self.get(above), |ancestor| self.get(ancestor.parent));
        (ancestors.take(STEPS).count() < STEPS).then_some(())?;
        let sibling = a ^ b ^ joint;
        self.replace(above, fork, sibling)?;
        self.climb(above, Self::fit)?;
        let ancestors = core::iter::successors(self.get(above), |ancestor| self.get(ancestor.parent));
        let growth = ancestors.map(|ancestor| ancestor.bounds.union(&bounds).area() - ancestor.bounds.area());
        let cost = growth.sum::<u64>() + self.get(sibling)?.bounds.union(&bounds).area();
        self.put_beside(self.best_sibling(&bounds, (cost, sibling))?, joint, fork)?;
        self.climb(fork, Self::fit)
    }

    /// The joint beside which `bounds` adds the least area, or that of `best` if none beats its cost.
    fn best_sibling(&self, bounds: &GridBox, mut best: (u64, u32)) -> Option<u32> {
        let area = bounds.area();
        // A joint, with the growth of those above it and its own area once joined.
        let open =
            |joint: u32, growth: u64| Some((joint, growth, self.get(joint)?.bounds.union(bounds).area()));
        let mut waiting = heapless::Vec::<_, WAITING>::new();
        waiting.push(open(self.root, 0)?).ok()?;
        for _ in 0..STEPS {
            let Some((index, growth, joined)) = waiting.pop() else { break };
            if growth + joined < best.0 {
                best = (growth + joined, index);
            }
            let joint = self.get(index)?;
            let growth = growth + joined - joint.bounds.area();
            if let Some([a, b]) = joint.fork().filter(|_| growth + area < best.0) {
                let (a, b) = (open(a, growth)?, open(b, growth)?);
                let added =
                    |(joint, _, joined): (u32, u64, u64)| Some(joined - self.get(joint)?.bounds.area());
                let (later, sooner) = if added(a)? < added(b)? { (b, a) } else { (a, b) };
                if waiting.len() + 1 < WAITING {
                    waiting.push(later).ok()?;
                }
                waiting.push(sooner).ok()?;
            }
        }
        Some(best.1)
    }

    /// Fits `fork`, after exchanging a child with a grandchild if that saves area, as in Kopta et al., "Fast,
    /// Effective BVH Updates for Animated Scenes" (2012).
    fn rotate(&mut self, fork: u32) -> Option<()> {
        let [a, b] = self.get(fork)?.children;
        let mut best = (0, None);
        for (child, other) in [(a, b), (b, a)] {
            let Some([c, d]) = self.get(other)?.fork() else { continue };
            for (rises, stays) in [(c, d), (d, c)] {
                let area = self.get(child)?.bounds.union(&self.get(stays)?.bounds).area();
                let saving = self.get(other)?.bounds.area().saturating_sub(area);
                if saving > best.0 {
                    best = (saving, Some((child, other, rises)));
                }
            }
        }
        if let Some((child, other, rises)) = best.1 {
            self.replace(fork, child, rises)?;
            self.replace(other, rises, child)?;
            self.fit(other)?;
        }
        self.fit(fork)
    }
}
