//! Following a mesh whose vertices have moved, with the tree's shape left as it is.

use core::ops::Range;

use super::{
    MeshTree,
    arena::{Arena, Share, slots_of},
};
use crate::{
    build::{Executor, Fitted, Region, Serial, Treelet, Workers, fit, join_treelets, ratio},
    error::Error,
    math::{Aabb, Number},
    mesh::source::Mesh,
    node::{Grid, GridBox, Leaf, Link, Node},
    storage::Storage,
};

/// A grid whose cells could be this many halvings smaller is laid afresh.
const SHRUNK_BY: i32 = 2;

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// Fits the tree to the same triangles with their vertices moved, however far. It takes linear time and no
    /// scratch. Queries stay exact, and slow down as the tree [decays](Self::decay).
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if the number of triangles differs.
    pub fn refit(&mut self, mesh: &Mesh<'_, S>) -> Result<(), Error> {
        Arena::open(self.storage.bytes_mut(), mesh.len())?.refit(mesh, Serial)
    }

    /// [`Self::refit`], with the work shared among `workers`.
    ///
    /// # Errors
    /// As [`Self::refit`].
    pub fn refit_on(&mut self, mesh: &Mesh<'_, S>, workers: &dyn Workers) -> Result<(), Error> {
        Arena::open(self.storage.bytes_mut(), mesh.len())?.refit(mesh, workers)
    }

    /// [`Self::refit`], when only the triangles numbered `moved` have a vertex that moved. It touches only the
    /// subtrees, of up to 4,096 triangles, that may hold one, unless the tree's grids no longer suit the mesh.
    ///
    /// # Errors
    /// As [`Self::refit`].
    pub fn refit_moved(&mut self, mesh: &Mesh<'_, S>, moved: Range<u32>) -> Result<(), Error> {
        let mut arena = Arena::open(self.storage.bytes_mut(), mesh.len())?;
        let header = &arena.header;
        let has_shrunk =
            Grid::cubic(&mesh.bounds()).coarsest_exponent() + SHRUNK_BY <= header.grid.coarsest_exponent();
        if header.added_subgrids == 0 && !has_shrunk && header.has_triangles_of(mesh) {
            arena.note_fresh();
            arena.refit_treelets(mesh, &moved, Serial).ok_or(Error::WrongMesh)?;
            if arena.treelets.iter().all(|treelet| treelet.bounds.is_bounded()) {
                return arena.join(mesh).ok_or(Error::WrongMesh);
            }
        }
        arena.refit(mesh, Serial)
    }
}

impl Arena<'_> {
    pub(super) fn refit<S: Number>(
        &mut self,
        mesh: &Mesh<'_, S>,
        executor: impl Executor,
    ) -> Result<(), Error> {
        self.note_fresh();
        let mut stages = || {
            self.drop_added_subgrids()?;
            self.regrid(mesh)?;
            self.refit_treelets(mesh, &(0..u32::MAX), executor)?;
            self.join(mesh)
        };
        if mesh.is_empty() { Ok(()) } else { stages().ok_or(Error::WrongMesh) }
    }

    /// Fits the top around the treelets, which fit `mesh`, and measures the tree.
    pub(super) fn join<S: Number>(&mut self, mesh: &Mesh<'_, S>) -> Option<()> {
        join_treelets::<S>(self.treelets, self.slots, self.header.top as usize, &self.header.grid)?;
        self.header.note_mesh(mesh);
        let detour = self.add_subgrids(&mesh.buffers)?;
        self.measure(detour);
        Some(())
    }

    /// Lays every grid over what it holds now.
    fn regrid<S: Number>(&mut self, mesh: &Mesh<'_, S>) -> Option<()> {
        self.header.grid = Grid::cubic(&mesh.bounds());
        let (top, slots) = self.slots.split_at_mut_checked(self.header.top as usize)?;
        let (first_slot, words) = (top.len(), Arena::all_words(self.words, self.header));
        for region in top.iter_mut().filter_map(Region::in_slot) {
            let later =
                self.treelets.get(self.treelets.partition_point(|treelet| treelet.first < region.first)..)?;
            let mut bounds = Aabb::empty();
            for treelet in later.iter().take_while(|treelet| treelet.first < region.first + region.len) {
                words.for_each_tag(
                    treelet,
                    slots.get(slots_of(treelet, first_slot))?,
                    #[inline(always)]
                    |_, tag| {
                        bounds = bounds.union(&mesh.buffers.bounds_of(tag)?);
                        Some(())
                    },
                )?;
            }
            region.grid = Grid::cubic(&bounds);
        }
        Some(())
    }

    pub(super) fn refit_treelets<S: Number>(
        &mut self,
        mesh: &Mesh<'_, S>,
        moved: &Range<u32>,
        executor: impl Executor,
    ) -> Option<()> {
        let own = self.header.grid;
        let (top, shares) = self.shares(executor.share(mesh.len()), |treelet| treelet.nodes as usize)?;
        executor.each(shares, |share| refit_share(share, mesh, moved, top, &own))
    }
}

#[inline(never)]
fn refit_share<S: Number>(
    share: Share<'_>,
    mesh: &Mesh<'_, S>,
    moved: &Range<u32>,
    top: &[Node],
    own: &Grid,
) -> Option<()> {
    let (Share { treelets, mut words, slots, first_slot }, mesh) = (share, mesh.buffers);
    for treelet in treelets
        .iter_mut()
        .filter(|treelet| moved.start <= treelet.triangles[1] && treelet.triangles[0] < moved.end)
    {
        let (grid, nodes) = (*treelet.grid(top, own), slots.get_mut(slots_of(treelet, first_slot))?);
        fit_treelet(
            treelet,
            nodes,
            #[inline(always)]
            |leaf| words.refresh(leaf, &mesh, &grid),
        )?;
    }
    Some(())
}

/// Fits `treelet` and its `nodes` around the boxes that `leaf_bounds` gives, and measures it.
#[inline(always)]
pub(super) fn fit_treelet(
    treelet: &mut Treelet,
    nodes: &mut [Node],
    leaf_bounds: impl FnMut(Leaf) -> Option<GridBox>,
) -> Option<()> {
    // A treelet that is one leaf is fitted in a node of its own, so that the loop over leaves is compiled once.
    let mut lone = [Node { links: [treelet.root, Link::EMPTY, Link::EMPTY, Link::EMPTY], ..Node::EMPTY }];
    let nodes = if nodes.is_empty() { &mut lone } else { nodes };
    let Fitted { cost, specks } = fit(nodes, treelet.root.index(), leaf_bounds)?;
    treelet.bounds = nodes.first()?.union();
    treelet.specks = specks.min(u8::MAX.into()) as u8;
    treelet.steps = ratio(cost, treelet.bounds.area());
    treelet.fresh_steps = treelet.fresh_steps.min(treelet.steps);
    Some(())
}
