//! The node: four children's boxes and links in one cache line.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i16x8, i32x4, mask16x8, prelude::*, u64x2};

use super::{
    grid::{Grid, GridBox},
    link::Link,
};
use crate::{
    config::HAS_SIMD,
    simd::{Baseline, baseline, each},
};

/// The most children of a node. Each has one *lane* of its vectors.
pub(crate) const LANES: usize = 4;

/// An unused lane has [`GridBox::EMPTY`] and [`Link::EMPTY`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// For each axis: the four minima, then the four maxima negated.
    pub(crate) rows: [[[i16; LANES]; 2]; 3],
    pub(crate) links: [Link; LANES],
}

impl Node {
    pub(crate) const EMPTY: Self = Self { rows: [[[i16::MAX; LANES]; 2]; 3], links: [Link::EMPTY; LANES] };

    #[inline(always)]
    pub(crate) fn bounds(&self, lane: usize) -> GridBox {
        let code = |axis: usize, half: usize| self.rows[axis][half][lane % LANES];
        GridBox([[code(0, 0), code(1, 0), code(2, 0), 0], [code(0, 1), code(1, 1), code(2, 1), 0]])
    }

    #[inline(always)]
    pub(crate) fn set_bounds(&mut self, lane: usize, bounds: &GridBox) {
        if HAS_SIMD {
            // Whole rows are stored, because loading a row after storing part of it stalls store forwarding.
            let is_lane = lane_mask(lane);
            let new = splat_rows(bounds);
            self.rows = each!(axis in [0, 1, 2] => bytemuck::must_cast(is_lane.select(new[axis], self.row(axis)).to_array()));
            return;
        }
        for (axis, row) in self.rows.iter_mut().enumerate() {
            row[0][lane % LANES] = bounds.0[0][axis];
            row[1][lane % LANES] = bounds.0[1][axis];
        }
    }

    /// Makes a lane's box hold `bounds` too. Gives whether it had to grow.
    #[inline(always)]
    pub(crate) fn grow(&mut self, lane: usize, bounds: &GridBox) -> bool {
        if !HAS_SIMD {
            let mut has_grown = false;
            for (axis, row) in self.rows.iter_mut().enumerate() {
                for (codes, new) in row.iter_mut().zip([bounds.0[0][axis], bounds.0[1][axis]]) {
                    if new < codes[lane % LANES] {
                        (codes[lane % LANES], has_grown) = (new, true);
                    }
                }
            }
            return has_grown;
        }
        let (is_lane, new) = (lane_mask(lane), splat_rows(bounds));
        let [x, y, z] = each!(axis in [0, 1, 2] => is_lane & self.row(axis).simd_gt(new[axis]));
        self.rows = each!((axis, grows) in [(0, x), (1, y), (2, z)] => {
            bytemuck::must_cast(grows.select(new[axis], self.row(axis)).to_array())
        });
        (x | y | z).any_true()
    }

    #[inline(always)]
    fn row(&self, axis: usize) -> i16x8<Baseline> {
        i16x8::load_array(baseline(), bytemuck::must_cast(self.rows[axis]))
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, lane: usize, bounds: &GridBox, link: Link) {
        self.set_bounds(lane, bounds);
        self.links[lane % LANES] = link;
    }

    /// The box around all four children.
    #[inline(always)]
    pub(crate) fn union(&self) -> GridBox {
        let simd = baseline();
        if HAS_SIMD {
            let [x, y, z] = each!(axis in [0, 1, 2] => self.row(axis));
            // Twice interleaved, each lane's minima lie together, and so do its negated maxima.
            let ((min_xy, max_xy), (min_z, max_z)) = (x.interleave(y), z.interleave(i16x8::splat(simd, 0)));
            let [min, max] = each!((xy, z) in [(min_xy, min_z), (max_xy, max_z)] => {
                let (low, high) = xy.bitcast::<i32x4<_>>().interleave(z.bitcast::<i32x4<_>>());
                low.bitcast::<i16x8<_>>().min(high.bitcast::<i16x8<_>>()).bitcast::<u64x2<_>>()
            });
            let (low, high) = min.interleave(max);
            return GridBox::from_vector(low.bitcast::<i16x8<_>>().min(high.bitcast::<i16x8<_>>()));
        }
        self.union_by_row()
    }

    #[inline(never)]
    fn union_by_row(&self) -> GridBox {
        let min = |axis: usize, half: usize| {
            let [a, b, c, d] = self.rows[axis][half];
            a.min(b).min(c.min(d))
        };
        GridBox([[min(0, 0), min(1, 0), min(2, 0), 0], [min(0, 1), min(1, 1), min(2, 1), 0]])
    }
}

/// One lane of each half of a row.
#[inline(always)]
fn lane_mask(lane: usize) -> mask16x8<Baseline> {
    i16x8::load_array(baseline(), [0, 1, 2, 3, 0, 1, 2, 3]).simd_eq((lane % LANES) as i16)
}

/// The rows of a node that has `bounds` in every lane.
#[inline(always)]
fn splat_rows(bounds: &GridBox) -> [i16x8<Baseline>; 3] {
    let bounds = bounds.to_vector(baseline());
    let (min, max) = bounds.interleave(bounds);
    let (xy, z) = min.bitcast::<i32x4<_>>().interleave(max.bitcast::<i32x4<_>>());
    each!(row in [xy.zip_low(xy), xy.zip_high(xy), z.zip_low(z)] => row.bitcast())
}

/// A subtree on a finer grid of its own, stored in a node's slot. In a mesh, the grid holds every item below it whole.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Subgrid {
    pub(crate) grid: Grid,
    /// Always a node.
    pub(crate) root: Link,
    /// For the tree's owner; queries never read it. The last four words stay zero, so that as a node it has no links.
    pub(crate) owner_data: [u32; 7],
}

impl Subgrid {
    /// The slot for a subgrid with no root yet.
    #[inline(always)]
    pub(crate) fn slot(grid: Grid, [a, b, c]: [u32; 3]) -> Node {
        bytemuck::must_cast(Self { grid, root: Link::EMPTY, owner_data: [a, b, c, 0, 0, 0, 0] })
    }

    #[inline(always)]
    pub(crate) fn in_slot_mut(slot: &mut Node) -> &mut Self {
        bytemuck::must_cast_mut(slot)
    }

    #[inline(always)]
    pub(crate) fn in_slot(slot: &Node) -> &Self {
        bytemuck::must_cast_ref(slot)
    }
}
