//! [`MeshTree`]: making one, building it, and growing its storage.

use core::marker::PhantomData;

#[cfg(feature = "alloc")]
use crate::{build::Executor, storage::Heap};

use super::{
    arena::{self, bytes},
    build::{build, optimize},
};
use crate::{
    build::{BuildOptions, Layout, Serial, Workers},
    debug::summary,
    error::Error,
    math::Number,
    mesh::{source::Mesh, view::MeshView},
    storage::{Growth, Inline, Lent, Storage, copy, next_capacity},
};

/// The type of a [`MeshTree`] with inline storage for a number of triangles, and optionally a constant
/// [`BuildOptions`] and a scalar.
#[macro_export]
macro_rules! inline_mesh_tree {
    ($triangles:expr) => { $crate::inline_mesh_tree!($triangles, $crate::build::BuildOptions::FAST_TRACE) };
    ($triangles:expr, $options:expr) => { $crate::inline_mesh_tree!($triangles, $options, f32) };
    ($triangles:expr, $options:expr, $scalar:ty) => {
        $crate::MeshTree<
            $crate::storage::Inline<{ $triangles }, { $crate::mesh::bytes($triangles, &$options) }>,
            $scalar,
        >
    };
}

/// The tree of one triangle mesh. It keeps no borrow of the mesh; [`Self::view`] joins the two for queries.
#[derive(Clone)]
pub struct MeshTree<M, S = f32> {
    pub(super) storage: M,
    scalar: PhantomData<S>,
}

impl<const ITEMS: usize, const BYTES: usize, S> MeshTree<Inline<ITEMS, BYTES>, S> {
    /// An empty tree, all zeros. [`inline_mesh_tree!`] names its type.
    pub const fn new() -> Self {
        const {
            let min = bytes(ITEMS, &BuildOptions::FAST_TRACE.with_layout(Layout::Compact));
            assert!(BYTES >= min, "too few bytes for so many triangles");
        }
        Self { storage: Inline::EMPTY, scalar: PhantomData }
    }
}

impl<'a, S> MeshTree<Lent<'a>, S> {
    /// An empty tree in `memory`, which [`bytes`] sizes.
    pub fn lent(memory: &'a mut [u8]) -> Self {
        Self { storage: Lent::new(memory, usize::MAX), scalar: PhantomData }
    }
}

#[cfg(feature = "alloc")]
impl<S: Number> MeshTree<Heap, S> {
    /// An empty tree on the heap, with room for `triangles`. It grows only by [`Self::reserve_for`], whereas the
    /// [default](Self::default) one grows by itself.
    pub fn with_capacity(triangles: usize, options: &BuildOptions) -> Self {
        let triangles = triangles.min(Mesh::<S>::MAX_TRIANGLES);
        Self { storage: Heap::new(bytes(triangles, options), triangles), scalar: PhantomData }
    }

    /// Allocates a tree and its scratch, and builds it.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`].
    pub fn from_mesh(mesh: &Mesh<'_, S>, options: &BuildOptions) -> Result<Self, Error> {
        Self::built(mesh, options, Serial)
    }

    /// [`Self::from_mesh`], with the work shared among `workers`.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`].
    pub fn from_mesh_on(
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        workers: &dyn Workers,
    ) -> Result<Self, Error> {
        Self::built(mesh, options, workers)
    }

    pub(crate) fn growing(self) -> Self {
        Self { storage: self.storage.growing(), ..self }
    }

    fn built(mesh: &Mesh<'_, S>, options: &BuildOptions, executor: impl Executor) -> Result<Self, Error> {
        options.check(mesh.len())?;
        let scratch = super::build::scratch_bytes(mesh.len(), options);
        let (mut tree, mut scratch) = (Self::with_capacity(mesh.len(), options), Heap::new(scratch, 0));
        build(tree.storage.bytes_mut(), mesh, options, scratch.bytes_mut(), executor).map(|()| tree)
    }

