//! What a scene keeps for each instance, beside its box in the tree.

use bytemuck::{Pod, Zeroable};

use super::instance::Instance;
use crate::{
    error::Error,
    invariant::Invariant,
    math::{Aabb, float::Placement},
    mesh::MeshView,
    storage::{Growth, Storage, copy, take, take_mut},
    tree,
};

/// Two instances meet if their edges are within this many of their [`seam`](Placement::seam)s of each other.
pub(super) const SEAMS: f64 = 2.0;

/// Two cache lines, of which rays read the first. It stands at its instance's [`Handle::index`](tree::Handle::index).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    pub(super) mesh: u32,
    pub(super) mask: u32,
    pub(super) placement: Placement,
    /// The mesh's [`fingerprint`] when the instance's box was worked out.
    fingerprint: [u32; 2],
    /// See [`Scene::close_gaps`](super::Scene::close_gaps).
    pub(super) gap: f32,
    unused: u32,
}

const _: () = assert!(size_of::<Record>() == 128);

/// The storage that a [`Scene`](super::Scene) needs for up to `instances`, in the worst case.
pub const fn bytes(instances: usize) -> usize {
    instances.saturating_mul(size_of::<Record>()).saturating_add(tree::bytes(instances))
}

impl Record {
    /// The record, and a box around the placed mesh.
    pub(super) fn new(meshes: &[MeshView<'_>], instance: &Instance, gap: f32) -> Result<(Self, Aabb), Error> {
        let Instance { mesh, mask, .. } = *instance;
        let view = meshes.get(mesh as usize).ok_or(Error::WrongMesh)?;
        let (placement, bounds) = view.placed(&instance.transform, gap / SEAMS as f32)?;
        Ok((Self { mesh, mask, fingerprint: fingerprint(view), placement, gap, unused: 0 }, bounds))
    }

    pub(super) fn instance(&self, value: u32) -> Instance {
        Instance { mesh: self.mesh, transform: self.placement.transform(), mask: self.mask, value }
    }

    /// Whether the instance's box is right for its mesh as that is now.
    #[inline]
    pub(super) fn fits(&self, meshes: &[MeshView<'_>]) -> bool {
        meshes.get(self.mesh as usize).is_some_and(|mesh| fingerprint(mesh) == self.fingerprint)
    }
}

/// A hash of all that an instance's box takes from its mesh: the grid and the boxes in the root.
#[inline]
fn fingerprint(mesh: &MeshView<'_>) -> [u32; 2] {
    let Some(root) = mesh.hierarchy.root_node() else { return [0; 2] };
    let (grid, rows): ([u64; 4], [u64; 6]) =
        (bytemuck::must_cast(*mesh.hierarchy.grid), bytemuck::must_cast(root.rows));
    let mix = |hash: u64, &word: &u64| (hash ^ hash >> 32 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bytemuck::must_cast(grid.iter().chain(&rows).fold(1, mix))
}

/// A scene's storage as its tree sees it: what is left after the records.
#[derive(Clone)]
pub(super) struct AfterRecords<M>(pub(super) M);

impl<M: Storage> AfterRecords<M> {
    #[inline]
    pub(super) fn records(&self) -> &[Record] {
        take(&mut self.0.bytes(), self.capacity()).asserted().unwrap_or_default()
    }

    #[inline]
    pub(super) fn records_mut(&mut self) -> &mut [Record] {
        let capacity = self.capacity();
        take_mut(&mut self.0.bytes_mut(), capacity).asserted().unwrap_or_default()
    }
}

impl<M: Storage> Storage for AfterRecords<M> {
    #[inline]
    fn may_grow(&self, growth: Growth) -> bool {
        self.0.may_grow(growth)
    }

    /// The records move here, and the tree then moves itself.
    fn enlarge(&mut self, _: usize, capacity: usize) -> Option<Self> {
        let old = Self(self.0.enlarge(bytes(capacity), capacity)?);
        copy(old.records(), self.records_mut());
        Some(old)
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.0.bytes().get(size_of_val(self.records())..).asserted().unwrap_or_default()
    }

    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        let start = size_of_val(self.records());
        self.0.bytes_mut().get_mut(start..).asserted().unwrap_or_default()
    }
}

/// The instances that a view sees.
#[derive(Clone, Copy)]
pub(super) struct Instances<'a> {
    pub(super) records: &'a [Record],
    pub(super) meshes: &'a [MeshView<'a>],
    pub(super) mask: u32,
    /// Whether none reaches off the grid of their tree, which spares rays some work.
    pub(super) is_on_grid: bool,
}

impl<'a> Instances<'a> {
    /// The mesh of the instance at `index` and where it is, unless the mask hides it.
    #[inline(always)]
    pub(super) fn open(&self, index: usize) -> Option<(&'a MeshView<'a>, &'a Placement)> {
        let record = self.records.get(index).asserted().filter(|record| record.mask & self.mask != 0)?;
        Some((self.meshes.get(record.mesh as usize).asserted()?, &record.placement))
    }
}
