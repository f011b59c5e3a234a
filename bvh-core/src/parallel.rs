//! Ray batches on rayon's threads. Another job system does the same by giving each job a part of the slices.

use alloc::vec;

use rayon::prelude::*;

use crate::{
    error::Error,
    math::{Hit, Ray},
    mesh::MeshView,
    probe::Scalar,
    scene::{BATCH_SCRATCH_BYTES, Placed, SceneView},
};

/// Parts are multiples of this, so that tiles of rays stay whole.
const MIN_PART: usize = 1024;
/// Each thread gets about this many parts, so that none waits long for the last.
const PARTS: usize = 16;

fn in_parts<R: Sync, A: Send>(
    rays: &[R],
    answers: &mut [A],
    batch: impl Fn(&[R], &mut [A], &mut [u8]) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let answers = answers.get_mut(..rays.len()).ok_or(Error::OutputTooShort { needed: rays.len() })?;
    let part = (rays.len() / (PARTS * rayon::current_num_threads()) + 1).next_multiple_of(MIN_PART);
    rays.par_chunks(part).zip(answers.par_chunks_mut(part)).try_for_each_init(
        || vec![0; BATCH_SCRATCH_BYTES],
        |scratch, (rays, answers)| batch(rays, answers, scratch),
    )
}

impl<S: Scalar> MeshView<'_, S> {
    /// [`Self::closest_hits`] on the current rayon thread pool. It allocates its own scratch.
    ///
    /// # Errors
    /// [`Error::OutputTooShort`].
    pub fn par_closest_hits(&self, rays: &[Ray<S>], hits: &mut [Option<Hit<S>>]) -> Result<(), Error> {
        in_parts(rays, hits, |rays, hits, scratch| self.closest_hits(rays, hits, scratch))
    }

    /// [`Self::any_hits`], like [`Self::par_closest_hits`].
    ///
    /// # Errors
    /// [`Error::OutputTooShort`].
    pub fn par_any_hits(&self, rays: &[Ray<S>], hits: &mut [bool]) -> Result<(), Error> {
        in_parts(rays, hits, |rays, hits, scratch| self.any_hits(rays, hits, scratch))
    }
}

impl SceneView<'_> {
    /// [`Self::closest_hits`], like [`MeshView::par_closest_hits`].
    ///
    /// # Errors
    /// [`Error::OutputTooShort`].
    pub fn par_closest_hits(&self, rays: &[Ray], hits: &mut [Option<Placed<Hit>>]) -> Result<(), Error> {
        in_parts(rays, hits, |rays, hits, scratch| self.closest_hits(rays, hits, scratch))
    }

    /// [`Self::any_hits`], like [`MeshView::par_closest_hits`].
    ///
    /// # Errors
    /// [`Error::OutputTooShort`].
    pub fn par_any_hits(&self, rays: &[Ray], hits: &mut [bool]) -> Result<(), Error> {
        in_parts(rays, hits, |rays, hits, scratch| self.any_hits(rays, hits, scratch))
    }
}
