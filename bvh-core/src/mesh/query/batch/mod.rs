//! Many rays against a mesh in one call.
//!
//! Rays are taken 64 at a time, as a [`tile`]. One whose rays are coherent goes down the tree as a [`packet`]. All others join
//! the [`stream`], where dozens of rays take turns, so that no step waits for memory or for a mispredicted branch.

mod choice;
mod entry_points;
mod frustum;
mod leaf_step;
mod near_misses;
mod packet;
mod queue;
mod scratch;
mod slot;
mod stacks;
mod stream;
mod subpacket;
mod tile;

use fearless_simd::Simd;

use self::{
    choice::Choice,
    entry_points::EntryPoints,
    near_misses::BatchRecorder,
    packet::Outcome,
    scratch::Scratch,
    stream::Stream,
    tile::{TILE, Tile},
};
use super::{answer::Answer, simd_ray::trace_far};
use crate::{
    config::{HAS_SIMD, TARGET_HAS_SIMD},
    error::Error,
    invariant::{Checked, Invariant},
    math::{Hit, Ray, float::NearMisses},
    mesh::view::MeshView,
    probe::Scalar,
    simd::{dispatch, prefetch, vectorize},
    storage::{ALIGN, aligned, take_mut},
};

/// The scratch that a batch call needs, however many rays it has; none on chips with no vectors. What it holds
/// before and after the call does not matter.
pub const BATCH_SCRATCH_BYTES: usize = if TARGET_HAS_SIMD { size_of::<Scratch>() + ALIGN } else { 0 };

/// Fewer rays than this are faster one at a time.
const MIN_BATCH: usize = 12;

impl<S: Scalar> MeshView<'_, S> {
    /// Writes each ray's [`closest_hit`](Self::closest_hit) to the same position in `hits`, several times faster.
    ///
    /// Any order of rays will do. Camera and shadow rays go fastest in tiles of 8 × 8 pixels.
    ///
    /// # Errors
    /// [`Error::OutputTooShort`], or [`Error::ScratchTooSmall`] below [`BATCH_SCRATCH_BYTES`].
    #[cfg_attr(precompiled, inline(never))]
    pub fn closest_hits(
        &self,
        rays: &[Ray<S>],
        hits: &mut [Option<Hit<S>>],
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        self.trace_all(rays, hits, scratch, Self::closest_hit)
    }

    /// Writes each ray's [`any_hit`](Self::any_hit) to the same position in `hits`, like [`Self::closest_hits`].
    ///
    /// # Errors
    /// As [`Self::closest_hits`].
    #[cfg_attr(precompiled, inline(never))]
    pub fn any_hits(&self, rays: &[Ray<S>], hits: &mut [bool], scratch: &mut [u8]) -> Result<(), Error> {
        self.trace_all(rays, hits, scratch, Self::any_hit)
    }

    #[inline(always)]
    fn trace_all<A: Answer>(
        &self,
        rays: &[Ray<S>],
        answers: &mut [A],
        scratch: &mut [u8],
        trace_one: impl Fn(&Self, &Ray<S>) -> A,
    ) -> Result<(), Error> {
        let answers = checked(rays.len(), answers, scratch, BATCH_SCRATCH_BYTES)?;
        if const { HAS_SIMD && S::IS_FLOAT } {
            let view = MeshView::new(self.hierarchy, self.triangles, self.len);
            if trace_batch::<A, false>(&view, bytemuck::must_cast_slice(rays), answers, &mut [], scratch) {
                return Ok(());
            }
        }
        rays.iter().zip(answers).for_each(|(ray, answer)| *answer = trace_one(self, ray));
        Ok(())
    }
}

/// The part of `answers` that `rays` fill.
pub(crate) fn checked<'a, A>(
    rays: usize,
    answers: &'a mut [A],
    scratch: &[u8],
    needed: usize,
) -> Result<&'a mut [A], Error> {
    _ = scratch.get(..needed).ok_or(Error::ScratchTooSmall { needed })?;
    answers.get_mut(..rays).ok_or(Error::OutputTooShort { needed: rays })
}

/// Answers all `rays`, or gives `false` if they are better traced one at a time. With `RECORDS` each has its `near_misses`.
#[inline(never)]
pub(crate) fn trace_batch<A: Answer, const RECORDS: bool>(
    view: &MeshView<'_>,
    rays: &[Ray],
    answers: &mut [A],
    near_misses: &mut [NearMisses],
    scratch: &mut [u8],
) -> bool {
    let is_worth_it = HAS_SIMD && (MIN_BATCH..=u32::MAX as usize).contains(&rays.len()) && !view.is_empty();
    let buffers = take_mut::<Scratch>(&mut aligned(scratch), 1)
        .and_then(<[Scratch]>::first_mut)
        .filter(|_| is_worth_it);
    let Some(buffers) = buffers else { return false };
    let Some(near_misses) = BatchRecorder::<RECORDS>::new(near_misses, view.hierarchy.grid) else {
        return false;
    };
    dispatch!(simd => trace_tiles(simd, view, rays, answers, near_misses, buffers).asserted().is_some(), basic => false)
}

#[inline(always)]
fn trace_tiles<I: Simd, A: Answer, const RECORDS: bool>(
    simd: I,
    view: &MeshView<'_>,
    rays: &[Ray],
    answers: &mut [A],
    near_misses: BatchRecorder<'_, RECORDS>,
    buffers: &mut Scratch,
) -> Checked {
    let (reach, mut stream) = (near_misses.reach(), Stream::new(simd, view, rays, near_misses, buffers));
    let mut choice = Choice::new();
    for start in (0..rays.len()).step_by(TILE) {
        let rays = rays.get(start..)?;
        for line in (0..TILE).step_by(2) {
            prefetch(rays.as_ptr().wrapping_add(TILE + line));
            if !A::ANY {
                prefetch(answers.as_ptr().wrapping_add(start + TILE + line));
            }
        }
        let entry_points = vectorize!(simd, {
            let tile = Tile::new(simd, rays).asserted()?;
            let answers = answers.get_mut(start..).asserted()?;
            if choice.tries_packet()
                && let Some(rays) = rays.first_chunk().filter(|rays| packet::looks_coherent(rays))
            {
                let (answers, buffers) =
                    (answers.first_chunk_mut().asserted()?, stream.buffers.leaf_results.spare());
                let near_misses = stream.near_misses.from(start);
                let outcome = vectorize!(simd, {
                    packet::trace(
                        simd,
                        view,
                        (rays, &tile),
                        answers,
                        near_misses,
                        (choice.max_work(), buffers),
                    )
                });
                choice.learn::<A>(&outcome, view, &rays[TILE / 2 - 5]);
                if matches!(outcome, Outcome::Answered(_)) {
                    return None;
                }
            }
            answers.get_mut(..rays.len().min(TILE)).asserted()?.fill(A::MISS);
            if tile.valid != u64::MAX {
                let others = rays
                    .iter()
                    .zip(answers)
                    .take(TILE)
                    .enumerate()
                    .filter(|(at, _)| tile.valid >> at & 1 == 0);
                for (at, (ray, answer)) in others {
                    *answer = match stream.near_misses.each.get_mut(start + at) {
                        Some(near_misses) if RECORDS => trace_far(view, ray, near_misses),
                        _ => trace_far(view, ray, ()),
                    };
                }
            }
            EntryPoints::new::<I, A>(&view.hierarchy, &tile, reach)
        });
        if let Some(entry_points) = entry_points {
            stream.admit(start, &entry_points, answers)?;
        }
    }
    stream.drain(answers)
}
