//! How a mesh's tree lies in its storage: a header, the treelets, the leaves' words, then the nodes, the top first.
//! Sizes are counted in slots, each the size of a node.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::leaves::LeafData;
use crate::{
    build::{BuildOptions, Layout, Top, Treelet, worst_case_nodes},
    error::Error,
    invariant::{Checked, Invariant},
    math::Number,
    mesh::{
        buffers::Buffers,
        fingerprint::Fingerprint,
        source::Mesh,
        triangles::{Lookup, PACKED_PADDING, PACKED_WORDS, Triangles},
        view::MeshView,
    },
    node::{Grid, Link, Node},
    storage::{ALIGN, take, take_mut},
    walk::Hierarchy,
};

const SLOT_WORDS: usize = size_of::<Node>() / 4;
const _: () =
    assert!(size_of::<Header>() == 2 * size_of::<Node>() && size_of::<Treelet>() == size_of::<Node>());

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub(super) grid: Grid,
    pub(super) decay: Decay,
    pub(super) triangles: u32,
    pub(super) positions: u32,
    /// [`PACKED_WORDS`] in the fast layout, 1 in the compact one, and 0 once the mesh is in the tree's order.
    pub(super) stride: u32,
    pub(super) leaf_size: u32,
    /// The slots set aside for treelets, and for words.
    treelet_slots: u32,
    word_slots: u32,
    /// The numbers in use: of treelets, of slots in the top, and of slots in the top and below it.
    pub(super) treelets: u32,
    pub(super) top: u32,
    pub(super) nodes: u32,
    /// How many of those, at the end, are subgrids that a refit has added.
    pub(super) added_subgrids: u32,
    /// The mesh that it was last fitted to.
    pub(super) fingerprint: Fingerprint,
    /// Not zero if that mesh's triangles have since been put in the tree's order.
    pub(super) is_reordered: u32,
    unused: [u32; 4],
}

/// What has happened to a tree since it was last built whole.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Decay {
    /// The extra steps that its decay has cost the queries, less those of treelets that have been rebuilt.
    pub(super) lost_steps: u64,
    /// The steps that a ray through its box is expected to take, in 256ths; zero until it is first refitted.
    pub(super) steps: u32,
    /// The least that `steps` has been.
    pub(super) fresh_steps: u32,
    pub(super) updates: u32,
    /// How many more updates will rebuild without trying a refit.
    pub(super) forced_rebuilds: u32,
}

impl Header {
    /// All the leaves' `words`.
    pub(super) fn leaf_data<'a>(&self, words: &'a mut [u32]) -> LeafData<'a> {
        LeafData { words, first: 0, stride: self.stride as usize }
    }

    pub(super) fn note_mesh<S: Number>(&mut self, mesh: &Mesh<'_, S>) {
        (self.fingerprint, self.is_reordered) = (mesh.fingerprint, 0);
    }

    /// Whether `mesh` has the indices that the tree was last fitted to.
    #[inline(always)]
    pub(super) fn has_triangles_of<S: Number>(&self, mesh: &Mesh<'_, S>) -> bool {
        let (ours, theirs) = (&self.fingerprint, &mesh.fingerprint);
        ours.triangles == theirs.triangles && (ours.order == theirs.order || self.is_reordered != 0)
    }
}

const fn stride(layout: Layout) -> usize {
    if matches!(layout, Layout::Fast) { PACKED_WORDS } else { 1 }
}

const fn words(positions: usize, stride: usize) -> usize {
    positions.saturating_mul(stride).saturating_add(if stride == PACKED_WORDS { PACKED_PADDING } else { 0 })
}

/// The slots for treelets, for words and for nodes.
const fn slots(positions: usize, options: &BuildOptions) -> [usize; 3] {
    [
        Top::max_treelets(positions),
        words(positions, stride(options.layout())).div_ceil(SLOT_WORDS),
        Top::max_slots(positions) + worst_case_nodes(positions, options.leaf_size()) + 1,
    ]
}

pub(super) const fn bytes_for_positions(positions: usize, options: &BuildOptions) -> usize {
    let [treelets, words, nodes] = slots(positions, options);
    (treelets + words + nodes).saturating_mul(size_of::<Node>()).saturating_add(size_of::<Header>() + ALIGN)
}

/// The storage that a [`MeshTree`](super::MeshTree) needs for up to `triangles`, in the worst case.
pub const fn bytes(triangles: usize, options: &BuildOptions) -> usize {
    bytes_for_positions(options.positions(triangles), options)
}

/// A tree's storage, borrowed in parts for writing.
pub(super) struct Arena<'a> {
    pub(super) header: &'a mut Header,
    pub(super) treelets: &'a mut [Treelet],
    pub(super) words: &'a mut [u32],
    pub(super) slots: &'a mut [Node],
}

/// Consecutive treelets, with their words and slots: what one job writes.
pub(super) struct TreeletGroup<'a> {
    pub(super) treelets: &'a mut [Treelet],
    pub(super) words: LeafData<'a>,
    pub(super) slots: &'a mut [Node],
    pub(super) first_slot: usize,
}

impl<'a> Arena<'a> {
    /// Checks that `bytes` have room for a tree of `positions`.
    pub(super) fn check(bytes: &[u8], positions: usize, options: &BuildOptions) -> Result<(), Error> {
        let needed = bytes_for_positions(positions, options);
        if bytes.len() < needed - ALIGN { Err(Error::StorageTooSmall { needed }) } else { Ok(()) }
    }

