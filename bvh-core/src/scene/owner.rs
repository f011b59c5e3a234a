//! [`Scene`]: its storage and its edits.

#[cfg(feature = "alloc")]
use crate::storage::{Growth, Heap};

use super::{
    instance::Instance,
    record::{AfterRecords, Record, bytes},
    view::SceneView,
};
use crate::{
    debug::summary,
    error::{Error, Flaw},
    math::{Transform, affine},
    mesh::MeshView,
    storage::{Inline, Lent, Storage},
    tree::{Handle, MAX_ITEMS, Tree},
};

/// The type of a [`Scene`] with inline storage for a number of instances.
#[macro_export]
macro_rules! inline_scene {
    ($instances:expr) => {
        $crate::Scene<$crate::storage::Inline<{ $instances }, { $crate::scene::bytes($instances) }>>
    };
}

/// Instances of meshes, which come, go and move at any time. Queries go through [`Self::view`].
#[derive(Clone)]
pub struct Scene<M> {
    tree: Tree<AfterRecords<M>>,
}

impl<const ITEMS: usize, const BYTES: usize> Scene<Inline<ITEMS, BYTES>> {
    /// An empty scene, all zeros. [`inline_scene!`] names its type.
    pub const fn new() -> Self {
        const { assert!(ITEMS <= MAX_ITEMS && BYTES >= bytes(ITEMS), "too few bytes for so many instances") }
        Self { tree: Tree::over_trusted(AfterRecords(Inline::EMPTY)) }
    }
}

impl<'a> Scene<Lent<'a>> {
    /// An empty scene for `capacity` instances in `memory`, which [`bytes`] sizes.
    ///
    /// # Errors
    /// [`Error::StorageTooSmall`], or [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn lent(memory: &'a mut [u8], capacity: usize) -> Result<Self, Error> {
        let needed =
            (capacity <= MAX_ITEMS).then(|| bytes(capacity)).ok_or(Error::Full { capacity: MAX_ITEMS })?;
        let memory = memory.get_mut(..needed).ok_or(Error::StorageTooSmall { needed })?;
        Ok(Self { tree: Tree::over_trusted(AfterRecords(Lent::new(memory, capacity))) })
    }
}

#[cfg(feature = "alloc")]
impl Scene<Heap> {
    /// An empty scene on the heap, with room for `capacity` instances, or [`MAX_ITEMS`] if that is less. It grows
    /// only by [`Self::reserve`], whereas the [default](Self::default) one grows by itself.
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = capacity.min(MAX_ITEMS);
        Self { tree: Tree::over_trusted(AfterRecords(Heap::new(bytes(capacity), capacity))) }
    }

    /// As [`Tree::reserve`].
    ///
    /// # Errors
    /// [`Error::Full`] beyond [`MAX_ITEMS`].
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.tree.grow(self.len().saturating_add(additional), Growth::Requested)
    }

    /// Allocates a scene [with capacity](Self::with_capacity) for just `instances`, adds them and [rebuilds](Self::rebuild).
    /// Each one's position becomes its [`Handle::index`].
    ///
    /// # Errors
    /// As [`Self::insert`].
    pub fn from_instances(meshes: &[MeshView<'_>], instances: &[Instance]) -> Result<Self, Error> {
        let mut scene = Self::with_capacity(instances.len());
        instances.iter().try_for_each(|instance| scene.insert(meshes, instance).map(drop))?;
        scene.rebuild();
        Ok(scene)
    }
}

#[cfg(feature = "alloc")]
impl Default for Scene<Heap> {
    /// An empty scene that grows by itself.
    fn default() -> Self {
        Self { tree: Tree::over_trusted(AfterRecords(Heap::new(bytes(0), 0).growing())) }
    }
}

impl<const ITEMS: usize, const BYTES: usize> Default for Scene<Inline<ITEMS, BYTES>> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Storage> Scene<M> {
    /// The most instances that fit.
    pub fn capacity(&self) -> usize {
        self.tree.capacity()
    }

    /// The number of instances.
    pub fn len(&self) -> usize {
        self.tree.len()
    }

    /// Whether there are no instances.
    pub fn is_empty(&self) -> bool {
        self.tree.is_empty()
    }

