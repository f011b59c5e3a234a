//! How an editable tree lies in its storage, and the slots that its items have there.

use bytemuck::{Pod, Zeroable};

use super::{
    topology::{ParentLink, Place, Topology, TopologyHeader},
    triggers::RebuildTriggers,
};
use crate::{
    build::Reference,
    error::Error,
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    node::{Grid, Node},
    storage::{ALIGN, SlotMap, take, take_mut},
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

/// An item's entry in the [`SlotMap`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    pub(super) generation: u32,
    pub(super) value: u32,
}

impl Slot {
    #[inline(always)]
    pub(super) fn is_used(&self) -> bool {
        SlotMap::is_used(self.generation)
    }
}

/// Padded to [`HEADER_BYTES`], so that the nodes after it are aligned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub(super) grid: Grid,
    pub(super) triggers: RebuildTriggers,
    pub(super) topology: TopologyHeader,
    pub(super) slot_map: SlotMap,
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
    let a_node = size_of::<Node>() + size_of::<ParentLink>();
    let nodes = node_slots(items).saturating_mul(a_node);
    items.saturating_add(1).saturating_mul(an_item).saturating_add(nodes).saturating_add(HEADER_BYTES + ALIGN)
}

/// A tree's storage, borrowed for editing.
pub(super) struct Arena<'a, S> {
    pub(super) triggers: &'a mut RebuildTriggers,
    pub(super) slot_map: &'a mut SlotMap,
    pub(super) topology: Topology<'a>,
    pub(super) boxes: &'a mut [[[S; 3]; 2]],
    pub(super) slots: &'a mut [Slot],
    pub(super) scratch: &'a mut [u8],
}

impl<'a, S: Number> Arena<'a, S> {
    /// `None` if `bytes` are too few or misaligned.
    #[inline(always)]
    pub(super) fn from_bytes(mut bytes: &'a mut [u8], capacity: usize) -> Option<Self> {
        let capacity = capacity.min(MAX_ITEMS);
        let Header { grid, triggers, topology: header, slot_map, .. } =
            take_mut(&mut bytes, 1)?.first_mut()?;
        let nodes = take_mut(&mut bytes, node_slots(capacity))?;
        let boxes = take_mut(&mut bytes, capacity)?;
        let slots = take_mut(&mut bytes, capacity)?;
        let parent_links = take_mut(&mut bytes, node_slots(capacity))?;
        let places = take_mut(&mut bytes, capacity)?;
        let topology = Topology { grid, header, nodes, parent_links, places };
        Some(Self { triggers, slot_map, topology, boxes, slots, scratch: bytes })
    }

    /// The box of the item at `index`.
    #[inline(always)]
    pub(super) fn bounds(&self, index: usize) -> Checked<Aabb<S>> {
        self.boxes.get(index).map(|&[min, max]| Aabb::new(min, max))
    }

    #[inline(always)]
    pub(super) fn set_bounds(&mut self, index: usize, bounds: &Aabb<S>) {
        self.boxes.get_mut(index).map(|corners| *corners = bounds.corners()).assert();
    }

    /// Every item's index and box.
    pub(super) fn items(&self) -> impl Iterator<Item = (usize, Aabb<S>)> {
        let slots = self.slots.iter().zip(&*self.boxes).zip(0..self.slot_map.end() as usize);
        let used = slots.filter(|((slot, _), _)| slot.is_used());
        used.map(|((_, [min, max]), index)| (index, Aabb::new(*min, *max)))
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
        let (capacity, index) = (self.slots.len(), self.slot_map.vacant());
        let slot = self.slots.get_mut(index as usize).ok_or(Error::Full { capacity })?;
        self.slot_map.take(&mut slot.generation, core::mem::replace(&mut slot.value, value));
        Ok(Handle { index, generation: slot.generation })
    }

    /// Frees every slot. Generations are kept, so that old handles stay stale.
    pub(super) fn clear(&mut self) {
        for slot in self.slots.iter_mut().take(self.slot_map.end() as usize).filter(|slot| slot.is_used()) {
            slot.generation = slot.generation.wrapping_add(1);
        }
        (*self.slot_map, *self.triggers, *self.topology.header) = Zeroable::zeroed();
    }
}

/// A tree's storage, borrowed for reading.
pub(super) struct ArenaRef<'a, S> {
    pub(super) header: &'a Header,
    pub(super) nodes: &'a [Node],
    pub(super) boxes: &'a [[[S; 3]; 2]],
    pub(super) slots: &'a [Slot],
    /// `None` if the bytes end too soon. That does not fail [`Self::from_bytes`], so making a view need not check it.
    pub(super) parents: Option<(&'a [ParentLink], &'a [Place])>,
}

impl<'a, S: Number> ArenaRef<'a, S> {
    /// As [`Arena::from_bytes`].
    #[inline(always)]
    pub(super) fn from_bytes(mut bytes: &'a [u8], capacity: usize) -> Option<Self> {
        let capacity = capacity.min(MAX_ITEMS);
        let (header, nodes) = (take(&mut bytes, 1)?.first()?, take(&mut bytes, node_slots(capacity))?);
        let (boxes, slots) = (take(&mut bytes, capacity)?, take(&mut bytes, capacity)?);
        let parents = take(&mut bytes, nodes.len()).zip(take(&mut bytes, capacity));
        Some(Self { header, nodes, boxes, slots, parents })
    }
}
