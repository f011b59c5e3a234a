//! How far refits have worn a tree, and when that is worth a rebuild. It decides by counts alone, so every target
//! decides alike.

use bytemuck::{Pod, Zeroable};
use fixed::types::I16F16;

use super::{
    MeshTree,
    arena::{Arena, header, slots_of},
    build::{build, fill_treelet, run_in},
};
use crate::{
    build::{BuildOptions, Builder, Executor, Reference, Run, Serial, Treelet, Workers, group, ratio},
    error::Error,
    math::Number,
    mesh::{source::Mesh, triangles::Tag},
    node::GridBox,
    storage::{Growth, Storage},
};

/// One, as a [`ratio`].
const ONE: u32 = 256;
/// The steps in the top that a ray is taken to spend on reaching a treelet.
const STEPS_TO_TREELET: u32 = 2 * ONE;
/// The updates that go straight to a rebuild once a single frame's decay has called for one.
const HASTY_UPDATES: u32 = 15;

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

/// What has happened to a tree since it was last built whole.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Wear {
    /// The steps that its decay has cost, less those that partial rebuilds have answered for.
    debt: u64,
    /// The steps that a ray through its box is expected to take, as a [`ratio`]; zero until it is first refitted.
    steps: u32,
    /// The fewest that they have been.
    fresh_steps: u32,
    updates: u32,
    hasty_updates: u32,
}

/// The steps of a ray that take as long as building one triangle.
const fn price(options: &BuildOptions) -> u64 {
    let builder = match options.builder() {
        Builder::Lbvh | Builder::Hlbvh => 3,
        Builder::Binned | Builder::Median | Builder::Midpoint => 7,
        Builder::Sweep | Builder::Ploc => 30,
        Builder::Spatial | Builder::Insert => 100,
    };
    builder + 30 * options.reinsertion() as u64
}

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// The steps that a ray is expected to take, over the fewest since the tree was built: 1 for a fresh tree.
    /// Refits measure it as they go, so asking is free.
    pub fn decay(&self) -> I16F16 {
        let wear = header(self.storage.bytes()).map(|header| header.wear).filter(|wear| wear.fresh_steps > 0);
        let decay = wear.map_or(ONE, |wear| ratio(wear.steps.into(), wear.fresh_steps.into()));
        I16F16::from_bits((decay.min(1 << 22) << 8) as i32)
    }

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
        let mut arena = Arena::open(self.storage.bytes_mut(), mesh.len())?;
        let run = arena.run_for_treelets(scratch, options)?;
        arena.refit(mesh, Serial)?;
        let is_decayed = |treelet: &Treelet| {
            i64::from(treelet.steps) << 16 > i64::from(treelet.fresh_steps) * i64::from(limit.to_bits())
        };
        arena.rebuild_treelets(run, mesh, options, is_decayed).ok_or(Error::WrongMesh)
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
    run_in(scratch, options.positions(mesh.len()), options)?;
    Arena::check(bytes, options.positions(mesh.len()), options)?;
    let mut arena = Arena::open(bytes, mesh.len())?;
    let run = arena.run_for_treelets(scratch, options)?;
    let may_rebuild = (1..=policy.budget).contains(&mesh.len());
    let mut hasty_updates = arena.header.wear.hasty_updates;
    if may_rebuild && hasty_updates > 0 {
        hasty_updates -= 1;
    } else {
        arena.refit(mesh, executor)?;
        arena.charge(policy.queries);
        let (wear, price) = (arena.header.wear, price(options));
        if !may_rebuild || wear.debt < price * mesh.len() as u64 {
            // When the whole tree is nearly due, mending its treelets would be work lost.
            let is_worth_it = !may_rebuild || 2 * wear.debt < price * mesh.len() as u64;
            let mut budget = if is_worth_it { policy.budget } else { 0 };
            let triangles = arena.rebuild_treelets(run, mesh, options, move |treelet| {
                let is_due = u64::from(treelet.debt) >= price * u64::from(treelet.len)
                    && treelet.len as usize <= budget;
                budget -= if is_due { treelet.len as usize } else { 0 };
                is_due
            });
            let triangles = triangles.ok_or(Error::WrongMesh)?;
            return Ok(if triangles == 0 { Upkeep::Refit } else { Upkeep::PartialRebuild { triangles } });
        }
        hasty_updates = if wear.updates == 1 { HASTY_UPDATES } else { 0 };
    }
    build(bytes, mesh, options, scratch, executor)?;
    Arena::open(bytes, mesh.len())?.header.wear.hasty_updates = hasty_updates;
    Ok(Upkeep::Rebuild)
}

