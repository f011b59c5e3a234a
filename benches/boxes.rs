//! Edits to a tree and frames of the broad phase, for following a change: `cargo bench --bench boxes`.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use bvh_core::{Error, Tree, storage::Heap};
use bvh_physics::{Body, BroadPhase, Handle, Kind};
use bvh_suite::{Edit, Mobility, Workload, WorkloadKind};
use criterion::Criterion;

const BODIES: u32 = 10_000;

fn main() -> Result<(), Error> {
    let mut criterion = Criterion::default().configure_from_args();
    edits(&mut criterion)?;
    for kind in WorkloadKind::STANDARD {
        let mut world = World::new(Workload::new(kind, BODIES, 1))?;
        criterion.bench_function(&format!("frame/{}", kind.name()), |timer| {
            timer.iter_custom(|frames| (0..frames).map(|_| world.step().unwrap()).sum())
        });
    }
    criterion.final_summary();
    Ok(())
}

fn edits(criterion: &mut Criterion) -> Result<(), Error> {
    let swarm = Workload::new(WorkloadKind::Swarm, BODIES, 1);
    let boxes: Vec<_> = (0..BODIES).map(|id| swarm.bounds(id, 0)).collect();
    let mut tree = Tree::from_boxes(&boxes)?;
    let mut handles: Vec<_> = tree.view().items().map(|item| item.handle).collect();
    let mut turns =
        (0..boxes.len()).cycle().zip(boxes.iter().cycle().step_by(7).skip(1).take(boxes.len() - 1).cycle());
    criterion.bench_function("tree/teleport", |timer| {
        timer.iter(|| turns.next().map(|(item, bounds)| tree.update(handles[item], bounds).unwrap()))
    });
    criterion.bench_function("tree/replace", |timer| {
        timer.iter(|| {
            let (item, bounds) = turns.next().unwrap();
            let value = tree.remove(handles[item]).unwrap();
            handles[item] = tree.insert(bounds, value).unwrap();
        })
    });
    Ok(())
}

struct World {
    workload: Workload,
    frame: u32,
    phase: BroadPhase<Heap>,
    handles: Vec<Handle>,
}

impl World {
    fn new(workload: Workload) -> Result<Self, Error> {
        let phase = BroadPhase::with_capacity(BODIES as usize, workload.pair_capacity());
        let mut world = Self { workload, frame: 0, phase, handles: vec![Handle::NONE; BODIES as usize] };
        world.step().map(|_| world)
    }

    /// Plays a frame, and gives the time of the library's calls.
    fn step(&mut self) -> Result<Duration, Error> {
        let edits: Vec<_> = self.workload.edits(self.frame).collect();
        self.frame += 1;
        let start = Instant::now();
        for edit in edits {
            match edit {
                Edit::Insert { id, bounds, mobility } => {
                    let kind = if mobility == Mobility::Static { Kind::Static } else { Kind::Dynamic };
                    self.handles[id as usize] = self.phase.insert(&Body::new(bounds, id).with_kind(kind))?;
                }
                Edit::Move { id, bounds } => self.phase.set_bounds(self.handles[id as usize], &bounds)?,
                Edit::Remove { id } => _ = self.phase.remove(self.handles[id as usize])?,
            }
        }
        self.phase.update(|event| _ = black_box(event));
        Ok(start.elapsed())
    }
}
