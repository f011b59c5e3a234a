//! The caller's vertices and indices.

use core::any::TypeId;

use bytemuck::Pod;

use crate::{
    error::Error,
    geometry::{Aabb, Corners},
    node::INDEX_LIMIT,
    number::{Number, Point},
    vector::HAS_VECTORS,
};

/// A type that vertex indices are stored in: `u16` or `u32`.
pub trait Index: Pod + Ord + Into<u32> {
    #[doc(hidden)]
    fn erase(indices: &[Self]) -> Indices<'_>;
}

#[derive(Clone, Copy)]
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

/// Borrowed triangles, checked: every index names a vertex, and every vertex is within [`Number::LIMIT`].
#[derive(Clone, Copy)]
pub struct Mesh<'a, S: Number = f32> {
    pub(crate) coordinates: &'a [S],
    /// Strides are narrow, so that no product with one wraps on a 64-bit target and one comparison checks it.
    vertex_stride: u16,
    pub(crate) indices: Indices<'a>,
    triangle_stride: u16,
    triangles: usize,
    bounds: Aabb<S>,
}

impl<'a, S: Number> Mesh<'a, S> {
    /// The most triangles in a mesh.
    pub const MAX_TRIANGLES: usize = INDEX_LIMIT / 2;

    /// Checks `vertices` and `triangles`, in one pass over each. Triangles keep their positions as their numbers.
    ///
    /// # Errors
    /// [`Error::InvalidVertex`], [`Error::IndexOutOfRange`], or [`Error::Full`] past [`Self::MAX_TRIANGLES`].
    pub fn new<P: Point<Scalar = S>, I: Index>(
        vertices: &'a [P],
        triangles: &'a [[I; 3]],
    ) -> Result<Self, Error> {
        let coordinates = bytemuck::try_cast_slice(vertices).map_err(|_| Error::InvalidStride)?;
        Self::strided(coordinates, 3, triangles.as_flattened(), 3)
    }

    /// Like [`Self::new`], for interleaved data: a vertex starts every `vertex_stride` coordinates, and a
    /// triangle every `triangle_stride` indices. The last of each needs only its first three. Strides are from 3
    /// to 65,535.
    ///
    /// # Errors
    /// As [`Self::new`], and [`Error::InvalidStride`].
    #[inline]
    pub fn strided<I: Index>(
        coordinates: &'a [S],
        vertex_stride: usize,
        indices: &'a [I],
        triangle_stride: usize,
    ) -> Result<Self, Error> {
        let vertices = records(coordinates.len(), vertex_stride)?;
        let triangles = records(indices.len(), triangle_stride)?;
        if triangles > Self::MAX_TRIANGLES {
            return Err(Error::Full { capacity: Self::MAX_TRIANGLES });
        }
        let bounds = checked_bounds(coordinates, vertex_stride)?;
        let stray = |&[a, b, c]: &[I; 3]| a.max(b).max(c).into() as usize >= vertices;
        if let Some(triangle) = triples(indices, triangle_stride).position(stray) {
            return Err(Error::IndexOutOfRange { triangle: triangle as u32 });
        }
        Ok(Self {
            coordinates,
            vertex_stride: vertex_stride as u16,
            indices: I::erase(indices),
            triangle_stride: triangle_stride as u16,
            triangles,
            bounds,
        })
    }

    /// The same triangles over other `vertices`, laid out like the first. It checks only those, which suits a mesh
    /// that deforms every frame.
    ///
    /// # Errors
    /// [`Error::InvalidVertex`], or [`Error::WrongMesh`] if their number differs.
    pub fn with_vertices<P: Point<Scalar = S>>(&self, vertices: &'a [P]) -> Result<Self, Error> {
        self.with_coordinates(bytemuck::try_cast_slice(vertices).map_err(|_| Error::InvalidStride)?)
    }

