//! Building an editable tree's nodes afresh, one grid at a time.
//!
//! Each group of items that is too dense for a grid becomes one subgrid, which that grid's builder treats as an item. The
//! subgrid is *pending* until its own nodes are built. Pending subgrids form a linked list, so nothing recurses: the
//! `owner_data` of each holds its first item, its number of items, and the next one's link. Its items are linked too,
//! through their unused entries in `places`.

use bytemuck::Zeroable;

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    grids::{finer_grid, is_small},
    insert::{MAX_BUILD_DEPTH, max_depth_for},
    topology::{Branch, ParentLink, Place, Topology, TopologyHeader},
};
use crate::{
    build::{
        BuildOptions, Builder, Reference, SUBGRID_SIDE, blurs, build_boxes, by_length, longest_axis,
        partition, union,
    },
    config::out_of_line,
    invariant::{Checked, Invariant},
    math::Number,
    node::{Grid, GridBox, LANES, Link, Subgrid},
    storage::take_mut,
    walk::Stack,
};

/// A group is large if it has one in this many of its grid's items.
const LARGE_SHARE: usize = 8;
/// Halving each of three 16-bit axes ends within this many splits.
const MAX_SPLITS: usize = 48;

/// Which builder a rebuild uses.
#[derive(Clone, Copy)]
pub(super) enum BuildQuality {
    /// Midpoint splits, which are quick enough for the rebuilds that edits trigger.
    Low,
    /// The surface-area heuristic.
    High,
}

/// The state of one grid's build.
struct GridBuild {
    root: Place,
    /// The depth that is left for it, nested subgrids included.
    max_depth: u32,
    /// The subgrid of the first large group. It becomes a child of the root, so that grids can nest deeply.
    large: Option<Branch>,
    /// The depth that the largest of the other groups needs.
    reserved_depth: u32,
    /// The head of the list of pending subgrids, or [`Link::EMPTY`].
    pending: Link,
}

impl GridBuild {
    /// Whether a group of `len` out of `all` items would become [`Self::large`].
    fn is_first_large(&self, len: usize, all: usize) -> bool {
        self.large.is_none() && (all / LARGE_SHARE..all).contains(&len)
    }

    /// The builder's settings for `len` references.
    #[inline(always)]
    fn options(&self, len: usize, quality: BuildQuality) -> BuildOptions {
        let options = match quality {
            BuildQuality::Low => const { BuildOptions::FAST_TRACE.with_builder(Builder::Midpoint) },
            BuildQuality::High => const { BuildOptions::FAST_TRACE.with_block_size(1) },
        };
        let depth = self.max_depth - self.reserved_depth - u32::from(self.large.is_some());
        options.with_leaf_size(1).with_max_depth(depth.min(max_depth_for(len as u32)) as usize)
    }
}

/// Whether the grid is too coarse for a `group` within `bounds`, or for a dense core of it. The core is found by sampling
/// pairs of items: the box of two in the core has about a thirtieth of the core's area.
fn is_blurred(group: &[Reference], bounds: &GridBox) -> bool {
    let at = |eighths: usize| group.get(eighths * group.len() / 8).map_or(*bounds, |sample| sample.bounds);
    let has_core = || (0..4).any(|pair| blurs(&at(pair).union(&at(pair + 4)), group.len() / 32));
    blurs(bounds, group.len()) || (bounds.longest_side() <= SUBGRID_SIDE && has_core())
}

/// If nearly all of a `group` lies in one cell, but not the rest, the cells around that one. A subgrid for the whole
/// group would gain little, and subgrids can nest only so deep.
fn core_of(group: &[Reference], bounds: &GridBox) -> Option<GridBox> {
    let middle = group.get(group.len() / 2).filter(|_| bounds.longest_side() > 6)?;
    let core = GridBox(middle.bounds.0.map(|half| half.map(|code| code.saturating_sub(2))));
    let near = group.iter().filter(|other| core.contains(&other.bounds));
    (core.longest_side() <= 6 && near.count() > group.len() - group.len() / LARGE_SHARE).then_some(core)
}

