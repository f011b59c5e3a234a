//! Checking an image, and borrowing its parts.

use super::{
    error::ImageError,
    format::{ByteOrder, ScalarKind},
    header::{HEADER_BYTES, Info},
};
use crate::{
    build::Layout,
    math::Number,
    mesh::{Buffers, Lookup, MeshView, Triangles},
    node::Link,
    storage::take,
    walk::Hierarchy,
};

/// Checks `image` and returns a view that queries it in place. It takes linear time and no scratch, and whatever
/// it accepts is safe to query.
///
/// # Errors
/// The first [`ImageError`] found.
pub fn load<S: Number>(image: &[u8]) -> Result<MeshView<'_, S>, ImageError> {
    let info = Info::read_sealed(image)?;
    if info.byte_order != ByteOrder::NATIVE {
        return Err(ImageError::ByteOrder(info.byte_order));
    }
    if info.scalar != ScalarKind::of::<S>() {
        return Err(ImageError::Scalar(info.scalar));
    }
    if !image.as_ptr().cast::<u32>().is_aligned() {
        return Err(ImageError::Misaligned);
    }
    let view = borrow(image, &info, || u32::MAX).ok_or(ImageError::Corrupt)?;
    if let Triangles::Indexed(_, mesh) = view.triangles
        && !mesh.cast::<S>().coordinates.iter().all(|value| value.is_within_limit())
    {
        return Err(ImageError::Corrupt);
    }
    view.validate().map_err(ImageError::Tree)?;
    Ok(view)
}

/// The parts of an image; `None` if they do not fit its header. It takes constant time if `max_index`, an upper bound
/// on the indices, is in range.
#[inline(always)]
pub(crate) fn borrow<'a, S: Number>(
    image: &'a [u8],
    info: &Info,
    max_index: impl FnOnce() -> u32,
) -> Option<MeshView<'a, S>> {
    let rest = &mut image.get(HEADER_BYTES..)?;
    let grid = take(rest, 1)?.first()?;
    let hierarchy = Hierarchy { grid, nodes: take(rest, info.slots as usize)?, root: Link(info.root) };
    let words = take::<u32>(rest, info.words as usize)?;
    let coordinates = take::<[S; 3]>(rest, info.vertices as usize)?.as_flattened();
    let triangles = match info.layout {
        Layout::Fast if coordinates.is_empty() => Triangles::Packed(words, Lookup::Scan),
        Layout::Fast => return None,
        Layout::Compact => {
            let mesh = if info.has_short_indices() {
                Buffers::new((coordinates, 3), (take::<u16>(rest, info.indices() as usize)?, 3), max_index)
            } else {
                Buffers::new((coordinates, 3), (take::<u32>(rest, info.indices() as usize)?, 3), max_index)
            };
            Triangles::Indexed(bytemuck::must_cast_slice(words), mesh.ok()?.cast())
        }
    };
    // Validation takes a step for each triangle, so a header may not claim more than the image holds.
    let len = info.triangles as usize;
    (len <= triangles.len()).then_some(MeshView::new(hierarchy, triangles, len))
}