    /// [`Self::with_vertices`], for a [strided](Self::strided) mesh.
    ///
    /// # Errors
    /// As [`Self::with_vertices`].
    pub fn with_coordinates(&self, coordinates: &'a [S]) -> Result<Self, Error> {
        if coordinates.len() != self.coordinates.len() {
            return Err(Error::WrongMesh);
        }
        Ok(Self { coordinates, bounds: checked_bounds(coordinates, self.vertex_stride.into())?, ..*self })
    }

    /// The number of triangles.
    #[inline]
    pub fn len(&self) -> usize {
        self.triangles
    }

    /// Whether there are no triangles.
    pub fn is_empty(&self) -> bool {
        self.triangles == 0
    }

    /// The box around all vertices; [`Aabb::empty`] if there are none.
    pub fn bounds(&self) -> Aabb<S> {
        self.bounds
    }

    /// A triangle's corners; `None` past the last.
    #[inline]
    pub fn triangle(&self, triangle: u32) -> Option<[S::Vector; 3]> {
        let [a, b, c] = self.corners(triangle).filter(|_| (triangle as usize) < self.triangles)?;
        Some([a.into(), b.into(), c.into()])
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

    #[inline(always)]
    pub(crate) fn vertex_start(&self, index: u32) -> usize {
        (index as usize).wrapping_mul(self.vertex_stride.into())
    }

    #[inline(always)]
    pub(crate) fn vertex(&self, index: u32) -> Option<&'a [S; 3]> {
        triple(self.coordinates, self.vertex_start(index))
    }

    /// The same mesh, if its scalar is `f32` and the target has vectors for it.
    #[inline(always)]
    pub(crate) fn for_vectors(&self) -> Option<Mesh<'a>> {
        (HAS_VECTORS && TypeId::of::<S>() == TypeId::of::<f32>()).then_some(())?;
        let Self { vertex_stride, indices, triangle_stride, triangles, .. } = *self;
        let coordinates = bytemuck::try_cast_slice(self.coordinates).ok()?;
        Some(Mesh { coordinates, vertex_stride, indices, triangle_stride, triangles, bounds: Aabb::empty() })
    }

    #[inline(always)]
    pub(crate) fn corners(&self, triangle: u32) -> Option<Corners<S>> {
        let [a, b, c] = self.vertex_indices(triangle)?;
        Some([*self.vertex(a)?, *self.vertex(b)?, *self.vertex(c)?])
    }
}

fn checked_bounds<S: Number>(coordinates: &[S], stride: usize) -> Result<Aabb<S>, Error> {
    let (mut bounds, mut done) = (Aabb::empty(), 0);
    if HAS_VECTORS && stride == 3 {
        // Four vertices fill three vectors, whose lanes keep their axes from one group to the next.
        let groups = coordinates.as_chunks::<12>().0;
        let (mut least, mut greatest, mut valid) = ([S::MAX; 12], [S::MIN; 12], [u32::MAX; 12]);
        for group in groups {
            for lane in 0..12 {
                (least[lane], greatest[lane]) =
                    (least[lane].lesser(group[lane]), greatest[lane].greater(group[lane]));
                valid[lane] &= u32::from(group[lane].is_within_limit()).wrapping_neg();
            }
        }
        if !valid.contains(&0) {
            let corners = least.as_chunks::<3>().0.iter().zip(greatest.as_chunks::<3>().0);
            bounds = corners.fold(bounds, |bounds, (&min, &max)| bounds.union(&Aabb::new(min, max)));
            done = 4 * groups.len();
        }
    }
    for (vertex, &[x, y, z]) in (done..).zip(triples(coordinates.get(3 * done..).unwrap_or_default(), stride))
    {
        if !(x.is_within_limit() & y.is_within_limit() & z.is_within_limit()) {
            return Err(Error::InvalidVertex { vertex: vertex as u32 });
        }
        bounds = bounds.union(&Aabb::new([x, y, z], [x, y, z]));
    }
    Ok(bounds)
}

fn records(len: usize, stride: usize) -> Result<usize, Error> {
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
fn triples<T>(values: &[T], stride: usize) -> impl Iterator<Item = &[T; 3]> {
    values.chunks(stride.max(3)).filter_map(<[T]>::first_chunk)
}
