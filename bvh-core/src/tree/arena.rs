//! How an editable tree lies in its storage, and the slots that its items have there.

use bytemuck::{Pod, Zeroable};

use super::{
    TreeView,
    branches::{Branches, Family, Place, Top},
    upkeep::Wear,
};
use crate::{
    build::Reference,
    error::Error,
    geometry::Aabb,
    grid::Grid,
    node::Node,
    number::Number,
    storage::{ALIGN, take, take_mut},
    walk::Hierarchy,
};

/// The most items in a [`Tree`](super::Tree).
pub const MAX_ITEMS: usize = 1 << 24;

/// Names an item until it is removed. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Handle {
    pub(super) index: u32,
    pub(super) generation: u32,
}

impl Handle {
    /// The default, for a `const` or a `static`.
    pub const NONE: Self = Self { index: 0, generation: 0 };

    /// A number below the tree's capacity that no other item has at the same time.
    pub const fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    /// Odd while it holds an item.
    pub(super) generation: u32,
    /// The item's value; in a free slot, one more than the index of the next free one.
    pub(super) value: u32,
}

impl Slot {
    #[inline(always)]
    pub(super) fn is_used(&self) -> bool {
        self.generation % 2 == 1
    }

    #[inline(always)]
    pub(super) fn toggle(&mut self, value: u32) {
        *self = Self { generation: self.generation.wrapping_add(1), value };
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Census {
    pub(super) items: u32,
    /// The slots from here on are free, and not on the free list.
    pub(super) slots: u32,
    /// One more than the index of the first free slot, or zero.
    pub(super) free: u32,
}

/// Takes the room of [`HEADER_BYTES`], so that the nodes after it are aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    grid: Grid,
    wear: Wear,
    pub(super) top: Top,
    pub(super) census: Census,
    unused: [u32; 5],
}

const HEADER_BYTES: usize = 2 * size_of::<Node>();
const _: () = assert!(size_of::<Header>() == HEADER_BYTES);

/// The fewest items that get a subgrid. A tree has room for one subgrid for every so many.
pub(super) const SUBGRID_ITEMS: usize = 16;

/// Every node but the root has two children or more, so there are never more nodes than items; a build asks
/// for one more. Each subgrid takes a slot too.
const fn node_slots(items: usize) -> usize {
    items.saturating_add(1 + items / SUBGRID_ITEMS)
}

/// The storage that a [`Tree`](super::Tree) needs for up to `items`, in the worst case and scratch included.
pub const fn bytes(items: usize) -> usize {
    let an_item = size_of::<Reference>() + size_of::<Aabb>() + size_of::<Slot>() + size_of::<Place>();
    let a_node = size_of::<Node>() + size_of::<Family>();
    let nodes = node_slots(items).saturating_mul(a_node);
    items.saturating_add(1).saturating_mul(an_item).saturating_add(nodes).saturating_add(HEADER_BYTES + ALIGN)
}

/// A tree's storage, cut up for editing.
pub(super) struct Arena<'a, S> {
    pub(super) wear: &'a mut Wear,
    pub(super) census: &'a mut Census,
    pub(super) branches: Branches<'a>,
    pub(super) boxes: &'a mut [[[S; 3]; 2]],
    pub(super) slots: &'a mut [Slot],
    pub(super) scratch: &'a mut [u8],
}

impl<'a, S: Number> Arena<'a, S> {
    #[inline(always)]
    pub(super) fn cut(mut bytes: &'a mut [u8], capacity: usize) -> Option<Self> {
        let capacity = capacity.min(MAX_ITEMS);
        let Header { grid, wear, top, census, .. } = take_mut(&mut bytes, 1)?.first_mut()?;
        let nodes = take_mut(&mut bytes, node_slots(capacity))?;
        let boxes = take_mut(&mut bytes, capacity)?;
        let slots = take_mut(&mut bytes, capacity)?;
        let families = take_mut(&mut bytes, node_slots(capacity))?;
        let places = take_mut(&mut bytes, capacity)?;
        let branches = Branches { grid, top, nodes, families, places };
        Some(Self { wear, census, branches, boxes, slots, scratch: bytes })
    }

    /// The box of the item at `index`.
    #[inline(always)]
    pub(super) fn bounds(&self, index: usize) -> Option<Aabb<S>> {
        self.boxes.get(index).map(|&[min, max]| Aabb::new(min, max))
    }

    /// The value of the item that `handle` names.
    #[inline(always)]
    pub(super) fn value(&self, handle: Handle) -> Result<u32, Error> {
        let slot = self.slots.get(handle.index());
        let slot = slot.filter(|slot| slot.is_used() && slot.generation == handle.generation);
        slot.map(|slot| slot.value).ok_or(Error::StaleHandle)
    }

    #[inline(always)]
    pub(super) fn take_slot(&mut self, value: u32) -> Result<Handle, Error> {
        let capacity = self.slots.len();
        let reused = self.census.free.checked_sub(1);
        let index = reused.unwrap_or(self.census.slots);
        let slot = self.slots.get_mut(index as usize).ok_or(Error::Full { capacity })?;
        match reused {
            Some(_) => self.census.free = slot.value,
            None => self.census.slots += 1,
        }
        slot.toggle(value);
        self.census.items += 1;
        Ok(Handle { index, generation: slot.generation })
    }

    #[inline(always)]
    pub(super) fn free_slot(&mut self, handle: Handle) {
        if let Some(slot) = self.slots.get_mut(handle.index()) {
            slot.toggle(self.census.free);
            self.census.free = handle.index + 1;
            self.census.items -= 1;
        }
    }

    pub(super) fn clear(&mut self) {
        let slots = self.slots.iter_mut().take(self.census.slots as usize);
        slots.filter(|slot| slot.is_used()).for_each(|slot| slot.toggle(0));
        (*self.census, *self.wear, *self.branches.top) = Zeroable::zeroed();
    }
}

/// A tree's storage, cut up for reading.
pub(super) struct Parts<'a, S> {
    pub(super) header: &'a Header,
    pub(super) nodes: &'a [Node],
    boxes: &'a [[[S; 3]; 2]],
    pub(super) slots: &'a [Slot],
    /// The families, then the places.
    pub(super) rest: &'a [u8],
}

impl<'a, S: Number> Parts<'a, S> {
    #[inline(always)]
    pub(super) fn cut(mut bytes: &'a [u8], capacity: usize) -> Option<Self> {
        let capacity = capacity.min(MAX_ITEMS);
        let header = take(&mut bytes, 1)?.first()?;
        let nodes = take(&mut bytes, node_slots(capacity))?;
        Some(Self {
            header,
            nodes,
            boxes: take(&mut bytes, capacity)?,
            slots: take(&mut bytes, capacity)?,
            rest: bytes,
        })
    }
}

/// The parts of a tree's storage that queries read.
#[inline(always)]
pub(super) fn view<S: Number>(bytes: &[u8], capacity: usize) -> Option<TreeView<'_, S>> {
    let Parts { header: Header { grid, top, census, .. }, nodes, boxes, slots, .. } =
        Parts::cut(bytes, capacity)?;
    let hierarchy = Hierarchy { nodes: nodes.get(..top.nodes as usize)?, grid, root: top.root };
    Some(TreeView {
        hierarchy,
        boxes,
        slots: slots.get(..census.slots as usize)?,
        len: census.items as usize,
        watch: (),
    })
}
