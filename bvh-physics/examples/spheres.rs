//! How an engine adopts the broad phase: spheres bounce on a level and off each other.
//!
//! The engine keeps its own bodies and its own list of contacts. Each frame it moves its bodies, tells the broad
//! phase their boxes, follows the events to keep the list current, and runs its narrow phase on that list alone.

use std::collections::BTreeSet;

use bvh_core::{Aabb, Error, Ray, Vec3, shape::Sphere};
use bvh_physics::{Body, BroadPhase, Change, Filter, Handle, Kind, bytes};

const BALLS: u32 = 200;
const RADIUS: f32 = 0.4;
const STEP: f32 = 1.0 / 120.0;

/// Layers. The level's blocks have the values from `BALLS` up.
const BALL: u32 = 1;
const LEVEL: u32 = 2;

struct Ball {
    centre: Vec3,
    velocity: Vec3,
    handle: Handle,
}

/// A floor, four walls and a plinth.
fn level() -> [Aabb; 6] {
    [
        Aabb::new([-9.0, -3.0, -9.0], [9.0, 0.0, 9.0]),
        Aabb::new([-9.0, 0.0, -9.0], [-6.0, 40.0, 9.0]),
        Aabb::new([6.0, 0.0, -9.0], [9.0, 40.0, 9.0]),
        Aabb::new([-9.0, 0.0, -9.0], [9.0, 40.0, -6.0]),
        Aabb::new([-9.0, 0.0, 6.0], [9.0, 40.0, 9.0]),
        Aabb::new([-1.0, 0.0, -1.0], [1.0, 1.5, 1.0]),
    ]
}

/// The narrow phase: parts the two bodies of a pair if they really touch. The first is a ball.
fn collide(balls: &mut [Ball], level: &[Aabb], [first, second]: [u32; 2]) {
    let (first, second) = (first as usize, second as usize);
    let centre = balls[first].centre;
    let (nearest, velocity, reach, share) = match balls.get(second) {
        Some(other) => (other.centre, other.velocity, 2.0 * RADIUS, 0.5),
        None => {
            let block = level[second - balls.len()];
            (centre.clamp(block.min, block.max), Vec3::ZERO, RADIUS, 1.0)
        }
    };
    let (normal, distance) = (centre - nearest).normalize_and_length();
    if distance < reach {
        let shift = normal * (reach - distance) * share;
        let kick = normal * -1.5 * share * normal.dot(balls[first].velocity - velocity).min(0.0);
        for (body, sign) in [(first, 1.0), (second, -1.0)] {
            if let Some(ball) = balls.get_mut(body) {
                ball.centre += shift * sign;
                ball.velocity += kick * sign;
            }
        }
    }
}

fn main() -> Result<(), Error> {
    // 1. Give it memory. More pairs than there is room for cost time, never a collision.
    let level = level();
    let (bodies, pairs) = (BALLS as usize + level.len(), 6 * BALLS as usize);
    let mut memory = vec![0; bytes(bodies, pairs)];
    let mut phase = BroadPhase::lent(&mut memory, bodies, pairs)?;

    // 2. Add bodies. A body's value is what events call it.
    for (value, block) in (BALLS..).zip(level) {
        let filter = Filter { layers: LEVEL, mask: BALL };
        phase.insert(&Body::new(block, value).with_kind(Kind::Static).with_filter(filter))?;
    }
    let mut balls = Vec::new();
    for value in 0..BALLS {
        let centre =
            Vec3::new((value % 9) as f32 - 4.0, 3.0 + value as f32 / 20.0, (value / 9 % 7) as f32 - 3.1);
        let filter = Filter { layers: BALL, mask: BALL | LEVEL };
        let handle =
            phase.insert(&Body::new(Sphere::new(centre, RADIUS).bounds(), value).with_filter(filter))?;
        balls.push(Ball { centre, velocity: Vec3::X * (value % 3) as f32, handle });
    }

    let mut contacts = BTreeSet::new();
    for frame in 1..=600 {
        // 3. Move bodies.
        for ball in &mut balls {
            ball.velocity.y -= 9.8 * STEP;
            ball.centre += ball.velocity * STEP;
            phase.set_bounds(ball.handle, &Sphere::new(ball.centre, RADIUS).bounds())?;
        }
        // 4. Follow the events.
        phase.update(|event| {
            let [a, b] = event.values;
            match event.change {
                Change::Begin => contacts.insert([a.min(b), a.max(b)]),
                Change::End => contacts.remove(&[a.min(b), a.max(b)]),
            };
        });
        // 5. Run the narrow phase on the pairs.
        contacts.iter().for_each(|&pair| collide(&mut balls, &level, pair));

        // 6. Ask about the scene at any time.
        if frame % 120 == 0 {
            let only_balls = phase.view().filtered(Filter { layers: BALL, mask: BALL });
            let top = only_balls.closest_hit(&Ray::new([3.0, 30.0, 3.0], [0.0, -1.0, 0.0]));
            println!(
                "frame {frame}: {} pairs; under the probe, ball {:?}",
                contacts.len(),
                top.map(|(ball, _)| ball.body.value)
            );
        }
    }
    assert!(balls.iter().all(|ball| ball.centre.y > 0.0), "no ball falls through the floor");
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
