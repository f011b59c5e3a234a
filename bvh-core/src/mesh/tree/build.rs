//! The stages of a mesh's build: round the triangles, group them, make the top, and fill the treelets.

use core::mem::take;

use super::{
    arena::{Arena, Share, view},
    leaves::Words,
    refit::fit_treelet,
};
use crate::{
    build::{
        BuildOptions, Executor, Gap, Reference, Run, Serial, Top, Treelet, common, emit, group,
        join_treelets, regroup, union,
    },
    config::SMALL_CODE,
    error::Error,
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
        .saturating_mul(size_of::<Reference>() + size_of::<Gap>() + options.spare_bytes())
        .saturating_add(ALIGN)
}

/// Cuts `scratch` into a run of `len` items.
pub(super) fn run_in<'a>(
    scratch: &'a mut [u8],
    len: usize,
    options: &BuildOptions,
) -> Result<Run<'a>, Error> {
    let mut bytes = aligned(scratch);
    let mut cut = || {
        let (references, spare) =
            (take_mut(&mut bytes, len)?, take_mut(&mut bytes, len.checked_mul(options.spare_bytes())?)?);
        Some(Run { references, spare, gaps: take_mut(&mut bytes, len)?, after: 0 })
    };
    cut().ok_or(Error::ScratchTooSmall { needed: scratch_for_positions(len, options) })
}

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
    let mut run = run_in(scratch, room, options)?;
    Arena::check(bytes, room, options)?;
    let mut stages = || {
        let mut arena = Arena::clear(bytes, room, options)?;
        if mesh.is_empty() {
            return arena.pad();
        }
        let (grid, share) = (Grid::cubic(&mesh.bounds()), executor.share(mesh.len()).max(1));
        let parts = run.references.get_mut(..mesh.len())?.chunks_mut(share).zip(0..);
        executor.each(parts, |(part, turn): (_, u32)| {
            mesh.buffers.round(part, &grid, |_, position| Tag::whole(turn * share as u32 + position))
        })?;
        let outline = |tag| {
            let cell = |corner| grid.quantize(&Aabb::new(corner, corner)).0[0];
            Some(
                mesh.buffers
                    .corners(Tag(tag).triangle())?
                    .map(cell)
                    .map(|[x, y, z, _]| [x.into(), y.into(), z.into()]),
            )
        };
        let len = run.grow(mesh.len(), &outline, options);
        let mut run = run.part(0..len.unwrap_or(mesh.len()))?;
        if len.is_some() {
            regroup(run.all(), options, executor)?;
        } else {
            // The words are not written yet, and each page that need not be touched saves a fault.
            let words = bytemuck::must_cast_slice_mut(&mut *arena.words);
            let mut run = run.all();
            if !SMALL_CODE && words.len() >= run.len() * options.spare_bytes() {
                run.spare = words;
            }
            group(run, options, executor)?;
        }
        arena.grow(run, mesh, grid, options, executor)
    };
    // With the sizes checked no stage can fail.
    stages().ok_or(Error::InvalidOptions)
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
    let mut run = run_in(scratch, len, options)?;
    if mesh.is_empty() {
        return Ok(());
    }
    Arena::check(bytes, len, options)?;
    let optimized = read(&old, mesh, &mut run).and_then(|()| {
        regroup(run.all(), options, Serial)?;
        Arena::clear(bytes, len, options)?.grow(run, mesh, grid, options, Serial)
    });
    optimized.ok_or(Error::InvalidOptions)
}

/// Notes a built tree in `run`, on its outermost grid. A node's four lanes become two levels of splits.
fn read<S: Number>(view: &MeshView<'_, S>, mesh: &Mesh<'_, S>, run: &mut Run<'_>) -> Option<()> {
    let hierarchy = view.hierarchy;
    let first_position = |mut link: Link| loop {
        link = match link.target() {
            Target::Leaf(leaf) => return Some(leaf.first),
            Target::Node(index) => hierarchy.nodes.get(index)?.links[0],
            Target::Subgrid(_) => hierarchy.subtree(link).1,
            Target::Nothing | Target::Leave(_) => return None,
        };
    };
    run.clear();
    let mut outcome = Some(());
    hierarchy.for_each_node(|info| {
        let mut lanes = info.node.links.into_iter().enumerate().filter(|(_, link)| *link != Link::EMPTY);
        outcome = outcome.and(lanes.try_for_each(|(lane, link)| {
            if lane > 0 {
                *run.gaps.get_mut(first_position(link)?)? = (2 * info.depth + 1 + lane % 2) as Gap;
            }
            let Some(leaf) = link.as_leaf() else { return Some(()) };
            let leaf_bounds = hierarchy.grid.quantize(&info.grid.bounds::<S>(&info.node.bounds(lane)));
            for (lane, reference) in run.references.get_mut(leaf.positions())?.iter_mut().enumerate() {
                let tag = view.triangles.tag(leaf, lane)?;
                let whole = hierarchy.grid.quantize(&mesh.buffers.bounds_of(tag)?);
                let is_cut = tag.is_split() && whole.overlaps(&leaf_bounds);
                *reference = Reference::new(if is_cut { common(&whole, &leaf_bounds) } else { whole }, tag.0);
            }
            Some(())
        }));
    });
    outcome
}

