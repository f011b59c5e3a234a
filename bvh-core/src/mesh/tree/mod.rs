//! The tree of one mesh, and the storage that it lives in.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{
    Mesh, MeshView,
    triangles::{PACKED_PADDING, PACKED_WORDS, Tag, Triangles, pack},
};
use crate::{
    build::{BuildOptions, Built, Layout, Reference, Refine, build, worst_case_nodes},
    error::Error,
    geometry::Aabb,
    grid::Grid,
    node::{Link, Node},
    number::Number,
    storage::{ALIGN, Inline, Lent, Storage, aligned, take, take_mut},
    walk::Hierarchy,
};

/// The first bytes of the storage. Then come the triangles' words, up to a whole node's size, then the nodes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    grid: Grid,
    root: Link,
    nodes: u32,
    triangles: u32,
    words: u32,
    /// 1 for [`Layout::Fast`].
    packed: u32,
    unused: [u32; 3],
}

const NODE_WORDS: usize = size_of::<Node>() / 4;

const fn words(triangles: usize, layout: Layout) -> usize {
    match layout {
        Layout::Fast => triangles.saturating_mul(PACKED_WORDS).saturating_add(PACKED_PADDING),
        Layout::Compact => triangles,
    }
}

const fn node_slots(triangles: usize, options: &BuildOptions) -> usize {
    worst_case_nodes(triangles, options.leaf_size) + triangles / 64
}

/// The storage that a [`MeshTree`] needs for up to `triangles`, in the worst case.
pub const fn bytes(triangles: usize, options: &BuildOptions) -> usize {
    let slots = words(triangles, options.layout).div_ceil(NODE_WORDS) + node_slots(triangles, options);
    slots.saturating_mul(size_of::<Node>()).saturating_add(size_of::<Header>() + ALIGN)
}

/// The scratch that [`MeshTree::build`] needs for up to `triangles`.
pub const fn scratch_bytes(triangles: usize, _options: &BuildOptions) -> usize {
    triangles.saturating_mul(size_of::<Reference>()).saturating_add(ALIGN)
}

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
    storage: M,
    scalar: PhantomData<S>,
}

