//! Reading triangles from the mesh, and writing them to leaves.

use fearless_simd::{f32x4, prelude::*};

use crate::{
    build::{Reference, Treelet},
    config::HAS_SIMD,
    invariant::Checked,
    math::{Aabb, Corners, Number},
    mesh::{
        buffers::Buffers,
        triangles::{PACKED_WORDS, Tag},
    },
    node::{Grid, GridBox, Leaf, Link, MAX_LEAF, Node},
    simd::{baseline, dispatch, each, prefetch},
};

/// How many words before a leaf a refit prefetches.
const AHEAD: usize = 1024;

impl<S: Number> Buffers<'_, S> {
    /// The same, if the scalar is `f32` and there are vectors for it.
    #[inline(always)]
    fn for_vectors(&self) -> Option<Buffers<'_>> {
        (HAS_SIMD && S::IS_FLOAT).then(|| self.cast())
    }

    /// The box around a triangle.
    #[inline(always)]
    pub(super) fn bounds_of(&self, tag: Tag) -> Checked<Aabb<S>> {
        let Some(mesh) = self.for_vectors() else { return self.bounds_by_lane(tag) };
        let [min, max] = mesh.extremes(baseline(), tag)?;
        let [[a, b, c, _], [d, e, f, _]]: [[S; 4]; 2] =
            bytemuck::try_cast([min.to_array(), max.to_array()]).ok()?;
        Some(Aabb::new([a, b, c], [d, e, f]))
    }

    #[inline(never)]
    fn bounds_by_lane(&self, tag: Tag) -> Checked<Aabb<S>> {
        self.corners(tag.triangle()).map(Aabb::around)
    }

    #[inline(always)]
    fn cells_of(&self, tag: Tag, grid: &Grid) -> Checked<GridBox> {
        match self.for_vectors() {
            Some(mesh) => Some(grid.quantize_vectors(mesh.extremes(baseline(), tag)?)),
            None => Some(grid.quantize(&self.bounds_of(tag)?)),
        }
    }

    /// Sets each of `references` to the tag that `tag_of` makes from it and its position, and to that triangle's
    /// unclipped box on `grid`.
    #[inline(always)]
    pub(super) fn quantize(
        &self,
        references: &mut [Reference],
        grid: &Grid,
        tag_of: impl Fn(&Reference, u32) -> Tag,
    ) -> Checked {
        let (mesh, grid) = (*self, *grid);
        for (reference, position) in references.iter_mut().zip(0..) {
            let tag = tag_of(reference, position);
            *reference = Reference::new(mesh.cells_of(tag, &grid)?, tag.0);
        }
        Some(())
    }
}

/// What the leaves of consecutive positions hold, in any layout: see `Triangles`.
pub(super) struct LeafData<'a> {
    pub(super) words: &'a mut [u32],
    /// The position that they start at.
    pub(super) first: usize,
    /// The words for each position.
    pub(super) stride: usize,
}

