//! Splits that cut triangles, after Stich, Friedrich and Dietrich, "Spatial Splits in Bounding Volume
//! Hierarchies" (2009).
//!
//! The run holds the finished references, then the free room, then the parts still to be split, the current one
//! first. That one grows downward into the room.

use core::ops::Range;

use super::{
    binned::cheapest,
    top_down::{DEEP, WAITING, split},
};
use crate::{
    build::{
        options::BuildOptions,
        reference::{Reference, common, partition, union},
        run::{Gap, Run, UNSPLIT, below},
    },
    config::out_of_line,
    node::GridBox,
};

const BINS: usize = 16;
/// Cutting is tried only where the halves of a plain split share at least the tree's area over two to this power.
const OVERLAP_BITS: u32 = 16;

/// A triangle's corners, each rounded down to its cell.
type Corners = [[i32; 3]; 3];
/// The corners of a reference's item. A reference that is cut has the lowest bit of its item set.
pub(crate) type Outline<'a> = &'a dyn Fn(u32) -> Option<Corners>;

#[derive(Clone, Copy)]
struct Part {
    end: u32,
    /// The references that it may add.
    budget: u32,
    before: Gap,
    depth: Gap,
}

pub(super) fn grow(run: Run<'_>, len: usize, outline: Outline<'_>, options: &BuildOptions) -> Option<usize> {
    let Run { references, gaps, .. } = run;
    let room = references.len().checked_sub(len)?;
    for position in (0..len).rev() {
        *references.get_mut(position + room)? = *references.get(position)?;
    }
    let least_overlap = union(references.get(room..)?).area() >> OVERLAP_BITS;
    let mut waiting = heapless::Vec::<Part, WAITING>::new();
    let mut part = Part { end: references.len() as u32, budget: room as u32, before: 0, depth: 1 };
    let (mut done, mut start) = (0, room);
    loop {
        let end = part.end as usize;
        if end - start <= options.full_block() || waiting.is_full() || part.depth >= DEEP {
            for position in start..end {
                *references.get_mut(done)? = *references.get(position)?;
                *gaps.get_mut(done)? = if position == start { part.before } else { UNSPLIT };
                done += 1;
            }
            let Some(next) = waiting.pop() else { return Some(done) };
            (start, part) = (end, Part { budget: next.budget + part.budget, ..next });
            continue;
        }
        let mut middle = start + split(references.get_mut(start..end)?, part.depth, options);
        let boxes = [union(references.get(start..middle)?), union(references.get(middle..end)?)];
        let cost = |bounds: &GridBox, count: usize| bounds.area() * options.blocks(count as u32);
        let costs = [cost(&boxes[0], middle - start), cost(&boxes[1], end - middle)];
        let overlaps = boxes[0].overlaps(&boxes[1]) && common(&boxes[0], &boxes[1]).area() > least_overlap;
        if overlaps
            && part.budget > 0
            && let Some(plane) =
                best_plane(references.get(start..end)?, costs[0] + costs[1], outline, options)
            && let Some((added, first)) =
                out_of_line(|| plane.cut(references, start..end, part.budget as usize, outline))
        {
            (middle, start, part.budget) = (start + first, start - added, part.budget - added as u32);
        }
        // What the first part leaves of its share passes to the second.
        let share = costs[0].checked_div((costs[0] + costs[1]) / 256 + 1)? * u64::from(part.budget) / 256;
        let depth = below(part.depth, 1);
        waiting.push(Part { budget: part.budget - share as u32, before: part.depth, depth, ..part }).ok()?;
        part = Part { end: middle as u32, budget: share as u32, depth, ..part };
    }
}

struct Plane {
    axis: usize,
    code: i32,
}

/// The best plane to cut along, if it costs less than `least`.
#[inline(never)]
fn best_plane(
    references: &[Reference],
    mut least: u64,
    outline: Outline<'_>,
    options: &BuildOptions,
) -> Option<Plane> {
    let (bounds, mut best) = (union(references), None);
    for axis in 0..3 {
        let low = i32::from(bounds.0[0][axis]);
        let width = bounds.side(axis).max(0) as u32 / BINS as u32 + 1;
        let bin_of = |code: i32| ((code - low) as u32 / width) as usize % BINS;
        let line = |bin: usize| low + bin as i32 * width as i32;
        let mut boxes = [GridBox::EMPTY; BINS];
        let mut enters = [0; BINS];
        let mut leaves = [0; BINS];
        for reference in references {
            let [min, max] = ends(&reference.bounds, axis);
            let (first, last) = (bin_of(min), bin_of(min.max(max - 1)));
            enters[first] += 1;
            leaves[last] += 1;
            if first == last {
                boxes[first] = boxes[first].union(&reference.bounds);
                continue;
            }
            let corners = outline(reference.item())?;
            for (bin, bounds) in boxes.iter_mut().enumerate().take(last + 1).skip(first) {
                *bounds = bounds.union(&clip(&corners, &reference.bounds, axis, line(bin), line(bin + 1)));
            }
        }
        let (cost, bin) = out_of_line(|| cheapest(&boxes, &enters, &leaves, BINS, options));
        if cost < least {
            (least, best) = (cost, Some(Plane { axis, code: line(bin) }));
        }
    }
    best
}

impl Plane {
    /// Cuts the references in `range`, putting the new ones before it. Gives their number and that of the old
    /// ones on the first side, or `None`, with nothing moved, if they are over `budget` or a side would be empty.
    fn cut(
        &self,
        references: &mut [Reference],
        range: Range<usize>,
        budget: usize,
        outline: Outline<'_>,
    ) -> Option<(usize, usize)> {
        let starts_before = |reference: &Reference| ends(&reference.bounds, self.axis)[0] < self.code;
        let is_before = |reference: &Reference| {
            starts_before(reference) && ends(&reference.bounds, self.axis)[1] <= self.code
        };
        let (room, part) = references.get_mut(..range.end)?.split_at_mut_checked(range.start)?;
        let first = part.iter().filter(|reference| is_before(reference)).count();
        let added = part.iter().filter(|reference| starts_before(reference)).count() - first;
        if added > budget || first + added == 0 || first == part.len() {
            return None;
        }
        let room = room.get_mut(range.start.checked_sub(added)?..)?;
        partition(part, is_before);
        let rest = part.get_mut(first..)?;
        partition(rest, starts_before);
        for (new, old) in room.iter_mut().zip(rest) {
            let (bounds, corners, [min, max]) =
                (old.bounds, outline(old.item())?, ends(&old.bounds, self.axis));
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
fn clip(corners: &Corners, bounds: &GridBox, axis: usize, low: i32, high: i32) -> GridBox {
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
        for plane in [low - 1, high] {
            if (a[axis] < plane) != (b[axis] < plane) {
                let (part, whole) = (plane.abs_diff(a[axis]), b[axis].abs_diff(a[axis]).max(1));
                let along = |axis: usize| {
                    let step = (a[axis].abs_diff(b[axis]) * part / whole) as i32;
                    if a[axis] < b[axis] { a[axis] + step } else { a[axis] - step }
                };
                include([along(0), along(1), along(2)]);
            }
        }
    }
    (min[axis], max[axis]) = (low, high);
    // Held inside `bounds` from both sides, so that it is a valid box even where the triangle misses the slab.
    let mut clipped = *bounds;
    for axis in 0..3 {
        let [least, greatest] = ends(bounds, axis);
        let start = min[axis].max(least).min(greatest);
        (clipped.0[0][axis], clipped.0[1][axis]) = (start as i16, -max[axis].min(greatest).max(start) as i16);
    }
    clipped
}
