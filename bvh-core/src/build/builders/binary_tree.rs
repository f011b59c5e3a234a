//! A binary tree with parent and child links, for the builders that work bottom up or move subtrees.

use bytemuck::{Pod, Zeroable};

use super::top_down::DEEP;
use crate::{
    build::{
        record::{BuildRecord, SplitDepth, UNSPLIT},
        reference::{Reference, union},
    },
    invariant::Checked,
    node::GridBox,
    storage::{copy, take_mut},
};

/// For each item: two nodes and a copy of its reference.
pub(super) const SCRATCH: usize = 2 * size_of::<BinaryNode>() + size_of::<Reference>();
/// The parent of the root.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BinaryNode {
    pub(super) bounds: GridBox,
    pub(super) parent: u32,
    /// An inner node's children, or the start and end of a leaf's references.
    pub(super) children: [u32; 2],
    is_leaf: u32,
}

impl BinaryNode {
    /// `None` for a leaf.
    #[inline(always)]
    pub(super) fn inner_children(&self) -> Option<[u32; 2]> {
        (self.is_leaf == 0).then_some(self.children)
    }
}

pub(super) struct BinaryTree<'a> {
    nodes: &'a mut [BinaryNode],
    references: &'a [Reference],
    /// The nodes in use.
    pub(super) len: u32,
    pub(super) root: u32,
}

impl<'a> BinaryTree<'a> {
    /// An empty tree with room for `leaves`, over a copy of the references. It lives in the scratch of `record`.
    pub(super) fn new(record: &mut BuildRecord<'a>, leaves: usize) -> Checked<Self> {
        let nodes = take_mut(&mut record.scratch, 2 * leaves)?;
        let references = take_mut(&mut record.scratch, record.references.len())?;
        copy(record.references, references);
        Some(Self { nodes, references, len: 0, root: NONE })
    }

    #[inline(always)]
    pub(super) fn get(&self, node: u32) -> Checked<&BinaryNode> {
        self.nodes.get(node as usize)
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, node: u32) -> Checked<&mut BinaryNode> {
        self.nodes.get_mut(node as usize)
    }

    /// Adds a leaf with no parent.
    pub(super) fn leaf(&mut self, start: usize, end: usize) -> Checked<u32> {
        let bounds = union(self.references.get(start..end)?);
        *self.get_mut(self.len)? =
            BinaryNode { bounds, parent: NONE, children: [start as u32, end as u32], is_leaf: 1 };
        self.len += 1;
        Some(self.len - 1)
    }

    /// Reserves an inner node, for [`Self::join`] or [`Self::put_beside`].
    pub(super) fn new_inner(&mut self) -> u32 {
        self.len += 1;
        self.len - 1
    }

    /// Makes `inner` the parent of `children`, with no parent of its own.
    pub(super) fn join(&mut self, inner: u32, children: [u32; 2]) -> Checked {
        let mut bounds = GridBox::EMPTY;
        for child in children {
            let child = self.get_mut(child)?;
            (bounds, child.parent) = (bounds.union(&child.bounds), inner);
        }
        *self.get_mut(inner)? = BinaryNode { bounds, parent: NONE, children, is_leaf: 0 };
        Some(())
    }

    /// Puts `new` where `old` is under `parent`.
    pub(super) fn replace(&mut self, parent: u32, old: u32, new: u32) -> Checked {
        self.get_mut(new)?.parent = parent;
        if parent == NONE {
            self.root = new;
        } else {
            let children = &mut self.get_mut(parent)?.children;
            children[usize::from(children[1] == old)] = new;
        }
        Some(())
    }

    /// Puts `inner` in the place of `sibling`, as the parent of that and `node`. The boxes above are not refitted.
    pub(super) fn put_beside(&mut self, sibling: u32, node: u32, inner: u32) -> Checked {
        let parent = self.get(sibling)?.parent;
        self.join(inner, [sibling, node])?;
        self.replace(parent, sibling, inner)
    }

    /// Sets an inner node's box to the union of its children's.
    pub(super) fn refit(&mut self, inner: u32) -> Checked {
        let [a, b] = self.get(inner)?.children;
        self.get_mut(inner)?.bounds = self.get(a)?.bounds.union(&self.get(b)?.bounds);
        Some(())
    }

    /// Calls `update` on `inner` and each of its ancestors.
    pub(super) fn climb(&mut self, mut inner: u32, update: impl Fn(&mut Self, u32) -> Checked) -> Checked {
        while inner != NONE {
            update(self, inner)?;
            inner = self.get(inner)?.parent;
        }
        Some(())
    }

    /// The inverse of [`Self::flatten`], with a leaf for each unsplit range.
    pub(super) fn unflatten(&mut self, record: &BuildRecord<'_>) -> Checked {
        let mut start = record.next_split(1);
        let mut last = self.leaf(0, start)?;
        self.root = last;
        // While an inner node is on the path to the last leaf, its box holds its split's depth instead.
        while start < record.len() {
            let (end, depth) = (record.next_split(start + 1), i16::from(*record.depths.get(start)?));
            while self.get(self.get(last)?.parent).is_some_and(|parent| parent.bounds.0[0][0] >= depth) {
                last = self.get(last)?.parent;
                self.refit(last)?;
            }
            let (leaf, inner) = (self.leaf(start, end)?, self.new_inner());
            self.put_beside(last, leaf, inner)?;
            self.get_mut(inner)?.bounds.0[0][0] = depth;
            (start, last) = (end, leaf);
        }
        self.climb(self.get(last)?.parent, Self::refit)
    }

    /// Writes the tree to `record`. Splits deeper than [`DEEP`] are left out, for `advance` to make again.
    pub(super) fn flatten(&self, record: &mut BuildRecord<'_>) -> Checked {
        let (mut node, mut depth, mut before, mut position) = (self.root, 1_u32, 0, 0);
        loop {
            while let Some([first, _]) = self.get(node)?.inner_children() {
                (node, depth) = (first, depth + 1);
            }
            let [start, end] = self.get(node)?.children;
            for reference in self.references.get(start as usize..end as usize)? {
                (*record.references.get_mut(position)?, *record.depths.get_mut(position)?) =
                    (*reference, before);
                (before, position) = (UNSPLIT, position + 1);
            }
            loop {
                let parent = self.get(node)?.parent;
                if parent == NONE {
                    return Some(());
                }
                let [first, second] = self.get(parent)?.children;
                if node == first {
                    (node, before) =
                        (second, if depth <= u32::from(DEEP) { depth as SplitDepth - 1 } else { UNSPLIT });
                    break;
                }
                (node, depth) = (parent, depth - 1);
            }
        }
    }
}
