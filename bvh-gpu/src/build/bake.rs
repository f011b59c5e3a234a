//! A tree that was read back, as an image in the fast layout.

use std::ops::Range;

use bvh_core::image::{self, ByteOrder};

use crate::{
    Error,
    scene::{Slot, TAG_BITS, TRIANGLE_WORDS, TreeSlot},
};

/// A triangle on the device: for each axis, the three corners and the triangle's number.
pub(super) type Rows = [[u32; TRIANGLE_WORDS / 3]; 3];

const TAG_SUBGRID: u32 = 14;
const TAG_NODE: u32 = 15;
/// The words of a slot that are links.
const NODE_LINKS: Range<usize> = 12..16;
const SUBGRID_LINKS: Range<usize> = 8..9;
/// The zero words after the last leaf.
const PADDING_WORDS: usize = 80;

/// The image of `tree`. The device numbers slots as its workgroups happen to run, so they are renumbered depth first.
pub(super) fn image(tree: &TreeSlot, slots: &[Slot], triangles: &[Rows]) -> Result<Vec<u8>, Error> {
    let Sections { root, slots, mut words } =
        Sections::depth_first(tree.root, slots, triangles).ok_or(Error::Unfinished)?;
    words.resize(words.len() + PADDING_WORDS, 0);

    // Version 1, `f32`, the fast layout.
    let kinds = [1, (ByteOrder::NATIVE == ByteOrder::Big).into(), 0, 0];
    let [magic, kinds] = [image::MAGIC, kinds].map(u32::from_ne_bytes);
    let header = [magic, kinds, triangles.len() as u32, root, slots.len() as u32, words.len() as u32, 0, 0];
    let mut bytes =
        [&header, &tree.grid, slots.as_flattened(), &words].map(bytemuck::cast_slice::<u32, u8>).concat();
    image::seal(&mut bytes)?;
    Ok(bytes)
}

#[derive(Default)]
struct Sections {
    root: u32,
    slots: Vec<Slot>,
    words: Vec<u32>,
}

impl Sections {
    /// `None` if the device has left no tree at `root`.
    fn depth_first(root: u32, slots: &[Slot], triangles: &[Rows]) -> Option<Self> {
        let mut this = Self::default();
        // Each link with the new slot and the word that it belongs in; the root has none.
        let mut waiting = vec![(root, None::<(usize, usize)>)];
        while let Some((link, place)) = waiting.pop() {
            let (index, tag) = ((link >> TAG_BITS) as usize, link % (1 << TAG_BITS));
            let links = match tag {
                TAG_NODE => NODE_LINKS,
                TAG_SUBGRID => SUBGRID_LINKS,
                _ => {
                    this.push_leaf(triangles.get(index..index + tag as usize)?);
                    continue;
                }
            };
            let slot = this.slots.len();
            // Counting the slots ends a cycle.
            let mut copy = *slots.get(index).filter(|_| slot < slots.len())?;
            // A subgrid's slot may once have held a node.
            copy[links.end..].fill(0);
            this.slots.push(copy);
            waiting.extend(links.rev().map(|word| (copy[word], Some((slot, word)))));
            *place.map_or(&mut this.root, |(slot, word)| &mut this.slots[slot][word]) =
                (slot as u32) << TAG_BITS | tag;
        }
        Some(this)
    }

    fn push_leaf(&mut self, leaf: &[Rows]) {
        for row in 0..9 {
            self.words.extend(leaf.iter().map(|rows| rows[row / 3][row % 3]));
        }
        self.words.extend(leaf.iter().map(|rows| rows[0][3] << 1));
    }
}
