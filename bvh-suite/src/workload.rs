//! Moving boxes for broad phases. A body's box is a function of its number and the frame, so a workload has no state.

use bvh_core::Aabb;
use glam::{Vec3, vec3};

use super::Random;
use super::patch::divide;

/// How the bodies of a workload are placed and move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    /// Boxes of 0.5 to 1.5 m, 0.375 to a cubic metre, that all move 5 cm a frame.
    Swarm,
    /// The swarm at 50 cm a frame.
    Fast,
    /// Boxes of 0.95 to 1.25 m on a 1 m lattice that jitter by 2 mm.
    Pile,
    /// Nine tenths static, up to 4 m long (one in a hundred up to 24 m), on a huge floor.
    Level,
    /// The swarm with one body in a hundred moving.
    Sleepy,
    /// The swarm with one body in fifty replaced each frame.
    Churn,
    /// Swarms of 250 over 20 km, and one body fallen to y = -10⁷.
    OpenWorld,
    /// Stacks of ten unit boxes that jitter in and out of touch.
    Stacks,
    /// The open world over 200 km.
    Vast,
    /// The swarm carried along at 2 m a frame.
    Drift,
    /// The swarm, all moving for 8 frames and all at rest for the next 8.
    Wake,
    /// The swarm with every body teleported each 16th frame.
    Teleport,
}

impl WorkloadKind {
    /// The seven workloads that headline figures are taken over.
    pub const STANDARD: [Self; 7] =
        [Self::Swarm, Self::Fast, Self::Pile, Self::Level, Self::Sleepy, Self::Churn, Self::OpenWorld];

    /// The workloads that aim at a weak spot.
    pub const SPECIAL: [Self; 5] = [Self::Stacks, Self::Vast, Self::Drift, Self::Wake, Self::Teleport];

    /// Every kind, the standard ones first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::STANDARD.into_iter().chain(Self::SPECIAL)
    }

    /// The name used on command lines and in tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Swarm => "swarm",
            Self::Fast => "fast",
            Self::Pile => "pile",
            Self::Level => "level",
            Self::Sleepy => "sleepy",
            Self::Churn => "churn",
            Self::OpenWorld => "openworld",
            Self::Stacks => "stacks",
            Self::Vast => "vast",
            Self::Drift => "drift",
            Self::Wake => "wake",
            Self::Teleport => "teleport",
        }
    }

    /// The kind called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name)
    }
}

/// Whether a body can move. Two static bodies never pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mobility {
    /// It stays where it was inserted.
    Static,
    /// It may move in any frame.
    Dynamic,
}

/// One change to the set of bodies. An `id` is below the number of bodies, and is used again after its removal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the same in every variant")]
pub enum Edit {
    /// A new body.
    Insert { id: u32, bounds: Aabb, mobility: Mobility },
    /// A body's new box.
    Move { id: u32, bounds: Aabb },
    /// A body leaves.
    Remove { id: u32 },
}

/// A number of bodies and their edits, frame by frame.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    kind: WorkloadKind,
    bodies: u32,
    seed: u64,
    /// The far corner of the space that the centres of one swarm stay in.
    extent: Vec3,
}

const BODIES_PER_CUBIC_METRE: f32 = 0.375;
const STEP_LENGTH: f32 = 0.05;
const CLUSTER: u32 = 250;
const CHURN_LIFETIME: u32 = 50;
const STACK_HEIGHT: u32 = 10;

impl Workload {
    /// `bodies` bodies, placed by `seed`.
    pub fn new(kind: WorkloadKind, bodies: u32, seed: u64) -> Self {
        let cube = |bodies: u32| Vec3::splat(libm::cbrtf(bodies as f32 / BODIES_PER_CUBIC_METRE));
        let extent = match kind {
            WorkloadKind::OpenWorld | WorkloadKind::Vast => cube(bodies.min(CLUSTER)),
            WorkloadKind::Pile => Vec3::splat(libm::ceilf(libm::cbrtf(bodies as f32))),
            WorkloadKind::Level => {
                let side = libm::sqrtf(4.0 * bodies as f32);
                vec3(side, 8.0, side)
            }
            _ => cube(bodies),
        };
        Self { kind, bodies, seed, extent }
    }

    /// How many bodies there are after each frame.
    pub const fn bodies(&self) -> u32 {
        self.bodies
    }

    /// A number of overlapping pairs that no frame exceeds, with room to spare.
    pub const fn pair_capacity(&self) -> usize {
        let pairs_per_body = if matches!(self.kind, WorkloadKind::Pile) { 13 } else { 3 };
        pairs_per_body * self.bodies as usize + 64
    }

