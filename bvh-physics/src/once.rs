//! Boxes in, overlapping pairs out, with no state.

use bvh_core::{
    Aabb, Error, Scalar,
    simd_aabb::SimdAabb,
    storage::{ALIGN, aligned, take_mut},
};

use crate::{
    arena::MAX_BODIES,
    events::erased,
    index::{self, Centroid, Index, Partners, Sink, packed_clusters},
    invariant::{Checked, assert_done},
};

/// The scratch that [`find_pairs`] and [`find_pairs_between`] need for so many `boxes` in all.
pub const fn scratch_bytes(boxes: usize) -> usize {
    let boxes = if boxes < MAX_BODIES { boxes } else { MAX_BODIES };
    index::bytes(clusters(boxes), boxes) + boxes * size_of::<Centroid>() + ALIGN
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
    visit: impl FnMut([u32; 2]),
) -> Result<(), Error> {
    find_within(boxes, scratch, erased!(visit))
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
    find(&[first, second], scratch, &mut |pairs| pairs.iter().for_each(|&pair| visit(pair)))
}

#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline(always))]
fn find_within<S: Scalar>(
    boxes: &[Aabb<S>],
    scratch: &mut [u8],
    mut visit: impl FnMut([u32; 2]),
) -> Result<(), Error> {
    find(&[boxes], scratch, &mut |pairs| pairs.iter().for_each(|&[a, b]| visit([a.min(b), a.max(b)])))
}

/// The boxes of the first set search among those of the last.
#[cfg_attr(precompiled, inline(never))]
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
    assert_done(search(sets, count, aligned(scratch), sink));
    Ok(())
}

fn search<S: Scalar>(sets: &[&[Aabb<S>]], count: usize, mut scratch: &mut [u8], sink: Sink<'_>) -> Checked {
    let mut index = Index::<S>::from_bytes(&mut scratch, clusters(count), count)?;
    index.reset();
    let (centroids, mut packed) = (take_mut::<Centroid>(&mut scratch, count)?, 0);
    for (number, set) in sets.iter().enumerate() {
        for (item, (centroid, bounds)) in centroids.iter_mut().zip(*set).enumerate() {
            *centroid = Centroid::new(item, &SimdAabb::new(bounds));
        }
        let first = packed;
        packed = index.pack(centroids.get_mut(..set.len())?, first)?;
        let _swollen =
            index.fill(first..packed, |item| Some((SimdAabb::new(set.get(item)?), number == 0)))?;
    }
    index.build_tree(packed)?;
    let _cost = index.search(if sets.len() == 1 { Partners::All } else { Partners::Unmarked }, sink);
    Some(())
}
