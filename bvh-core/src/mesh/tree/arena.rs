//! How a mesh's tree lies in its storage: a header, the treelets, the triangles' words, then the nodes, with the
//! top first.

use core::{mem::take as take_all, ops::Range};

use bytemuck::{Pod, Zeroable};

use super::{leaves::Words, upkeep::Wear};
use crate::{
    build::{BuildOptions, Layout, Top, Treelet, worst_case_nodes},
    error::Error,
    invariant::Invariant,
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
    pub(super) wear: Wear,
    pub(super) triangles: u32,
    pub(super) positions: u32,
    /// [`PACKED_WORDS`] in the fast layout, 1 in the compact one, and 0 once the mesh is in the tree's order.
    pub(super) words_each: u32,
    pub(super) leaf_size: u32,
    /// The slots set aside for treelets, and for words.
    treelet_slots: u32,
    word_slots: u32,
    /// What is in use: treelets, slots of the top, and slots of the top and the treelets together.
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

impl Header {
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

const fn words_each(layout: Layout) -> usize {
    if matches!(layout, Layout::Fast) { PACKED_WORDS } else { 1 }
}

const fn words(positions: usize, each: usize) -> usize {
    positions.saturating_mul(each).saturating_add(if each == PACKED_WORDS { PACKED_PADDING } else { 0 })
}

/// The slots for treelets, for words and for nodes.
const fn slots(positions: usize, options: &BuildOptions) -> [usize; 3] {
    [
        Top::most_treelets(positions),
        words(positions, words_each(options.layout())).div_ceil(SLOT_WORDS),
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

/// A tree's storage, cut up for writing.
pub(super) struct Arena<'a> {
    pub(super) header: &'a mut Header,
    pub(super) treelets: &'a mut [Treelet],
    pub(super) words: &'a mut [u32],
    pub(super) slots: &'a mut [Node],
}

/// Consecutive treelets, with their words and slots: what one job writes.
pub(super) struct Share<'a> {
    pub(super) treelets: &'a mut [Treelet],
    pub(super) words: Words<'a>,
    pub(super) slots: &'a mut [Node],
    pub(super) first_slot: usize,
}

impl<'a> Arena<'a> {
    /// Whether `bytes` hold a tree of `positions`.
    pub(super) fn check(bytes: &[u8], positions: usize, options: &BuildOptions) -> Result<(), Error> {
        let needed = bytes_for_positions(positions, options);
        if bytes.len() < needed - ALIGN { Err(Error::StorageTooSmall { needed }) } else { Ok(()) }
    }

    /// Empties the tree, and lays it out for up to `positions`, with all the treelets that it may have.
    pub(super) fn clear(mut bytes: &'a mut [u8], positions: usize, options: &BuildOptions) -> Option<Self> {
        let [treelets, words, nodes] = slots(positions, options);
        let header = take_mut(&mut bytes, 1)?.first_mut()?;
        *header = Header {
            words_each: words_each(options.layout()) as u32,
            leaf_size: options.leaf_size() as u32,
            treelet_slots: treelets as u32,
            word_slots: words as u32,
            ..Header::zeroed()
        };
        let (treelets, words) = (take_mut(&mut bytes, treelets)?, take_mut(&mut bytes, words * SLOT_WORDS)?);
        Some(Self { header, treelets, words, slots: take_mut(&mut bytes, nodes)? })
    }

    /// The tree in `bytes`, if it has `triangles`.
    pub(super) fn open(mut bytes: &'a mut [u8], triangles: usize) -> Result<Self, Error> {
        let mut cut = || {
            let header: &mut Header = take_mut(&mut bytes, 1)?.first_mut()?;
            let treelets =
                take_mut(&mut bytes, header.treelet_slots as usize)?.get_mut(..header.treelets as usize)?;
            let words = take_mut(&mut bytes, header.word_slots as usize * SLOT_WORDS)?;
            let slots = bytes.len() / size_of::<Node>();
            Some(Self { header, treelets, words, slots: take_mut(&mut bytes, slots)? })
        };
        cut().filter(|arena| arena.header.triangles as usize == triangles).ok_or(Error::WrongMesh)
    }

    /// Zeroes the words that queries read past the last triangle.
    pub(super) fn pad(&mut self) -> Option<()> {
        let (positions, each) = (self.header.positions as usize, self.header.words_each as usize);
        self.words.get_mut(positions * each..words(positions, each))?.fill(0);
        Some(())
    }

    /// The top, and all treelets in shares of at least `least` positions, each treelet with `slots_of` it.
    pub(super) fn shares(
        &mut self,
        least: usize,
        slots_of: impl Fn(&Treelet) -> usize,
    ) -> Option<(&[Node], impl Iterator<Item = Share<'_>>)> {
        let (mut first_slot, each) = (self.header.top as usize, self.header.words_each as usize);
        let (top, mut slots) = self.slots.split_at_mut_checked(first_slot)?;
        let (mut treelets, mut words) = (&mut *self.treelets, &mut *self.words);
        let shares = core::iter::from_fn(move || {
            let first = treelets.first()?.first as usize;
            let (mut count, mut positions, mut slot_count) = (0, 0, 0);
            while let Some(treelet) = treelets.get(count).filter(|_| positions < least) {
                (count, positions, slot_count) =
                    (count + 1, positions + treelet.len as usize, slot_count + slots_of(treelet));
            }
            let own;
            (own, treelets) = take_all(&mut treelets).split_at_mut_checked(count)?;
            first_slot += slot_count;
            Some(Share {
                treelets: own,
                words: Words { words: words.split_off_mut(..positions * each)?, first, each },
                slots: slots.split_off_mut(..slot_count)?,
                first_slot: first_slot - slot_count,
            })
        });
        Some((top, shares))
    }

    /// All the words.
    pub(super) fn all_words(words: &'a mut [u32], header: &Header) -> Words<'a> {
        Words { words, first: 0, each: header.words_each as usize }
    }
}

impl Share<'_> {
    /// The number of positions.
    pub(super) fn len(&self) -> usize {
        self.treelets.iter().map(|treelet| treelet.len as usize).sum()
    }
}

/// The slots of `treelet`'s nodes, counted from `first_slot`.
pub(super) fn slots_of(treelet: &Treelet, first_slot: usize) -> Range<usize> {
    let start = if treelet.nodes == 0 { 0 } else { treelet.root.index() - first_slot };
    start..start + treelet.nodes as usize
}

/// The header of the tree in `bytes`.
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
        let used = words(header.positions as usize, header.words_each as usize);
        let words = take::<u32>(&mut bytes, header.word_slots as usize * SLOT_WORDS)?.get(..used)?;
        let nodes = take(&mut bytes, header.nodes as usize)?;
        let triangles = match header.words_each as usize {
            PACKED_WORDS => Triangles::Packed(words, Lookup::Mesh(mesh.cast())),
            _ => Triangles::Indexed(bytemuck::must_cast_slice(words), mesh.cast()),
        };
        let root = if nodes.is_empty() { Link::EMPTY } else { Link::node(0) };
        Some(MeshView::new(
            Hierarchy { nodes, grid: &header.grid, root },
            triangles,
            header.triangles as usize,
        ))
    };
    parts().asserted().unwrap_or_default()
}
