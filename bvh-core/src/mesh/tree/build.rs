//! The stages of a mesh's build: round the triangles, group them, make the top, and fill the pieces.

use core::mem::take;

use super::{
    arena::{Arena, Share, view},
    leaves::Words,
    refit::fit_piece,
};
use crate::{
    build::{
        Alone, BuildOptions, Crew, Gap, Piece, Reference, Run, Top, common, emit, group, join_pieces,
        regroup, union,
    },
    error::Error,
    geometry::Aabb,
    grid::Grid,
    mesh::{Mesh, MeshView, triangles::Tag},
    node::{Link, Node, Target},
    number::Number,
    storage::{ALIGN, aligned, take_mut},
    vector::HAS_VECTORS,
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
    crew: impl Crew,
) -> Result<(), Error> {
    options.check(mesh.len())?;
    let room =
        (options.positions(mesh.len()) as u64).min(options.most_items(options.max_depth() as u32)) as usize;
    let mut run = run_in(scratch, room, options)?;
    Arena::check(bytes, room, options)?;
    let mut stages = || {
        let mut arena = Arena::clear(bytes, room, options)?;
        if mesh.is_empty() {
            return arena.pad();
        }
        let (grid, share) = (Grid::cubic(&mesh.bounds()), crew.share(mesh.len()).max(1));
        let parts = run.references.get_mut(..mesh.len())?.chunks_mut(share).zip(0..);
        crew.each(parts, |(part, turn): (_, u32)| {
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
            regroup(run.all(), options, crew)?;
        } else {
            // The words are not written yet, and each page that need not be touched saves a fault.
            let words = bytemuck::must_cast_slice_mut(&mut *arena.words);
            let mut run = run.all();
            if HAS_VECTORS && words.len() >= run.len() * options.spare_bytes() {
                run.spare = words;
            }
            group(run, options, crew)?;
        }
        arena.grow(run, mesh, grid, options, crew)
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
        regroup(run.all(), options, Alone)?;
        Arena::clear(bytes, len, options)?.grow(run, mesh, grid, options, Alone)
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
        crew: impl Crew,
    ) -> Option<()> {
        let room = (self.slots.get_mut(..Top::most_slots(run.len()))?, &mut *self.pieces);
        let top = Top::new(
            run.all(),
            room,
            &grid,
            |references, coarse| refine(mesh, references, coarse),
            options,
            crew,
        )?;
        let header = &mut *self.header;
        (header.grid, header.positions) = (grid, run.len() as u32);
        (header.top, header.pieces) = (top.used_slots as u32, top.used_pieces as u32);
        self.pieces = take(&mut self.pieces).get_mut(..header.pieces as usize)?;

        // Each share writes its nodes from where those before it would end at worst. The gaps are closed after.
        let (_, shares) =
            self.shares(crew.share(run.len()), |piece| piece.most_nodes(options.leaf_size()))?;
        let parts = shares.map_while(|share| Some((run.split_off(share.len())?, share)));
        crew.each(parts, |(mut run, Share { pieces, mut words, slots, first_slot })| {
            let mut used = 0;
            for piece in pieces {
                let start = piece.first as usize - words.first;
                let part = run.part(start..start + piece.len as usize)?;
                fill_piece(
                    piece,
                    part,
                    &mut words,
                    (slots.get_mut(used..)?, first_slot + used),
                    mesh,
                    options,
                )?;
                piece.fresh_specks = piece.specks;
                used += piece.nodes as usize;
            }
            Some(())
        })?;
        let mut used = self.header.top as usize;
        for piece in &mut *self.pieces {
            if crew.is_shared() {
                piece.move_to(used, self.slots)?;
            }
            used += piece.nodes as usize;
        }
        (self.header.triangles, self.header.nodes) = (mesh.len() as u32, used as u32);
        self.header.note_mesh(mesh);
        self.pad()?;
        join_pieces::<S>(self.pieces, self.slots, self.header.top as usize, &grid)
    }
}

/// Makes the nodes and leaves of `piece` from its `run`, in the slots that start at `first_slot`.
#[inline(never)]
pub(super) fn fill_piece<S: Number>(
    piece: &mut Piece,
    mut run: Run<'_>,
    words: &mut Words<'_>,
    (slots, first_slot): (&mut [Node], usize),
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
) -> Option<()> {
    let first = piece.first as usize;
    (piece.root, piece.nodes) = if piece.most_nodes(options.leaf_size()) == 0 {
        (Link::leaf(first, run.len()), 0)
    } else {
        run.finish(options)?;
        (
            Link::node(first_slot),
            emit(run.all(), slots, first_slot, first, piece.levels.into(), options)? as u32,
        )
    };
    let (mesh, tags) = (mesh.buffers, run.references.iter().map(Reference::item));
    piece.triangles = tags
        .fold([u32::MAX, 0], |[least, greatest], tag| [least.min(tag), greatest.max(tag)])
        .map(|tag| Tag(tag).triangle());
    (piece.fresh_steps, piece.debt) = (u32::MAX, 0);
    fit_piece(
        piece,
        slots.get_mut(..piece.nodes as usize)?,
        #[inline(always)]
        |leaf| {
            let references = run.references.get(leaf.first - first..)?.get(..leaf.count)?;
            words.fill(leaf, references, &mesh).map(|()| union(references))
        },
    )
}
