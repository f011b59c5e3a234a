//! Rapier's broad phase, apart from its pipeline.

use std::collections::HashSet;

use rapier3d::prelude::*;

use crate::parry::vector;
use crate::{Action, BroadPhase, Edit, Pair, pair};

/// How much Rapier fattens its boxes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Margin {
    /// 4 cm, its default.
    Fixed,
    /// An eighth of the body's size.
    Adaptive,
}

/// Only `BroadPhaseBvh::update` is timed, not the keeping of colliders. Its pairs are of fattened boxes.
pub struct Phase {
    world: PhysicsWorld,
    /// A collider with no change flags, which only the pipeline can clear. Were they left set, the broad phase
    /// would take each move for a new parent and insert the collider again.
    unchanged: Collider,
    handles: Vec<ColliderHandle>,
    modified: Vec<ColliderHandle>,
    removed: Vec<ColliderHandle>,
    events: Vec<BroadPhasePairEvent>,
    pairs: HashSet<[ColliderHandle; 2]>,
}

impl Phase {
    /// An empty broad phase.
    pub fn new(bodies: u32, margin: Margin) -> Self {
        let mut stepped = PhysicsWorld::new();
        let handle = stepped.colliders.insert(ColliderBuilder::cuboid(1.0, 1.0, 1.0));
        stepped.step();
        let mut world = PhysicsWorld::new();
        world.integration_parameters.normalized_prediction_distance = 0.0;
        world.broad_phase.adaptive_change_detection_margin = margin == Margin::Adaptive;
        Self {
            world,
            unchanged: stepped.colliders[handle].clone(),
            handles: vec![ColliderHandle::invalid(); bodies as usize],
            modified: Vec::new(),
            removed: Vec::new(),
            events: Vec::new(),
            pairs: HashSet::new(),
        }
    }

    fn absorb_events(&mut self) {
        let key = |found: ColliderPair| {
            let mut handles = [found.collider1, found.collider2];
            handles.sort_by_key(|handle| handle.into_raw_parts());
            handles
        };
        for event in self.events.drain(..) {
            match event {
                BroadPhasePairEvent::AddPair(found) => self.pairs.insert(key(found)),
                BroadPhasePairEvent::DeletePair(found) => self.pairs.remove(&key(found)),
            };
        }
    }
}

impl BroadPhase for Phase {
    fn prepare(&mut self, edits: &[Edit]) {
        self.absorb_events();
        self.modified.clear();
        let PhysicsWorld { colliders, islands, bodies, soft_bodies, .. } = &mut self.world;
        for &Edit { action, id, bounds } in edits {
            let handle = &mut self.handles[id as usize];
            if action == Action::Remove {
                colliders.remove(*handle, islands, bodies, soft_bodies, false);
                continue;
            }
            let mut collider = self.unchanged.clone();
            let centre = (bounds.min + bounds.max) / 2.0;
            let half = (bounds.max - centre).max(centre - bounds.min);
            collider.set_shape(SharedShape::cuboid(half.x, half.y, half.z));
            collider.set_translation(vector(centre));
            collider.user_data = id.into();
            // A collider with no body counts as fixed, and by default two fixed ones do not pair.
            if action != Action::InsertStatic {
                collider.set_active_collision_types(ActiveCollisionTypes::all());
            }
            if action == Action::Move {
                colliders[*handle] = collider;
            } else {
                *handle = colliders.insert(collider);
            }
            self.modified.push(*handle);
        }
        colliders.take_modified();
        self.removed = colliders.take_removed();
    }

    fn step(&mut self, _edits: &[Edit]) {
        let PhysicsWorld { broad_phase, integration_parameters, colliders, bodies, .. } = &mut self.world;
        broad_phase.update(
            integration_parameters,
            colliders,
            bodies,
            &self.modified,
            &self.removed,
            &mut self.events,
        );
    }

    fn pairs(&mut self) -> Vec<Pair> {
        self.absorb_events();
        let id = |handle| Some(self.world.colliders.get(handle)?.user_data as u32);
        self.pairs.iter().filter_map(|&[a, b]| Some(pair(id(a)?, id(b)?))).collect()
    }
}
