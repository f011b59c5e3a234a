//! The rays of a picture, a band of rows at a time.

use bvh_core::Ray;
use bvh_suite::{Stage, tiled_pixels};
use glam::Vec2;
use rayon::prelude::*;

use super::canvas::{Canvas, Colour};
use crate::output;

/// A picture to be taken.
pub(crate) struct Film {
    pub width: u32,
    pub height: u32,
    /// Rays for each pixel of a lit view.
    pub samples: u32,
    pub stage: Stage,
}

/// Some pixels, tile by tile.
pub(super) struct Band<'a> {
    film: &'a Film,
    pixels: Vec<(u32, u32)>,
}

impl Film {
    /// What `expose` gives for each pixel, row by row.
    pub(super) fn develop<T: Copy + Default>(&self, mut expose: impl FnMut(&Band) -> Vec<T>) -> Vec<T> {
        const BAND_PIXELS: u32 = 1 << 16;
        let rows = (BAND_PIXELS / self.width).max(1).next_multiple_of(8);
        let mut values = vec![T::default(); self.width as usize * self.height as usize];
        let progress = output::progress("rendering", self.height as usize);
        for top in (0..self.height).step_by(rows as usize) {
            let pixels = tiled_pixels(self.width, rows.min(self.height - top)).map(|(x, y)| (x, top + y));
            let band = Band { film: self, pixels: pixels.collect() };
            for (&(x, y), value) in band.pixels.iter().zip(expose(&band)) {
                values[y as usize * self.width as usize + x as usize] = value;
            }
            progress.inc(rows.into());
        }
        values
    }

    pub(super) fn canvas(&self, pixels: Vec<Colour>) -> Canvas {
        Canvas { width: self.width, height: self.height, pixels }
    }
}

impl Band<'_> {
    /// The camera's ray through a place in each pixel. Sample 0 is the middle, and later ones spread evenly.
    pub fn rays(&self, sample: u32) -> Vec<Ray> {
        const PLASTIC_STEP: Vec2 = Vec2::new(0.754_877_7, 0.569_840_3);
        let offset = (0.5 + PLASTIC_STEP * sample as f32).fract();
        let project = self.film.stage.camera.projection(self.film.width, self.film.height);
        self.pixels.par_iter().map(|&(x, y)| project(x as f32 + offset.x, y as f32 + offset.y)).collect()
    }

    /// A number for a sample of the pixel at `position` that no other has.
    pub fn key(&self, position: usize, sample: u32) -> u64 {
        let (x, y) = self.pixels[position];
        (u64::from(y) * u64::from(self.film.width) + u64::from(x)) << 16 | u64::from(sample)
    }

    pub fn len(&self) -> usize {
        self.pixels.len()
    }
}
