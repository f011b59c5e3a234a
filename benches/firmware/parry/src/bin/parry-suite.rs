//! The rows of the suite that parry3d has, on the same input.
#![no_std]
#![no_main]

use bvh_core::storage::aligned;
use bvh_suite::board::{Board, Row, Scale, Swarm, Terrain};
use parry::{BroadPhase, aabb};
use parry3d::partitioning::Bvh;

const CASE: core::fmt::Arguments<'_> = format_args!("parry3d");

fn meshes(board: &mut dyn Board, terrain: &Terrain<'_, f32>) -> Option<()> {
    let mut row = Row::new(board);
    let mesh = row.time(|| parry::build(terrain.vertices, terrain.triangles))?;
    let bytes = mesh.bvh().heap_memory_size();
    row.finish("build", CASE, bytes, 0);

    let mut row = Row::new(board);
    for ray in terrain.rays() {
        let hit = row.time(|| parry::closest_hit(&mesh, &ray));
        row.found(hit.is_some().into());
    }
    row.finish("closest hit", CASE, bytes, 0);
    Some(())
}

fn edits(board: &mut dyn Board, swarm: &mut Swarm<'_, f32>) {
    let mut tree = Bvh::new();
    let mut row = Row::new(board);
    swarm.boxes().for_each(|(id, bounds)| row.time(|| tree.insert(aabb(&bounds), id)));
    let bytes = tree.heap_memory_size();
    row.finish("insert", CASE, bytes, 0);

    let mut row = Row::new(board);
    for frame in Swarm::<f32>::MOVES {
        swarm.go_to(frame);
        swarm.boxes().for_each(|(id, bounds)| row.time(|| tree.insert(aabb(&bounds), id)));
    }
    row.finish("move", CASE, bytes, 0);

    let mut row = Row::new(board);
    for (_, bounds) in swarm.boxes() {
        let found = row.time(|| tree.intersect_aabb(&aabb(&bounds)).count());
        row.found(found as u32);
    }
    row.finish("overlapping boxes", CASE, bytes, 0);

    let mut row = Row::new(board);
    swarm.boxes().for_each(|(id, _)| row.time(|| tree.remove(id)));
    row.finish("remove", CASE, bytes, 0);
}

fn pairs(board: &mut dyn Board, swarm: &mut Swarm<'_, f32>, rebuild_period: u32) {
    swarm.go_to(0);
    let mut broad_phase = BroadPhase::new(swarm.boxes());
    let mut row = Row::new(board);
    for frame in 1..=Swarm::<f32>::FRAMES {
        swarm.go_to(frame);
        let pairs = row.time(|| {
            broad_phase.refit(swarm.boxes());
            if frame.is_multiple_of(rebuild_period) {
                broad_phase.rebuild();
            }
            broad_phase.pairs()
        });
        row.found(pairs);
    }
    let case = format_args!("parry3d, rebuilt every {rebuild_period}");
    row.finish("pairs", case, broad_phase.tree.heap_memory_size(), 0);
}

fn run(board: &mut programs::machine::Machine) -> Option<()> {
    parry::start_heap();
    let memory = &mut [0; Scale::STANDARD_BYTES];
    meshes(board, &Terrain::new(Scale::STANDARD, &mut aligned(memory)).ok()?)?;
    let swarm = &mut Swarm::new(Scale::STANDARD, &mut aligned(memory)).ok()?;
    edits(board, swarm);
    [8, 16, 32].into_iter().for_each(|period| pairs(board, swarm, period));
    Some(())
}

programs::main!(run);
