//! Reading triangles from the mesh, and writing them to leaves.

use core::any::TypeId;

use fearless_simd::{f32x4, i32x4, prelude::*};

use crate::{
    build::{BLOCK, Piece, Reference},
    geometry::{Aabb, Corners},
    grid::Grid,
    mesh::{
        Mesh,
        triangles::{PACKED_WORDS, Tag},
    },
    node::{Leaf, Link, Node},
    number::Number,
    vector::{Baseline, HAS_VECTORS, baseline},
};

/// The bits of a vertex's coordinates, and a fourth lane that holds anything.
type Vertex = i32x4<Baseline>;

/// The least and the greatest corner of a box.
#[derive(Clone, Copy)]
struct Extremes([Vertex; 2]);

impl Extremes {
    #[inline(always)]
    fn of<S: Number>([a, b, c]: [Vertex; 3]) -> Self {
        Self([a, a]).union::<S>(Self([b, b])).union::<S>(Self([c, c]))
    }

    #[inline(always)]
    fn union<S: Number>(self, Self([min, max]): Self) -> Self {
        if TypeId::of::<S>() != TypeId::of::<f32>() {
            return Self([self.0[0].min(min), self.0[1].max(max)]);
        }
        let float = Vertex::bitcast::<f32x4<Baseline>>;
        Self([float(self.0[0]).min(float(min)).bitcast(), float(self.0[1]).max(float(max)).bitcast()])
    }

    #[inline(always)]
    fn to_aabb<S: Number>(self) -> Option<Aabb<S>> {
        let [[a, b, c, _], [d, e, f, _]]: [[S; 4]; 2] =
            bytemuck::try_cast([self.0[0].to_array(), self.0[1].to_array()]).ok()?;
        Some(Aabb::new([a, b, c], [d, e, f]))
    }
}

impl<S: Number> Mesh<'_, S> {
    #[inline(always)]
    fn wide_vertex(&self, index: u32) -> Option<Vertex> {
        let start = (index as usize).wrapping_mul(self.vertex_stride);
        let lanes: [S; 4] = match self.coordinates.get(start..start.wrapping_add(4)) {
            Some(lanes) => lanes.try_into().ok()?,
            None => {
                core::hint::cold_path();
                let &[x, y, z] = self.vertex(index)?;
                [x, y, z, z]
            }
        };
        Some(i32x4::load_array(baseline(), bytemuck::try_cast(lanes).ok()?))
    }

    #[inline(always)]
    fn wide_corners(&self, tag: Tag) -> Option<[Vertex; 3]> {
        let [a, b, c] = self.vertex_indices(tag.triangle())?;
        Some([self.wide_vertex(a)?, self.wide_vertex(b)?, self.wide_vertex(c)?])
    }

    /// The box around a triangle.
    #[inline(always)]
    pub(super) fn bounds_of(&self, tag: Tag) -> Option<Aabb<S>> {
        if HAS_VECTORS {
            Extremes::of::<S>(self.wide_corners(tag)?).to_aabb()
        } else {
            self.bounds_by_lane(tag)
        }
    }

    #[inline(never)]
    fn bounds_by_lane(&self, tag: Tag) -> Option<Aabb<S>> {
        self.corners(tag.triangle()).map(Aabb::around)
    }

    /// Gives each of `references` the tag that `tag_of` makes of its item and its position, and its whole box.
    #[inline(always)]
    pub(super) fn round(
        &self,
        references: &mut [Reference],
        grid: &Grid,
        tag_of: impl Fn(&Reference, u32) -> Tag,
    ) -> Option<()> {
        let (mesh, grid) = (*self, *grid);
        for (reference, position) in references.iter_mut().zip(0..) {
            let tag = tag_of(reference, position);
            *reference = Reference::new(grid.quantize(&mesh.bounds_of(tag)?), tag.0);
        }
        Some(())
    }
}

/// The words of consecutive positions, in any layout.
pub(super) struct Words<'a> {
    pub(super) words: &'a mut [u32],
    /// The position that they start at.
    pub(super) first: usize,
    /// The words of a position.
    pub(super) each: usize,
}

