//! The tree does not depend on how its jobs are run.

use std::cell::Cell;

use bvh_core::{
    build::{Job, Workers},
    image,
};

use super::*;

/// Runs jobs last to first, half of them on another thread.
#[derive(Default)]
struct Backwards {
    jobs: Cell<usize>,
}

impl Workers for Backwards {
    fn run(&self, jobs: &mut [Job<'_>]) {
        self.jobs.set(self.jobs.get() + jobs.len());
        let (ours, theirs) = jobs.split_at_mut(jobs.len() / 2);
        std::thread::scope(|scope| {
            scope.spawn(|| theirs.iter_mut().rev().for_each(Job::run));
            ours.iter_mut().rev().for_each(Job::run);
        });
    }
}

/// Runs no job at all.
struct Idle;

impl Workers for Idle {
    fn run(&self, _: &mut [Job<'_>]) {}
}

#[test]
fn builds_and_refits_give_the_same_bytes_with_any_workers() {
    for kind in [MeshKind::Room, MeshKind::Plain] {
        let model = Model::generated(kind, 24_000);
        let bent = model.mapped(|point| point + Vec3::Y * point.x.sin());
        let bake = |tree: &MeshTree<Heap>, model: &Model| {
            image::to_vec(&tree.view(&model.mesh()).unwrap(), image::ByteOrder::NATIVE)
        };
        for options in
            every_builder().filter(|options| kind == MeshKind::Room || options.builder() == Builder::Binned)
        {
            let mut alone = built(&model, &options);
            let fresh = bake(&alone, &model);
            alone.refit(&bent.mesh()).unwrap();
            let backwards = Backwards::default();
            for workers in [&backwards as &dyn Workers, &Idle] {
                let mut shared = MeshTree::from_mesh_on(&model.mesh(), &options, workers).unwrap();
                assert!(bake(&shared, &model) == fresh, "{kind:?} {options:?}");
                shared.refit_on(&bent.mesh(), workers).unwrap();
                assert!(bake(&shared, &bent) == bake(&alone, &bent), "{kind:?} {options:?}");
            }
            assert!(backwards.jobs.get() > 16);
        }
    }
}
