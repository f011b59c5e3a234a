//! The binary data of a glTF file: buffers, loaded on first use, and the accessors into them.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use anyhow::{Context, Result, bail, ensure};

use super::document::{Accessor, Document, look_up};
use super::uri::Home;
use crate::files::limits;
use crate::files::text::quoted;

/// A document with its buffers.
pub(super) struct Data<'a> {
    pub document: &'a Document,
    home: Home<'a>,
    /// The binary chunk of a GLB file.
    chunk: Option<&'a [u8]>,
    buffers: Vec<OnceCell<Cow<'a, [u8]>>>,
    implied_values: Cell<u64>,
}

impl<'a> Data<'a> {
    pub fn new(document: &'a Document, chunk: Option<&'a [u8]>, home: Home<'a>) -> Self {
        let buffers = vec![OnceCell::new(); document.buffers.len()];
        Self { document, home, chunk, buffers, implied_values: Cell::new(0) }
    }

    /// The values of an accessor, which must have `N` components each.
    pub fn values<const N: usize>(&self, index: usize) -> Result<Values<'_, N>> {
        let accessor = look_up(&self.document.accessors, index, "accessor")?;
        self.open(accessor).with_context(|| format!("accessor {index}"))
    }

    fn open<const N: usize>(&self, accessor: &Accessor) -> Result<Values<'_, N>> {
        let shape = match N {
            1 => "SCALAR",
            3 => "VEC3",
            4 => "VEC4",
            _ => "MAT4",
        };
        ensure!(accessor.shape == shape, "its type is {}, where {shape} is needed", quoted(&accessor.shape));
        let count = limits::VERTICES.check(accessor.count)?;
        let component = Component::new(accessor)?;
        let dense = if accessor.buffer_view.is_some() {
            Some(self.rows(accessor, component, accessor.count)?)
        } else {
            self.implied_values.set(self.implied_values.get() + accessor.count);
            limits::IMPLIED_VALUES.check(self.implied_values.get())?;
            None
        };
        let mut sparse = None;
        if let Some(stored) = &accessor.sparse {
            let rows = self.rows::<1>(&stored.indices, Component::new(&stored.indices)?, stored.count)?;
            let indices: Vec<usize> =
                (0..stored.count as usize).map(|row| rows.get(row)[0] as usize).collect();
            ensure!(
                indices.is_sorted() && indices.last().is_none_or(|&last| last < count),
                "its sparse indices do not rise or are out of range"
            );
            sparse = Some((indices, self.rows(&stored.values, component, stored.count)?));
        }
        Ok(Values { count, dense, sparse })
    }

    fn rows<const N: usize>(
        &self,
        place: &Accessor,
        component: Component,
        count: u64,
    ) -> Result<Rows<'_, N>> {
        let index = place.buffer_view.context("it names no buffer view")?;
        let view = look_up(&self.document.buffer_views, index, "buffer view")?;
        let buffer = self.buffer(view.buffer)?;
        let bytes = buffer.get(view.byte_offset..).and_then(|rest| rest.get(..view.byte_length));
        let bytes = bytes.with_context(|| {
            format!("buffer view {index} ends past the {} bytes of buffer {}", buffer.len(), view.buffer)
        })?;
        let size = N * component.bytes;
        let stride = if view.byte_stride == 0 { size } else { view.byte_stride };
        ensure!(stride >= size, "the stride of buffer view {index} is less than one value");
        let span = count.checked_sub(1).map_or(0, |last| u128::from(last) * stride as u128 + size as u128);
        ensure!(
            u128::from(place.byte_offset) + span <= bytes.len() as u128,
            "its {count} values do not fit in the {} bytes of buffer view {index}",
            bytes.len()
        );
        Ok(Rows { bytes: &bytes[place.byte_offset as usize..], stride, component })
    }

    fn buffer(&self, index: usize) -> Result<&[u8]> {
        let slot = look_up(&self.buffers, index, "buffer")?;
        if let Some(bytes) = slot.get() {
            return Ok(bytes);
        }
        let bytes = match &self.document.buffers[index].uri {
            Some(uri) => self.home.fetch(index, uri)?.into(),
            None => self
                .chunk
                .filter(|_| index == 0)
                .with_context(|| format!("buffer {index} has no data"))?
                .into(),
        };
        Ok(slot.get_or_init(|| bytes))
    }
}

/// How one number is stored.
#[derive(Clone, Copy)]
struct Component {
    code: u32,
    bytes: usize,
    /// The stored value that means 1, for normalised integers.
    one: Option<f64>,
}

impl Component {
    const I8: u32 = 5120;
    const U8: u32 = 5121;
    const I16: u32 = 5122;
    const U16: u32 = 5123;
    const U32: u32 = 5125;
    const F32: u32 = 5126;

    fn new(accessor: &Accessor) -> Result<Self> {
        let (bytes, greatest) = match accessor.component_type {
            Self::I8 => (1, Some(127.0)),
            Self::U8 => (1, Some(255.0)),
            Self::I16 => (2, Some(32_767.0)),
            Self::U16 => (2, Some(65_535.0)),
            Self::U32 | Self::F32 => (4, None),
            other => bail!("{other} is no glTF component type"),
        };
        Ok(Self { code: accessor.component_type, bytes, one: greatest.filter(|_| accessor.normalized) })
    }

    fn read(self, at: &[u8]) -> f64 {
        let value: f64 = match self.code {
            Self::I8 => at[0].cast_signed().into(),
            Self::U8 => at[0].into(),
            Self::I16 => i16::from_le_bytes([at[0], at[1]]).into(),
            Self::U16 => u16::from_le_bytes([at[0], at[1]]).into(),
            Self::U32 => u32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
            _ => f32::from_le_bytes([at[0], at[1], at[2], at[3]]).into(),
        };
        self.one.map_or(value, |one| (value / one).max(-1.0))
    }
}

/// Strided values whose bytes are known to be in range.
struct Rows<'a, const N: usize> {
    bytes: &'a [u8],
    stride: usize,
    component: Component,
}

impl<const N: usize> Rows<'_, N> {
    fn get(&self, row: usize) -> [f64; N] {
        std::array::from_fn(|at| {
            self.component.read(&self.bytes[row * self.stride + at * self.component.bytes..])
        })
    }
}

/// The values of an accessor: stored ones or zeros, with sparse replacements.
pub(super) struct Values<'a, const N: usize> {
    pub count: usize,
    dense: Option<Rows<'a, N>>,
    sparse: Option<(Vec<usize>, Rows<'a, N>)>,
}

impl<const N: usize> Values<'_, N> {
    pub fn get(&self, index: usize) -> Result<[f64; N]> {
        ensure!(
            index < self.count,
            "the index {index} is out of range: the accessor has {} values",
            self.count
        );
        if let Some((indices, rows)) = &self.sparse
            && let Ok(row) = indices.binary_search(&index)
        {
            return Ok(rows.get(row));
        }
        Ok(self.dense.as_ref().map_or([0.0; N], |rows| rows.get(index)))
    }
}
