//! The benchmarks that run on a microcontroller. Implement [`Board`] and call [`run`].
//!
//! Each result is a line of JSON that `bvh compare` reads. Its checksum covers every answer, and is the same on
//! every target.

mod boxes;
mod input;
mod meshes;
mod pairs;
mod row;

use bvh_core::{I16F16, Scalar};

pub use input::{Swarm, Terrain};
pub use meshes::OPTIONS;
pub use row::Row;

/// What the benchmarks need from a board.
pub trait Board {
    /// What [`Self::counter`] counts, such as `cycles`.
    fn unit(&self) -> &'static str;

    /// A function that reads a counter, which goes up and may wrap.
    fn counter(&self) -> fn() -> u32;

    /// Sends part of the report.
    fn write(&mut self, text: &str);

    /// Calls `work`, and says how much stack it took if the board can tell.
    fn stack_bytes(&mut self, work: &mut dyn FnMut()) -> Option<u32> {
        work();
        None
    }
}

/// The input of a run.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The triangles of the terrain.
    pub triangles: u16,
    /// The moving boxes.
    pub bodies: u16,
    /// Where rays and boxes are placed.
    pub seed: u64,
}

impl Scale {
    /// The scale of the published figures.
    pub const STANDARD: Self = Self { triangles: 2048, bodies: 256, seed: 1 };
    /// Enough memory for [`Self::STANDARD`].
    pub const STANDARD_BYTES: usize = 256 << 10;
    /// A scale for chips with 16 KiB of RAM.
    pub const SMALL: Self = Self { triangles: 50, bodies: 24, seed: 1 };
    /// Enough memory for [`Self::SMALL`].
    pub const SMALL_BYTES: usize = 9 << 10;
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The memory is too small for the scale.
    TooLittleMemory,
    /// The library refused a call.
    Refused(bvh_core::Error),
}

impl From<bvh_core::Error> for Failure {
    fn from(error: bvh_core::Error) -> Self {
        Self::Refused(error)
    }
}

/// Runs every benchmark on the scalar `S`, in `memory`. `label` names the scalar in the report.
///
/// # Errors
/// A [`Failure`], after the results up to it.
pub fn run<S: Scalar>(
    board: &mut dyn Board,
    label: &str,
    scale: Scale,
    memory: &mut [u8],
) -> Result<(), Failure> {
    meshes::run::<S>(board, label, scale, memory)?;
    boxes::run::<S>(board, label, scale, memory)?;
    pairs::run::<S>(board, label, scale, memory)
}

/// [`run`] on `f32` and then on Q16.16.
///
/// # Errors
/// As [`run`].
pub fn run_both(board: &mut dyn Board, scale: Scale, memory: &mut [u8]) -> Result<(), Failure> {
    run::<f32>(board, "f32", scale, memory)?;
    run::<I16F16>(board, "fixed", scale, memory)
}
