//! Writing an image, in either byte order.

use super::{
    error::ImageError,
    format::{ByteOrder, ScalarKind},
    header::{HEADER_BYTES, Info},
    slots::{self, swap},
};
use crate::{
    error::Error,
    invariant::{Checked, Invariant},
    math::Number,
    mesh::{Buffers, MeshView, Triangles},
    node::{Grid, Node},
    storage::copy,
};

/// The length of `view`'s image.
pub fn bytes<S: Number>(view: &MeshView<'_, S>) -> usize {
    describe(view).bytes().try_into().unwrap_or(usize::MAX)
}

/// Writes `view`'s mesh and tree to the start of `output`, which may be at any address, and returns the length.
/// Equal input gives equal bytes, on any machine.
///
/// # Errors
/// [`Error::OutputTooShort`] below [`bytes`].
pub fn bake<S: Number>(view: &MeshView<'_, S>, order: ByteOrder, output: &mut [u8]) -> Result<usize, Error> {
    let needed = bytes(view);
    let image = output.get_mut(..needed).ok_or(Error::OutputTooShort { needed })?;
    write_sections(view, image).and_then(|()| finish(image, describe(view), order).ok()).assert();
    Ok(needed)
}

/// [`bake`] into a new vector.
#[cfg(feature = "alloc")]
pub fn to_vec<S: Number>(view: &MeshView<'_, S>, order: ByteOrder) -> alloc::vec::Vec<u8> {
    let mut image = alloc::vec![0; bytes(view)];
    bake(view, order, &mut image).ok().assert();
    image
}

/// Turns `image` into what [`bake`] would have written for `order`.
///
/// # Errors
/// As [`Info::read`], also if the length or the checksum is wrong.
pub fn set_byte_order(image: &mut [u8], order: ByteOrder) -> Result<(), ImageError> {
    finish(image, Info::read_sealed(image)?, order)
}

/// Writes the checksum of an image that was put together elsewhere, as on a GPU. [`load`](super::load) checks the rest.
///
/// # Errors
/// As [`Info::read`], also if the length is wrong.
pub fn seal(image: &mut [u8]) -> Result<(), ImageError> {
    Info::read_whole(image).map(|info| info.seal(image).assert())
}

/// The leaves' words, and the mesh if they need one.
fn parts<'a, S: Number>(view: &MeshView<'a, S>) -> (&'a [u32], Option<Buffers<'a, S>>) {
    match view.triangles {
        Triangles::Packed(words, _) => (words, None),
        Triangles::Indexed(tags, mesh) => (bytemuck::must_cast_slice(tags), Some(mesh.cast())),
    }
}

fn describe<S: Number>(view: &MeshView<'_, S>) -> Info {
    let (words, mesh) = parts(view);
    Info {
        byte_order: ByteOrder::NATIVE,
        scalar: ScalarKind::of::<S>(),
        layout: view.layout(),
        triangles: view.len as u32,
        root: view.hierarchy.root.0,
        slots: view.hierarchy.nodes.len() as u32,
        words: words.len() as u32,
        vertices: mesh.map_or(0, |mesh| mesh.vertices() as u32),
        has_origin: false,
    }
}

/// Writes all that follows the header, in the native order.
fn write_sections<S: Number>(view: &MeshView<'_, S>, image: &mut [u8]) -> Checked {
    let (info, (words, mesh)) = (describe(view), parts(view));
    let mut rest = image.get_mut(HEADER_BYTES..)?;
    let mut put = |bytes: &[u8]| rest.split_off_mut(..bytes.len()).map(|to| copy(bytes, to));
    put(bytemuck::must_cast_slice(core::slice::from_ref(view.hierarchy.grid)))?;
    put(bytemuck::must_cast_slice(view.hierarchy.nodes))?;
    put(bytemuck::must_cast_slice(words))?;
    if let Some(mesh) = mesh {
        for vertex in 0..info.vertices {
            put(bytemuck::must_cast_slice(mesh.vertex(vertex)?))?;
        }
        for triangle in 0..info.triangles {
            for index in mesh.vertex_indices(triangle)? {
                if info.has_short_indices() {
                    put(&(index as u16).to_ne_bytes())?;
                } else {
                    put(&index.to_ne_bytes())?;
                }
            }
        }
    }
    rest.fill(0);
    Some(())
}

/// Converts the sections from `info`'s order to `order`, and seals the image, whose length is right.
fn finish(image: &mut [u8], info: Info, order: ByteOrder) -> Result<(), ImageError> {
    let end = image.len() - info.origin_bytes();
    let mut rest = image.get_mut(HEADER_BYTES..end).asserted().unwrap_or_default();
    let mut section = |len| rest.split_off_mut(..len).asserted().unwrap_or_default();
    let (grid, nodes) = (section(size_of::<Grid>()), section(info.slots as usize * size_of::<Node>()));
    let words = section(info.words as usize * 4 + info.vertices as usize * 12);
    slots::convert(nodes.as_chunks_mut().0, &info, order)?;
    if info.byte_order != order {
        swap::<4>(grid);
        swap::<4>(words);
        if info.has_short_indices() { swap::<2>(rest) } else { swap::<4>(rest) }
    }
    Info { byte_order: order, ..info }.seal(image).assert();
    Ok(())
}
