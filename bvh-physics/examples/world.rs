//! Meshes, a scene and a growing broad phase in one plain struct, as an engine keeps them. Balls rain on a tiled floor.

use std::{collections::BTreeSet, sync::Arc};

use bvh_core::{
    Error, OwnedMesh, SharedScene, Vec3, build::BuildOptions, glam::Affine3, shape::Sphere, storage::Heap,
};
use bvh_physics::{Body, BroadPhase, Change, Handle};

const RADIUS: f32 = 0.3;
const FALL_PER_FRAME: f32 = 0.2;

/// It has no lifetime and no capacity to choose.
#[derive(Debug, Default)]
struct World {
    meshes: Vec<Arc<OwnedMesh>>,
    scene: SharedScene,
    phase: BroadPhase<Heap>,
    balls: Vec<(Sphere, Handle)>,
    /// The balls whose boxes overlap.
    pairs: BTreeSet<[u32; 2]>,
}

impl World {
    fn new() -> Result<Self, Error> {
        let mut world = Self::default();
        let corners = [[0.0, 0.0, 0.0], [0.0, 0.0, 2.0], [2.0, 0.0, 0.0], [2.0, 0.0, 2.0]];
        let tile = OwnedMesh::new(&corners, &[[0_u16, 1, 2], [2, 1, 3]], &BuildOptions::FAST_TRACE)?;
        world.meshes.push(Arc::new(tile));
        for number in 0..25 {
            let place = Vec3::new((number % 5) as f32, 0.0, (number / 5) as f32) * 2.0;
            world.scene.insert(&world.meshes[0], Affine3::from_translation(place), number)?;
        }
        Ok(world)
    }

    fn drop_ball(&mut self, centre: [f32; 3]) -> Result<(), Error> {
        let ball = Sphere::new(centre, RADIUS);
        let handle = self.phase.insert(&Body::new(ball.bounds(), self.balls.len() as u32))?;
        self.balls.push((ball, handle));
        Ok(())
    }

    fn step(&mut self) -> Result<(), Error> {
        for (ball, handle) in &mut self.balls {
            let contact = self.scene.view().sweep(ball, Vec3::NEG_Y, FALL_PER_FRAME)?;
            ball.centre.y -= contact.map_or(FALL_PER_FRAME, |contact| contact.t);
            self.phase.set_bounds(*handle, &ball.bounds())?;
        }
        self.phase.update(|event| {
            let [a, b] = event.values;
            match event.change {
                Change::Begin => self.pairs.insert([a.min(b), a.max(b)]),
                Change::End => self.pairs.remove(&[a.min(b), a.max(b)]),
            };
        });
        Ok(())
    }
}

fn rain(mut world: World) -> Result<World, Error> {
    for frame in 0..220 {
        if frame < 200 {
            let turn = frame as f32;
            world.drop_ball([5.0 + 4.0 * (turn * 1.3).sin(), 3.0, 5.0 + 4.0 * (turn * 0.7).cos()])?;
        }
        world.step()?;
    }
    Ok(world)
}

fn main() -> Result<(), Error> {
    let world = World::new()?;
    // It borrows nothing, so it can move to a thread of its own.
    let world = std::thread::spawn(|| rain(world)).join().expect("the thread does not panic")?;
    println!("{} pairs in {:?}, on {:?}", world.pairs.len(), world.phase, world.scene);

    assert!(
        world.balls.iter().all(|(ball, _)| (ball.centre.y - RADIUS).abs() < 1e-4),
        "all rest on the floor"
    );
    let mut listed = BTreeSet::new();
    world.phase.pairs(|[a, b]| _ = listed.insert([a.min(b), a.max(b)]));
    assert!(!listed.is_empty() && listed == world.pairs, "the events add up, however often it has grown");
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