    /// Empties the tree, and lays it out for up to `positions`, with all the treelets that it may have.
    pub(super) fn clear(mut bytes: &'a mut [u8], positions: usize, options: &BuildOptions) -> Checked<Self> {
        let [treelets, words, nodes] = slots(positions, options);
        let header = take_mut(&mut bytes, 1)?.first_mut()?;
        *header = Header {
            stride: stride(options.layout()) as u32,
            leaf_size: options.leaf_size() as u32,
            treelet_slots: treelets as u32,
            word_slots: words as u32,
            ..Header::zeroed()
        };
        let (treelets, words) = (take_mut(&mut bytes, treelets)?, take_mut(&mut bytes, words * SLOT_WORDS)?);
        Some(Self { header, treelets, words, slots: take_mut(&mut bytes, nodes)? })
    }

    /// The tree in `bytes`, if it has `triangles`.
    pub(super) fn from_bytes(mut bytes: &'a mut [u8], triangles: usize) -> Result<Self, Error> {
        let header = take_mut::<Header>(&mut bytes, 1).and_then(<[_]>::first_mut);
        let header = header.filter(|header| header.triangles as usize == triangles);
        header.and_then(|header| Self::after(header, bytes).asserted()).ok_or(Error::WrongMesh)
    }

    /// The parts that `header` describes, from the `bytes` after it.
    #[inline(always)]
    fn after(header: &'a mut Header, mut bytes: &'a mut [u8]) -> Checked<Self> {
        let treelets =
            take_mut(&mut bytes, header.treelet_slots as usize)?.get_mut(..header.treelets as usize)?;
        let words = take_mut(&mut bytes, header.word_slots as usize * SLOT_WORDS)?;
        let slots = bytes.len() / size_of::<Node>();
        Some(Self { header, treelets, words, slots: take_mut(&mut bytes, slots)? })
    }

    /// Zeroes the words that queries read past the last triangle.
    pub(super) fn pad(&mut self) -> Checked {
        let (positions, stride) = (self.header.positions as usize, self.header.stride as usize);
        self.words.get_mut(positions * stride..words(positions, stride))?.fill(0);
        Some(())
    }

    /// The top, and the treelets in groups of at least `min_positions`. Each treelet gets `slots_of` it.
    pub(super) fn groups(
        &mut self,
        min_positions: usize,
        slots_of: impl Fn(&Treelet) -> usize,
    ) -> Checked<(&[Node], impl Iterator<Item = TreeletGroup<'_>>)> {
        let (mut first_slot, stride) = (self.header.top as usize, self.header.stride as usize);
        let (top, mut slots) = self.slots.split_at_mut_checked(first_slot)?;
        let (mut treelets, mut words) = (&mut *self.treelets, &mut *self.words);
        let groups = core::iter::from_fn(move || {
            let first = treelets.first()?.first as usize;
            let (mut count, mut positions, mut slot_count) = (0, 0, 0);
            while let Some(treelet) = treelets.get(count).filter(|_| positions < min_positions) {
                (count, positions, slot_count) =
                    (count + 1, positions + treelet.len as usize, slot_count + slots_of(treelet));
            }
            first_slot += slot_count;
            let words = words.split_off_mut(..positions * stride).asserted()?;
            Some(TreeletGroup {
                treelets: treelets.split_off_mut(..count).asserted()?,
                words: LeafData { words, first, stride },
                slots: slots.split_off_mut(..slot_count).asserted()?,
                first_slot: first_slot - slot_count,
            })
        });
        Some((top, groups))
    }
}

/// The slots of `treelet`'s nodes, counted from `first_slot`.
pub(super) fn slots_of(treelet: &Treelet, first_slot: usize) -> Range<usize> {
    let start = if treelet.nodes == 0 { 0 } else { treelet.root.index() - first_slot };
    start..start + treelet.nodes as usize
}

/// The header of the tree in `bytes`; `None` if they are too few, which is an empty tree.
pub(super) fn header(mut bytes: &[u8]) -> Option<&Header> {
    take(&mut bytes, 1)?.first()
}

#[inline]
pub(super) fn view<'a, S: Number>(bytes: &'a [u8], mesh: &Mesh<'a, S>) -> Result<MeshView<'a, S>, Error> {
    let view = view_unchecked(bytes, mesh.buffers);
    let is_same = |header: &Header| {
        header.fingerprint.vertices == mesh.fingerprint.vertices && header.has_triangles_of(mesh)
    };
    let fits = view.len == mesh.len() && (view.len == 0 || header(bytes).is_some_and(is_same));
    if fits { Ok(view) } else { Err(Error::WrongMesh) }
}

/// The view of the tree in `bytes`, which was last fitted to `mesh`. Too few bytes for a header are an empty tree.
#[inline(always)]
pub(super) fn view_unchecked<'a, S: Number>(mut bytes: &'a [u8], mesh: Buffers<'a, S>) -> MeshView<'a, S> {
    let Some([header]) = take::<Header>(&mut bytes, 1) else { return MeshView::default() };
    let mut parts = || {
        take::<Treelet>(&mut bytes, header.treelet_slots as usize).map(drop)?;
        let used = words(header.positions as usize, header.stride as usize);
        let words = take::<u32>(&mut bytes, header.word_slots as usize * SLOT_WORDS)?.get(..used)?;
        let nodes = take(&mut bytes, header.nodes as usize)?;
        let triangles = match header.stride as usize {
            PACKED_WORDS => Triangles::Packed(words, Lookup::Mesh(mesh.cast())),
            _ => Triangles::Indexed(bytemuck::must_cast_slice(words), mesh.cast()),
        };
        let root = if nodes.is_empty() { Link::EMPTY } else { Link::node(0) };
        let hierarchy = Hierarchy { nodes, grid: &header.grid, root };
        Some(MeshView::new(hierarchy, triangles, header.triangles as usize))
    };
    parts().asserted().unwrap_or_default()
}