    /// The edits of one frame, in order. Frame 0 inserts every body.
    pub fn edits(self, frame: u32) -> impl Iterator<Item = Edit> {
        (0..self.bodies).flat_map(move |id| {
            let replaced = frame > 0 && self.generation(id, frame) != self.generation(id, frame - 1);
            let inserted = frame == 0 || replaced;
            let placed = (inserted || self.moves(id, frame)).then(|| {
                let bounds = self.bounds(id, frame);
                if inserted {
                    Edit::Insert { id, bounds, mobility: self.mobility(id) }
                } else {
                    Edit::Move { id, bounds }
                }
            });
            replaced.then_some(Edit::Remove { id }).into_iter().chain(placed)
        })
    }

    /// Whether body `id` is static.
    pub fn mobility(&self, id: u32) -> Mobility {
        if self.kind == WorkloadKind::Level && id % 10 != 9 { Mobility::Static } else { Mobility::Dynamic }
    }

    /// The box of body `id` after the edits of `frame`.
    pub fn bounds(&self, id: u32, frame: u32) -> Aabb {
        let mut random = self.random(id, self.generation(id, frame));
        let (centre, size) = match self.kind {
            WorkloadKind::Pile => {
                let (rest, x) = divide(id, self.extent.x as u32);
                let (y, z) = divide(rest, self.extent.x as u32);
                let size = random.point(Vec3::splat(0.95), Vec3::splat(1.25));
                (vec3(x as f32, y as f32, z as f32) + self.jitter(id, frame), size)
            }
            WorkloadKind::Stacks => {
                let (z, x) = divide(id / STACK_HEIGHT, (self.bodies / STACK_HEIGHT).isqrt());
                let place = vec3(1.5 * x as f32, (id % STACK_HEIGHT) as f32, 1.5 * z as f32);
                (place + self.jitter(id, frame), Vec3::ONE)
            }
            WorkloadKind::Level if id == 0 => {
                (self.extent * vec3(0.5, 0.0, 0.5), self.extent * vec3(10.0, 0.05, 10.0))
            }
            WorkloadKind::Level if self.mobility(id) == Mobility::Static => {
                let longest = if random.chance(0.01) { 24.0 } else { 4.0 };
                (random.point(Vec3::ZERO, self.extent), random.point(Vec3::splat(0.5), Vec3::splat(longest)))
            }
            _ => {
                let size = random.point(Vec3::splat(0.5), Vec3::splat(1.5));
                (self.swarm_origin(id, frame) + self.place_in_swarm(id, frame, &mut random), size)
            }
        };
        Aabb::new(centre - size / 2.0, centre + size / 2.0)
    }

    fn random(&self, id: u32, draw: u32) -> Random {
        Random::keyed(self.seed, u64::from(draw) << 32 | u64::from(id))
    }

    fn jitter(&self, id: u32, frame: u32) -> Vec3 {
        self.random(id, !frame).point(Vec3::splat(-0.002), Vec3::splat(0.002))
    }

    /// How many bodies have had this `id` before.
    fn generation(&self, id: u32, frame: u32) -> u32 {
        if self.kind == WorkloadKind::Churn { (frame + id % CHURN_LIFETIME) / CHURN_LIFETIME } else { 0 }
    }

    fn moves(&self, id: u32, frame: u32) -> bool {
        self.mobility(id) == Mobility::Dynamic && self.steps(id, frame) != self.steps(id, frame - 1)
    }

    /// How many steps body `id` has taken by `frame`.
    fn steps(&self, id: u32, frame: u32) -> u32 {
        match self.kind {
            WorkloadKind::Fast => 10 * frame,
            WorkloadKind::Sleepy if !id.is_multiple_of(100) => 0,
            WorkloadKind::Wake => frame / 16 * 8 + (frame % 16).saturating_sub(8),
            _ => frame,
        }
    }

    /// A straight path, folded back at the walls.
    fn place_in_swarm(&self, id: u32, frame: u32, random: &mut Random) -> Vec3 {
        if self.kind == WorkloadKind::Teleport {
            *random = self.random(id, !(frame / 16));
        }
        let start = random.point(Vec3::ZERO, self.extent);
        let unfolded = start + random.direction() * (STEP_LENGTH * self.steps(id, frame) as f32);
        let period = 2.0 * self.extent;
        (unfolded - period * (unfolded / period + 0.5).map(libm::floorf)).abs()
    }

    fn swarm_origin(&self, id: u32, frame: u32) -> Vec3 {
        let cluster = |width: f32| {
            let reach = vec3(width / 2.0, 50.0, width / 2.0);
            if id == 0 {
                vec3(0.0, -1e7, 0.0)
            } else {
                self.random(id / CLUSTER, u32::MAX).point(-reach, reach)
            }
        };
        match self.kind {
            WorkloadKind::OpenWorld => cluster(20e3),
            WorkloadKind::Vast => cluster(200e3),
            WorkloadKind::Drift => Vec3::X * (2.0 * frame as f32),
            _ => Vec3::ZERO,
        }
    }
}
