//! SBVH: splits that clip triangles, after Stich, Friedrich and Dietrich, "Spatial Splits in Bounding Volume
//! Hierarchies" (2009).
//!
//! The record holds the finished references, then free room, then the ranges still to be split, the current one first.
//! That one grows downward into the room.

use core::ops::Range;

use super::{
    binned::cheapest,
    top_down::{DEEP, WAITING, split},
};
use crate::{
    build::{
        options::{BuildOptions, CellCorners, CornersOf},
        record::{BuildRecord, SplitDepth, UNSPLIT, below},
        reference::{Reference, intersection, partition, union},
    },
    config::out_of_line,
    invariant::{Checked, Invariant},
    node::GridBox,
};

const BINS: usize = 16;
/// A spatial split is tried only if the children of the object split overlap by more than `2^-OVERLAP_BITS` of the
/// tree's area: the paper's alpha.
const OVERLAP_BITS: u32 = 16;

/// A range that is still to be split. It starts where the one before it ends.
#[derive(Clone, Copy)]
struct Pending {
    end: u32,
    /// The references that it may add.
    budget: u32,
    /// The depth of the split before it, and of its own.
    before: SplitDepth,
    depth: SplitDepth,
}

pub(super) fn build(
    record: BuildRecord<'_>,
    len: usize,
    corners_of: CornersOf<'_>,
    options: &BuildOptions,
) -> Checked<usize> {
    let BuildRecord { references, depths, .. } = record;
    let room = references.len().checked_sub(len)?;
    for position in (0..len).rev() {
        *references.get_mut(position + room)? = *references.get(position)?;
    }
    let min_overlap = union(references.get(room..)?).area() >> OVERLAP_BITS;
    let mut waiting = heapless::Vec::<Pending, WAITING>::new();
    let mut part = Pending { end: references.len() as u32, budget: room as u32, before: 0, depth: 1 };
    let (mut done, mut start) = (0, room);
    loop {
        let end = part.end as usize;
        if end - start <= options.full_block() || waiting.is_full() || part.depth >= DEEP {
            for position in start..end {
                *references.get_mut(done)? = *references.get(position)?;
                *depths.get_mut(done)? = if position == start { part.before } else { UNSPLIT };
                done += 1;
            }
            let Some(next) = waiting.pop() else { return Some(done) };
            (start, part) = (end, Pending { budget: next.budget + part.budget, ..next });
            continue;
        }
        let mut middle = start + split(references.get_mut(start..end)?, part.depth, options);
        let boxes = [union(references.get(start..middle)?), union(references.get(middle..end)?)];
        let cost = |bounds: &GridBox, count: usize| bounds.area() * options.blocks(count as u32);
        let costs = [cost(&boxes[0], middle - start), cost(&boxes[1], end - middle)];
        let overlaps =
            boxes[0].overlaps(&boxes[1]) && intersection(&boxes[0], &boxes[1]).area() > min_overlap;
        if overlaps
            && part.budget > 0
            && let Some(spatial) =
                best_spatial_split(references.get(start..end)?, costs[0] + costs[1], corners_of, options)
            && let Some((added, first)) =
                out_of_line(|| spatial.apply(references, start..end, part.budget as usize, corners_of))
        {
            (middle, start, part.budget) = (start + first, start - added, part.budget - added as u32);
        }
        // The children share the budget by their costs. What the first leaves unused passes to the second.
        let share = costs[0].checked_div((costs[0] + costs[1]) / 256 + 1)? * u64::from(part.budget) / 256;
        let (share, depth) = (share as u32, below(part.depth, 1));
        waiting.push(Pending { budget: part.budget - share, before: part.depth, depth, ..part }).ok()?;
        part = Pending { end: middle as u32, budget: share, depth, ..part };
    }
}

struct SpatialSplit {
    axis: usize,
    code: i32,
}

/// The best spatial split, if one costs less than `min_cost`.
#[inline(never)]
fn best_spatial_split(
    references: &[Reference],
    mut min_cost: u64,
    corners_of: CornersOf<'_>,
    options: &BuildOptions,
) -> Option<SpatialSplit> {
    let (bounds, mut best) = (union(references), None);
    for axis in 0..3 {
        let low = i32::from(bounds.0[0][axis]);
        let width = bounds.side(axis).max(0) as u32 / BINS as u32 + 1;
        let bin_of = |code: i32| ((code - low) as u32 / width) as usize % BINS;
        let boundary = |bin: usize| low + bin as i32 * width as i32;
        let mut boxes = [GridBox::EMPTY; BINS];
        let mut enters = [0; BINS];
        let mut exits = [0; BINS];
        for reference in references {
            let [min, max] = ends(&reference.bounds, axis);
            let (first, last) = (bin_of(min), bin_of(min.max(max - 1)));
            enters[first] += 1;
            exits[last] += 1;
            if first == last {
                boxes[first] = boxes[first].union(&reference.bounds);
                continue;
            }
            let corners = corners_of(reference.item()).asserted()?;
            for (bin, bounds) in boxes.iter_mut().enumerate().take(last + 1).skip(first) {
                *bounds =
                    bounds.union(&clip(&corners, &reference.bounds, axis, boundary(bin), boundary(bin + 1)));
            }
        }
        let (cost, bin) = out_of_line(|| cheapest(&boxes, &enters, &exits, BINS, options));
        if cost < min_cost {
            (min_cost, best) = (cost, Some(SpatialSplit { axis, code: boundary(bin) }));
        }
    }
    best
}

