//! Choosing between a refit, a partial rebuild and a whole build, by counts alone, so that every target decides alike.

use fixed::types::I16F16;

use super::{
    arena::{Arena, slots_of},
    build::{build, fill_treelet, record_in},
    owner::MeshTree,
};
use crate::{
    build::{
        BuildOptions, BuildRecord, Builder, Executor, Reference, Serial, Treelet, Workers, start_splitting,
    },
    error::Error,
    invariant::{Checked, Invariant},
    math::Number,
    mesh::{source::Mesh, triangles::Tag},
    node::GridBox,
    storage::{Growth, Storage},
};

/// If the first update after a build already calls for another, this many more skip the refit and just rebuild.
const FORCED_REBUILDS: u32 = 15;

/// What [`MeshTree::update`] weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Policy {
    /// About how many rays or other queries reach the mesh's box between two updates.
    pub queries: u32,
    /// The most triangles that one update may rebuild.
    pub budget: usize,
}

impl Policy {
    /// For so many `queries` between updates, with no limit on rebuilding.
    pub const fn new(queries: u32) -> Self {
        Self { queries, budget: usize::MAX }
    }
}

/// What an update did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Upkeep {
    /// Only a refit.
    Refit,
    /// A refit, and a rebuild of some subtrees.
    PartialRebuild {
        /// The triangles in them.
        triangles: usize,
    },
    /// A whole build.
    Rebuild,
}

/// The time to build one triangle, in steps of a ray.
const fn build_cost(options: &BuildOptions) -> u64 {
    let builder = match options.builder() {
        Builder::Lbvh | Builder::Hlbvh => 3,
        Builder::Binned | Builder::Median | Builder::Midpoint => 7,
        Builder::Sweep | Builder::Ploc => 30,
        Builder::Spatial | Builder::Insert => 100,
    };
    builder + 30 * options.reinsertion() as u64
}

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// [Refits](Self::refit) the tree, and rebuilds those subtrees of up to 4,096 triangles whose own
    /// [decay](Self::decay) is above `limit`. Gives the number of triangles in them. The tree keeps its layout and
    /// leaf size, whatever `options` say.
    ///
    /// # Errors
    /// [`Error::WrongMesh`], [`Error::InvalidOptions`] or [`Error::ScratchTooSmall`].
    pub fn rebuild_decayed(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        limit: I16F16,
        scratch: &mut [u8],
    ) -> Result<usize, Error> {
        let mut arena = Arena::from_bytes(self.storage.bytes_mut(), mesh.len())?;
        options.check(0)?;
        let record = record_in(scratch, arena.max_treelet_len(), options)?;
        arena.refit(mesh, Serial);
        let is_decayed = |treelet: &Treelet| {
            i64::from(treelet.steps) << 16 > i64::from(treelet.fresh_steps) * i64::from(limit.to_bits())
        };
        Ok(arena.rebuild_treelets(record, mesh, options, is_decayed).asserted().unwrap_or(0))
    }

    /// Follows a deforming mesh in the way that makes updates and queries fastest together: by a refit, by
    /// rebuilding decayed subtrees, or by a whole build. A part is rebuilt when its decay has cost the queries as
    /// much as the rebuild will.
    ///
    /// # Errors
    /// [`Error::WrongMesh`], and as [`Self::build`].
    pub fn update(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        policy: &Policy,
        scratch: &mut [u8],
    ) -> Result<Upkeep, Error> {
        self.grow(mesh.len(), options, Growth::Automatic)?;
        update(self.storage.bytes_mut(), mesh, options, policy, scratch, Serial)
    }

    /// [`Self::update`], with refits and whole builds shared among `workers`.
    ///
    /// # Errors
    /// As [`Self::update`].
    pub fn update_on(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        policy: &Policy,
        scratch: &mut [u8],
        workers: &dyn Workers,
    ) -> Result<Upkeep, Error> {
        self.grow(mesh.len(), options, Growth::Automatic)?;
        update(self.storage.bytes_mut(), mesh, options, policy, scratch, workers)
    }
}

