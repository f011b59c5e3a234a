//! The stages of a mesh's build: quantize the triangles' boxes, split them, make the top, and fill the treelets.

use core::mem::take;

use super::{
    arena::{Arena, view},
    leaves::LeafData,
};
use crate::{
    build::{
        BuildOptions, BuildRecord, Executor, Reference, Serial, SplitDepth, Top, Treelet, collapse,
        intersection, join_treelets, resume_splitting, start_splitting, union,
    },
    config::SMALL_CODE,
    error::Error,
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    mesh::{source::Mesh, triangles::Tag, view::MeshView},
    node::{Grid, Link, Node, Target},
    storage::{ALIGN, aligned, take_mut},
};

/// The scratch that a [`MeshTree`](super::MeshTree) needs to build, optimize or update up to `triangles`.
pub const fn scratch_bytes(triangles: usize, options: &BuildOptions) -> usize {
    scratch_for_positions(options.positions(triangles), options)
}

const fn scratch_for_positions(positions: usize, options: &BuildOptions) -> usize {
    positions
        .saturating_mul(size_of::<Reference>() + size_of::<SplitDepth>() + options.scratch_per_item())
        .saturating_add(ALIGN)
}

/// A record of `len` items in `scratch`.
pub(super) fn record_in<'a>(
    scratch: &'a mut [u8],
    len: usize,
    options: &BuildOptions,
) -> Result<BuildRecord<'a>, Error> {
    let mut bytes = aligned(scratch);
    let mut parts = || {
        let (references, scratch) =
            (take_mut(&mut bytes, len)?, take_mut(&mut bytes, len.checked_mul(options.scratch_per_item())?)?);
        Some(BuildRecord { references, scratch, depths: take_mut(&mut bytes, len)?, after: 0 })
    };
    parts().ok_or(Error::ScratchTooSmall { needed: scratch_for_positions(len, options) })
}

#[cfg_attr(precompiled, inline(never))]
pub(super) fn build<S: Number>(
    bytes: &mut [u8],
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
    scratch: &mut [u8],
    executor: impl Executor,
) -> Result<(), Error> {
    options.check(mesh.len())?;
    let room =
        (options.positions(mesh.len()) as u64).min(options.max_items(options.max_depth() as u32)) as usize;
    let mut record = record_in(scratch, room, options)?;
    Arena::check(bytes, room, options)?;
    let mut stages = || {
        let mut arena = Arena::clear(bytes, room, options)?;
        if mesh.is_empty() {
            return arena.pad();
        }
        let (grid, per_job) = (Grid::cubic(&mesh.bounds()), executor.items_per_job(mesh.len()).max(1));
        let parts = record.references.get_mut(..mesh.len())?.chunks_mut(per_job).zip(0..);
        executor.run_each(parts, |(part, job): (_, u32)| {
            mesh.buffers.quantize(part, &grid, |_, position| Tag::whole(job * per_job as u32 + position))
        })?;
        let corners_of = |tag| {
            let cell = |corner| grid.quantize(&Aabb::new(corner, corner)).0[0];
            let cells = mesh.buffers.corners(Tag(tag).triangle())?.map(cell);
            Some(cells.map(|[x, y, z, _]| [x.into(), y.into(), z.into()]))
        };
        let is_spatial = options.has_spatial_splits();
        let len =
            if is_spatial { record.split_spatially(mesh.len(), &corners_of, options)? } else { mesh.len() };
        let mut record = record.slice(0..len)?;
        if is_spatial {
            resume_splitting(record.reborrow(), options, executor)?;
        } else {
            // The leaves' words are not written yet, so they can be the scratch, which saves page faults.
            let words = bytemuck::must_cast_slice_mut(&mut *arena.words);
            let mut record = record.reborrow();
            if !SMALL_CODE && words.len() >= record.len() * options.scratch_per_item() {
                record.scratch = words;
            }
            start_splitting(record, options, executor)?;
        }
        arena.fill(record, mesh, grid, options, executor)
    };
    stages().assert();
    Ok(())
}

pub(super) fn optimize<S: Number>(
    bytes: &mut [u8],
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
    scratch: &mut [u8],
) -> Result<(), Error> {
    let old = view(bytes, mesh)?;
    let (len, grid) = (old.triangles.len(), *old.hierarchy.grid);
    options.check(len)?;
    let mut record = record_in(scratch, len, options)?;
    if mesh.is_empty() {
        return Ok(());
    }
    Arena::check(bytes, len, options)?;
    let optimized = read(&old, mesh, &mut record).and_then(|()| {
        resume_splitting(record.reborrow(), options, Serial)?;
        Arena::clear(bytes, len, options)?.fill(record, mesh, grid, options, Serial)
    });
    optimized.assert();
    Ok(())
}

