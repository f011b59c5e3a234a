//! A binary tree with links, for the builders that work bottom up or move subtrees about.

use bytemuck::{Pod, Zeroable};

use super::top_down::DEEP;
use crate::{
    build::{
        reference::{Reference, union},
        run::{Gap, Run, UNSPLIT},
    },
    node::GridBox,
    storage::{copy, take_mut},
};

/// Two joints and a copy of the reference.
pub(super) const SPARE_BYTES: usize = 2 * size_of::<BinaryNode>() + size_of::<Reference>();
/// The parent of the root.
pub(super) const NONE: u32 = u32::MAX;

/// A leaf or a fork.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BinaryNode {
    pub(super) bounds: GridBox,
    pub(super) parent: u32,
    /// A fork's children, or the start and end of a leaf's references.
    pub(super) children: [u32; 2],
    is_leaf: u32,
}

impl BinaryNode {
    #[inline(always)]
    pub(super) fn fork(&self) -> Option<[u32; 2]> {
        (self.is_leaf == 0).then_some(self.children)
    }
}

pub(super) struct BinaryTree<'a> {
    joints: &'a mut [BinaryNode],
    references: &'a [Reference],
    /// The joints in use.
    pub(super) len: u32,
    pub(super) root: u32,
}

impl<'a> BinaryTree<'a> {
    /// A tree with no joints yet and room for so many `leaves`, over a copy of `references`.
    pub(super) fn new(references: &[Reference], leaves: usize, spare: &mut &'a mut [u8]) -> Option<Self> {
        let (joints, copied) = (take_mut(spare, 2 * leaves)?, take_mut(spare, references.len())?);
        copy(references, copied);
        Some(Self { joints, references: copied, len: 0, root: NONE })
    }

    #[inline(always)]
    pub(super) fn get(&self, joint: u32) -> Option<&BinaryNode> {
        self.joints.get(joint as usize)
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, joint: u32) -> Option<&mut BinaryNode> {
        self.joints.get_mut(joint as usize)
    }

    /// Adds a leaf with no parent.
    pub(super) fn leaf(&mut self, start: usize, end: usize) -> Option<u32> {
        let bounds = union(self.references.get(start..end)?);
        *self.get_mut(self.len)? =
            BinaryNode { bounds, parent: NONE, children: [start as u32, end as u32], is_leaf: 1 };
        self.len += 1;
        Some(self.len - 1)
    }

    /// The number of a new fork, for [`Self::join`] or [`Self::put_beside`].
    pub(super) fn new_fork(&mut self) -> u32 {
        self.len += 1;
        self.len - 1
    }

    /// Makes `fork` the parent of `children`, with no parent of its own.
    pub(super) fn join(&mut self, fork: u32, children: [u32; 2]) -> Option<()> {
        let mut bounds = GridBox::EMPTY;
        for child in children {
            let child = self.get_mut(child)?;
            (bounds, child.parent) = (bounds.union(&child.bounds), fork);
        }
        *self.get_mut(fork)? = BinaryNode { bounds, parent: NONE, children, is_leaf: 0 };
        Some(())
    }

    /// Puts `new` where `old` is under `parent`.
    pub(super) fn replace(&mut self, parent: u32, old: u32, new: u32) -> Option<()> {
        self.get_mut(new)?.parent = parent;
        match self.get_mut(parent) {
            Some(BinaryNode { children, .. }) => children[usize::from(children[1] == old)] = new,
            None => self.root = new,
        }
        Some(())
    }

    /// Puts `fork` in the place of `sibling`, over it and `joint`. The boxes above stay as they are.
    pub(super) fn put_beside(&mut self, sibling: u32, joint: u32, fork: u32) -> Option<()> {
        let parent = self.get(sibling)?.parent;
        self.join(fork, [sibling, joint])?;
        self.replace(parent, sibling, fork)
    }

    /// Makes a fork's box that of its children.
    pub(super) fn fit(&mut self, fork: u32) -> Option<()> {
        let [a, b] = self.get(fork)?.children;
        self.get_mut(fork)?.bounds = self.get(a)?.bounds.union(&self.get(b)?.bounds);
        Some(())
    }

    /// Writes the tree to `run`. Splits that lie too deep are left out, to be made again by the linear builder.
    pub(super) fn flatten(&self, run: &mut Run<'_>) -> Option<()> {
        let (mut joint, mut depth, mut gap, mut position) = (self.root, 1_u32, 0, 0);
        loop {
            while let Some([first, _]) = self.get(joint)?.fork() {
                (joint, depth) = (first, depth + 1);
            }
            let [start, end] = self.get(joint)?.children;
            for reference in self.references.get(start as usize..end as usize)? {
                (*run.references.get_mut(position)?, *run.gaps.get_mut(position)?) = (*reference, gap);
                (gap, position) = (UNSPLIT, position + 1);
            }
            loop {
                let parent = self.get(joint)?.parent;
                let Some(&BinaryNode { children: [first, second], .. }) = self.get(parent) else {
                    return Some(());
                };
                if joint == first {
                    (joint, gap) =
                        (second, if depth <= u32::from(DEEP) { depth as Gap - 1 } else { UNSPLIT });
                    break;
                }
                (joint, depth) = (parent, depth - 1);
            }
        }
    }
}