impl<const ITEMS: usize, const BYTES: usize, S> MeshTree<Inline<ITEMS, BYTES>, S> {
    /// An empty tree, all zeros. [`inline_mesh_tree!`] names its type.
    #[allow(clippy::new_without_default, reason = "`Default` would invite passing an arena by value")]
    pub const fn new() -> Self {
        const {
            let least = bytes(ITEMS, &BuildOptions::FAST_TRACE.with_layout(Layout::Compact));
            assert!(BYTES >= least, "too few bytes for so many triangles");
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
impl<S: Number> MeshTree<crate::storage::Heap, S> {
    /// An empty tree on the heap, with room for `triangles`.
    pub fn with_capacity(triangles: usize, options: &BuildOptions) -> Self {
        let triangles = triangles.min(Mesh::<S>::MAX_TRIANGLES);
        Self { storage: crate::storage::Heap::new(bytes(triangles, options), triangles), scalar: PhantomData }
    }

    /// Allocates a tree and its scratch, and builds it.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`].
    pub fn from_mesh(mesh: &Mesh<'_, S>, options: &BuildOptions) -> Result<Self, Error> {
        let mut tree = Self::with_capacity(mesh.len(), options);
        tree.build(mesh, options, &mut alloc::vec![0; scratch_bytes(mesh.len(), options)])?;
        Ok(tree)
    }
}

impl<M: Storage, S: Number> MeshTree<M, S> {
    /// Replaces the tree with that of `mesh`. [`scratch_bytes`] sizes `scratch`.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`], [`Error::Full`], [`Error::StorageTooSmall`] or [`Error::ScratchTooSmall`].
    pub fn build(
        &mut self,
        mesh: &Mesh<'_, S>,
        options: &BuildOptions,
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        options.check(mesh.len())?;
        if mesh.len() > self.storage.capacity() {
            return Err(Error::Full { capacity: self.storage.capacity() });
        }
        let too_small = Error::ScratchTooSmall { needed: scratch_bytes(mesh.len(), options) };
        let references = take_mut(&mut aligned(scratch), mesh.len()).ok_or(too_small)?;
        let too_small = Error::StorageTooSmall { needed: bytes(mesh.len(), options) };
        build_into(self.storage.bytes_mut(), mesh, options, references).ok_or(too_small)
    }

    /// Joins the tree with the mesh that it was built on.
    ///
    /// # Errors
    /// [`Error::WrongMesh`] if the number of triangles differs.
    #[inline]
    pub fn view<'a>(&'a self, mesh: &Mesh<'a, S>) -> Result<MeshView<'a, S>, Error> {
        let mut bytes = self.storage.bytes();
        let mut parts = || {
            let header = take::<Header>(&mut bytes, 1)?.first()?;
            let words = header.words as usize;
            let words = take::<u32>(&mut bytes, words.next_multiple_of(NODE_WORDS))?.get(..words)?;
            let nodes = take(&mut bytes, header.nodes as usize)?;
            let triangles = match header.packed {
                0 => Triangles::Indexed(bytemuck::must_cast_slice(words), *mesh),
                _ => Triangles::Packed(words),
            };
            Some((
                Hierarchy { nodes, grid: &header.grid, root: header.root },
                triangles,
                header.triangles as usize,
            ))
        };
        let (hierarchy, triangles, len) = parts().unwrap_or((Hierarchy::EMPTY, Triangles::Packed(&[]), 0));
        if len == mesh.len() {
            Ok(MeshView { hierarchy, triangles, len, watch: () })
        } else {
            Err(Error::WrongMesh)
        }
    }
}

fn build_into<S: Number>(
    mut bytes: &mut [u8],
    mesh: &Mesh<'_, S>,
    options: &BuildOptions,
    references: &mut [Reference],
) -> Option<()> {
    let word_count = words(mesh.len(), options.layout);
    let header = take_mut::<Header>(&mut bytes, 1)?.first_mut()?;
    let words = take_mut::<u32>(&mut bytes, word_count.div_ceil(NODE_WORDS).saturating_mul(NODE_WORDS))?;
    let nodes = take_mut::<Node>(&mut bytes, node_slots(mesh.len(), options))?;
    let grid = if mesh.is_empty() { Grid::default() } else { Grid::cubic(&mesh.bounds()) };
    for (triangle, reference) in (0..).zip(references.iter_mut()) {
        *reference =
            Reference::new(grid.quantize(&Aabb::around(mesh.corners(triangle)?)), Tag::whole(triangle).0);
    }
    let Built { root, nodes: used } = build(references, nodes, &grid, options, mesh)?;
    match options.layout {
        Layout::Compact => {
            words.iter_mut().zip(&*references).for_each(|(word, reference)| *word = reference.item())
        }
        Layout::Fast => {
            // A subgrid's slot reads as a node with no links.
            for leaf in nodes.get(..used)?.iter().flat_map(|node| node.links).filter_map(Link::as_leaf) {
                for (lane, reference) in references.get(leaf.positions())?.iter().enumerate() {
                    let tag = Tag(reference.item());
                    pack(words, leaf, lane, tag, mesh.corners(tag.triangle())?)?;
                }
            }
            words.get_mut(mesh.len() * PACKED_WORDS..)?.fill(0);
        }
    }
    *header = Header {
        grid,
        root,
        nodes: used as u32,
        triangles: mesh.len() as u32,
        words: word_count as u32,
        packed: (options.layout == Layout::Fast).into(),
        unused: [0; 3],
    };
    Some(())
}

impl<S: Number> Refine for Mesh<'_, S> {
    fn refine(&self, references: &mut [Reference], coarse: &Grid) -> Option<Grid> {
        let bounds_of = |reference: &Reference| {
            self.corners(Tag(reference.item()).triangle()).map_or(Aabb::empty(), Aabb::around)
        };
        let bounds =
            references.iter().fold(Aabb::empty(), |bounds, reference| bounds.union(&bounds_of(reference)));
        let fine = Some(Grid::cubic(&bounds))
            .filter(|fine| fine.coarsest_exponent() < coarse.coarsest_exponent())?;
        for reference in references {
            *reference = Reference::new(fine.quantize(&bounds_of(reference)), reference.item());
        }
        Some(fine)
    }
}
