//! An image's first 32 bytes, and the checksum over all of it.

use super::{
    error::ImageError,
    format::{ByteOrder, MAGIC, ScalarKind, VERSION},
};
use crate::{
    build::Layout,
    invariant::Checked,
    math::mix,
    node::{Grid, Node},
};

/// The version of an image with no origin.
const FIRST_VERSION: u8 = 1;

pub(super) const HEADER_BYTES: usize = 32;
pub(super) const ORIGIN_BYTES: usize = size_of::<[f64; 3]>();
const CHECKSUM_WORD: usize = 7;

/// What an image's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info {
    /// The byte order that it was baked for.
    pub byte_order: ByteOrder,
    /// The type of its coordinates.
    pub scalar: ScalarKind,
    /// How its triangles are stored.
    pub layout: Layout,
    /// The number of triangles.
    pub triangles: u32,
    pub(super) root: u32,
    /// The number of slots, each a node or a subgrid.
    pub slots: u32,
    /// The number of leaf words.
    pub words: u32,
    /// The number of vertices; zero for [`Layout::Fast`], which stores no mesh.
    pub vertices: u32,
    pub(super) has_origin: bool,
}

impl Info {
    /// Reads the header at the start of `bytes`, which may be in either byte order and at any address. It does not
    /// check the rest.
    ///
    /// # Errors
    /// [`ImageError::NotAnImage`], [`ImageError::Version`], [`ImageError::Length`] or [`ImageError::Corrupt`].
    pub fn read(bytes: &[u8]) -> Result<Self, ImageError> {
        let words = bytes.as_chunks::<4>().0;
        if words.first() != Some(&MAGIC) {
            return Err(ImageError::NotAnImage);
        }
        let &[_, [version, byte_order, scalar, layout], triangles, root, nodes, words, vertices, _] =
            words.first_chunk().ok_or(ImageError::Length { expected: HEADER_BYTES as u64 })?;
        if !(FIRST_VERSION..=VERSION).contains(&version) {
            return Err(ImageError::Version(version));
        }
        let byte_order = choose(byte_order, [ByteOrder::Little, ByteOrder::Big])?;
        let number = |word| byte_order.convert(u32::from_ne_bytes(word));
        Ok(Self {
            byte_order,
            scalar: choose(scalar, [ScalarKind::Float, ScalarKind::Fixed])?,
            layout: choose(layout, [Layout::Fast, Layout::Compact])?,
            triangles: number(triangles),
            root: number(root),
            slots: number(nodes),
            words: number(words),
            vertices: number(vertices),
            has_origin: version != FIRST_VERSION,
        })
    }

    /// The length of the whole image.
    pub fn bytes(&self) -> u64 {
        let index_bytes = self.indices() * if self.has_short_indices() { 2 } else { 4 };
        (HEADER_BYTES + size_of::<Grid>()) as u64
            + u64::from(self.slots) * size_of::<Node>() as u64
            + u64::from(self.words) * 4
            + u64::from(self.vertices) * 12
            + ((index_bytes + 3) & !3)
            + self.origin_bytes() as u64
    }

    pub(super) fn origin_bytes(&self) -> usize {
        if self.has_origin { ORIGIN_BYTES } else { 0 }
    }

    pub(super) fn indices(&self) -> u64 {
        if self.layout == Layout::Compact { 3 * u64::from(self.triangles) } else { 0 }
    }

    /// Whether indices take two bytes each, not four.
    pub fn has_short_indices(&self) -> bool {
        self.vertices <= 1 << 16
    }

    /// Reads the header, and checks the image's length.
    pub(super) fn read_whole(image: &[u8]) -> Result<Self, ImageError> {
        let info = Self::read(image)?;
        let expected = info.bytes();
        if image.len() as u64 == expected { Ok(info) } else { Err(ImageError::Length { expected }) }
    }

    /// Also checks the checksum.
    pub(super) fn read_sealed(image: &[u8]) -> Result<Self, ImageError> {
        let (info, words) = (Self::read_whole(image)?, image.as_chunks().0);
        if words.get(CHECKSUM_WORD) == Some(&checksum(words)) { Ok(info) } else { Err(ImageError::Corrupt) }
    }

    /// Writes the header and the checksum to an image that is otherwise complete.
    pub(super) fn seal(&self, image: &mut [u8]) -> Checked {
        let words = image.as_chunks_mut().0;
        let number = |number| self.byte_order.convert(number).to_ne_bytes();
        let kinds = [
            if self.has_origin { VERSION } else { FIRST_VERSION },
            (self.byte_order == ByteOrder::Big).into(),
            (self.scalar == ScalarKind::Fixed).into(),
            (self.layout == Layout::Compact).into(),
        ];
        let [triangles, root, nodes, leaves, vertices] =
            [self.triangles, self.root, self.slots, self.words, self.vertices].map(number);
        *words.first_chunk_mut()? = [MAGIC, kinds, triangles, root, nodes, leaves, vertices];
        *words.get_mut(CHECKSUM_WORD)? = checksum(words);
        Some(())
    }
}

fn choose<T: Copy>(code: u8, choices: [T; 2]) -> Result<T, ImageError> {
    choices.get(usize::from(code)).copied().ok_or(ImageError::Corrupt)
}

/// Each step is one to one, so a change within any one word always shows.
fn checksum(words: &[[u8; 4]]) -> [u8; 4] {
    let others = words.iter().take(CHECKSUM_WORD).chain(words.iter().skip(CHECKSUM_WORD + 1));
    let step = |sum: u32, word: &[u8; 4]| mix(sum, u32::from_le_bytes(*word));
    others.fold(0, step).to_le_bytes()
}
