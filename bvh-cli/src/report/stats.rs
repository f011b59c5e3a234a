//! The totals that `--stats` writes.

use bvh_core::Visits;
use serde::Serialize;

/// What the library did for one run of the command.
#[derive(Default, Serialize)]
pub(crate) struct Stats {
    /// Whether the totals will be written, without which visits are not worth counting.
    #[serde(skip)]
    pub is_wanted: bool,
    pub build_seconds: f64,
    pub seconds: f64,
    nodes_visited: u64,
    triangles_tested: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_seconds: Option<Vec<f64>>,
}

impl Stats {
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted, ..Self::default() }
    }

    pub fn add_queries(&mut self, seconds: f64, visits: &[Visits]) {
        self.seconds += seconds;
        self.nodes_visited += visits.iter().map(|visits| visits.nodes).sum::<u64>();
        self.triangles_tested += visits.iter().map(|visits| visits.items).sum::<u64>();
    }
}
