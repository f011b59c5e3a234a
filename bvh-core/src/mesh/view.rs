//! A mesh and its tree, ready for queries.

use core::ops::{ControlFlow, Range};

use super::triangles::Triangles;
use crate::{
    build::Layout,
    error::Flaw,
    geometry::{Aabb, Corners},
    grid::Grid,
    kernel::Probe,
    node::{INDEX_LIMIT, Leaf, MAX_LEAF},
    number::Number,
    walk::{Hierarchy, Meter, Watch},
};

/// A mesh and its tree, borrowed for queries, whether built here or baked. It is cheap to copy and, unless
/// [metered](Self::metered), can be shared between threads.
#[derive(Clone, Copy)]
pub struct MeshView<'a, S: Number = f32, W = ()> {
    pub(crate) hierarchy: Hierarchy<'a>,
    pub(crate) triangles: Triangles<'a, S>,
    /// The mesh's triangles; spatial splits make the tree's positions more.
    pub(crate) len: usize,
    pub(crate) watch: W,
}

impl<'a, S: Number, W: Watch> MeshView<'a, S, W> {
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
            Triangles::Packed(_) => Layout::Fast,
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
        let triangles = (0..leaf.count).filter_map(move |lane| self.triangles.get(leaf, lane));
        triangles.map(|(tag, corners)| (tag.triangle(), corners.map(Into::into)))
    }

    /// The bytes that queries need besides the caller's vertices and indices.
    pub fn bytes(&self) -> usize {
        let triangles = match self.triangles {
            Triangles::Packed(words) => size_of_val(words),
            Triangles::Indexed(tags, _) => size_of_val(tags),
        };
        size_of::<Grid>() + size_of_val(self.hierarchy.nodes) + triangles
    }

    /// The same view, with its queries counted or limited by `meter`.
    pub fn metered<'m>(&self, meter: &'m Meter) -> MeshView<'a, S, &'m Meter> {
        self.watched(meter)
    }

    #[inline(always)]
    pub(crate) fn watched<V: Watch>(&self, watch: V) -> MeshView<'a, S, V> {
        MeshView { hierarchy: self.hierarchy, triangles: self.triangles, len: self.len, watch }
    }

    /// Checks that parents enclose their children, leaves enclose their triangles, each triangle appears once and
    /// the depth is within its bound. It takes linear time and no scratch.
    ///
    /// # Errors
    /// The first [`Flaw`] found.
    pub fn validate(&self) -> Result<(), Flaw> {
        // With no scratch to tick numbers off in, their scrambled sum must equal that of 0..len.
        let scrambled = |triangle: u32| {
            let spread = (u64::from(triangle) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (spread ^ spread >> 29).wrapping_mul(spread | 1)
        };
        let mut sum = (0..self.len as u32).fold(0_u64, |sum, triangle| sum.wrapping_add(scrambled(triangle)));
        let (mut next, mut any_split) = (0, false);
        self.hierarchy.validate::<S>(|leaf, bounds, grid| {
            if leaf.first != next {
                return Err(Flaw::ItemsDiffer);
            }
            next += leaf.count;
            for lane in 0..leaf.count {
                let (tag, corners) = self.triangles.get(leaf, lane).ok_or(Flaw::BadLink)?;
                if tag.triangle() as usize >= self.len {
                    return Err(Flaw::ItemsDiffer);
                }
                let in_range = corners.as_flattened().iter().all(|value| value.is_within_limit());
                let cells = grid.quantize_flushed(&Aabb::around(corners));
                if !in_range || !cells.is_bounded() || !(tag.is_split() || bounds.contains(&cells)) {
                    return Err(Flaw::ItemOutside);
                }
                any_split |= tag.is_split();
                sum = sum.wrapping_sub(scrambled(tag.triangle()));
            }
            Ok(())
        })?;
        let each_once = if any_split { next >= self.len } else { next == self.len && sum == 0 };
        if each_once && next == self.triangles.len() { Ok(()) } else { Err(Flaw::ItemsDiffer) }
    }

    /// Hands `visit` the triangles of each leaf that `probe` wants, with the leaf's key. One that spatial splits
    /// put in several leaves may come more than once, which suits queries for the best or any triangle.
    #[inline(always)]
    pub(crate) fn search<P: Probe, B>(
        &self,
        probe: &mut P,
        mut visit: impl FnMut(&mut P, u32, &Corners<S>) -> ControlFlow<B>,
    ) -> Option<B> {
        self.hierarchy.walk(
            probe,
            self.watch,
            #[inline(always)]
            |probe, leaf, _| {
                for lane in 0..leaf.count {
                    if let Some((tag, corners)) = self.triangles.get(leaf, lane) {
                        visit(probe, tag.triangle(), &corners)?;
                    }
                }
                ControlFlow::Continue(())
            },
        )
    }
}