/// Splits a group into its core and the rest, or else in half. Gives the length of the first part.
fn split(group: &mut [Reference], bounds: &GridBox) -> usize {
    match core_of(group, bounds) {
        Some(core) => partition(group, |reference| core.contains(&reference.bounds)),
        None => by_length(group, &BuildOptions::FAST_TRACE),
    }
}

/// The depth of a balanced tree of so many items.
fn min_depth_for(items: usize) -> u32 {
    (items.saturating_sub(1) | 1).ilog2() / 2 + 1
}

impl<S: Number> Arena<'_, S> {
    /// Chooses a grid and replaces all nodes. Counts the items that reach off that grid.
    #[inline(always)]
    pub(super) fn build_nodes(&mut self, quality: BuildQuality) -> Checked<u32> {
        *self.topology.grid = out_of_line(|| self.choose_grid());
        *self.topology.header = TopologyHeader::zeroed();
        let all: &mut [Reference] = take_mut(&mut core::mem::take(&mut self.scratch), self.slots.len())?;
        let mut off_grid = 0;
        for (reference, (index, bounds)) in all.iter_mut().zip(self.items()) {
            *reference = Reference::new(self.topology.grid.quantize(&bounds), Link::leaf(index, 1).0);
            off_grid += u32::from(!reference.bounds.is_bounded());
        }
        let (mut len, mut root, mut pending) = (self.slot_map.used() as usize, Place::ROOT, Link::EMPTY);
        while len > 0 {
            let max_depth = MAX_BUILD_DEPTH.checked_sub(self.topology.depth_of(root))?;
            let mut build = GridBuild { root, max_depth, large: None, reserved_depth: 0, pending };
            len = self.extract_subgrids(&mut build, all.get_mut(..len)?)?;
            let (references, options) = (all.get_mut(..len)?, build.options(len, quality));
            let top = match &build.large {
                Some(large) => self.topology.build_beside(large, references, &options)?,
                None => self.topology.build_subtree(references, &options)?,
            };
            self.topology.set_root(root, top.link)?;
            self.topology.grow_outer_grids::<S>(root, &top.bounds);
            (len, pending) = self.load_pending(build.pending, all)?;
            root = Place::subgrid_root(build.pending.index());
        }
        self.scratch = bytemuck::must_cast_slice_mut(all);
        Some(off_grid)
    }

    /// Quantizes the items of a pending subgrid, if there is one, into `references`. Gives their number, and the next subgrid.
    #[inline(never)]
    fn load_pending(&self, subgrid: Link, references: &mut [Reference]) -> Checked<(usize, Link)> {
        if subgrid == Link::EMPTY {
            return Some((0, subgrid));
        }
        let &Subgrid { grid, owner_data: [first, len, next, ..], .. } =
            Subgrid::in_slot(self.topology.nodes.get(subgrid.index())?);
        let mut item = first as usize;
        for reference in references.get_mut(..len as usize)? {
            *reference = Reference::new(grid.quantize(&self.bounds(item)?), Link::leaf(item, 1).0);
            item = self.topology.places.get(item)?.0 as usize;
        }
        Some((len as usize, Link(next)))
    }

    /// Splits the small `references` top down, and replaces each group that is too dense by one reference to a pending
    /// subgrid. Gives the number of references that are left.
    #[inline(never)]
    fn extract_subgrids(&mut self, build: &mut GridBuild, references: &mut [Reference]) -> Checked<usize> {
        let len = references.len();
        if references.iter().filter(|it| is_small(&it.bounds)).nth(SUBGRID_ITEMS - 1).is_none() {
            return Some(len);
        }
        let mut start = partition(references, |reference| !is_small(&reference.bounds));
        let mut slots = Stack::<u32, MAX_SPLITS>::slots();
        let (mut ends, mut end, mut kept) = (Stack::new(&mut slots), len, start);
        loop {
            let group = references.get_mut(start..end)?;
            let bounds = union(group);
            if let Some(grid) = self.grid_for_group(build, group, &bounds, len) {
                build.pending = self.topology.push_pending(grid, group, build.pending)?;
                if build.is_first_large(group.len(), len) {
                    build.large = Some(Branch { bounds, link: build.pending });
                } else {
                    build.reserved_depth = build.reserved_depth.max(1 + min_depth_for(group.len()));
                    *references.get_mut(kept)? = Reference::new(bounds, build.pending.0);
                    kept += 1;
                }
            } else if group.len() > SUBGRID_ITEMS
                && let first = split(group, &bounds)
                && (1..group.len()).contains(&first)
            {
                ends.push(end as u32);
                end = start + first;
                continue;
            } else {
                for position in start..end {
                    *references.get_mut(kept)? = *references.get(position)?;
                    kept += 1;
                }
            }
            let Some(next) = ends.pop() else { return Some(kept) };
            (start, end) = (end, next as usize);
        }
    }

    /// A finer grid for a `group` within `bounds`, out of `all` items on its grid, if that helps and there is room.
    fn grid_for_group(
        &self,
        build: &GridBuild,
        group: &[Reference],
        bounds: &GridBox,
        all: usize,
    ) -> Option<Grid> {
        let len = group.len();
        let depth =
            2 + min_depth_for(all) + if build.is_first_large(len, all) { 0 } else { min_depth_for(len) };
        let has_room = depth <= build.max_depth
            && (self.topology.header.subgrids as usize) < self.slot_map.used() as usize / SUBGRID_ITEMS
            && (len < all || build.root == Place::ROOT);
        (has_room && len >= SUBGRID_ITEMS && is_blurred(group, bounds)).then_some(())?;
        core_of(group, bounds).is_none().then_some(())?;
        let boxes = group.iter().filter_map(|it| self.bounds(Link(it.item()).index()).asserted());
        finer_grid(boxes, self.topology.grid_at(build.root), i32::MIN)
    }
}

