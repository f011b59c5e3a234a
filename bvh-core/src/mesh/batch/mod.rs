//! Many rays against a mesh in one call.

use super::{MeshRays, MeshView};
use crate::{
    error::Error,
    geometry::{Hit, Ray},
};

/// The scratch that a batch call needs, however many rays it has.
pub const BATCH_SCRATCH_BYTES: usize = 96 << 10;

impl<S: MeshRays> MeshView<'_, S> {
    /// Writes each ray's [`closest_hit`](Self::closest_hit) to the same position in `hits`.
    ///
    /// # Errors
    /// [`Error::OutputTooShort`], or [`Error::ScratchTooSmall`] below [`BATCH_SCRATCH_BYTES`].
    pub fn closest_hits(
        &self,
        rays: &[Ray<S>],
        hits: &mut [Option<Hit<S>>],
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        check(rays.len(), hits.len(), scratch)?;
        rays.iter().zip(hits).for_each(|(ray, hit)| *hit = self.closest_hit(ray));
        Ok(())
    }

    /// Writes each ray's [`any_hit`](Self::any_hit) to the same position in `hits`.
    ///
    /// # Errors
    /// As [`Self::closest_hits`].
    pub fn any_hits(&self, rays: &[Ray<S>], hits: &mut [bool], scratch: &mut [u8]) -> Result<(), Error> {
        check(rays.len(), hits.len(), scratch)?;
        rays.iter().zip(hits).for_each(|(ray, hit)| *hit = self.any_hit(ray));
        Ok(())
    }
}

fn check(rays: usize, results: usize, scratch: &[u8]) -> Result<(), Error> {
    if results < rays {
        Err(Error::OutputTooShort { needed: rays })
    } else if scratch.len() < BATCH_SCRATCH_BYTES {
        Err(Error::ScratchTooSmall { needed: BATCH_SCRATCH_BYTES })
    } else {
        Ok(())
    }
}
