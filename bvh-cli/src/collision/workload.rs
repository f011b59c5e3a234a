//! The built-in workloads as scripts.

use std::path::Path;

use anyhow::Result;
use bvh_core::Aabb;
use bvh_physics::Kind;

use super::{Frame, Frames, Script};
use crate::files::limits;
use crate::scene::Coordinate;
use crate::suite::{Edit, Mobility, Workload, WorkloadKind};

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
    pub fn script<S: Coordinate>(self, bodies: u64, frames: u32, seed: u64) -> Result<Script<S>> {
        match self {
            Self::Workload(kind) => {
                Ok(Script::of_workload(kind, limits::BODIES.check(bodies)? as u32, frames, seed))
            }
            Self::Table(path) => Script::read(path),
        }
    }
}

impl<S: Coordinate> Script<S> {
    fn of_workload(kind: WorkloadKind, bodies: u32, frames: u32, seed: u64) -> Self {
        let workload = Workload::new(kind, bodies, seed);
        Self {
            name: kind.name().to_owned(),
            ids: (0..bodies).collect(),
            most_bodies: bodies as usize,
            pair_room: workload.pair_capacity(),
            frames: Frames::Generated(workload, frames),
        }
    }
}

impl<S: Coordinate> Frame<S> {
    /// A box beyond the range of `S` is held at its end.
    pub(super) fn of_workload(workload: &Workload, number: u32) -> Self {
        let rounded = |bounds: Aabb| {
            let [min, max] = bounds.corners().map(|corner| corner.map(|value| S::nearest(value.into())));
            Aabb::new(min, max)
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
