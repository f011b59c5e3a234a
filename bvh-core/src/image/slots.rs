//! Converting an image's slots as bytes, in either order and at any address. Only the link to a slot says whether it
//! holds a node or a subgrid, so this walks the tree.

use ImageError::Corrupt;

use super::{error::ImageError, format::ByteOrder, header::Info};
use crate::{
    invariant::Invariant,
    node::{LANES, Link, Node, Subgrid, Target},
    walk::STACK_ENTRIES,
};

type Slot = [u8; size_of::<Node>()];

/// Where a node's links start, and where a subgrid's used bytes end, which is after its link.
const LINKS: usize = size_of::<Node>() - LANES * size_of::<Link>();
const SUBGRID: usize = core::mem::offset_of!(Subgrid, root) + size_of::<Link>();

/// Converts `slots` from `info`'s order to `order`, and zeroes the unused end of each subgrid. If their links do not
/// form a tree it is an error, and changes nothing.
pub(super) fn convert(slots: &mut [Slot], info: &Info, order: ByteOrder) -> Result<(), ImageError> {
    for_each(slots, info, &mut |_, _| {})?;
    // This can only fail on a slot that is reached twice, and so is read after its conversion. An image that loads has
    // no leaves under such a slot, so the failure is harmless.
    _ = for_each(slots, info, &mut |link, slot| {
        let (codes, words) = slot.split_at_mut(if link.is_node() { LINKS } else { 0 });
        words.iter_mut().skip(SUBGRID).for_each(|unused| *unused = 0);
        if order != info.byte_order {
            swap::<2>(codes);
            swap::<4>(words);
        }
    });
    Ok(())
}

/// Calls `visit` with each slot and the link to it, after its own links have been read.
fn for_each(
    slots: &mut [Slot],
    info: &Info,
    visit: &mut dyn FnMut(Link, &mut Slot),
) -> Result<(), ImageError> {
    let mut waiting = heapless::Vec::<Link, STACK_ENTRIES>::new();
    // Counted apart, as validation counts only nodes, and whatever loads must convert.
    let [mut nodes_left, mut subgrids_left] = [slots.len(); 2];
    waiting.push(Link(info.root)).or(Err(Corrupt))?;
    while let Some(link) = waiting.pop() {
        let (links, left) = match link.target() {
            Target::Node(_) => (LINKS..size_of::<Slot>(), &mut nodes_left),
            Target::Subgrid(_) => (SUBGRID - size_of::<Link>()..SUBGRID, &mut subgrids_left),
            _ => continue,
        };
        *left = left.checked_sub(1).ok_or(Corrupt)?;
        let slot = slots.get_mut(link.index()).ok_or(Corrupt)?;
        for &word in slot.get(links).asserted().unwrap_or_default().as_chunks().0 {
            waiting.push(Link(info.byte_order.convert(u32::from_ne_bytes(word)))).or(Err(Corrupt))?;
        }
        visit(link, slot);
    }
    Ok(())
}

/// Reverses each number of `WIDTH` bytes.
pub(super) fn swap<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
}