impl LeafData<'_> {
    #[inline(always)]
    pub(super) fn tag(&self, leaf: Leaf, lane: usize) -> Checked<Tag> {
        if self.stride == 0 {
            return Some(Tag::whole((leaf.first + lane) as u32));
        }
        let last_row = (leaf.first - self.first + leaf.count) * self.stride - leaf.count;
        self.words.get(last_row + lane).map(|&word| Tag(word))
    }

    /// Calls `visit` with the position and the tag of each triangle of `treelet`, whose nodes these are.
    #[inline(always)]
    pub(super) fn for_each_tag(
        &self,
        treelet: &Treelet,
        nodes: &[Node],
        mut visit: impl FnMut(usize, Tag) -> Checked,
    ) -> Checked {
        let lone = treelet.lone_node();
        for node in if nodes.is_empty() { &lone } else { nodes } {
            for leaf in node.links.into_iter().filter_map(Link::as_leaf) {
                for lane in 0..leaf.count {
                    visit(leaf.first + lane, self.tag(leaf, lane)?)?;
                }
            }
        }
        Some(())
    }

    /// Fills `leaf` with the triangles of `references`.
    #[inline(always)]
    pub(super) fn fill<S: Number>(
        &mut self,
        leaf: Leaf,
        references: &[Reference],
        mesh: &Buffers<'_, S>,
    ) -> Checked {
        if self.stride == PACKED_WORDS {
            let tags = each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => {
                references.get(lane.min(leaf.count.wrapping_sub(1)))?.item()
            });
            return self.pack(leaf, mesh, &tags, None).map(drop);
        }
        let words = self.words.get_mut(leaf.first - self.first..)?;
        words.iter_mut().zip(references).for_each(|(word, reference)| *word = reference.item());
        Some(())
    }

    /// The box of `leaf` on `grid`.
    #[inline(always)]
    pub(super) fn bounds<S: Number>(
        &self,
        leaf: Leaf,
        mesh: &Buffers<'_, S>,
        grid: &Grid,
    ) -> Checked<GridBox> {
        let join = |all: GridBox, lane| Some(all.union(&mesh.cells_of(self.tag(leaf, lane)?, grid)?));
        (0..leaf.count).try_fold(GridBox::EMPTY, join)
    }

    /// Brings `leaf` up to date with `mesh`, and gives its box on `grid`.
    #[inline(always)]
    pub(super) fn refresh<S: Number>(
        &mut self,
        leaf: Leaf,
        mesh: &Buffers<'_, S>,
        grid: &Grid,
    ) -> Checked<GridBox> {
        if self.stride != PACKED_WORDS {
            return self.bounds(leaf, mesh, grid);
        }
        let tags = self.words.get((leaf.first - self.first + leaf.count) * PACKED_WORDS - leaf.count..)?;
        // A refit visits leaves from the last to the first, which the hardware prefetcher does not predict.
        (0..5).for_each(|line| prefetch(tags.as_ptr().wrapping_sub(AHEAD + 16 * line)));
        let padded = || core::array::from_fn(|lane| tags.get(lane).copied().unwrap_or(0));
        let tags = tags.first_chunk().copied().unwrap_or_else(padded);
        self.pack(leaf, mesh, &tags, Some(grid))
    }

    /// Writes the rows of `leaf`, whose `tags` these are. Gives its box on `grid`, or an empty box if there is no grid.
    #[inline(always)]
    fn pack<S: Number>(
        &mut self,
        leaf: Leaf,
        mesh: &Buffers<'_, S>,
        tags: &[u32; MAX_LEAF],
        grid: Option<&Grid>,
    ) -> Checked<GridBox> {
        let words = self.words.get_mut((leaf.first - self.first) * PACKED_WORDS..)?;
        match mesh.for_vectors().filter(|_| words.len() >= PACKED_WORDS * leaf.count + MAX_LEAF) {
            Some(_) => pack_floats(words, leaf.count, mesh, tags, grid),
            None => pack_by_lane(words, leaf.count, mesh, tags, grid),
        }
    }
}

/// `S` is always `f32`. It is generic so that only programs that use it compile it.
#[cfg_attr(precompiled, inline(never))]
fn pack_floats<S: Number>(
    words: &mut [u32],
    count: usize,
    mesh: &Buffers<'_, S>,
    tags: &[u32; MAX_LEAF],
    grid: Option<&Grid>,
) -> Checked<GridBox> {
    dispatch!(simd => pack_rows(simd, words, count, &mesh.cast(), tags, grid), plain => pack_by_lane(words, count, mesh, tags, grid))
}

#[inline(always)]
fn pack_rows<I: Simd>(
    simd: I,
    words: &mut [u32],
    count: usize,
    mesh: &Buffers<'_>,
    tags: &[u32; MAX_LEAF],
    grid: Option<&Grid>,
) -> Checked<GridBox> {
    let count = count.min(MAX_LEAF);
    let words = words.get_mut(..PACKED_WORDS * count + MAX_LEAF)?;
    let gathered = mesh.gather(
        simd,
        count,
        #[inline(always)]
        |lane| Some(Tag(tags[lane])),
    )?;
    // Rows are written as whole vectors, in order. A short row spills into the next, and the last into the next leaf,
    // whose words are then put back.
    let (rows, following): (_, [u32; MAX_LEAF]) = (gathered.rows(), *words.last_chunk()?);
    each!(row in [0, 1, 2, 3, 4, 5, 6, 7, 8] => rows[row].to_bits().store_slice(words.get_mut(row * count..)?.get_mut(..MAX_LEAF)?));
    *words.get_mut(9 * count..)?.first_chunk_mut()? = *tags;
    *words.last_chunk_mut()? = following;
    let extremes: [f32x4<I>; 2] = gathered.extremes();
    Some(match grid {
        Some(grid) => grid.quantize_vectors(extremes),
        None => GridBox::EMPTY,
    })
}

#[inline(never)]
fn pack_by_lane<S: Number>(
    words: &mut [u32],
    count: usize,
    mesh: &Buffers<'_, S>,
    tags: &[u32; MAX_LEAF],
    grid: Option<&Grid>,
) -> Checked<GridBox> {
    tags.iter().take(count).enumerate().try_fold(GridBox::EMPTY, |bounds, (lane, &tag)| {
        let tag = Tag(tag);
        let corners: Corners<u32> = bytemuck::try_cast(mesh.corners(tag.triangle())?).ok()?;
        for row in 0..PACKED_WORDS {
            *words.get_mut(row * count + lane)? = if row < 9 { corners[row % 3][row / 3] } else { tag.0 };
        }
        grid.map_or(Some(bounds), |grid| Some(bounds.union(&mesh.cells_of(tag, grid)?)))
    })
}
