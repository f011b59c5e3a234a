//! The built-in workloads as scripts.

use std::path::Path;

use anyhow::Result;
use bvh_core::Aabb;
use bvh_core::image::ScalarKind;
use bvh_physics::Kind;
use bvh_suite::{Edit, Mobility, Workload, WorkloadKind};

use super::{Frame, Frames, Remap, Script, rounded};
use crate::files::{Bounds, limits};

/// Where a script comes from.
#[derive(Clone, Copy)]
pub(crate) enum Boxes<'a> {
    Workload(WorkloadKind),
    Table(&'a Path),
}

impl<'a> Boxes<'a> {
    /// What a scene's name means, if it is a workload's or ends in `.csv`.
    pub fn named(name: &'a Path) -> Option<Self> {
        let is_table = name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        name.to_str()
            .and_then(WorkloadKind::named)
            .map(Self::Workload)
            .or(is_table.then_some(Self::Table(name)))
    }

    /// A table has its own bodies and frames.
    pub fn script(self, scalar: ScalarKind, bodies: u64, frames: u32, seed: u64) -> Result<Script> {
        match self {
            Self::Workload(kind) => {
                Ok(Script::of_workload(kind, scalar, limits::BODIES.check(bodies)? as u32, frames, seed))
            }
            Self::Table(path) => Script::read(path, scalar),
        }
    }
}

impl Script {
    fn of_workload(kind: WorkloadKind, scalar: ScalarKind, bodies: u32, frames: u32, seed: u64) -> Self {
        let workload = Workload::new(kind, bodies, seed);
        let script = Self {
            name: kind.name().to_owned(),
            ids: (0..bodies).collect(),
            max_bodies: bodies as usize,
            pair_capacity: workload.pair_capacity(),
            scalar,
            remap: Remap::default(),
            frames: Frames::Generated(workload, frames),
        };
        // Workloads are made in `f32`.
        if scalar == ScalarKind::Fixed { script.remapped() } else { script }
    }
}

impl Frame {
    pub(super) fn of_workload(workload: &Workload, scalar: ScalarKind, number: u32) -> Self {
        let rounded = |bounds: Aabb| Bounds {
            min: rounded(bounds.min.into(), scalar),
            max: rounded(bounds.max.into(), scalar),
        };
        let mut frame = Self { number: number.into(), ..Self::default() };
        workload.edits(number).for_each(|edit| match edit {
            Edit::Remove { id } => frame.removals.push(id),
            Edit::Move { id, bounds } => frame.moves.push((id, rounded(bounds))),
            Edit::Insert { id, bounds, mobility } => {
                let kind = if mobility == Mobility::Static { Kind::Static } else { Kind::Dynamic };
                frame.inserts.push((id, rounded(bounds), kind));
            }
        });
        frame
    }
}
