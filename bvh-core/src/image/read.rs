//! Checking an image, and borrowing its parts.

use super::{
    error::ImageError,
    header::{ByteOrder, HEADER_BYTES, Info, ScalarKind},
};
use crate::{
    build::Layout,
    math::Number,
    mesh::{Buffers, MeshView, Triangles},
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
    let view = borrow(image, &info).ok_or(ImageError::Corrupt)?;
    view.validate().map_err(ImageError::Tree)?;
    Ok(view)
}

fn borrow<'a, S: Number>(image: &'a [u8], info: &Info) -> Option<MeshView<'a, S>> {
    let rest = &mut image.get(HEADER_BYTES..)?;
    let grid = take(rest, 1)?.first()?;
    let hierarchy = Hierarchy { grid, nodes: take(rest, info.slots as usize)?, root: Link(info.root) };
    let words = take::<u32>(rest, info.words as usize)?;
    let coordinates = take::<[S; 3]>(rest, info.vertices as usize)?.as_flattened();
    let triangles = match info.layout {
        Layout::Fast if coordinates.is_empty() => Triangles::Packed(words),
        Layout::Fast => return None,
        Layout::Compact => {
            coordinates.iter().all(|value| value.is_within_limit()).then_some(())?;
            let mesh = if info.has_short_indices() {
                Buffers::new((coordinates, 3), (take::<u16>(rest, info.indices() as usize)?, 3), || u32::MAX)
            } else {
                Buffers::new((coordinates, 3), (take::<u32>(rest, info.indices() as usize)?, 3), || u32::MAX)
            };
            Triangles::Indexed(bytemuck::must_cast_slice(words), mesh.ok()?.cast())
        }
    };
    // Validation takes a step for each triangle, so their number must be backed by bytes.
    let len = info.triangles as usize;
    (len <= triangles.len()).then_some(MeshView::new(hierarchy, triangles, len))
}