impl SpatialSplit {
    /// Clips the references in `range` that straddle the plane, marks their items with the lowest bit, and puts the
    /// added halves before `range`. Gives their number and that of the whole references on the first side. `None`,
    /// with nothing moved, if they are over `budget` or a side would be empty.
    fn apply(
        &self,
        references: &mut [Reference],
        range: Range<usize>,
        budget: usize,
        corners_of: CornersOf<'_>,
    ) -> Option<(usize, usize)> {
        let starts_before = |reference: &Reference| ends(&reference.bounds, self.axis)[0] < self.code;
        let is_before = |reference: &Reference| {
            starts_before(reference) && ends(&reference.bounds, self.axis)[1] <= self.code
        };
        let (room, part) =
            references.get_mut(..range.end).asserted()?.split_at_mut_checked(range.start).asserted()?;
        let first = part.iter().filter(|reference| is_before(reference)).count();
        let added = part.iter().filter(|reference| starts_before(reference)).count() - first;
        if added > budget || first + added == 0 || first == part.len() {
            return None;
        }
        let room = room.get_mut(range.start.wrapping_sub(added)..).asserted()?;
        let first = partition(part, is_before);
        let rest = part.get_mut(first..).asserted()?;
        let added = partition(rest, starts_before);
        for (new, old) in room.iter_mut().zip(rest) {
            let (bounds, [min, max]) = (old.bounds, ends(&old.bounds, self.axis));
            let corners = corners_of(old.item()).asserted()?;
            *new = Reference::new(clip(&corners, &bounds, self.axis, min, self.code), old.item() | 1);
            *old = Reference::new(clip(&corners, &bounds, self.axis, self.code, max), old.item() | 1);
        }
        Some((added, first))
    }
}

fn ends(bounds: &GridBox, axis: usize) -> [i32; 2] {
    [bounds.0[0][axis % 4].into(), -i32::from(bounds.0[1][axis % 4])]
}

/// A box around all of the triangle that is within `bounds`, and from `low` to `high` along `axis`.
///
/// Each point of the triangle is at most a cell above a point of the rounded one, so that is clipped from a cell
/// lower and grown a cell upward. One more cell each way covers the division.
fn clip(corners: &CellCorners, bounds: &GridBox, axis: usize, low: i32, high: i32) -> GridBox {
    let axis = axis % 3;
    let (mut min, mut max) = ([i32::from(i16::MAX); 3], [-i32::from(i16::MAX); 3]);
    let mut include = |point: [i32; 3]| {
        for axis in 0..3 {
            (min[axis], max[axis]) = (min[axis].min(point[axis] - 1), max[axis].max(point[axis] + 2));
        }
    };
    for (at, a) in corners.iter().enumerate() {
        let b = &corners[(at + 1) % 3];
        if (low - 1..=high).contains(&a[axis]) {
            include(*a);
        }
        for spatial in [low - 1, high] {
            if (a[axis] < spatial) != (b[axis] < spatial) {
                let (part, whole) = (spatial.abs_diff(a[axis]), b[axis].abs_diff(a[axis]).max(1));
                let along = |axis: usize| {
                    let step = (a[axis].abs_diff(b[axis]) * part / whole) as i32;
                    if a[axis] < b[axis] { a[axis] + step } else { a[axis] - step }
                };
                include([along(0), along(1), along(2)]);
            }
        }
    }
    (min[axis], max[axis]) = (low, high);
    // Clamped to `bounds` at both ends, so that the box is valid even where the triangle misses the slab.
    let mut clipped = *bounds;
    for axis in 0..3 {
        let [floor, ceiling] = ends(bounds, axis);
        let start = min[axis].max(floor).min(ceiling);
        (clipped.0[0][axis], clipped.0[1][axis]) = (start as i16, -max[axis].min(ceiling).max(start) as i16);
    }
    clipped
}