impl Topology<'_> {
    /// Makes a pending subgrid for `group`, ahead of `next` in the list.
    fn push_pending(&mut self, grid: Grid, group: &[Reference], next: Link) -> Checked<Link> {
        let mut first = 0;
        for item in group.iter().map(|reference| Link(reference.item()).index()) {
            *self.places.get_mut(item)? = Place(core::mem::replace(&mut first, item as u32));
        }
        self.take_subgrid(grid, [first, group.len() as u32, next.0])
    }

    /// Builds a node over a `large` subgrid and three subtrees: what lies wholly above it on the longest axis, what lies
    /// wholly below it, and the `rest`. Queries inside the subgrid then enter only the last of the three.
    #[inline(always)]
    fn build_beside(
        &mut self,
        large: &Branch,
        mut rest: &mut [Reference],
        options: &BuildOptions,
    ) -> Checked<Branch> {
        let (axis, root) = (longest_axis(&large.bounds.union(&union(rest))), self.take_node()?);
        self.attach(Place::new(root, 0), large)?;
        for half in 0..3 {
            let is_beyond = |it: &Reference| it.bounds.0[half][axis] > -large.bounds.0[1 - half][axis];
            let count = if half < 2 { partition(rest, is_beyond) } else { rest.len() };
            let child = match rest.split_off_mut(..count)? {
                [] => continue,
                [only] => Branch { bounds: only.bounds, link: Link(only.item()) },
                part => self.build_subtree(part, options)?,
            };
            self.attach(Place::new(root, self.nodes.get(root)?.free_lane()?), &child)?;
        }
        Some(Branch { bounds: self.nodes.get(root)?.union(), link: Link::node(root) })
    }

    /// Builds nodes over `references`, after those in use, and gives them their parent links.
    fn build_subtree(&mut self, references: &mut [Reference], options: &BuildOptions) -> Checked<Branch> {
        let first = self.header.nodes as usize;
        let count = build_boxes(references, self.nodes.get_mut(first..)?, first, options)?;
        self.header.nodes += count as u32;
        // Children come after their parents, so their heights are known first.
        for index in (first..first + count).rev() {
            let mut height = 0;
            for lane in 0..LANES {
                let link = &mut self.nodes.get_mut(index)?.links[lane];
                if let Some(leaf) = link.as_leaf() {
                    *link = Link(references.get(leaf.first)?.item());
                }
                let link = *link;
                height = height.max(self.height(link));
                self.set_place(link, Place::new(index, lane))?;
            }
            *self.parent_links.get_mut(index)? = ParentLink { place: Place::ROOT, height: height + 1 };
        }
        Some(Branch { bounds: self.nodes.get(first)?.union(), link: Link::node(first) })
    }
}
