//! Going through an image's slots as bytes, in either order and at any address. Only the link that leads to a slot
//! says what it holds.

use super::header::{ByteOrder, Info};
use crate::{
    node::{LANES, Link, Node, Subgrid, Target},
    walk::STACK_ENTRIES,
};

type Slot = [u8; size_of::<Node>()];

/// Where a node's links start, and the bytes of a subgrid that mean something: they end with its link.
const LINKS: usize = size_of::<Node>() - LANES * size_of::<Link>();
const SUBGRID: usize = core::mem::offset_of!(Subgrid, root) + size_of::<Link>();

/// Brings `slots` from `info`'s order to `order`, and zeroes the unused end of each subgrid. `None`, with nothing
/// changed, if their links are no tree's.
pub(super) fn convert(slots: &mut [Slot], info: &Info, order: ByteOrder) -> Option<()> {
    for_each(slots, info, &mut |_, _| {})?;
    // This can only fail on a slot that is reached twice, which no image that loads has leaves under.
    _ = for_each(slots, info, &mut |link, slot| {
        let (codes, words) = slot.split_at_mut(if link.is_node() { LINKS } else { 0 });
        words.iter_mut().skip(SUBGRID).for_each(|unused| *unused = 0);
        if order != info.byte_order {
            swap::<2>(codes);
            swap::<4>(words);
        }
    });
    Some(())
}

/// Hands `visit` each slot with the link to it, once its own links have been read.
fn for_each(slots: &mut [Slot], info: &Info, visit: &mut dyn FnMut(Link, &mut Slot)) -> Option<()> {
    let (mut waiting, mut unvisited) = (heapless::Vec::<Link, STACK_ENTRIES>::new(), slots.len());
    waiting.push(Link(info.root)).ok()?;
    while let Some(link) = waiting.pop() {
        let links = match link.target() {
            Target::Node(_) => LINKS..size_of::<Slot>(),
            Target::Subgrid(_) => SUBGRID - size_of::<Link>()..SUBGRID,
            _ => continue,
        };
        unvisited = unvisited.checked_sub(1)?;
        let slot = slots.get_mut(link.index())?;
        for &word in slot.get(links)?.as_chunks().0 {
            waiting.push(Link(info.byte_order.convert(u32::from_ne_bytes(word)))).ok()?;
        }
        visit(link, slot);
    }
    Some(())
}

/// Reverses each number of `WIDTH` bytes.
pub(super) fn swap<const WIDTH: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|number| number.reverse());
}
