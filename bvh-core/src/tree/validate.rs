//! Checking an editable tree, trusting none of its bytes.

use super::{
    arena::{self, Parts},
    topology::Place,
    view::TreeView,
};
use crate::{
    error::Flaw,
    math::{Number, scramble},
    node::{Link, Target},
    walk::{MAX_DEPTH, StepCounter},
};

impl<S: Number, C: StepCounter> TreeView<'_, S, C> {
    /// The part of [`Tree::validate`](super::Tree::validate) that queries depend on.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        let mut sum = self.items().fold(0_u64, |sum, item| sum.wrapping_add(scramble(item.handle.index)));
        let mut leaves = 0;
        self.hierarchy.validate::<S>(|leaf, bounds, grid| {
            let item = self.item_at(leaf.first).filter(|_| leaf.count == 1).ok_or(Flaw::ItemsDiffer)?;
            (leaves, sum) = (leaves + 1, sum.wrapping_sub(scramble(item.handle.index)));
            let is_inside = item.bounds.is_valid() && bounds.contains(&grid.quantize_flushed(&item.bounds));
            if is_inside { Ok(()) } else { Err(Flaw::ItemOutside) }
        })?;
        if leaves == self.len && sum == 0 { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }
}

/// Whether the links upward and the free lists agree with a view that is valid.
pub(super) fn links_for_edits<S: Number>(bytes: &[u8], capacity: usize) -> Option<()> {
    let hierarchy = arena::view::<S>(bytes, capacity)?.hierarchy;
    let Parts::<S> { header, nodes, slots, parent_links, places, .. } = Parts::cut(bytes, capacity)?;
    let is_at = |link: Link, place: Place, above: u32| match link.target() {
        Target::Node(index) | Target::Subgrid(index) => {
            parent_links.get(index).is_some_and(|own| own.place == place && (1..above).contains(&own.height))
        }
        Target::Leaf(leaf) => places.get(leaf.first) == Some(&place),
        _ => link == Link::EMPTY,
    };
    let (mut all_agree, mut free_nodes) =
        (is_at(header.top.root, Place::TOP, MAX_DEPTH as u32), hierarchy.nodes.len());
    let mut subgrids = 0;
    hierarchy.for_each_node(|info| {
        let height = parent_links.get(info.index).map_or(0, |family| family.height);
        for (lane, &link) in info.node.links.iter().enumerate() {
            all_agree &= is_at(link, Place::new(info.index, lane), height);
            if let Some(family) = parent_links.get(link.index()).filter(|_| link.is_subgrid()) {
                all_agree &= is_at(hierarchy.subtree(link).1, Place::inside(link.index()), family.height);
                // Edits tell a subgrid by its having no links.
                all_agree &= nodes.get(link.index()).is_some_and(|slot| slot.used_lanes() == 0);
                subgrids += 1;
            }
        }
        all_agree &= info.node.used_lanes().count_ones() > u32::from(info.depth != 0);
        free_nodes = free_nodes.saturating_sub(1);
    });

    // A list that ends after the right number of steps has no cycle.
    let mut node = header.top.free;
    for _ in 0..free_nodes.checked_sub(subgrids)? {
        parent_links.get(node.index()).filter(|family| node.is_node() && family.height == 0)?;
        node = hierarchy.nodes.get(node.index())?.links[0];
    }
    let beyond = slots.get(header.slot_map.end() as usize..)?;
    all_agree &=
        header.slot_map.is_valid(|index| Some(slots.get(index).filter(|slot| !slot.is_used())?.value));
    all_agree &= subgrids == header.top.subgrids as usize && subgrids <= slots.len() / arena::SUBGRID_ITEMS;
    (all_agree && node == Link::EMPTY && !beyond.iter().any(|slot| slot.is_used())).then_some(())
}
