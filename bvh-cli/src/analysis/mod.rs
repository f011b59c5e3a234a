//! Judging a scene's trees: their figures, advice that follows from those, and answers by brute force.

mod advice;
mod brute_force;
mod candidates;
mod census;
mod check;

pub(crate) use advice::advice;
pub(crate) use census::{Census, sibling_overlap};
pub(crate) use check::{affordable, check_nearest, check_rays, ray_sets};
