//! A tree that was read back, as an image in the fast layout.

use bvh_core::image::{self, ByteOrder};

use crate::{
    Error,
    scene::{Slot, TAG_BITS, TRIANGLE_WORDS, TreeSlot},
};

/// A triangle on the device: for each axis, the three corners and the triangle's number.
pub(super) type Rows = [[u32; TRIANGLE_WORDS / 3]; 3];

const TAG_NODE: u32 = 15;
/// A node's links are its last four words.
const FIRST_LINK: usize = 12;
/// The zero words after the last leaf.
const PADDING_WORDS: usize = 80;

/// The image of `tree`. The device numbers nodes as its workgroups happen to run, so they are renumbered depth first.
pub(super) fn image(tree: &TreeSlot, nodes: &[Slot], triangles: &[Rows]) -> Result<Vec<u8>, Error> {
    let mut sections = Sections { nodes, triangles, slots: Vec::new(), words: Vec::new() };
    let root = sections.copy(tree.root, 0).ok_or(Error::Unfinished)?;
    let Sections { slots, mut words, .. } = sections;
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

struct Sections<'a> {
    nodes: &'a [Slot],
    triangles: &'a [Rows],
    slots: Vec<Slot>,
    words: Vec<u32>,
}

impl Sections<'_> {
    /// Appends all that is below `link`, and gives its new link. `None` if the device has left no tree there.
    fn copy(&mut self, link: u32, depth: usize) -> Option<u32> {
        let (index, tag) = ((link >> TAG_BITS) as usize, link % (1 << TAG_BITS));
        if tag != TAG_NODE {
            let leaf = self.triangles.get(index..index + tag as usize)?;
            for row in 0..9 {
                self.words.extend(leaf.iter().map(|rows| rows[row / 3][row % 3]));
            }
            self.words.extend(leaf.iter().map(|rows| rows[0][3] << 1));
            return Some(link);
        }
        let slot = self.slots.len();
        self.slots
            .push(*self.nodes.get(index).filter(|_| depth < bvh_core::MAX_DEPTH && slot < self.nodes.len())?);
        for word in FIRST_LINK..FIRST_LINK + 4 {
            self.slots[slot][word] = self.copy(self.slots[slot][word], depth + 1)?;
        }
        Some((slot as u32) << TAG_BITS | TAG_NODE)
    }
}
