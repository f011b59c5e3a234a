//! Our editable tree.

use std::ops::ControlFlow;

use bvh_core::{Tree, storage::Heap, tree::Handle};
use peers::boxes;
use rivals::{Action, Bounds, BoxTree, Edit, Job, one_by_one};

use crate::Contestant;

pub const CONTESTANTS: [Contestant; 1] = [("ours", |bodies| {
    let mut tree = Tree::with_capacity(bodies as usize);
    // Touches the memory, as the peers' allocations have been touched by earlier turns.
    tree.reset();
    Box::new(Ours { tree, handles: vec![Handle::default(); bodies as usize] })
})];

struct Ours {
    tree: Tree<Heap>,
    handles: Vec<Handle>,
}

impl BoxTree for Ours {
    fn apply(&mut self, edits: &[Edit]) {
        for &Edit { action, id, bounds } in edits {
            let (handle, bounds) = (&mut self.handles[id as usize], boxes::ours(bounds));
            let done = match action {
                Action::Move => self.tree.update(*handle, &bounds),
                Action::Remove => self.tree.remove(*handle).map(drop),
                _ => self.tree.insert(&bounds, id).map(|new| *handle = new),
            };
            done.expect("the edits are valid");
        }
    }

    fn overlaps(&self, queries: &[Bounds]) -> Box<dyn Job + '_> {
        let view = self.tree.view();
        one_by_one(queries.to_vec(), move |&query| {
            let mut count = 0_u32;
            view.overlapping(&boxes::ours(query), |_| {
                count += 1;
                ControlFlow::<()>::Continue(())
            });
            count as f32
        })
    }
}
