//! Following a mesh whose vertices have moved, with the tree's shape left as it is.

use core::ops::Range;

use super::{
    arena::{Arena, TreeletGroup, slots_of},
    owner::MeshTree,
};
use crate::{
    build::{Executor, Serial, Workers, join_treelets},
    error::Error,
    invariant::{Checked, Invariant},
    math::{Aabb, Number},
    mesh::source::Mesh,
    node::{Grid, Link, Node, Subgrid},
    storage::Storage,
};

/// A partial refit becomes a whole one if the grid's cells could be halved this many times.
const SHRUNK_BY: i32 = 2;

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// Fits the tree to the same triangles with their vertices moved, however far. It takes linear time and no
    /// scratch. Queries stay exact, and slow down as the tree [decays](Self::decay).
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if the number of triangles differs.
    pub fn refit(&mut self, mesh: &Mesh<'_, S>) -> Result<(), Error> {
        Arena::from_bytes(self.storage.bytes_mut(), mesh.len()).map(|mut arena| arena.refit(mesh, Serial))
    }

    /// [`Self::refit`], with the work shared among `workers`.
    ///
    /// # Errors
    /// As [`Self::refit`].
    pub fn refit_on(&mut self, mesh: &Mesh<'_, S>, workers: &dyn Workers) -> Result<(), Error> {
        Arena::from_bytes(self.storage.bytes_mut(), mesh.len()).map(|mut arena| arena.refit(mesh, workers))
    }

    /// [`Self::refit`], when only the triangles numbered `moved` have a vertex that moved. It touches only the
    /// subtrees, of up to 4,096 triangles, that may hold one, unless the tree's grids no longer suit the mesh.
    ///
    /// # Errors
    /// As [`Self::refit`].
    pub fn refit_moved(&mut self, mesh: &Mesh<'_, S>, moved: Range<u32>) -> Result<(), Error> {
        let mut arena = Arena::from_bytes(self.storage.bytes_mut(), mesh.len())?;
        let header = &arena.header;
        let has_shrunk =
            Grid::cubic(&mesh.bounds()).coarsest_exponent() + SHRUNK_BY <= header.grid.coarsest_exponent();
        if header.added_subgrids == 0 && !has_shrunk && header.has_triangles_of(mesh) {
            arena.measure_if_fresh();
            arena.refit_treelets(mesh, &moved, Serial).assert();
            // Unless a triangle has left its grid.
            if arena.treelets.iter().all(|treelet| treelet.bounds.is_bounded()) {
                arena.join(mesh).assert();
                return Ok(());
            }
        }
        arena.refit(mesh, Serial);
        Ok(())
    }
}

impl Arena<'_> {
    #[cfg_attr(precompiled, inline(never))]
    pub(super) fn refit<S: Number>(&mut self, mesh: &Mesh<'_, S>, executor: impl Executor) {
        self.measure_if_fresh();
        let mut stages = || {
            self.drop_added_subgrids()?;
            self.regrid(mesh)?;
            self.refit_treelets(mesh, &(0..u32::MAX), executor)?;
            self.join(mesh)
        };
        if !mesh.is_empty() {
            stages().assert();
        }
    }

    /// Refits the top around the treelets, which already fit `mesh`, and measures the tree.
    pub(super) fn join<S: Number>(&mut self, mesh: &Mesh<'_, S>) -> Checked {
        join_treelets::<S>(self.treelets, self.slots, self.header.top as usize, &self.header.grid)?;
        self.header.note_mesh(mesh);
        let subgrid_steps = self.add_subgrids(&mesh.buffers)?;
        self.measure(subgrid_steps);
        Some(())
    }

    /// Sizes every grid to what it holds now.
    fn regrid<S: Number>(&mut self, mesh: &Mesh<'_, S>) -> Checked {
        self.header.grid = Grid::cubic(&mesh.bounds());
        let (top, slots) = self.slots.split_at_mut_checked(self.header.top as usize)?;
        let (first_slot, words) = (top.len(), self.header.leaf_data(self.words));
        // A subgrid has zeros where a node has its links.
        for subgrid in top.iter_mut().filter(|slot| slot.links[0] == Link::EMPTY).map(Subgrid::in_slot_mut) {
            let [_, first, len, ..] = subgrid.owner_data;
            let later =
                self.treelets.get(self.treelets.partition_point(|treelet| treelet.first < first)..)?;
            let mut bounds = Aabb::empty();
            for treelet in later.iter().take_while(|treelet| treelet.first < first + len) {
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
            subgrid.grid = Grid::cubic(&bounds);
        }
        Some(())
    }

    pub(super) fn refit_treelets<S: Number>(
        &mut self,
        mesh: &Mesh<'_, S>,
        moved: &Range<u32>,
        executor: impl Executor,
    ) -> Checked {
        let own = self.header.grid;
        let (top, groups) =
            self.groups(executor.items_per_job(mesh.len()), |treelet| treelet.nodes as usize)?;
        executor.run_each(groups, |group| refit_group(group, mesh, moved, top, &own))
    }
}

#[inline(never)]
fn refit_group<S: Number>(
    group: TreeletGroup<'_>,
    mesh: &Mesh<'_, S>,
    moved: &Range<u32>,
    top: &[Node],
    own: &Grid,
) -> Checked {
    let (TreeletGroup { treelets, mut words, slots, first_slot }, mesh) = (group, mesh.buffers);
    let has_moved = |[first, last]: [u32; 2]| moved.start <= last && first < moved.end;
    for treelet in treelets.iter_mut().filter(|treelet| has_moved(treelet.triangles)) {
        let (grid, nodes) = (*treelet.grid(top, own), slots.get_mut(slots_of(treelet, first_slot))?);
        treelet.refit(
            nodes,
            #[inline(always)]
            |leaf| words.refresh(leaf, &mesh, &grid),
        )?;
    }
    Some(())
}