    /// Joins the scene with its meshes. It checks each instance, so make one view a frame, not one a query.
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if an instance's mesh is missing, or has changed shape and needs a [`Self::refit`].
    pub fn view<'a>(&'a self, meshes: &'a [MeshView<'a>]) -> Result<SceneView<'a>, Error> {
        let view = self.view_unchecked(meshes);
        let fits =
            |index| view.instances.records.get(index).is_some_and(|record: &Record| record.fits(meshes));
        view.tree.items().all(|item| fits(item.handle.index())).then_some(view).ok_or(Error::WrongMesh)
    }

    #[inline]
    pub(crate) fn view_unchecked<'a>(&'a self, meshes: &'a [MeshView<'a>]) -> SceneView<'a> {
        SceneView::new(self.tree.view(), self.tree.storage().records(), meshes)
    }

    /// The instance that `handle` names.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn get(&self, handle: Handle) -> Result<Instance, Error> {
        self.view_unchecked(&[]).get(handle)
    }

    /// Adds an instance. It reads only the root of its mesh's tree.
    ///
    /// # Errors
    /// [`Error::Full`]; [`Error::WrongMesh`] if `meshes` is too short; [`Error::InvalidTransform`] if that is
    /// singular, is not finite, or takes the mesh beyond [`Number::LIMIT`](crate::Number::LIMIT).
    pub fn insert(&mut self, meshes: &[MeshView<'_>], instance: &Instance) -> Result<Handle, Error> {
        let (record, bounds) = Record::new(meshes, instance, 0.0)?;
        let handle = self.tree.insert(&bounds, instance.value)?;
        *self.record(handle)? = record;
        Ok(handle)
    }

    /// Takes an instance out, and gives it back.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn remove(&mut self, handle: Handle) -> Result<Instance, Error> {
        let instance = self.get(handle)?;
        self.tree.remove(handle).map(|_| instance)
    }

    /// Moves an instance, near or far.
    ///
    /// # Errors
    /// [`Error::StaleHandle`], [`Error::WrongMesh`] or [`Error::InvalidTransform`].
    pub fn set_transform<V>(
        &mut self,
        meshes: &[MeshView<'_>],
        handle: Handle,
        transform: impl Transform<V>,
    ) -> Result<(), Error> {
        self.set(meshes, handle, &Instance { transform: affine(transform), ..self.get(handle)? })
    }

    /// Has rays take gaps of up to `width` between an instance and others for seams, but none over half its size. It is for
    /// a transform that was rounded farther out than it now is, as before a shift of the world's origin.
    ///
    /// # Errors
    /// As [`Self::set_transform`], and [`Error::InvalidShape`] if `width` is negative or NaN.
    pub fn close_gaps(&mut self, meshes: &[MeshView<'_>], handle: Handle, width: f32) -> Result<(), Error> {
        (width >= 0.0).then_some(()).ok_or(Error::InvalidShape)?;
        self.replace(meshes, handle, &self.get(handle)?, width)
    }

    /// Gives an instance another transform, mesh or mask.
    pub(crate) fn set(
        &mut self,
        meshes: &[MeshView<'_>],
        handle: Handle,
        instance: &Instance,
    ) -> Result<(), Error> {
        let gap = self.record(handle)?.gap;
        self.replace(meshes, handle, instance, gap)
    }

    fn replace(
        &mut self,
        meshes: &[MeshView<'_>],
        handle: Handle,
        instance: &Instance,
        gap: f32,
    ) -> Result<(), Error> {
        let (record, bounds) = Record::new(meshes, instance, gap)?;
        self.tree.update(handle, &bounds)?;
        *self.record(handle)? = record;
        Ok(())
    }

    /// Changes which [`masked`](SceneView::masked) views see an instance.
    ///
    /// # Errors
    /// [`Error::StaleHandle`].
    pub fn set_mask(&mut self, handle: Handle, mask: u32) -> Result<(), Error> {
        self.record(handle).map(|record| record.mask = mask)
    }

    /// Catches up with meshes that were refitted, rebuilt or replaced. Only their instances move in the tree.
    ///
    /// # Errors
    /// [`Error::WrongMesh`] or [`Error::InvalidTransform`], as for [`Self::insert`].
    pub fn refit(&mut self, meshes: &[MeshView<'_>]) -> Result<(), Error> {
        let outdated = |scene: &Self, index: usize| {
            let item = scene.tree.view().item_at(index)?;
            let record = scene.tree.storage().records().get(index).filter(|record| !record.fits(meshes))?;
            Some((item.handle, record.instance(item.value), record.gap))
        };
        let indices = 0..self.tree.view().items().last().map_or(0, |item| item.handle.index() + 1);
        for (_, instance, gap) in indices.clone().filter_map(|index| outdated(self, index)) {
            _ = Record::new(meshes, &instance, gap)?;
        }
        for index in indices {
            if let Some((handle, instance, gap)) = outdated(self, index) {
                self.replace(meshes, handle, &instance, gap)?;
            }
        }
        Ok(())
    }

    /// Groups the instances afresh, which pays after many have been added. Handles stay valid.
    pub fn rebuild(&mut self) {
        self.tree.rebuild();
    }

    /// Removes every instance. Their handles go stale.
    pub fn clear(&mut self) {
        self.tree.clear();
    }

    /// Checks the tree of instances, as [`Tree::validate`] does.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        self.tree.validate()
    }

    fn record(&mut self, handle: Handle) -> Result<&mut Record, Error> {
        _ = self.tree.view().get(handle)?;
        self.tree.storage_mut().records_mut().get_mut(handle.index()).ok_or(Error::StaleHandle)
    }
}

summary!([M: Storage] Scene<M>, self => len = self.len(), capacity = self.capacity());