    /// Makes room to build up to `triangles` in all with `options`. The tree stays as it is.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`], or [`Error::Full`] beyond [`Mesh::MAX_TRIANGLES`].
    pub fn reserve_for(&mut self, triangles: usize, options: &BuildOptions) -> Result<(), Error> {
        self.grow(triangles, options, Growth::Requested)
    }
}

#[cfg(feature = "alloc")]
impl<S> Default for MeshTree<Heap, S> {
    /// An empty tree that grows by itself.
    fn default() -> Self {
        Self { storage: Heap::new(bytes(0, &BuildOptions::FAST_TRACE), 0).growing(), scalar: PhantomData }
    }
}

impl<const ITEMS: usize, const BYTES: usize, S> Default for MeshTree<Inline<ITEMS, BYTES>, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// Replaces the tree with that of `mesh`. [`scratch_bytes`](super::scratch_bytes) sizes `scratch`.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`], [`Error::Full`], [`Error::StorageTooSmall`] or [`Error::ScratchTooSmall`].
    pub fn build(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        build(self.room_for(mesh, options)?, mesh, options, scratch, Serial)
    }

    /// [`Self::build`], with the work shared among `workers`.
    ///
    /// # Errors
    /// As [`Self::build`].
    pub fn build_on(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        scratch: &mut [u8],
        workers: &dyn Workers,
    ) -> Result<(), Error> {
        build(self.room_for(mesh, options)?, mesh, options, scratch, workers)
    }

    /// Improves the tree as it stands, however it was built or refitted, by the passes of
    /// [`BuildOptions::with_reinsertion`], or by one if they are none. `mesh` is as last built or refitted, and
    /// `scratch` is sized for `options` with those passes.
    ///
    /// # Errors
    /// As [`Self::build`], and [`Error::WrongMesh`].
    pub fn optimize(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        let options = options.with_reinsertion(options.reinsertion().max(1));
        self.grow(mesh.len(), &options, Growth::Automatic)?;
        optimize(self.storage.bytes_mut(), mesh, &options, scratch)
    }

    /// Joins the tree with the mesh that it was last built or refitted on, in constant time.
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if a vertex or a triangle differs. After vertices have moved, [refit](Self::refit) first.
    #[inline]
    pub fn view<'a>(&'a self, mesh: &Mesh<'a, S>) -> Result<MeshView<'a, S>, Error> {
        arena::view(self.storage.bytes(), mesh)
    }

    /// [`Self::view`], for an owner that knows `mesh` to be the right one.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn view_unchecked<'a>(&'a self, mesh: crate::mesh::Buffers<'a, S>) -> MeshView<'a, S> {
        arena::view_unchecked(self.storage.bytes(), mesh)
    }

    fn room_for(&mut self, mesh: &Mesh<'_, S>, options: &BuildOptions) -> Result<&mut [u8], Error> {
        self.grow(mesh.len(), options, Growth::Automatic)?;
        let capacity = self.storage.capacity();
        if mesh.len() > capacity { Err(Error::Full { capacity }) } else { Ok(self.storage.bytes_mut()) }
    }

    /// Moves to larger storage if `triangles` do not fit, and if `growth` and the storage allow. The header says where
    /// each part lies, so the bytes stay as they are.
    #[inline(always)]
    pub(super) fn grow(
        &mut self,
        triangles: usize,
        options: &BuildOptions,
        growth: Growth,
    ) -> Result<(), Error> {
        if !self.storage.may_grow(growth) {
            return Ok(());
        }
        options.check(0)?;
        let (mut capacity, len) = (self.storage.capacity(), self.storage.bytes().len());
        if triangles > capacity {
            capacity = next_capacity(capacity, triangles, Mesh::<S>::MAX_TRIANGLES)?;
        } else if bytes(triangles, options) <= len {
            return Ok(());
        }
        if let Some(old) = self.storage.enlarge(bytes(capacity, options).max(len), capacity) {
            copy(old.bytes(), self.storage.bytes_mut());
        }
        Ok(())
    }
}

summary!([M: Storage, S] MeshTree<M, S>, self => bytes = self.storage.bytes().len());
