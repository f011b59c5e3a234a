//! Real Rapier simulations, recorded as the edits that a broad phase would see.

use rapier3d::prelude::*;

use crate::{Action, Bounds, Edit, Pair, pair};

/// What is simulated.
#[derive(Clone, Copy)]
pub enum Simulation {
    /// A pyramid of boxes that a heavy ball runs into.
    Pyramid,
    /// Balls poured into a pit.
    BallPit,
    /// Jointed ragdolls that fall on a level of blocks.
    Ragdolls,
}

/// One step of a simulation.
pub struct Step {
    /// The colliders whose boxes changed. The first step inserts them all.
    pub edits: Vec<Edit>,
    /// The colliders between which Rapier's narrow phase has a contact within its prediction distance.
    pub contacts: Vec<Pair>,
}

impl Simulation {
    /// Every simulation, with its name.
    pub const ALL: [(&str, Self); 3] =
        [("pyramid", Self::Pyramid), ("ballpit", Self::BallPit), ("ragdolls", Self::Ragdolls)];

    /// Simulates about `bodies` colliders for `steps` steps.
    pub fn record(self, bodies: u32, steps: usize) -> Vec<Step> {
        let mut world = PhysicsWorld::new();
        world.colliders.insert(ColliderBuilder::cuboid(500.0, 0.5, 500.0).translation(Vector::NEG_Y / 2.0));
        match self {
            Self::Pyramid => pyramid(&mut world, bodies),
            Self::BallPit => ball_pit(&mut world, bodies),
            Self::Ragdolls => ragdolls(&mut world, bodies),
        }
        let mut boxes = vec![None; world.colliders.len()];
        (0..steps).map(|_| step(&mut world, &mut boxes)).collect()
    }
}

/// A step finds its contacts first and then moves the bodies, so the boxes are taken before it.
fn step(world: &mut PhysicsWorld, boxes: &mut [Option<Bounds>]) -> Step {
    let id = |handle: ColliderHandle| handle.into_raw_parts().0;
    let mut edits = Vec::new();
    for (handle, collider) in world.colliders.iter() {
        let aabb = collider.compute_broad_phase_aabb(&world.integration_parameters, &world.bodies);
        let bounds = Bounds { min: aabb.mins.to_array().into(), max: aabb.maxs.to_array().into() };
        let action = match boxes[id(handle) as usize].replace(bounds) {
            Some(old) if old == bounds => continue,
            Some(_) => Action::Move,
            None if collider.parent().is_some() => Action::InsertDynamic,
            None => Action::InsertStatic,
        };
        edits.push(Edit { action, id: id(handle), bounds });
    }
    let before = world.colliders.clone();
    world.step();
    // Rapier keeps a contact for a while without measuring it again, so the distance is measured here.
    let reach = world.integration_parameters.prediction_distance() * 0.99;
    let within_reach = |found: &&ContactPair| {
        let (a, b) = (&before[found.collider1], &before[found.collider2]);
        let contact =
            rapier3d::parry::query::contact(a.position(), a.shape(), b.position(), b.shape(), reach);
        contact.is_ok_and(|contact| contact.is_some_and(|contact| contact.dist <= reach))
    };
    let active = world.narrow_phase.contact_pairs().filter(|found| found.has_any_active_contact());
    let contacts =
        active.filter(within_reach).map(|found| pair(id(found.collider1), id(found.collider2))).collect();
    Step { edits, contacts }
}

fn add(world: &mut PhysicsWorld, at: Vector, velocity: Vector, collider: ColliderBuilder) -> RigidBodyHandle {
    world.insert(RigidBodyBuilder::dynamic().translation(at).linvel(velocity), collider).0
}

/// The cells of a square of `side` by `side`, centred on the origin.
fn square(side: u32) -> impl Iterator<Item = Vector> {
    let middle = (side as f32 - 1.0) / 2.0;
    (0..side * side)
        .map(move |cell| Vector::new((cell % side) as f32 - middle, 0.0, (cell / side) as f32 - middle))
}

fn pyramid(world: &mut PhysicsWorld, bodies: u32) {
    let layers = (3.0 * bodies as f32).cbrt() as u32;
    for layer in 0..layers {
        for cell in square(layers - layer) {
            let at = cell * 1.1 + Vector::Y * (layer as f32 + 0.5);
            add(world, at, Vector::ZERO, ColliderBuilder::cuboid(0.5, 0.5, 0.5));
        }
    }
    let start = Vector::new(-(layers as f32) - 15.0, 5.0, 0.3);
    add(world, start, Vector::new(20.0, 4.0, 0.0), ColliderBuilder::ball(2.0).density(20.0));
}

fn ball_pit(world: &mut PhysicsWorld, bodies: u32) {
    let side = (bodies / 10).isqrt().max(1);
    let reach = side as f32 * 0.6 + 1.0;
    for outward in [Vector::X, Vector::NEG_X, Vector::Z, Vector::NEG_Z] {
        let half = Vector::splat(reach) - outward.abs() * (reach - 0.5);
        world.colliders.insert(ColliderBuilder::cuboid(half.x, 20.0, half.z).translation(outward * reach));
    }
    for (number, cell) in
        (0..10).flat_map(|layer| square(side).map(move |cell| cell + Vector::Y * layer as f32)).enumerate()
    {
        let drift = Vector::new((number as f32).sin(), 0.0, (1.7 * number as f32).cos());
        add(world, cell * 1.15 + Vector::Y, drift, ColliderBuilder::ball(0.5));
    }
}

/// A ragdoll's parts: the part that each hangs from, its centre, and half its height.
const LIMBS: [(Option<usize>, [f32; 2], f32); 10] = [
    (None, [0.0, 1.2], 0.22),
    (Some(0), [0.0, 1.68], 0.03),
    (Some(0), [-0.25, 1.3], 0.08),
    (Some(2), [-0.25, 0.92], 0.08),
    (Some(0), [0.25, 1.3], 0.08),
    (Some(4), [0.25, 0.92], 0.08),
    (Some(0), [-0.11, 0.65], 0.1),
    (Some(6), [-0.11, 0.22], 0.1),
    (Some(0), [0.11, 0.65], 0.1),
    (Some(8), [0.11, 0.22], 0.1),
];

fn ragdolls(world: &mut PhysicsWorld, bodies: u32) {
    for (number, cell) in square((bodies / 11).isqrt().max(1)).enumerate() {
        let (place, wobble) = (cell * 1.6, (2.4 * number as f32).sin());
        let block = ColliderBuilder::cuboid(0.6, 0.6 + 0.5 * wobble, 0.6).rotation(Vector::Y * wobble);
        world.colliders.insert(block.translation(place));
        let mut parts: Vec<(RigidBodyHandle, Vector)> = Vec::new();
        for (parent, [x, y], half_height) in LIMBS {
            let at = place + Vector::new(x, y + 2.5 - wobble, 0.0);
            let part =
                add(world, at, Vector::new(wobble, 0.0, y), ColliderBuilder::capsule_y(half_height, 0.1));
            if let Some((parent, parent_at)) = parent.map(|parent| parts[parent]) {
                let reach = (at - parent_at) / 2.0;
                let joint = SphericalJointBuilder::new().local_anchor1(reach).local_anchor2(-reach);
                world.insert_impulse_joint(parent, part, joint.contacts_enabled(false));
            }
            parts.push((part, at));
        }
    }
}
