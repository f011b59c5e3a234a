//! Where a mesh lies in a world that is too large for its scalar.

#[cfg(feature = "alloc")]
use crate::invariant::Invariant;

use super::{
    error::ImageError,
    header::{Info, ORIGIN_BYTES},
};

/// The point of the world that the image's coordinates are measured from; zero unless it was baked with one. Subtract
/// it from positions before a query, and add it to those that come back.
///
/// # Errors
/// As [`Info::read`], also if the length or the checksum is wrong.
pub fn origin(image: &[u8]) -> Result<[f64; 3], ImageError> {
    let info = Info::read_sealed(image)?;
    let Some(bytes) = image.last_chunk::<ORIGIN_BYTES>().filter(|_| info.has_origin) else {
        return Ok([0.0; 3]);
    };
    finite(bytemuck::must_cast::<_, [[u8; 8]; 3]>(*bytes).map(f64::from_le_bytes))
}

/// Records in `image` the [`origin`] that was subtracted from its vertices. They stay as they are.
///
/// # Errors
/// As [`origin`], and [`ImageError::Corrupt`] if `origin` is not finite.
#[cfg(feature = "alloc")]
pub fn set_origin(image: &mut alloc::vec::Vec<u8>, origin: [f64; 3]) -> Result<(), ImageError> {
    let (info, has_origin) = (Info::read_sealed(image)?, finite(origin)? != [0.0; 3]);
    image.truncate(image.len() - info.origin_bytes());
    if has_origin {
        image.extend(origin.into_iter().flat_map(f64::to_le_bytes));
    }
    Info { has_origin, ..info }.seal(image).assert();
    Ok(())
}

fn finite(origin: [f64; 3]) -> Result<[f64; 3], ImageError> {
    if origin.iter().all(|value| value.is_finite()) { Ok(origin) } else { Err(ImageError::Corrupt) }
}
