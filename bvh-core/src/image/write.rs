//! Writing an image, in either byte order.

use super::{
    error::ImageError,
    header::{ByteOrder, HEADER_BYTES, Info, ScalarKind},
    slots::{self, swap},
};
use crate::{
    error::Error,
    math::Number,
    mesh::{Buffers, MeshView, Triangles},
    node::{Grid, Node},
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
    let written = output.get_mut(..needed).and_then(|image| {
        write_sections(view, image)?;
        finish(image, describe(view), order)
    });
    written.map(|()| needed).ok_or(Error::OutputTooShort { needed })
}

/// [`bake`] into a new vector.
#[cfg(feature = "alloc")]
pub fn to_vec<S: Number>(view: &MeshView<'_, S>, order: ByteOrder) -> alloc::vec::Vec<u8> {
    let mut image = alloc::vec![0; bytes(view)];
    let len = bake(view, order, &mut image).unwrap_or(0);
    image.truncate(len);
    image
}

/// Turns `image` into what [`bake`] would have written for `order`.
///
/// # Errors
/// As [`Info::read`], also if the length or the checksum is wrong.
pub fn set_byte_order(image: &mut [u8], order: ByteOrder) -> Result<(), ImageError> {
    finish(image, Info::read_sealed(image)?, order).ok_or(ImageError::Corrupt)
}

/// Writes the checksum of an image that was put together elsewhere, as on a GPU. [`load`](super::load) checks the rest.
///
/// # Errors
/// As [`Info::read`], also if the length is wrong.
pub fn seal(image: &mut [u8]) -> Result<(), ImageError> {
    let info = Info::read(image)?;
    if image.len() as u64 != info.bytes() {
        return Err(ImageError::Length { expected: info.bytes() });
    }
    info.seal(image).ok_or(ImageError::Corrupt)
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
fn write_sections<S: Number>(view: &MeshView<'_, S>, image: &mut [u8]) -> Option<()> {
    let (info, (words, mesh)) = (describe(view), parts(view));
    let mut rest = image.get_mut(HEADER_BYTES..)?;
    let mut put = |bytes: &[u8]| {
        rest.split_off_mut(..bytes.len())?.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        Some(())
    };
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

/// Brings the sections from `info`'s order to `order`, and seals the image.
fn finish(image: &mut [u8], info: Info, order: ByteOrder) -> Option<()> {
    let end = image.len().checked_sub(info.origin_bytes())?;
    let mut rest = image.get_mut(HEADER_BYTES..end)?;
    let grid = rest.split_off_mut(..size_of::<Grid>())?;
    let nodes = rest.split_off_mut(..info.slots as usize * size_of::<Node>())?;
    let words = rest.split_off_mut(..info.words as usize * 4 + info.vertices as usize * 12)?;
    slots::convert(nodes.as_chunks_mut().0, &info, order)?;
    if info.byte_order != order {
        swap::<4>(grid);
        swap::<4>(words);
        if info.has_short_indices() { swap::<2>(rest) } else { swap::<4>(rest) }
    }
    Info { byte_order: order, ..info }.seal(image)
}
