//! A mesh together with its tree.

use alloc::vec::Vec;

use crate::{
    build::{BuildOptions, Layout},
    debug::summary,
    error::Error,
    image::{ByteOrder, ImageError, Info, borrow, load, set_byte_order},
    invariant::Invariant,
    math::Number,
    mesh::{Buffers, Index, Lookup, Mesh, MeshTree, MeshView, Policy, Triangles, Upkeep},
    node::Link,
    storage::{Heap, Storage, copy},
};

/// A triangle mesh that owns its tree, and with [`Layout::Compact`] a copy of its vertices and indices.
///
/// ```
/// use bvh_core::{OwnedMesh, Ray, build::BuildOptions};
///
/// let vertices = vec![[0.0, 0.0, 3.0], [4.0, 0.0, 3.0], [0.0, 4.0, 3.0]];
/// let wall = OwnedMesh::new(&vertices, &[[0_u16, 1, 2]], &BuildOptions::FAST_TRACE)?;
/// drop(vertices);
/// assert!(wall.view().any_hit(&Ray::new([1.0, 1.0, 0.0], [0.0, 0.0, 1.0])));
/// # Ok::<(), bvh_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct OwnedMesh<S: Number = f32> {
    tree: MeshTree<Heap, S>,
    /// If there is one, it holds the tree and any mesh.
    image: Option<(Heap, Info)>,
    /// Empty unless `tree` is compact.
    vertices: Vec<[S; 3]>,
    indices: Vec<[u32; 3]>,
    /// A leaf of each triangle, in the fast layout.
    leaves: Vec<Link>,
}

impl<S: Number> OwnedMesh<S> {
    /// Builds the tree of `triangles`, whose `vertices` may be those of any maths library.
    ///
    /// # Errors
    /// As [`Mesh::new`], and [`Error::InvalidOptions`].
    pub fn new(
        vertices: &[impl Into<[S; 3]> + Copy],
        triangles: &[[impl Index; 3]],
        options: &BuildOptions,
    ) -> Result<Self, Error> {
        let vertices: Vec<[S; 3]> = vertices.iter().map(|&vertex| vertex.into()).collect();
        Self::from_mesh(&Mesh::new(&vertices, triangles)?, options)
    }

    /// Builds the tree of `mesh`.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`].
    pub fn from_mesh(mesh: &Mesh<'_, S>, options: &BuildOptions) -> Result<Self, Error> {
        Self::from_tree(MeshTree::from_mesh(mesh, options)?, mesh)
    }

    /// Takes over the `tree` of `mesh`: one that was built on several threads, say, or optimized.
    ///
    /// # Errors
    /// As [`MeshTree::view`].
    pub fn from_tree(tree: MeshTree<Heap, S>, mesh: &Mesh<'_, S>) -> Result<Self, Error> {
        tree.view(mesh).map(drop)?;
        let mut owned = Self { tree: tree.growing(), ..Self::default() };
        owned.follow(mesh, Upkeep::Rebuild);
        Ok(owned)
    }

    /// Copies and checks a baked image, which may be at any address and in either byte order.
    ///
    /// # Errors
    /// As [`load`].
    pub fn from_image(image: &[u8]) -> Result<Self, ImageError> {
        let mut bytes = Heap::new(image.len(), 0);
        copy(image, bytes.bytes_mut());
        if Info::read(image)?.byte_order != ByteOrder::NATIVE {
            set_byte_order(bytes.bytes_mut(), ByteOrder::NATIVE)?;
        }
        let (leaves, info) = (leaves_of(&load::<S>(bytes.bytes())?), Info::read(bytes.bytes())?);
        Ok(Self { image: Some((bytes, info)), leaves, ..Self::default() })
    }

    /// The mesh, borrowed for queries. It checks nothing, so make one whenever you need it.
    #[cfg_attr(precompiled, inline(never))]
    pub fn view(&self) -> MeshView<'_, S> {
        let mut view = match &self.image {
            Some((image, info)) => borrow(image.bytes(), info, || 0).asserted().unwrap_or_default(),
            None => self.tree.view_unchecked(Buffers::packed(&self.vertices, &self.indices)),
        };
        if let Triangles::Packed(_, lookup) = &mut view.triangles {
            *lookup = Lookup::Leaves(&self.leaves);
        }
        view
    }

    /// Follows `mesh`, which has the same triangles with their vertices moved, as [`MeshTree::refit`] does. A baked tree
    /// cannot be refitted, so the first call on one builds it afresh.
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if the number of triangles differs.
    pub fn refit(&mut self, mesh: &Mesh<'_, S>) -> Result<(), Error> {
        if self.image.is_some() {
            return self.replace_image(mesh, &BuildOptions::FAST_TRACE.with_layout(self.view().layout()));
        }
        self.tree.refit(mesh).map(|()| self.follow(mesh, Upkeep::Refit))
    }

    /// [`Self::refit`], also rebuilding where that pays, as [`MeshTree::update`] does.
    ///
    /// # Errors
    /// As [`MeshTree::update`].
    pub fn update(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        policy: &Policy,
        scratch: &mut [u8],
    ) -> Result<Upkeep, Error> {
        if self.image.is_some() {
            return self.replace_image(mesh, options).map(|()| Upkeep::Rebuild);
        }
        self.tree.update(mesh, options, policy, scratch).inspect(|&upkeep| self.follow(mesh, upkeep))
    }

    fn replace_image(&mut self, mesh: &Mesh<'_, S>, options: &BuildOptions) -> Result<(), Error> {
        if mesh.len() != self.view().len() {
            return Err(Error::WrongMesh);
        }
        Self::from_mesh(mesh, options).map(|built| *self = built)
    }

    /// Keeps what the tree needs of `mesh`, which it has just been fitted to.
    fn follow(&mut self, mesh: &Mesh<'_, S>, upkeep: Upkeep) {
        let (buffers, view) = (mesh.buffers, self.tree.view_unchecked(mesh.buffers));
        if upkeep != Upkeep::Refit {
            self.leaves = leaves_of(&view);
        }
        self.vertices.clear();
        self.indices.clear();
        if view.layout() == Layout::Compact {
            let vertex = |index| buffers.vertex(index).asserted().copied().unwrap_or([S::ZERO; 3]);
            self.vertices.extend((0..buffers.vertices() as u32).map(vertex));
            self.indices.extend(
                (0..mesh.len() as u32)
                    .map(|number| buffers.vertex_indices(number).asserted().unwrap_or_default()),
            );
        }
    }
}

fn leaves_of<S: Number>(view: &MeshView<'_, S>) -> Vec<Link> {
    if view.layout() == Layout::Compact {
        return Vec::new();
    }
    let mut leaves = alloc::vec![Link::EMPTY; view.len()];
    view.for_each_leaf(|leaf| {
        for tag in (0..leaf.count).filter_map(|lane| view.triangles.tag(leaf, lane).asserted()) {
            if let Some(link) = leaves.get_mut(tag.triangle() as usize).asserted() {
                *link = Link::leaf(leaf.first, leaf.count);
            }
        }
    });
    leaves
}

summary!([S: Number] OwnedMesh<S>, self => len = self.view().len(), layout = self.view().layout());
