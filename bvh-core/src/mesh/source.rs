//! The caller's vertices and indices, checked.

use super::{
    buffers::{Buffers, Index, MAX_TRIANGLES, triples},
    fingerprint::{Fingerprint, VertexHash},
};
use crate::{
    config::HAS_SIMD,
    debug::summary,
    error::Error,
    math::{Aabb, Number, Point},
    simd::dispatch,
};

/// Borrowed triangles, checked: every index names a vertex, and every vertex is within [`Number::LIMIT`].
#[derive(Clone, Copy)]
pub struct Mesh<'a, S: Number = f32> {
    pub(crate) buffers: Buffers<'a, S>,
    bounds: Aabb<S>,
    pub(super) fingerprint: Fingerprint,
}

impl<'a, S: Number> Mesh<'a, S> {
    /// The most triangles in a mesh.
    pub const MAX_TRIANGLES: usize = MAX_TRIANGLES;

    /// Checks `vertices` and `triangles`, in one pass over each. Triangles keep their positions as their numbers.
    ///
    /// # Errors
    /// [`Error::InvalidVertex`], [`Error::IndexOutOfRange`], or [`Error::Full`] past [`Self::MAX_TRIANGLES`].
    pub fn new<P: Point<Scalar = S>, I: Index>(
        vertices: &'a [P],
        triangles: &'a [[I; 3]],
    ) -> Result<Self, Error> {
        let coordinates = bytemuck::try_cast_slice(vertices).map_err(|_| Error::InvalidStride)?;
        Self::strided(coordinates, size_of::<P>() / size_of::<S>(), triangles.as_flattened(), 3)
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
        let mut fingerprint = Fingerprint::default();
        let buffers = Buffers::new((coordinates, vertex_stride), (indices, triangle_stride), || {
            let max_index;
            (fingerprint, max_index) = if HAS_SIMD && triangle_stride == 3 {
                dispatch!(_simd => Fingerprint::of_triangles(indices.as_chunks().0.iter()))
            } else {
                Fingerprint::of_triangles(triples(indices, triangle_stride))
            };
            max_index
        })?;
        Self { buffers, bounds: Aabb::empty(), fingerprint }.with_coordinates(coordinates)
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
        if coordinates.len() != self.buffers.coordinates.len() {
            return Err(Error::WrongMesh);
        }
        let (bounds, vertices) = check_vertices(coordinates, self.buffers.vertex_stride.into())?;
        let mut mesh = Self { bounds, ..*self };
        (mesh.buffers.coordinates, mesh.fingerprint.vertices) = (coordinates, vertices);
        Ok(mesh)
    }

    /// The number of triangles.
    #[inline]
    pub fn len(&self) -> usize {
        self.buffers.triangles
    }

    /// Whether there are no triangles.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The box around all vertices; [`Aabb::empty`] if there are none.
    pub fn bounds(&self) -> Aabb<S> {
        self.bounds
    }

    /// A triangle's corners; `None` past the last.
    #[inline]
    pub fn triangle(&self, triangle: u32) -> Option<[S::Vector; 3]> {
        let [a, b, c] = self.buffers.corners(triangle).filter(|_| (triangle as usize) < self.len())?;
        Some([a.into(), b.into(), c.into()])
    }
}

/// Checks the vertices, and gives their box and their hash.
fn check_vertices<S: Number>(coordinates: &[S], stride: usize) -> Result<(Aabb<S>, u32), Error> {
    let (mut bounds, mut hash, mut done) = (Aabb::empty(), VertexHash::default(), 0);
    if HAS_SIMD && stride == 3 {
        // Four vertices fill three vectors, whose lanes keep their axes from one group to the next.
        let groups = coordinates.as_chunks::<12>().0;
        let (mut mins, mut maxes, mut valid) = ([S::MAX; 12], [S::MIN; 12], [u32::MAX; 12]);
        for group in groups {
            for lane in 0..12 {
                mins[lane] = mins[lane].lesser(group[lane]);
                maxes[lane] = maxes[lane].greater(group[lane]);
                valid[lane] &= u32::from(group[lane].is_within_limit()).wrapping_neg();
                hash.add(lane, group[lane]);
            }
        }
        // If any is invalid, the loop below starts over to find it.
        if !valid.contains(&0) {
            let corners = mins.as_chunks::<3>().0.iter().zip(maxes.as_chunks::<3>().0);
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
        for (axis, value) in [x, y, z].into_iter().enumerate() {
            hash.add(vertex % 4 * 3 + axis, value);
        }
    }
    Ok((bounds, hash.finish()))
}

summary!([S: Number] Mesh<'_, S>, self => len = self.len(), bounds = self.bounds);
