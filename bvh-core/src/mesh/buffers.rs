//! Reading triangles out of the caller's vertices and indices.

use bytemuck::Pod;

use crate::{error::Error, math::Corners, node::INDEX_LIMIT};

pub(super) const MAX_TRIANGLES: usize = INDEX_LIMIT / 2;

/// A type that vertex indices are stored in: `u16` or `u32`.
pub trait Index: Pod + Ord + Into<u32> {
    #[doc(hidden)]
    fn erase(indices: &[Self]) -> Indices<'_>;
}

#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    Short(&'a [u16]),
    Long(&'a [u32]),
}

impl Index for u16 {
    fn erase(indices: &[Self]) -> Indices<'_> {
        Indices::Short(indices)
    }
}

impl Index for u32 {
    fn erase(indices: &[Self]) -> Indices<'_> {
        Indices::Long(indices)
    }
}

/// Vertices and the indices that name them: all that queries need of a [`Mesh`](super::Mesh).
#[derive(Clone, Copy)]
pub(crate) struct Buffers<'a, S = f32> {
    pub(crate) coordinates: &'a [S],
    /// Strides have 16 bits, so on a 64-bit target an index times one cannot wrap, and needs just one bounds check.
    pub(super) vertex_stride: u16,
    pub(crate) indices: Indices<'a>,
    triangle_stride: u16,
    pub(crate) triangles: usize,
}

impl<'a, S: Pod> Buffers<'a, S> {
    pub(crate) const EMPTY: Self = Self {
        coordinates: &[],
        vertex_stride: 3,
        indices: Indices::Short(&[]),
        triangle_stride: 3,
        triangles: 0,
    };

    /// For `indices` that are known to name `vertices`.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn packed(vertices: &'a [[S; 3]], indices: &'a [[u32; 3]]) -> Self {
        Self {
            coordinates: vertices.as_flattened(),
            indices: Indices::Long(indices.as_flattened()),
            triangles: indices.len(),
            ..Self::EMPTY
        }
    }

    /// Checks the strides, the count and the indices, but not the coordinates. `max_index` gives an upper bound on the
    /// indices, and they are searched only if that is out of range.
    #[inline]
    pub(crate) fn new<I: Index>(
        (coordinates, vertex_stride): (&'a [S], usize),
        (indices, triangle_stride): (&'a [I], usize),
        max_index: impl FnOnce() -> u32,
    ) -> Result<Self, Error> {
        let vertices = count_strided(coordinates.len(), vertex_stride)?;
        let triangles = count_strided(indices.len(), triangle_stride)?;
        if triangles > MAX_TRIANGLES {
            return Err(Error::Full { capacity: MAX_TRIANGLES });
        }
        let is_out_of_range = |&[a, b, c]: &[I; 3]| a.max(b).max(c).into() as usize >= vertices;
        if max_index() as usize >= vertices
            && let Some(triangle) = triples(indices, triangle_stride).position(is_out_of_range)
        {
            return Err(Error::IndexOutOfRange { triangle: triangle as u32 });
        }
        let (vertex_stride, triangle_stride) = (vertex_stride as u16, triangle_stride as u16);
        Ok(Self { coordinates, vertex_stride, indices: I::erase(indices), triangle_stride, triangles })
    }

    #[inline(always)]
    pub(crate) fn vertex_indices(&self, triangle: u32) -> Option<[u32; 3]> {
        let start = (triangle as usize).wrapping_mul(self.triangle_stride.into());
        Some(match self.indices {
            Indices::Short(indices) => {
                let &[a, b, c] = triple(indices, start)?;
                [a.into(), b.into(), c.into()]
            }
            Indices::Long(indices) => *triple(indices, start)?,
        })
    }

    /// The number of vertices.
    pub(crate) fn vertices(&self) -> usize {
        self.coordinates.len().div_ceil(self.vertex_start(1).max(1))
    }

    #[inline(always)]
    pub(crate) fn vertex_start(&self, index: u32) -> usize {
        (index as usize).wrapping_mul(self.vertex_stride.into())
    }

    #[inline(always)]
    pub(crate) fn vertex(&self, index: u32) -> Option<&'a [S; 3]> {
        triple(self.coordinates, self.vertex_start(index))
    }

    /// The same bits, as another type.
    #[inline(always)]
    pub(crate) fn cast<T: Pod>(&self) -> Buffers<'a, T> {
        let Self { coordinates, vertex_stride, indices, triangle_stride, triangles } = *self;
        Buffers {
            coordinates: bytemuck::must_cast_slice(coordinates),
            vertex_stride,
            indices,
            triangle_stride,
            triangles,
        }
    }

    #[inline(always)]
    pub(crate) fn corners(&self, triangle: u32) -> Option<Corners<S>> {
        let [a, b, c] = self.vertex_indices(triangle)?;
        Some([*self.vertex(a)?, *self.vertex(b)?, *self.vertex(c)?])
    }
}

/// The number of vertices or triangles in `len` values. The last may stop after its first three.
fn count_strided(len: usize, stride: usize) -> Result<usize, Error> {
    if !(3..=u16::MAX.into()).contains(&stride) || matches!(len % stride, 1 | 2) {
        Err(Error::InvalidStride)
    } else {
        Ok(len.div_ceil(stride))
    }
}

#[inline(always)]
fn triple<T>(values: &[T], start: usize) -> Option<&[T; 3]> {
    values.get(start..start.wrapping_add(3))?.first_chunk()
}

#[inline(always)]
pub(super) fn triples<T>(values: &[T], stride: usize) -> impl Iterator<Item = &[T; 3]> {
    values.chunks(stride.max(3)).filter_map(<[T]>::first_chunk)
}
