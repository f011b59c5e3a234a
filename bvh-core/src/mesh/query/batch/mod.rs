//! Many rays against a mesh in one call.
//!
//! Runs of rays that travel together go down the tree as one [`bundle`]. All others go into a [`flight`], where
//! dozens take turns, so that no step waits for memory or for a guessed branch.

mod bundle;
mod choice;
mod cut;
mod flight;
mod frustum;
mod leaves;
mod notes;
mod packet;
mod queue;
mod run;
mod slot;
mod stacks;

use bundle::Outcome;
use choice::Choice;
use cut::Cut;
use fearless_simd::Simd;
use flight::{Flight, Room};
use notes::Notes;
use run::{RUN, Run};

use super::{answer::Answer, simd_ray::trace_far};
use crate::{
    config::{HAS_SIMD, TARGET_HAS_SIMD},
    error::Error,
    math::{Hit, Ray, float::NearMisses},
    mesh::view::MeshView,
    probe::Scalar,
    simd::{dispatch, prefetch, vectorize},
    storage::{ALIGN, aligned, take_mut},
};

/// The scratch that a batch call needs, however many rays it has; none on chips with no vectors. What it holds
/// before and after the call does not matter.
pub const BATCH_SCRATCH_BYTES: usize = if TARGET_HAS_SIMD { size_of::<Room>() + ALIGN } else { 0 };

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
    scratch.get(..needed).ok_or(Error::ScratchTooSmall { needed })?;
    answers.get_mut(..rays).ok_or(Error::OutputTooShort { needed: rays })
}

/// Answers all `rays`, or gives `false` if they are better traced one at a time. With `NOTES` each has its `notes`.
#[inline(never)]
pub(crate) fn trace_batch<A: Answer, const NOTES: bool>(
    view: &MeshView<'_>,
    rays: &[Ray],
    answers: &mut [A],
    notes: &mut [NearMisses],
    scratch: &mut [u8],
) -> bool {
    let is_worth_it = HAS_SIMD && (MIN_BATCH..=u32::MAX as usize).contains(&rays.len()) && !view.is_empty();
    let room =
        take_mut::<Room>(&mut aligned(scratch), 1).and_then(<[Room]>::first_mut).filter(|_| is_worth_it);
    let Some(room) = room else { return false };
    let Some(notes) = Notes::<NOTES>::new(notes, view.hierarchy.grid) else { return false };
    dispatch!(simd => trace_runs(simd, view, rays, answers, notes, room).is_some(), basic => false)
}

#[inline(always)]
fn trace_runs<I: Simd, A: Answer, const NOTES: bool>(
    simd: I,
    view: &MeshView<'_>,
    rays: &[Ray],
    answers: &mut [A],
    notes: Notes<'_, NOTES>,
    room: &mut Room,
) -> Option<()> {
    let (reach, mut flight) = (notes.reach(), Flight::new(simd, view, rays, notes, room));
    let mut choice = Choice::new();
    for start in (0..rays.len()).step_by(RUN) {
        let rays = rays.get(start..)?;
        for line in (0..RUN).step_by(2) {
            prefetch(rays.as_ptr().wrapping_add(RUN + line));
            if !A::ANY {
                prefetch(answers.as_ptr().wrapping_add(start + RUN + line));
            }
        }
        let cut = vectorize!(simd, {
            let run = Run::new(simd, rays)?;
            let answers = answers.get_mut(start..)?;
            if choice.tries_bundle()
                && let Some(rays) = rays.first_chunk().filter(|rays| bundle::looks_coherent(rays))
            {
                let (answers, room) = (answers.first_chunk_mut()?, flight.room.meetings.spare());
                let notes = flight.notes.from(start);
                let outcome = vectorize!(simd, {
                    bundle::trace(simd, view, (rays, &run), answers, notes, (choice.most_work(), room))
                });
                choice.learn::<A>(&outcome, view, &rays[RUN / 2 - 5]);
                if matches!(outcome, Outcome::Answered(_)) {
                    return None;
                }
            }
            answers.get_mut(..rays.len().min(RUN))?.fill(A::MISS);
            if run.valid != u64::MAX {
                let others =
                    rays.iter().zip(answers).take(RUN).enumerate().filter(|(at, _)| run.valid >> at & 1 == 0);
                for (at, (ray, answer)) in others {
                    *answer = match flight.notes.each.get_mut(start + at) {
                        Some(notes) if NOTES => trace_far(view, ray, notes),
                        _ => trace_far(view, ray, ()),
                    };
                }
            }
            Cut::new::<I, A>(&view.hierarchy, &run, reach)
        });
        if let Some(cut) = cut {
            flight.admit(start, &cut, answers)?;
        }
    }
    flight.land(answers)
}