fn update<S: Number>(
    bytes: &mut [u8],
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
    policy: &Policy,
    scratch: &mut [u8],
    executor: impl Executor,
) -> Result<Upkeep, Error> {
    options.check(mesh.len())?;
    // Checks for a whole build first, so that an error changes nothing.
    record_in(scratch, options.positions(mesh.len()), options).map(drop)?;
    Arena::check(bytes, options.positions(mesh.len()), options)?;
    let mut arena = Arena::from_bytes(bytes, mesh.len())?;
    let record = record_in(scratch, arena.max_treelet_len(), options)?;
    let may_rebuild = (1..=policy.budget).contains(&mesh.len());
    let mut forced_rebuilds = arena.header.decay.forced_rebuilds;
    if may_rebuild && forced_rebuilds > 0 {
        forced_rebuilds -= 1;
    } else {
        arena.refit(mesh, executor);
        arena.count_lost_steps(policy.queries);
        let (decay, build_cost) = (arena.header.decay, build_cost(options));
        if !may_rebuild || decay.lost_steps < build_cost * mesh.len() as u64 {
            // When the whole tree is nearly due, rebuilding its treelets would be wasted.
            let is_worth_it = !may_rebuild || 2 * decay.lost_steps < build_cost * mesh.len() as u64;
            let mut budget = if is_worth_it { policy.budget } else { 0 };
            let triangles = arena.rebuild_treelets(record, mesh, options, move |treelet| {
                let is_due = u64::from(treelet.lost_steps) >= build_cost * u64::from(treelet.len)
                    && treelet.len as usize <= budget;
                budget -= if is_due { treelet.len as usize } else { 0 };
                is_due
            });
            let triangles = triangles.asserted().unwrap_or(0);
            return Ok(if triangles == 0 { Upkeep::Refit } else { Upkeep::PartialRebuild { triangles } });
        }
        forced_rebuilds = if decay.updates == 1 { FORCED_REBUILDS } else { 0 };
    }
    build(bytes, mesh, options, scratch, executor)?;
    Arena::from_bytes(bytes, mesh.len())?.header.decay.forced_rebuilds = forced_rebuilds;
    Ok(Upkeep::Rebuild)
}

impl Arena<'_> {
    /// The scratch of a partial rebuild must hold so many items.
    fn max_treelet_len(&self) -> usize {
        self.treelets.iter().map(|treelet| treelet.len as usize).max().unwrap_or(0)
    }

    /// Rebuilds the treelets of a refitted tree that `is_chosen` picks, and gives their positions in all.
    fn rebuild_treelets<S: Number>(
        &mut self,
        mut record: BuildRecord<'_>,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        mut is_chosen: impl FnMut(&Treelet) -> bool + Clone,
    ) -> Checked<usize> {
        let mut is_chosen_too = is_chosen.clone();
        let Some(skipped) =
            self.treelets.iter().position(|treelet| treelet.nodes > 0 && is_chosen_too(treelet))
        else {
            return Some(0);
        };
        if self.header.added_subgrids > 0 {
            self.drop_added_subgrids()?;
            self.refit_treelets(mesh, &(0..u32::MAX), Serial)?;
        }
        let options = options.with_leaf_size(self.header.leaf_size as usize);
        if self.header.stride == 0 {
            // A rebuild changes the order, so a reordered tree needs its tags again.
            for (word, position) in self.words.iter_mut().zip(0..self.header.positions) {
                *word = Tag::whole(position).0;
            }
            self.header.stride = 1;
        }
        // The nodes from the first chosen treelet on move to the far end of the slots, then come back one treelet at a
        // time. The slots hold the worst case of all treelets together, so a rebuilt one never overwrites the next.
        let treelets = self.treelets.get_mut(skipped..)?;
        let (mut used, mut rebuilt) = (treelets.first()?.root.index(), 0);
        let max_nodes: usize = treelets.iter().map(|treelet| treelet.max_nodes(options.leaf_size())).sum();
        let mut end = self.slots.len().min(used + max_nodes);
        for treelet in treelets.iter_mut().rev() {
            end -= treelet.nodes as usize;
            treelet.move_to(end, self.slots)?;
        }
        let mut words = self.header.leaf_data(self.words);
        for treelet in treelets {
            if treelet.nodes > 0 && is_chosen(treelet) {
                let mut part = record.slice(0..treelet.len as usize)?;
                words.for_each_tag(treelet, self.slots.get(slots_of(treelet, 0))?, |position, tag| {
                    *part.references.get_mut(position - treelet.first as usize)? =
                        Reference::new(GridBox::EMPTY, tag.0);
                    Some(())
                })?;
                let grid = treelet.grid(self.slots, &self.header.grid);
                mesh.buffers.quantize(part.references, grid, |reference, _| Tag(reference.item()))?;
                part.after = 0;
                start_splitting(part.reborrow(), &options, Serial)?;
                self.header.decay.lost_steps =
                    self.header.decay.lost_steps.saturating_sub(treelet.lost_steps.into());
                fill_treelet(treelet, part, &mut words, (self.slots.get_mut(used..)?, used), mesh, &options)?;
                rebuilt += treelet.len as usize;
            }
            treelet.move_to(used, self.slots)?;
            used += treelet.nodes as usize;
        }
        self.header.nodes = used as u32;
        self.join(mesh).map(|()| rebuilt)
    }
}
