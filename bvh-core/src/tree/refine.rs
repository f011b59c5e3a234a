//! Moving a subtree to a subgrid when insertions have packed it too densely for its grid. It takes bounded time.

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    grids::finer_grid,
    insert::Descent,
    topology::{Branch, ParentLink, Place, Topology},
};
use crate::{
    build::blurs,
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    node::{Grid, Link, Subgrid},
    storage::take_mut,
    walk::MAX_DEPTH,
};

/// The new cells are at most `2^MAX_GAIN` times smaller, since these items may be only the first of many.
const MAX_GAIN: i32 = 12;
/// The most nodes and items in a subtree that is moved.
const MAX_LINKS: usize = 8 * SUBGRID_ITEMS;
/// The depth that moving it may add.
const ADDED_DEPTH: u32 = 6;

impl<S: Number> Arena<'_, S> {
    /// Finds the largest subtree around a small `item` that is too dense for its grid, and gives it a subgrid if that helps.
    #[cold]
    pub(super) fn refine_around(&mut self, item: usize) -> Checked {
        let topology = &self.topology;
        let (mut subtree, mut node) = (None, topology.places.get(item)?.node());
        while let ParentLink { place, .. } = *topology.parent_links.get(node)?
            && let Some(parent) = topology.nodes.get(place.node())
            && blurs(&parent.bounds(place.lane()), SUBGRID_ITEMS)
        {
            (subtree, node) = (Some((place, parent.branch(place.lane()))), place.node());
        }
        if let Some((place, branch)) = subtree
            && topology.height(branch.link) > 1
            && (topology.header.subgrids as usize) < self.slots.len() / SUBGRID_ITEMS
            && topology.depth_of(place) + topology.height(branch.link) + ADDED_DEPTH < MAX_DEPTH as u32
        {
            let scratch = core::mem::take(&mut self.scratch);
            let room = (scratch.len() / size_of::<Link>()).min(MAX_LINKS);
            if let Some(links) = topology.list_subtree(branch.link, take_mut(&mut &mut *scratch, room)?)
                && branch.bounds.is_bounded()
                && leaves(links).count() >= SUBGRID_ITEMS
                && let outer = topology.grid_at(topology.root_above(place))
                && let boxes = leaves(links).filter_map(|link| self.bounds_below(link).asserted())
                && let Some(grid) = finer_grid(boxes, outer, outer.finest_exponent() - MAX_GAIN)
            {
                self.move_to_subgrid(place, branch, links, grid)?;
            }
            self.scratch = scratch;
        }
        Some(())
    }

    /// Frees the nodes among the `links` of `branch`, and inserts the rest in a new subgrid that takes its `place`.
    fn move_to_subgrid(&mut self, place: Place, branch: Branch, links: &[Link], grid: Grid) -> Checked {
        for node in links.iter().filter(|link| link.is_node()) {
            self.topology.free_node(node.index())?;
        }
        let (subgrid, node) = (self.topology.take_subgrid(grid, [0; 3])?, self.topology.take_node()?);
        self.topology.attach(place, &Branch { link: subgrid, ..branch })?;
        let root = Place::subgrid_root(subgrid.index());
        self.topology.set_root(root, Link::node(node))?;
        let depth = self.topology.depth_of(root) + 1;
        for link in leaves(links) {
            let new = Branch { bounds: grid.quantize(&self.bounds_below(link)?), link };
            let mut at = Descent { node: self.topology.link_at(root).index(), depth };
            // It stays on this grid, even if a nested subgrid is its best child.
            _ = self.topology.descend(&mut at, &new, Link::EMPTY);
            self.topology.add(at, new, depth + ADDED_DEPTH / 2)?;
            self.topology.grow_outer_grids::<S>(root, &new.bounds);
        }
        Some(())
    }

    /// The box of an item or a subgrid.
    fn bounds_below(&self, link: Link) -> Checked<Aabb<S>> {
        if !link.is_subgrid() {
            return self.bounds(link.index());
        }
        let subgrid = Subgrid::in_slot(self.topology.nodes.get(link.index())?);
        Some(subgrid.grid.bounds(&self.topology.nodes.get(subgrid.root.index())?.union()))
    }
}

impl Topology<'_> {
    /// Lists `root` and all that is below it on its own grid, breadth first; `None` if `links` is too short.
    fn list_subtree<'l>(&self, root: Link, links: &'l mut [Link]) -> Option<&'l [Link]> {
        *links.first_mut()? = root;
        let (mut next, mut len) = (0, 1);
        while let Some(&link) = links.get(..len)?.get(next) {
            if let Some(node) = self.nodes.get(link.node_index()) {
                for &child in node.links.iter().filter(|&&child| child != Link::EMPTY) {
                    *links.get_mut(len)? = child;
                    len += 1;
                }
            }
            next += 1;
        }
        links.get(..len)
    }
}

/// The items and subgrids among `links`.
fn leaves(links: &[Link]) -> impl Iterator<Item = Link> {
    links.iter().copied().filter(|link| !link.is_node())
}
