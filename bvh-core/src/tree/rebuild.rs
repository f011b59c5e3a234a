//! Building an editable tree afresh, one grid at a time.
//!
//! Items that a grid blurs are set aside in groups, and each group stands in that grid's tree as one subgrid. Until its
//! own turn comes, a subgrid's notes say what is to go in it, so there is no stack.

use bytemuck::{Pod, Zeroable, must_cast};

use super::{
    arena::{Arena, SUBGRID_ITEMS},
    insert::depth_allowance,
    refine::{finer_grid, is_small},
    topology::{Branch, Place, Top},
};
use crate::{
    build::{
        BuildOptions, Builder, Reference, SUBGRID_SIDE, blurs, build_boxes, by_length, longest_axis,
        partition, union,
    },
    config::out_of_line,
    math::{Aabb, Number},
    node::{Grid, GridBox, Link, Node, Subgrid},
    storage::take_mut,
    walk::{MAX_DEPTH, Stack},
};

/// The boxes that the bulk of a tree is judged from.
const SAMPLES: usize = 32;
/// A grid may leave so many items off. With more it covers them all, and subgrids see to the detail.
const FEW_STRAYS: usize = 8;
/// The depth that a build, or pushing children down, may take. The rest is for roots that split.
pub(super) const LEVELS: u32 = MAX_DEPTH as u32 - 4;
/// A group is heavy if it has one in this many of its level's items.
const HEAVY_SHARE: usize = 8;
/// Halving each of three 16-bit axes ends within this many splits.
const MAX_SPLITS: usize = 48;

/// What a rebuild may cost.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    /// Nobody asked for it.
    Quick,
    Thorough,
}

/// The notes of a subgrid that waits for its turn.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Waiting {
    /// Its first item. Each names the next where its place will be.
    first: u32,
    len: u32,
    /// The subgrid whose turn comes after, or [`Link::EMPTY`].
    next: Link,
}

/// One grid's tree, while it is being built.
struct Level {
    root: Place,
    /// The depth that is left for it, with all that it holds.
    levels: u32,
    /// The first group that has a good share of its items. That hangs from the root, so that grids can nest deeply.
    heavy: Option<Branch>,
    /// The depth that the largest other group needs.
    reserved: u32,
    /// The last subgrid of this or an earlier level that waits.
    waiting: Link,
}

impl Level {
    /// Whether a group of `len` out of `all` items would be the heavy one.
    fn would_hang(&self, len: usize, all: usize) -> bool {
        self.heavy.is_none() && (all / HEAVY_SHARE..all).contains(&len)
    }
}

/// Whether the grid is too coarse for a `group` within `bounds`, or for a dense core of it. Two items of that core
/// span about a thirtieth of its area.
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
    (core.longest_side() <= 6 && near.count() > group.len() - group.len() / HEAVY_SHARE).then_some(core)
}

/// Puts a group's core first, or else one half, and gives the length of that.
fn split(group: &mut [Reference], bounds: &GridBox) -> usize {
    match core_of(group, bounds) {
        Some(core) => partition(group, |reference| core.contains(&reference.bounds)),
        None => by_length(group, &BuildOptions::FAST_TRACE),
    }
}

/// The fewest levels of nodes that hold so many items.
fn least_levels(items: usize) -> u32 {
    (items.saturating_sub(1) | 1).ilog2() / 2 + 1
}

