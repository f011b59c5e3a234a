//! Our ray calls as jobs. Whole hits are written out, as a renderer would have them.

use bvh_core::Ray;
use rivals::{Job, MISS};

/// What a ray call returns.
pub trait Outcome: Clone + Default {
    /// The number that peers' answers are compared with.
    fn answer(&self) -> f32;
}

impl Outcome for bool {
    fn answer(&self) -> f32 {
        if *self { 0.0 } else { MISS }
    }
}

impl Outcome for Option<bvh_core::Hit> {
    fn answer(&self) -> f32 {
        self.map_or(MISS, |hit| hit.t)
    }
}

impl Outcome for Option<bvh_core::scene::Placed<bvh_core::Hit>> {
    fn answer(&self) -> f32 {
        self.as_ref().map_or(MISS, |hit| hit.t)
    }
}

/// The job of one `call` a ray.
pub fn single<'a, T: Outcome + 'a>(rays: &'a [Ray], call: impl Fn(&Ray) -> T + 'a) -> Box<dyn Job + 'a> {
    batch(rays, move |rays, outcomes, _| {
        rays.iter().zip(outcomes).for_each(|(ray, outcome)| *outcome = call(ray));
        Ok(())
    })
}

/// The job of one `call` for all the rays, their outcomes and scratch.
pub fn batch<'a, T: Outcome + 'a>(
    rays: &'a [Ray],
    call: impl Fn(&[Ray], &mut [T], &mut [u8]) -> Result<(), bvh_core::Error> + 'a,
) -> Box<dyn Job + 'a> {
    let scratch = vec![0; bvh_core::scene::BATCH_SCRATCH_BYTES];
    Box::new(Batch { rays, outcomes: vec![T::default(); rays.len()], scratch, call })
}

struct Batch<'a, T, F> {
    rays: &'a [Ray],
    outcomes: Vec<T>,
    scratch: Vec<u8>,
    call: F,
}

impl<T: Outcome, F: Fn(&[Ray], &mut [T], &mut [u8]) -> Result<(), bvh_core::Error>> Job for Batch<'_, T, F> {
    fn run(&mut self) {
        (self.call)(self.rays, &mut self.outcomes, &mut self.scratch).expect("the buffers are large enough");
    }

    fn answers(&self) -> Vec<f32> {
        self.outcomes.iter().map(T::answer).collect()
    }
}