/// Writes a built tree to `record`, on its outermost grid. A node's four lanes become two levels of splits.
fn read<S: Number>(view: &MeshView<'_, S>, mesh: &Mesh<'_, S>, record: &mut BuildRecord<'_>) -> Checked {
    let hierarchy = view.hierarchy;
    let first_position = |mut link: Link| loop {
        link = match link.target() {
            Target::Leaf(leaf) => return Some(leaf.first),
            Target::Node(index) => hierarchy.nodes.get(index)?.links[0],
            Target::Subgrid(_) => hierarchy.subtree(link).1,
            Target::Nothing | Target::Leave(_) => return None,
        };
    };
    record.clear();
    let mut outcome = Some(());
    hierarchy.for_each_node(|info| {
        let mut lanes = info.node.links.into_iter().enumerate().filter(|(_, link)| *link != Link::EMPTY);
        outcome = outcome.and(lanes.try_for_each(|(lane, link)| {
            if lane > 0 {
                *record.depths.get_mut(first_position(link)?)? =
                    (2 * info.depth + 1 + lane % 2) as SplitDepth;
            }
            let Some(leaf) = link.as_leaf() else { return Some(()) };
            let leaf_bounds = hierarchy.grid.quantize(&info.grid.bounds::<S>(&info.node.bounds(lane)));
            for (lane, reference) in record.references.get_mut(leaf.positions())?.iter_mut().enumerate() {
                let tag = view.triangles.tag(leaf, lane)?;
                let whole = hierarchy.grid.quantize(&mesh.buffers.bounds_of(tag)?);
                let is_clipped = tag.is_split() && whole.overlaps(&leaf_bounds);
                let bounds = if is_clipped { intersection(&whole, &leaf_bounds) } else { whole };
                *reference = Reference::new(bounds, tag.0);
            }
            Some(())
        }));
    });
    outcome
}

/// Quantizes `references` again on the finest grid that holds their triangles, if that is finer than `coarse`.
fn requantize<S: Number>(mesh: &Mesh<'_, S>, references: &mut [Reference], coarse: &Grid) -> Option<Grid> {
    let mut bounds = Aabb::empty();
    for reference in &*references {
        bounds = bounds.union(&mesh.buffers.bounds_of(Tag(reference.item())).asserted()?);
    }
    let fine =
        Some(Grid::cubic(&bounds)).filter(|fine| fine.coarsest_exponent() < coarse.coarsest_exponent())?;
    mesh.buffers.quantize(references, &fine, |reference, _| Tag(reference.item())).asserted().map(|()| fine)
}

impl Arena<'_> {
    /// Makes the whole tree of a record that has its upper splits, in a cleared arena.
    #[cfg_attr(target_os = "none", inline(always))] // It then shares stack space with the earlier stages.
    fn fill<S: Number, E: Executor>(
        mut self,
        mut record: BuildRecord<'_>,
        mesh: &Mesh<'_, S>,
        grid: Grid,
        options: &BuildOptions,
        executor: E,
    ) -> Checked {
        let room = (self.slots.get_mut(..Top::max_slots(record.len()))?, &mut *self.treelets);
        let finer = |references: &mut [Reference], coarse: &Grid| requantize(mesh, references, coarse);
        let top = Top::new(record.reborrow(), room, &grid, finer, options, executor)?;
        let header = &mut *self.header;
        (header.grid, header.positions) = (grid, record.len() as u32);
        (header.top, header.treelets) = (top.used_slots as u32, top.used_treelets as u32);
        self.treelets = take(&mut self.treelets).get_mut(..header.treelets as usize)?;

        // Each job writes its nodes from where the jobs before it would end at worst. The gaps are closed afterwards.
        let per_job = executor.items_per_job(record.len());
        let (_, groups) = self.groups(per_job, |treelet| treelet.max_nodes(options.leaf_size()))?;
        let parts = groups.map_while(|group| {
            let len = group.treelets.iter().map(|treelet| treelet.len as usize).sum();
            Some((record.split_off(len).asserted()?, group))
        });
        executor.run_each(parts, |(mut record, mut group)| {
            let mut used = 0;
            for treelet in group.treelets {
                let start = treelet.first as usize - group.words.first;
                let part = record.slice(start..start + treelet.len as usize)?;
                let free = (group.slots.get_mut(used..)?, group.first_slot + used);
                fill_treelet(treelet, part, &mut group.words, free, mesh, options)?;
                treelet.fresh_tiny_nodes = treelet.tiny_nodes;
                used += treelet.nodes as usize;
            }
            Some(())
        })?;
        let mut used = self.header.top as usize;
        for treelet in &mut *self.treelets {
            if E::IS_PARALLEL {
                treelet.move_to(used, self.slots)?;
            }
            used += treelet.nodes as usize;
        }
        (self.header.triangles, self.header.nodes) = (mesh.len() as u32, used as u32);
        self.header.note_mesh(mesh);
        self.pad()?;
        join_treelets::<S>(self.treelets, self.slots, self.header.top as usize, &grid)
    }
}

/// Makes the nodes and leaves of `treelet` from its `record`, in the slots that start at `first_slot`.
#[inline(never)]
pub(super) fn fill_treelet<S: Number>(
    treelet: &mut Treelet,
    mut record: BuildRecord<'_>,
    words: &mut LeafData<'_>,
    (slots, first_slot): (&mut [Node], usize),
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
) -> Checked {
    let first = treelet.first as usize;
    (treelet.root, treelet.nodes) = if treelet.max_nodes(options.leaf_size()) == 0 {
        (Link::leaf(first, record.len()), 0)
    } else {
        record.finish_splitting(options)?;
        let nodes = collapse(record.reborrow(), slots, first_slot, first, treelet.levels.into(), options)?;
        (Link::node(first_slot), nodes as u32)
    };
    let (mesh, tags) = (mesh.buffers, record.references.iter().map(Reference::item));
    let extremes = tags.fold([u32::MAX, 0], |[min, max], tag| [min.min(tag), max.max(tag)]);
    treelet.triangles = extremes.map(|tag| Tag(tag).triangle());
    (treelet.fresh_steps, treelet.lost_steps) = (u32::MAX, 0);
    treelet.refit(
        slots.get_mut(..treelet.nodes as usize)?,
        #[inline(always)]
        |leaf| {
            let references = record.references.get(leaf.first - first..)?.get(..leaf.count)?;
            words.fill(leaf, references, &mesh).map(|()| union(references))
        },
    )
}