/// Rounds `references` again on the finest grid that holds their triangles, if that is finer than `coarse`.
fn refine<S: Number>(mesh: &Mesh<'_, S>, references: &mut [Reference], coarse: &Grid) -> Option<Grid> {
    let mut bounds = Aabb::empty();
    for reference in &*references {
        bounds = bounds.union(&mesh.buffers.bounds_of(Tag(reference.item()))?);
    }
    let fine =
        Some(Grid::cubic(&bounds)).filter(|fine| fine.coarsest_exponent() < coarse.coarsest_exponent())?;
    mesh.buffers.round(references, &fine, |reference, _| Tag(reference.item())).map(|()| fine)
}

impl Arena<'_> {
    /// Makes the whole tree of a grouped run, in a cleared arena.
    fn grow<S: Number>(
        mut self,
        mut run: Run<'_>,
        mesh: &Mesh<'_, S>,
        grid: Grid,
        options: &BuildOptions,
        executor: impl Executor,
    ) -> Option<()> {
        let room = (self.slots.get_mut(..Top::max_slots(run.len()))?, &mut *self.treelets);
        let top = Top::new(
            run.all(),
            room,
            &grid,
            |references, coarse| refine(mesh, references, coarse),
            options,
            executor,
        )?;
        let header = &mut *self.header;
        (header.grid, header.positions) = (grid, run.len() as u32);
        (header.top, header.treelets) = (top.used_slots as u32, top.used_treelets as u32);
        self.treelets = take(&mut self.treelets).get_mut(..header.treelets as usize)?;

        // Each share writes its nodes from where those before it would end at worst. The gaps are closed after.
        let (_, shares) =
            self.shares(executor.share(run.len()), |treelet| treelet.max_nodes(options.leaf_size()))?;
        let parts = shares.map_while(|share| Some((run.split_off(share.len())?, share)));
        executor.each(parts, |(mut run, Share { treelets, mut words, slots, first_slot })| {
            let mut used = 0;
            for treelet in treelets {
                let start = treelet.first as usize - words.first;
                let part = run.part(start..start + treelet.len as usize)?;
                fill_treelet(
                    treelet,
                    part,
                    &mut words,
                    (slots.get_mut(used..)?, first_slot + used),
                    mesh,
                    options,
                )?;
                treelet.fresh_specks = treelet.specks;
                used += treelet.nodes as usize;
            }
            Some(())
        })?;
        let mut used = self.header.top as usize;
        for treelet in &mut *self.treelets {
            if executor.is_shared() {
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

/// Makes the nodes and leaves of `treelet` from its `run`, in the slots that start at `first_slot`.
#[inline(never)]
pub(super) fn fill_treelet<S: Number>(
    treelet: &mut Treelet,
    mut run: Run<'_>,
    words: &mut Words<'_>,
    (slots, first_slot): (&mut [Node], usize),
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
) -> Option<()> {
    let first = treelet.first as usize;
    (treelet.root, treelet.nodes) = if treelet.max_nodes(options.leaf_size()) == 0 {
        (Link::leaf(first, run.len()), 0)
    } else {
        run.finish(options)?;
        (
            Link::node(first_slot),
            emit(run.all(), slots, first_slot, first, treelet.levels.into(), options)? as u32,
        )
    };
    let (mesh, tags) = (mesh.buffers, run.references.iter().map(Reference::item));
    treelet.triangles = tags
        .fold([u32::MAX, 0], |[least, greatest], tag| [least.min(tag), greatest.max(tag)])
        .map(|tag| Tag(tag).triangle());
    (treelet.fresh_steps, treelet.debt) = (u32::MAX, 0);
    fit_treelet(
        treelet,
        slots.get_mut(..treelet.nodes as usize)?,
        #[inline(always)]
        |leaf| {
            let references = run.references.get(leaf.first - first..)?.get(..leaf.count)?;
            words.fill(leaf, references, &mesh).map(|()| union(references))
        },
    )
}