impl Arena<'_> {
    /// A treelet's area in cells of the tree's own grid.
    fn area_of(&self, treelet: &Treelet) -> u64 {
        let own = &self.header.grid;
        let finer = own.coarsest_exponent() - treelet.grid(self.slots, own).coarsest_exponent();
        treelet.bounds.area() >> (2 * finer).clamp(0, 63)
    }

    fn area(&self) -> u64 {
        self.slots.first().map_or(GridBox::EMPTY, |root| root.union()).area()
    }

    /// Measures a tree that has not been refitted yet. Builds leave it out, since most trees never are.
    pub(super) fn note_fresh(&mut self) {
        if self.header.wear.fresh_steps == 0 {
            self.measure(0);
        }
    }

    /// `detour` is the steps, as a [`ratio`], that queries among the triangles take besides.
    pub(super) fn measure(&mut self, detour: u32) {
        let cost = |treelet: &Treelet| {
            self.area_of(treelet) * u64::from(treelet.steps.min(1 << 24) + STEPS_TO_TREELET) / u64::from(ONE)
        };
        let steps =
            ratio(self.treelets.iter().map(cost).fold(0, u64::saturating_add), self.area()).max(1) + detour;
        let wear = &mut self.header.wear;
        (wear.steps, wear.fresh_steps) =
            (steps, if wear.fresh_steps == 0 { steps } else { wear.fresh_steps.min(steps) });
    }

    /// Adds the steps that `queries` lose to decay to the debts of the tree and its treelets.
    fn charge(&mut self, queries: u32) {
        let (queries, area) = (u64::from(queries), self.area());
        let wear = &mut self.header.wear;
        wear.debt =
            wear.debt.saturating_add(queries * u64::from(wear.steps - wear.fresh_steps) / u64::from(ONE));
        wear.updates = wear.updates.saturating_add(1);
        for index in 0..self.treelets.len() {
            let own_area = self.treelets.get(index).map_or(0, |treelet| self.area_of(treelet));
            if let Some(treelet) = self.treelets.get_mut(index) {
                let lost =
                    (queries * u64::from(treelet.steps - treelet.fresh_steps)).saturating_mul(own_area);
                treelet.debt = treelet.debt.saturating_add(ratio(lost / u64::from(ONE * ONE), area));
            }
        }
    }

    /// A run with room for the largest treelet.
    fn run_for_treelets<'s>(&self, scratch: &'s mut [u8], options: &BuildOptions) -> Result<Run<'s>, Error> {
        options.check(0)?;
        run_in(scratch, self.treelets.iter().map(|treelet| treelet.len as usize).max().unwrap_or(0), options)
    }

    /// Rebuilds the treelets of a refitted tree that `is_chosen` picks, and gives their positions in all.
    fn rebuild_treelets<S: Number>(
        &mut self,
        mut run: Run<'_>,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        mut is_chosen: impl FnMut(&Treelet) -> bool + Clone,
    ) -> Option<usize> {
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
        if self.header.words_each == 0 {
            self.words
                .iter_mut()
                .zip(0..self.header.positions)
                .for_each(|(word, own)| *word = Tag::whole(own).0);
            self.header.words_each = 1;
        }
        // The nodes from the first chosen treelet on move to the far end, then come back one treelet at a time. Each
        // treelet has room for its worst case, since they all have together.
        let treelets = self.treelets.get_mut(skipped..)?;
        let (mut used, mut rebuilt) = (treelets.first()?.root.index(), 0);
        let mut end = self
            .slots
            .len()
            .min(used + treelets.iter().map(|treelet| treelet.max_nodes(options.leaf_size())).sum::<usize>());
        for treelet in treelets.iter_mut().rev() {
            end -= treelet.nodes as usize;
            treelet.move_to(end, self.slots)?;
        }
        let mut words = Arena::all_words(self.words, self.header);
        for treelet in treelets {
            if treelet.nodes > 0 && is_chosen(treelet) {
                let mut part = run.part(0..treelet.len as usize)?;
                words.for_each_tag(treelet, self.slots.get(slots_of(treelet, 0))?, |position, tag| {
                    *part.references.get_mut(position - treelet.first as usize)? =
                        Reference::new(GridBox::EMPTY, tag.0);
                    Some(())
                })?;
                mesh.buffers.round(
                    part.references,
                    treelet.grid(self.slots, &self.header.grid),
                    |reference, _| Tag(reference.item()),
                )?;
                part.after = 0;
                group(part.all(), &options, Serial)?;
                self.header.wear.debt = self.header.wear.debt.saturating_sub(treelet.debt.into());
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