impl Words<'_> {
    #[inline(always)]
    pub(super) fn tag(&self, leaf: Leaf, lane: usize) -> Option<Tag> {
        if self.each == 0 {
            return Some(Tag::whole((leaf.first + lane) as u32));
        }
        let last_row = (leaf.first - self.first + leaf.count) * self.each - leaf.count;
        self.words.get(last_row + lane).map(|&word| Tag(word))
    }

    /// Hands `visit` the position and the tag of each triangle of `piece`, whose nodes these are.
    pub(super) fn for_each_tag(
        &self,
        piece: &Piece,
        nodes: &[Node],
        mut visit: impl FnMut(usize, Tag) -> Option<()>,
    ) -> Option<()> {
        let links = nodes.iter().flat_map(|node| node.links).chain([piece.root]);
        links.filter_map(Link::as_leaf).try_for_each(|leaf| {
            (0..leaf.count).try_for_each(|lane| visit(leaf.first + lane, self.tag(leaf, lane)?))
        })
    }

    /// Fills `leaf` with the triangles of `references`.
    #[inline(always)]
    pub(super) fn fill<S: Number>(
        &mut self,
        leaf: Leaf,
        references: &[Reference],
        mesh: &Mesh<'_, S>,
    ) -> Option<()> {
        if self.each == PACKED_WORDS {
            return self.pack(leaf, mesh, |_, lane| Some(Tag(references.get(lane)?.item()))).map(|_| ());
        }
        let words = self.words.get_mut(leaf.first - self.first..)?;
        words.iter_mut().zip(references).for_each(|(word, reference)| *word = reference.item());
        Some(())
    }

    /// Brings `leaf` up to date with `mesh`, and gives its box.
    #[inline(always)]
    pub(super) fn refresh<S: Number>(&mut self, leaf: Leaf, mesh: &Mesh<'_, S>) -> Option<Aabb<S>> {
        if self.each == PACKED_WORDS {
            return self
                .pack(leaf, mesh, |words, lane| words.get(9 * leaf.count + lane).map(|&word| Tag(word)));
        }
        (0..leaf.count).try_fold(Aabb::empty(), |bounds, lane| {
            Some(bounds.union(&mesh.bounds_of(self.tag(leaf, lane)?)?))
        })
    }

    /// Writes the rows of `leaf`, and gives its box. `tag_of` gets the words from the leaf's first, and a lane.
    #[inline(always)]
    fn pack<S: Number>(
        &mut self,
        leaf: Leaf,
        mesh: &Mesh<'_, S>,
        tag_of: impl Fn(&[u32], usize) -> Option<Tag>,
    ) -> Option<Aabb<S>> {
        let (words, count) =
            (self.words.get_mut((leaf.first - self.first) * PACKED_WORDS..)?, leaf.count % 16);
        let Some(words) = words.get_mut(..PACKED_WORDS * count + BLOCK).filter(|_| HAS_VECTORS) else {
            return pack_by_lane(words, count, mesh, tag_of);
        };
        // Rows are written a block at a time, in order. A short one runs on into the next, and the last into the
        // next leaf, whose words are put back. The second block of a long leaf overlaps the first.
        let following: [u32; BLOCK] = *words.last_chunk()?;
        let (mut start, mut extremes) = (0, None::<Extremes>);
        loop {
            let last = count.checked_sub(1)?;
            let tags = [
                tag_of(words, start)?,
                tag_of(words, last.min(start + 1))?,
                tag_of(words, last.min(start + 2))?,
                tag_of(words, last.min(start + 3))?,
            ];
            let (a, b) = (mesh.wide_corners(tags[0])?, mesh.wide_corners(tags[1])?);
            let (c, d) = (mesh.wide_corners(tags[2])?, mesh.wide_corners(tags[3])?);
            let ab = Extremes::of::<S>(a).union::<S>(Extremes::of::<S>(b));
            let block = ab.union::<S>(Extremes::of::<S>(c).union::<S>(Extremes::of::<S>(d)));
            extremes = Some(extremes.map_or(block, |earlier| earlier.union::<S>(block)));
            let ([x0, y0, z0], [x1, y1, z1]) =
                (axes([a[0], b[0], c[0], d[0]]), axes([a[1], b[1], c[1], d[1]]));
            let [x2, y2, z2] = axes([a[2], b[2], c[2], d[2]]);
            let rows: [[u32; BLOCK]; PACKED_WORDS] =
                [x0, x1, x2, y0, y1, y2, z0, z1, z2, bytemuck::must_cast(tags)];
            for (row, lanes) in rows.iter().enumerate() {
                *words.get_mut(row * count + start..)?.first_chunk_mut()? = *lanes;
            }
            if start + BLOCK >= count {
                break;
            }
            start = count - BLOCK;
        }
        *words.last_chunk_mut()? = following;
        extremes?.to_aabb()
    }
}

/// The x, the y and the z of four vertices.
#[inline(always)]
fn axes([a, b, c, d]: [Vertex; BLOCK]) -> [[u32; BLOCK]; 3] {
    let ((xy_ac, z_ac), (xy_bd, z_bd)) = (a.interleave(c), b.interleave(d));
    let (x, y) = xy_ac.interleave(xy_bd);
    bytemuck::must_cast([x.to_array(), y.to_array(), z_ac.zip_low(z_bd).to_array()])
}

#[inline(never)]
fn pack_by_lane<S: Number>(
    words: &mut [u32],
    count: usize,
    mesh: &Mesh<'_, S>,
    tag_of: impl Fn(&[u32], usize) -> Option<Tag>,
) -> Option<Aabb<S>> {
    (0..count).try_fold(Aabb::empty(), |bounds, lane| {
        let tag = tag_of(words, lane)?;
        let corners: Corners<u32> = bytemuck::try_cast(mesh.corners(tag.triangle())?).ok()?;
        for row in 0..PACKED_WORDS {
            *words.get_mut(row * count + lane)? = if row < 9 { corners[row % 3][row / 3] } else { tag.0 };
        }
        Some(bounds.union(&mesh.bounds_of(tag)?))
    })
}
