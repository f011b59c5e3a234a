//! Boxes in, overlapping pairs out, with no state.

use bvh_core::{
    Aabb, Error, Scalar,
    storage::{ALIGN, aligned, take_mut},
};

use crate::{
    arena::MAX_BODIES,
    bounds::Bounds,
    index::{self, Index, Meeting, Point, Sink, packed_clusters},
};

/// The scratch that [`find_pairs`] and [`find_pairs_between`] need for so many `boxes` in all.
pub const fn scratch_bytes(boxes: usize) -> usize {
    let boxes = if boxes < MAX_BODIES { boxes } else { MAX_BODIES };
    index::bytes(clusters(boxes), boxes) + boxes * size_of::<Point>() + ALIGN
}

/// Enough for two sets, however the boxes are shared between them.
const fn clusters(boxes: usize) -> usize {
    packed_clusters(boxes) + 1
}

/// Hands `visit` the positions of each two `boxes` that overlap, once, the lower first.
///
/// # Errors
/// [`Error::InvalidBox`], [`Error::ScratchTooSmall`], or [`Error::Full`] beyond [`MAX_BODIES`].
pub fn find_pairs<S: Scalar>(
    boxes: &[Aabb<S>],
    scratch: &mut [u8],
    mut visit: impl FnMut([u32; 2]),
) -> Result<(), Error> {
    find(&[boxes], scratch, &mut |pairs| {
        pairs.iter().for_each(|&[a, b]| visit([a.min(b), a.max(b)]));
    })
}

/// Hands `visit` the positions of each box of `first` and each of `second` that overlap.
///
/// # Errors
/// As [`find_pairs`]. An invalid box is named by its position in its own set.
pub fn find_pairs_between<S: Scalar>(
    first: &[Aabb<S>],
    second: &[Aabb<S>],
    scratch: &mut [u8],
    mut visit: impl FnMut([u32; 2]),
) -> Result<(), Error> {
    find(&[first, second], scratch, &mut |pairs| {
        pairs.iter().for_each(|&[a, b]| visit([a, b]));
    })
}

/// The first set searches the last.
fn find<S: Scalar>(sets: &[&[Aabb<S>]], scratch: &mut [u8], sink: Sink<'_>) -> Result<(), Error> {
    let count = sets.iter().map(|set| set.len()).sum();
    if count > MAX_BODIES {
        return Err(Error::Full { capacity: MAX_BODIES });
    }
    let invalid = |set: &&[Aabb<S>]| set.iter().position(|bounds| !bounds.is_valid());
    if let Some(item) = sets.iter().find_map(invalid) {
        return Err(Error::InvalidBox { item: item as u32 });
    }
    let needed = scratch_bytes(count);
    let scratch = scratch.get_mut(..needed).ok_or(Error::ScratchTooSmall { needed })?;
    search(sets, count, aligned(scratch), sink);
    Ok(())
}

fn search<S: Scalar>(
    sets: &[&[Aabb<S>]],
    count: usize,
    mut scratch: &mut [u8],
    sink: Sink<'_>,
) -> Option<()> {
    let mut index = Index::<S>::cut(&mut scratch, clusters(count), count)?;
    index.reset();
    let (points, mut packed) = (take_mut::<Point>(&mut scratch, count)?, 0);
    for (number, set) in sets.iter().enumerate() {
        for (item, (point, bounds)) in points.iter_mut().zip(*set).enumerate() {
            *point = Point::new(item, &Bounds::of(bounds));
        }
        let first = packed;
        packed = index.pack(points.get_mut(..set.len())?, first)?;
        index.fill(first..packed, |item| Some((Bounds::of(set.get(item)?), number == 0)))?;
    }
    index.build_tree(packed)?;
    index.search(if sets.len() == 1 { Meeting::All } else { Meeting::Unmarked }, sink);
    Some(())
}
