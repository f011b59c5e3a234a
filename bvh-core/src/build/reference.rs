//! An item while it is being sorted into a tree.

use bytemuck::{Pod, Zeroable};

use crate::grid::GridBox;

/// An item's box, with its number in the box's two spare lanes: one vector in all.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Reference {
    pub(crate) bounds: GridBox,
}

impl Reference {
    #[inline(always)]
    pub(crate) fn new(mut bounds: GridBox, item: u32) -> Self {
        (bounds.0[0][3], bounds.0[1][3]) = (item as i16, (item >> 16) as i16);
        Self { bounds }
    }

    #[inline(always)]
    pub(crate) fn item(&self) -> u32 {
        u32::from(self.bounds.0[0][3] as u16) | u32::from(self.bounds.0[1][3] as u16) << 16
    }
}

#[inline]
pub(super) fn union(references: &[Reference]) -> GridBox {
    references.iter().fold(GridBox::EMPTY, |bounds, reference| bounds.union(&reference.bounds))
}

/// Moves the references that `goes_first` picks to the front, with no branch on them, and counts them.
#[inline(always)]
pub(super) fn partition(references: &mut [Reference], goes_first: impl Fn(&Reference) -> bool) -> usize {
    let mut front = 0;
    for index in 0..references.len() {
        let first = goes_first(&references[index]);
        references.swap(front.min(index), index);
        front += usize::from(first);
    }
    front
}
