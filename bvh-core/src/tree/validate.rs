//! Checking an editable tree, trusting none of its bytes.

use super::{
    arena::{ArenaRef, SUBGRID_ITEMS},
    topology::Place,
    view::TreeView,
};
use crate::{
    error::Flaw,
    math::{Number, scramble},
    node::{Link, Target},
    walk::{Hierarchy, MAX_DEPTH, StepCounter},
};

impl<'a, S: Number> TreeView<'a, S> {
    /// The view of [`Tree::over`](super::Tree::over) these aligned bytes, where they cannot be written. It checks them
    /// as [`Tree::validate`](super::Tree::validate) does, in linear time.
    ///
    /// # Errors
    /// The first [`Flaw`] found; [`Flaw::BadLink`] if the bytes are too few or misaligned.
    pub fn over(bytes: &'a [u8], capacity: usize) -> Result<Self, Flaw> {
        let arena = ArenaRef::from_bytes(bytes, capacity).ok_or(Flaw::BadLink)?;
        let view = Self::from_arena(&arena).ok_or(Flaw::BadLink)?;
        view.validate()?;
        if are_edit_links_valid(&arena, &view.hierarchy) { Ok(view) } else { Err(Flaw::BadLink) }
    }
}

impl<S: Number, C: StepCounter> TreeView<'_, S, C> {
    /// The part of [`Tree::validate`](super::Tree::validate) that queries depend on.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        // With no scratch to mark items in, a sum of hashes shows that the leaves hold each of them once.
        let mut sum = self.items().fold(0_u64, |sum, item| sum.wrapping_add(scramble(item.handle.index)));
        let mut leaves = 0;
        self.hierarchy.validate::<S>(|leaf, bounds, grid| {
            let item = self.item_at(leaf.first).filter(|_| leaf.count == 1).ok_or(Flaw::ItemsDiffer)?;
            (leaves, sum) = (leaves + 1, sum.wrapping_sub(scramble(item.handle.index)));
            let is_inside = item.bounds.is_valid() && bounds.contains(&grid.quantize_flushed(&item.bounds));
            if is_inside { Ok(()) } else { Err(Flaw::ItemOutside) }
        })?;
        if leaves == self.len() && sum == 0 { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }
}

/// Whether the parent links and the free lists agree with a `hierarchy` that is valid.
fn are_edit_links_valid<S>(arena: &ArenaRef<'_, S>, hierarchy: &Hierarchy<'_>) -> bool {
    let &ArenaRef { header, slots, parents: Some((parent_links, places)), .. } = arena else { return false };
    let is_at = |link: Link, place: Place, above: u32| match link.target() {
        Target::Node(index) | Target::Subgrid(index) => {
            parent_links.get(index).is_some_and(|own| own.place == place && (1..above).contains(&own.height))
        }
        Target::Leaf(leaf) => places.get(leaf.first) == Some(&place),
        _ => link == Link::EMPTY,
    };
    let mut all_agree = is_at(hierarchy.root, Place::ROOT, MAX_DEPTH as u32);
    let (nodes, mut used_nodes, mut subgrids) = (hierarchy.nodes, 0, 0);
    hierarchy.for_each_node(|info| {
        let height = parent_links.get(info.index).map_or(0, |own| own.height);
        for (lane, &link) in info.node.links.iter().enumerate() {
            all_agree &= is_at(link, Place::new(info.index, lane), height);
            if let Some(own) = parent_links.get(link.index()).filter(|_| link.is_subgrid()) {
                all_agree &= is_at(hierarchy.subtree(link).1, Place::subgrid_root(link.index()), own.height);
                // Compaction recognises a subgrid by its having no links.
                all_agree &= nodes.get(link.index()).is_some_and(|slot| slot.used_lanes() == 0);
                subgrids += 1;
            }
        }
        all_agree &= info.node.used_lanes().count_ones() > u32::from(info.depth != 0);
        used_nodes += 1;
    });

    // A list that ends after the right number of steps has no cycle.
    let next_free = |link: Link, _| {
        let is_free = link.is_node() && parent_links.get(link.index())?.height == 0;
        Some(nodes.get(link.index()).filter(|_| is_free)?.links[0])
    };
    all_agree
        && used_nodes + subgrids <= nodes.len()
        && (used_nodes + subgrids..nodes.len()).try_fold(header.topology.free, next_free) == Some(Link::EMPTY)
        && header.slot_map.is_valid(|index| Some(slots.get(index).filter(|slot| !slot.is_used())?.value))
        && subgrids == header.topology.subgrids as usize
        && subgrids <= slots.len() / SUBGRID_ITEMS
        && !slots.iter().skip(header.slot_map.end() as usize).any(|slot| slot.is_used())
}
