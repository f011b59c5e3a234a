//! A mesh and its tree, ready for queries.

use core::{marker::PhantomData, ops::Range};

use glam::Affine3;

use super::{
    buffers::Buffers,
    triangles::{Lookup, Triangles},
};
use crate::{
    build::Layout,
    debug::summary,
    error::{Error, Flaw},
    math::{Aabb, Number, Triangle, float::Placement, scramble},
    node::{Grid, INDEX_LIMIT, LANES, Leaf, Link, MAX_LEAF},
    walk::{Hierarchy, Meter, StepCounter},
};

/// A mesh and its tree, borrowed for queries, whether built here or baked. It is cheap to copy and, unless
/// [metered](Self::metered), can be shared between threads.
#[derive(Clone, Copy)]
pub struct MeshView<'a, S: Number = f32, C = ()> {
    pub(crate) hierarchy: Hierarchy<'a>,
    pub(crate) triangles: Triangles<'a>,
    /// The mesh's triangles; spatial splits make the tree's positions more.
    pub(crate) len: usize,
    pub(crate) counter: C,
    scalar: PhantomData<S>,
}

impl<'a, S: Number> MeshView<'a, S> {
    #[inline(always)]
    pub(crate) const fn new(hierarchy: Hierarchy<'a>, triangles: Triangles<'a>, len: usize) -> Self {
        Self { hierarchy, triangles, len, counter: (), scalar: PhantomData }
    }
}

impl<S: Number> Default for MeshView<'_, S> {
    /// A mesh with no triangles.
    fn default() -> Self {
        Self::new(Hierarchy::EMPTY, Triangles::Indexed(&[], Buffers::EMPTY), 0)
    }
}

impl<C> MeshView<'_, f32, C> {
    /// [`Placement::new`], from the root's children.
    pub(crate) fn placed(&self, transform: &Affine3, min_seam: f32) -> Result<(Placement, Aabb), Error> {
        let (tree, root) = (&self.hierarchy, self.hierarchy.root_node().into_iter());
        let parts = root.flat_map(|root| (0..LANES).map(|lane| tree.grid.bounds(&root.bounds(lane))));
        Placement::new(transform, &tree.bounds().unwrap_or_default(), parts, min_seam)
    }
}

impl<'a, S: Number, C: StepCounter> MeshView<'a, S, C> {
    /// The number of triangles.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no triangles.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How the triangles are stored.
    pub fn layout(&self) -> Layout {
        match self.triangles {
            Triangles::Packed(..) => Layout::Fast,
            Triangles::Indexed(..) => Layout::Compact,
        }
    }

    /// The nodes, for figures and pictures.
    pub fn hierarchy(&self) -> Hierarchy<'a> {
        self.hierarchy
    }

    /// The numbers and corners of the triangles of a [`Content::Leaf`](crate::Content::Leaf) of this tree.
    pub fn leaf(&self, positions: Range<usize>) -> impl Iterator<Item = (u32, [S::Vector; 3])> {
        let leaf = Leaf { first: positions.start.min(INDEX_LIMIT), count: positions.len().min(MAX_LEAF) };
        let triangles = (0..leaf.count).filter_map(move |lane| self.triangles.try_get::<S>(leaf, lane));
        triangles.map(|(tag, corners)| (tag.triangle(), corners.map(Into::into)))
    }

    /// The triangle with this `number`; `None` past the last. It takes constant time, except in a loaded image of
    /// [`Layout::Fast`], which has no index of its triangles and is searched.
    pub fn triangle(&self, number: u32) -> Option<Triangle<S>> {
        let in_leaf = |leaf: Leaf| {
            let lane = (0..leaf.count)
                .find(|&lane| self.triangles.tag(leaf, lane).is_some_and(|tag| tag.triangle() == number))?;
            Some(self.triangles.get(leaf, lane)?.1)
        };
        let corners = match self.triangles {
            _ if number as usize >= self.len => None,
            Triangles::Indexed(_, mesh) | Triangles::Packed(_, Lookup::Mesh(mesh)) => {
                mesh.cast().corners(number)
            }
            #[cfg(feature = "alloc")]
            Triangles::Packed(_, Lookup::Leaves(leaves)) => in_leaf(leaves.get(number as usize)?.as_leaf()?),
            Triangles::Packed(_, Lookup::Scan) => {
                let mut found = None;
                self.for_each_leaf(|leaf| found = found.or_else(|| in_leaf(leaf)));
                found
            }
        };
        corners.map(|corners| Triangle::new(number, &corners))
    }

    /// Hands `visit` each triangle's number and corners, in no set order: the way to get a mesh back out of an
    /// image. A triangle that spatial splits put in several leaves comes once for each.
    pub fn for_each_triangle(&self, mut visit: impl FnMut(u32, [S::Vector; 3])) {
        self.for_each_leaf(|leaf| {
            self.leaf(leaf.positions()).for_each(|(number, corners)| visit(number, corners))
        });
    }

    pub(crate) fn for_each_leaf(&self, mut visit: impl FnMut(Leaf)) {
        self.hierarchy
            .for_each_node(|info| info.node.links.into_iter().filter_map(Link::as_leaf).for_each(&mut visit));
    }

    /// The bytes that queries need besides the caller's vertices and indices.
    pub fn bytes(&self) -> usize {
        let triangles = match self.triangles {
            Triangles::Packed(words, _) => size_of_val(words),
            Triangles::Indexed(tags, _) => size_of_val(tags),
        };
        size_of::<Grid>() + size_of_val(self.hierarchy.nodes) + triangles
    }

    /// The same view, with its queries counted or limited by `meter`.
    pub fn metered<'m>(&self, meter: &'m Meter) -> MeshView<'a, S, &'m Meter> {
        self.counted_by(meter)
    }

    #[inline(always)]
    pub(crate) fn counted_by<V: StepCounter>(&self, counter: V) -> MeshView<'a, S, V> {
        MeshView {
            hierarchy: self.hierarchy,
            triangles: self.triangles,
            len: self.len,
            counter,
            scalar: PhantomData,
        }
    }

    /// Checks that parents enclose their children, leaves enclose their triangles, each triangle appears once and
    /// the depth is within its bound. It takes linear time and no scratch.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        let mut sum = (0..self.len as u32).fold(0_u64, |sum, triangle| sum.wrapping_add(scramble(triangle)));
        let (mut next, mut any_split) = (0, false);
        self.hierarchy.validate::<S>(|leaf, bounds, grid| {
            if leaf.first != next {
                return Err(Flaw::ItemsDiffer);
            }
            next += leaf.count;
            for lane in 0..leaf.count {
                let (tag, corners) = self.triangles.try_get::<S>(leaf, lane).ok_or(Flaw::BadLink)?;
                if tag.triangle() as usize >= self.len {
                    return Err(Flaw::ItemsDiffer);
                }
                let in_range = corners.as_flattened().iter().all(|value| value.is_within_limit());
                let cells = grid.quantize_flushed(&Aabb::around(corners));
                if !in_range || !cells.is_bounded() || !(tag.is_split() || bounds.contains(&cells)) {
                    return Err(Flaw::ItemOutside);
                }
                any_split |= tag.is_split();
                sum = sum.wrapping_sub(scramble(tag.triangle()));
            }
            Ok(())
        })?;
        let each_once = if any_split { next >= self.len } else { next == self.len && sum == 0 };
        if each_once && next == self.triangles.len() { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }
}

summary!([S: Number, C: StepCounter] MeshView<'_, S, C>, self => len = self.len, layout = self.layout());
