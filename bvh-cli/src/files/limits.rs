//! How much input the command accepts. Counts are checked before memory is set aside for them.

use anyhow::{Result, ensure};

/// The greatest accepted number of something.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The number itself.
    pub max: u64,
    what: &'static str,
}

impl Limit {
    /// Passes `count` through, or refuses it with a message that states the limit.
    pub fn check(self, count: u64) -> Result<usize> {
        ensure!(count <= self.max, "{count} {} are more than the limit of {}", self.what, self.max);
        Ok(usize::try_from(count)?)
    }

    /// The refusal of a count that was not taken to its end.
    pub fn exceeded(self) -> anyhow::Error {
        anyhow::anyhow!("there are more {} than the limit of {}", self.what, self.max)
    }
}

/// The size of a file that is read whole, which a table is not.
pub const FILE_BYTES: Limit = Limit { max: 4 << 30, what: "bytes" };
/// The size of one row of a table.
pub const ROW_BYTES: Limit = Limit { max: 32 << 20, what: "bytes of a row or an unclosed quote" };
/// Triangles in memory. A mesh that instances share counts once.
pub const TRIANGLES: Limit = Limit { max: 100_000_000, what: "triangles" };
/// Vertices in memory.
pub const VERTICES: Limit = Limit { max: 300_000_000, what: "vertices" };
/// Instances in a scene.
pub const INSTANCES: Limit = Limit { max: 10_000_000, what: "instances" };
/// Corners of one concave polygon: cutting it up can take quadratic time.
pub const CONCAVE_CORNERS: Limit = Limit { max: 100_000, what: "corners of a concave polygon" };
/// Values that the accessors of a glTF file declare with no bytes behind them.
pub const IMPLIED_VALUES: Limit = Limit { max: 1_000_000, what: "values without stored data" };
/// Bodies alive at once.
pub const BODIES: Limit = Limit { max: bvh_physics::MAX_BODIES as u64, what: "bodies" };
/// Pairs of bodies that begin or end in one frame.
pub const PAIRS: Limit = Limit { max: 100_000_000, what: "pairs that change in one frame" };
/// Pixels of a picture.
pub const PIXELS: Limit = Limit { max: 1 << 26, what: "pixels" };
/// Generated rays in one set of a benchmark or a check.
pub const BENCH_RAYS: Limit = Limit { max: 50_000_000, what: "rays" };
/// Nodes and leaves that the rays of a picture or a benchmark visit, in a scene where each visits thousands.
pub const PILE_STEPS: Limit = Limit { max: 5_000_000_000, what: "steps" };
