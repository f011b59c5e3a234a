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

use super::{MeshRays, MeshView, leaf::Answer, rays::trace_by_lane};
use crate::{
    error::Error,
    geometry::{Hit, Ray},
    kernel::NearMisses,
    storage::{ALIGN, aligned, take_mut},
    vector::{HAS_VECTORS, TARGET_HAS_VECTORS, dispatch, prefetch},
};

/// The scratch that a batch call needs, however many rays it has; none on chips with no vectors. What it holds
/// before and after the call does not matter.
pub const BATCH_SCRATCH_BYTES: usize = if TARGET_HAS_VECTORS { size_of::<Room>() + ALIGN } else { 0 };

/// Fewer rays than this are faster one at a time.
const LEAST_BATCH: usize = 12;

impl<S: MeshRays> MeshView<'_, S> {
    /// Writes each ray's [`closest_hit`](Self::closest_hit) to the same position in `hits`, several times faster.
    ///
    /// Any order of rays will do. Camera and shadow rays go fastest in tiles of 8 × 8 pixels.
    ///
    /// # Errors
    /// [`Error::OutputTooShort`], or [`Error::ScratchTooSmall`] below [`BATCH_SCRATCH_BYTES`].
    pub fn closest_hits(
        &self,
        rays: &[Ray<S>],
        hits: &mut [Option<Hit<S>>],
        scratch: &mut [u8],
    ) -> Result<(), Error> {
        S::closest_hits(self, rays, checked(rays.len(), hits, scratch, BATCH_SCRATCH_BYTES)?, scratch);
        Ok(())
    }

    /// Writes each ray's [`any_hit`](Self::any_hit) to the same position in `hits`, like [`Self::closest_hits`].
    ///
    /// # Errors
    /// As [`Self::closest_hits`].
    pub fn any_hits(&self, rays: &[Ray<S>], hits: &mut [bool], scratch: &mut [u8]) -> Result<(), Error> {
        S::any_hits(self, rays, checked(rays.len(), hits, scratch, BATCH_SCRATCH_BYTES)?, scratch);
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

impl MeshView<'_> {
    /// [`Self::closest_hits`] with `notes` for each ray, and the sizes checked.
    pub(crate) fn closest_hits_noting(
        &self,
        rays: &[Ray],
        hits: &mut [Option<Hit>],
        notes: &mut [NearMisses],
        scratch: &mut [u8],
    ) {
        if trace::<_, true>(self, rays, hits, notes, scratch).is_none() {
            rays.iter()
                .zip(hits)
                .zip(notes)
                .for_each(|((ray, hit), notes)| *hit = self.closest_hit_noting(ray, notes));
        }
    }

    /// [`Self::any_hits`], likewise.
    pub(crate) fn any_hits_noting(
        &self,
        rays: &[Ray],
        hits: &mut [bool],
        notes: &mut [NearMisses],
        scratch: &mut [u8],
    ) {
        if trace::<_, true>(self, rays, hits, notes, scratch).is_none() {
            rays.iter()
                .zip(hits)
                .zip(notes)
                .for_each(|((ray, hit), notes)| *hit = self.any_hit_noting(ray, notes));
        }
    }
}

/// Answers all `rays`, or gives `None` if they are better traced one at a time. With `NOTES` each has its `notes`.
#[inline(never)]
pub(super) fn trace<A: Answer, const NOTES: bool>(
    view: &MeshView<'_>,
    rays: &[Ray],
    answers: &mut [A],
    notes: &mut [NearMisses],
    scratch: &mut [u8],
) -> Option<()> {
    if !HAS_VECTORS || rays.len() < LEAST_BATCH || rays.len() > u32::MAX as usize || view.is_empty() {
        return None;
    }
    let room = take_mut::<Room>(&mut aligned(scratch), 1)?.first_mut()?;
    let notes = Notes::<NOTES>::new(notes, view.hierarchy.grid)?;
    dispatch!(simd => trace_runs(simd, view, rays, answers, notes, room), basic => None)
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
        let cut = simd.vectorize(
            #[inline(always)]
            || {
                let run = Run::new(simd, rays)?;
                let answers = answers.get_mut(start..)?;
                if choice.tries_bundle()
                    && let Some(rays) = rays.first_chunk().filter(|rays| bundle::looks_coherent(rays))
                {
                    let (answers, room) = (answers.first_chunk_mut()?, flight.room.meetings.spare());
                    let notes = flight.notes.from(start);
                    let outcome = simd.vectorize(
                        #[inline(always)]
                        || {
                            bundle::trace(
                                simd,
                                view,
                                (rays, &run),
                                answers,
                                notes,
                                (choice.most_work(), room),
                            )
                        },
                    );
                    choice.learn::<A>(&outcome, view, &rays[RUN / 2 - 5]);
                    if matches!(outcome, Outcome::Answered(_)) {
                        return None;
                    }
                }
                answers.get_mut(..rays.len().min(RUN))?.fill(A::MISS);
                if run.valid != u64::MAX {
                    let others = rays
                        .iter()
                        .zip(answers)
                        .take(RUN)
                        .enumerate()
                        .filter(|(at, _)| run.valid >> at & 1 == 0);
                    for (at, (ray, answer)) in others {
                        *answer = match flight.notes.each.get_mut(start + at) {
                            Some(notes) if NOTES => trace_by_lane(view, ray, notes),
                            _ => trace_by_lane(view, ray, ()),
                        };
                    }
                }
                Cut::new::<I, A>(&view.hierarchy, &run, reach)
            },
        );
        if let Some(cut) = cut {
            flight.admit(start, &cut, answers)?;
        }
    }
    flight.land(answers)
}