impl<S: Number> Arena<'_, S> {
    #[cold]
    pub(super) fn rebuild(&mut self, effort: Effort) -> Option<()> {
        (*self.topology.grid, *self.topology.top) = (out_of_line(|| self.fitting_grid()), Top::zeroed());
        let all: &mut [Reference] = take_mut(&mut core::mem::take(&mut self.scratch), self.slots.len())?;
        let mut strays = 0;
        for (reference, (index, bounds)) in all.iter_mut().zip(self.items()) {
            *reference = Reference::new(self.topology.grid.quantize(&bounds), Link::leaf(index, 1).0);
            strays += u32::from(!reference.bounds.is_bounded());
        }
        let (mut len, mut root, mut waiting) = (self.slot_map.used() as usize, Place::TOP, Link::EMPTY);
        while len > 0 {
            let levels = LEVELS.checked_sub(self.topology.depth_of(root))?;
            let mut level = Level { root, levels, heavy: None, reserved: 0, waiting };
            len = self.set_groups_aside(&mut level, all.get_mut(..len)?)?;
            self.build_level(&level, all.get_mut(..len)?, effort)?;
            (len, waiting) = self.take_turn(level.waiting, all)?;
            root = Place::inside(level.waiting.index());
        }
        self.scratch = bytemuck::must_cast_slice_mut(all);
        self.note_fresh(strays);
        Some(())
    }

    /// Rounds the items of a subgrid that waits, if there is one. Gives their number, and the next that waits.
    #[inline(never)]
    fn take_turn(&self, subgrid: Link, references: &mut [Reference]) -> Option<(usize, Link)> {
        if subgrid == Link::EMPTY {
            return Some((0, subgrid));
        }
        let &Subgrid { grid, notes: [a, b, c, ..], .. } =
            Subgrid::in_slot(self.topology.nodes.get(subgrid.index())?);
        let Waiting { first, len, next } = must_cast([a, b, c]);
        let mut item = first as usize;
        for reference in references.get_mut(..len as usize)? {
            *reference = Reference::new(grid.quantize(&self.bounds(item)?), Link::leaf(item, 1).0);
            item = self.topology.places.get(item)?.0 as usize;
        }
        Some((len as usize, next))
    }

    /// Replaces each group of blurred `references` by one for a subgrid, and gives the number that are left.
    #[inline(never)]
    fn set_groups_aside(&mut self, level: &mut Level, references: &mut [Reference]) -> Option<usize> {
        let len = references.len();
        if references.iter().filter(|reference| is_small(&reference.bounds)).nth(SUBGRID_ITEMS - 1).is_none()
        {
            return Some(len);
        }
        let mut start = partition(references, |reference| !is_small(&reference.bounds));
        let mut slots = Stack::<u32, MAX_SPLITS>::slots();
        let (mut ends, mut end, mut kept) = (Stack::new(&mut slots), len, start);
        loop {
            let part = references.get_mut(start..end)?;
            let bounds = union(part);
            if let Some(subgrid) = self.set_aside(level, part, bounds, len) {
                if level.would_hang(part.len(), len) {
                    level.heavy = Some(subgrid);
                } else {
                    level.reserved = level.reserved.max(1 + least_levels(part.len()));
                    *references.get_mut(kept)? = Reference::new(subgrid.bounds, subgrid.link.0);
                    kept += 1;
                }
            } else if part.len() > SUBGRID_ITEMS
                && let first = split(part, &bounds)
                && (1..part.len()).contains(&first)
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

    /// Makes a subgrid wait for a `group` within `bounds`, out of `all` on its level, if that helps and there is room.
    fn set_aside(
        &mut self,
        level: &mut Level,
        group: &[Reference],
        bounds: GridBox,
        all: usize,
    ) -> Option<Branch> {
        let len = group.len();
        let levels = 2 + least_levels(all) + if level.would_hang(len, all) { 0 } else { least_levels(len) };
        let has_room = levels <= level.levels
            && (self.topology.top.subgrids as usize) < self.slot_map.used() as usize / SUBGRID_ITEMS
            && (len < all || level.root == Place::TOP);
        (has_room && len >= SUBGRID_ITEMS && is_blurred(group, &bounds)).then_some(())?;
        core_of(group, &bounds).is_none().then_some(())?;
        let items = || group.iter().map(|reference| Link(reference.item()).index());
        let outer = self.topology.grid_at(level.root);
        let grid = finer_grid(items().filter_map(|item| self.bounds(item)), outer, i32::MIN)?;
        let mut first = 0;
        for item in items() {
            *self.topology.places.get_mut(item)? = Place(core::mem::replace(&mut first, item as u32));
        }
        let notes = Waiting { first, len: len as u32, next: level.waiting };
        level.waiting = self.topology.take_subgrid(grid, must_cast(notes))?;
        Some(Branch { bounds, link: level.waiting })
    }

    #[inline(always)]
    fn build_level(&mut self, level: &Level, references: &mut [Reference], effort: Effort) -> Option<()> {
        let options = match effort {
            Effort::Quick => const { BuildOptions::FAST_TRACE.with_builder(Builder::Midpoint) },
            Effort::Thorough => const { BuildOptions::FAST_TRACE.with_block_size(1) },
        };
        let levels = level.levels - level.reserved - u32::from(level.heavy.is_some());
        let levels = levels.min(depth_allowance(references.len() as u32));
        let options = options.with_leaf_size(1).with_max_depth(levels as usize);
        let (topology, mut rest) = (&mut self.topology, references);
        // Beside a heavy group go what lies above it, what lies below it, and the rest. Its queries enter only the last.
        let (mut axis, mut root) = (0, Link::EMPTY);
        if let Some(heavy) = &level.heavy {
            axis = longest_axis(&heavy.bounds.union(&union(rest)));
            root = Link::node(topology.take_node()?);
            topology.attach(Place::new(root.index(), 0), heavy)?;
        }
        for half in 0..3 {
            let count = match level.heavy {
                Some(heavy) if half < 2 => {
                    partition(rest, |it| it.bounds.0[half][axis] > -heavy.bounds.0[1 - half][axis])
                }
                _ => rest.len(),
            };
            let part = match rest.split_off_mut(..count)? {
                [] => continue,
                [only] if root.is_node() => Branch { bounds: only.bounds, link: Link(only.item()) },
                part => {
                    let first = topology.top.nodes as usize;
                    let nodes = build_boxes(part, topology.nodes.get_mut(first..)?, first, &options)?;
                    topology.adopt(nodes, |position| Some(Link(part.get(position)?.item())))?
                }
            };
            match topology.nodes.get(root.node_index()).and_then(Node::free_lane) {
                Some(lane) => topology.attach(Place::new(root.index(), lane), &part)?,
                None => root = part.link,
            }
        }
        topology.set_root(level.root, root)?;
        topology.grow_outside::<S>(level.root, &topology.nodes.get(root.index())?.union());
        Some(())
    }

    fn items(&self) -> impl Iterator<Item = (usize, Aabb<S>)> {
        let slots = self.slots.iter().zip(&*self.boxes).zip(0..self.slot_map.end() as usize);
        slots
            .filter(|((slot, _), _)| slot.is_used())
            .map(|((_, [min, max]), index)| (index, Aabb::new(*min, *max)))
    }

    /// A grid over the items with room to move, which a few far or huge ones do not coarsen.
    pub(super) fn fitting_grid(&self) -> Grid {
        // Each side of the bulk is the third farthest of the sample.
        let mut farthest = [Aabb::<S>::empty().corners(); 3];
        let stride = (self.slot_map.used() as usize / SAMPLES).max(1);
        let mut all = Aabb::empty();
        let mut countdown = 0;
        for (_, bounds) in self.items() {
            all = all.union(&bounds);
            if countdown == 0 {
                countdown = stride;
                let [mut min, mut max] = bounds.corners();
                for [least, greatest] in &mut farthest {
                    for axis in 0..3 {
                        (least[axis], min[axis]) =
                            (least[axis].lesser(min[axis]), least[axis].greater(min[axis]));
                        (greatest[axis], max[axis]) =
                            (greatest[axis].greater(max[axis]), greatest[axis].lesser(max[axis]));
                    }
                }
            }
            countdown -= 1;
        }
        let [min, max] = farthest[2];
        let bulk = Some(Aabb::new(min, max)).filter(|bulk| bulk.is_valid() && min != max).unwrap_or(all);
        let ([min, max], [least, greatest]) = (widened(&widened(&bulk)).corners(), all.corners());
        let near = widened(&Aabb::new::<[S; 3]>(
            core::array::from_fn(|axis| min[axis].greater(least[axis])),
            core::array::from_fn(|axis| max[axis].lesser(greatest[axis])),
        ));
        let mut strays = self.items().filter(|(_, bounds)| !near.contains(bounds));
        let covered =
            if near.contains(&all) || strays.nth(FEW_STRAYS).is_none() { near } else { widened(&all) };
        if all.is_valid() { Grid::cubic(&covered) } else { Grid::default() }
    }
}

/// `bounds`, grown each way by its longest side.
#[inline(never)]
fn widened<S: Number>(bounds: &Aabb<S>) -> Aabb<S> {
    bounds.grown(bounds.longest_side())
}
