//! A broad phase beside a list of its bodies, which brute force answers from.

use std::collections::BTreeSet;

use bvh_core::{Aabb, Error, Scalar, Vec3, storage::Storage};
use bvh_physics::{Body, BroadPhase, Change, Event, Filter, Found, Handle, Kind};
use bvh_suite::Random;

pub type Pairs = BTreeSet<[u32; 2]>;

pub fn ordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

pub fn point<S: Scalar>(point: Vec3) -> [S; 3] {
    point.to_array().map(|value| S::from_f32(value).unwrap())
}

pub fn converted<S: Scalar>(bounds: Aabb) -> Aabb<S> {
    Aabb::new(point(bounds.min), point(bounds.max))
}

/// Applies events to the pairs that they have given so far, and sees that they balance.
pub fn follow(pairs: &mut Pairs, event: Event) {
    let pair = ordered(event.values);
    let balances = if event.change == Change::Begin { pairs.insert(pair) } else { pairs.remove(&pair) };
    assert!(balances, "{event:?}");
}

pub fn listed<M: Storage, S: Scalar>(phase: &BroadPhase<M, S>) -> Pairs {
    let mut pairs = Pairs::new();
    phase.pairs(|pair| assert!(pairs.insert(ordered(pair))));
    pairs
}

struct Actor {
    handle: Handle,
    value: u32,
    kind: Kind,
    filter: Filter,
    bounds: Aabb,
    velocity: Vec3,
    /// Changes what the veto says of it.
    joint: u32,
}

/// Random edits of every kind, in moods that last long enough for margins and upkeep to come into play.
pub struct World<'a, M, S> {
    phase: &'a mut BroadPhase<M, S>,
    random: Random,
    actors: Vec<Actor>,
    pairs: Pairs,
    next_value: u32,
    room: f32,
    /// The bodies that it starts with.
    population: usize,
    /// Called before each edit and each update.
    pub interrupt: fn(&mut BroadPhase<M, S>, &mut Random),
    pub has_vetoes: bool,
    pub asks_veto: bool,
    pub events: Vec<Event>,
}

impl<'a, M: Storage, S: Scalar> World<'a, M, S> {
    pub fn new(phase: &'a mut BroadPhase<M, S>, seed: u64) -> Self {
        Self::with_population(phase.capacity(), phase, seed)
    }

    pub fn with_population(population: usize, phase: &'a mut BroadPhase<M, S>, seed: u64) -> Self {
        let room = (population.isqrt().isqrt() + 1) as f32;
        let (random, pairs) = (Random::new(seed), Pairs::new());
        Self {
            phase,
            random,
            actors: vec![],
            pairs,
            next_value: 0,
            room,
            population,
            interrupt: |_, _| (),
            has_vetoes: false,
            asks_veto: false,
            events: vec![],
        }
    }

    /// On a lattice of quarters, so that many boxes just touch.
    fn random_box(&mut self) -> Aabb {
        let reach = if self.random.chance(0.02) { 700.0 } else { self.room };
        let longest = if self.random.chance(0.02) { 30.0 } else { 2.0 };
        let min = (self.random.point(Vec3::splat(-reach), Vec3::splat(reach)) * 4.0).round() / 4.0 + 0.0;
        Aabb::new(min, min + (self.random.point(Vec3::ZERO, Vec3::splat(longest)) * 4.0).round() / 4.0)
    }

    fn random_filter(&mut self) -> Filter {
        let filter = Filter { layers: self.random.below(8), mask: self.random.below(8) };
        if self.random.chance(0.7) { Filter::ALL } else { filter }
    }

    fn random_kind(&mut self) -> Kind {
        [Kind::Dynamic, Kind::Dynamic, Kind::Static, Kind::Asleep][self.random.below(4) as usize]
    }

    fn bodies(&self) -> Vec<Body<S>> {
        let body = |actor: &Actor| {
            Body::new(converted(actor.bounds), actor.value).with_kind(actor.kind).with_filter(actor.filter)
        };
        self.actors.iter().map(body).collect()
    }

    fn place(&mut self, pick: usize, bounds: Aabb) {
        let actor = &mut self.actors[pick];
        if actor.kind == Kind::Asleep && converted::<S>(bounds) != converted(actor.bounds) {
            actor.kind = Kind::Dynamic;
        }
        actor.bounds = bounds;
        self.phase.set_bounds(actor.handle, &converted(bounds)).unwrap();
    }

    fn insert(&mut self) {
        let (bounds, kind, filter, value) =
            (self.random_box(), self.random_kind(), self.random_filter(), self.next_value);
        self.next_value += 1;
        match self.phase.insert(&Body::new(converted(bounds), value).with_kind(kind).with_filter(filter)) {
            Ok(handle) => {
                let velocity = self.random.point(-Vec3::ONE, Vec3::ONE);
                self.actors.push(Actor { handle, value, kind, filter, bounds, velocity, joint: value });
            }
            Err(error) => assert_eq!(error, Error::Full { capacity: self.actors.len() }),
        }
    }

    fn edit(&mut self, inserts: u32) {
        (self.interrupt)(self.phase, &mut self.random);
        let (roll, pick) =
            (self.random.below(100), self.random.below(self.actors.len().max(1) as u32) as usize);
        if roll < inserts || self.actors.is_empty() {
            return self.insert();
        }
        let (handle, bounds, kind, filter) =
            (self.actors[pick].handle, self.random_box(), self.random_kind(), self.random_filter());
        match roll {
            ..60 => {
                assert_eq!(self.phase.remove(handle), Ok(self.actors.swap_remove(pick).value));
                assert_eq!(self.phase.set_bounds(handle, &converted(bounds)), Err(Error::StaleHandle));
            }
            60..70 => self.place(pick, bounds),
            70..80 => {
                let Aabb { min, max } = self.actors[pick].bounds;
                self.place(pick, Aabb::new(min, min.lerp(max, 0.25).max(min) + (bounds.max - bounds.min)));
            }
            80..90 => {
                self.actors[pick].kind = kind;
                self.phase.set_kind(handle, kind).unwrap();
            }
            _ => {
                (self.actors[pick].filter, self.actors[pick].joint) = (filter, self.random.below(99));
                self.phase.set_filter(handle, filter).unwrap();
            }
        }
    }

    pub fn run(&mut self, moods: u32) {
        (0..self.population).for_each(|_| self.insert());
        for _ in 0..moods {
            let mut choose = |options: &[f32]| options[self.random.below(options.len() as u32) as usize];
            let (speed, jitter) =
                (choose(&[0.0, 0.0, 0.004, 0.04, 0.3, 2.0]), choose(&[0.0, 0.0, 0.002, 0.05]));
            let (one_in, edits) =
                (choose(&[1.0, 1.0, 4.0, 30.0]) as u32, choose(&[0.0, 0.0, 0.01, 0.03, 0.5]));
            let inserts = choose(&[15.0, 40.0, 50.0]) as u32;
            for _ in 0..20 {
                for pick in 0..self.actors.len() {
                    let Actor { value, bounds, ref mut velocity, .. } = self.actors[pick];
                    if value % one_in == 0 {
                        let is_out = bounds.min.abs().cmpgt(Vec3::splat(self.room));
                        *velocity = Vec3::select(is_out, velocity.copysign(-bounds.min), *velocity);
                        let step = *velocity * speed + self.random.point(-Vec3::ONE, Vec3::ONE) * jitter;
                        self.place(pick, Aabb::new(bounds.min + step, bounds.max + step));
                    }
                }
                (0..(edits * (self.population + 30) as f32) as u32).for_each(|_| self.edit(inserts));
                self.check_frame();
            }
        }
    }

    fn check_frame(&mut self) {
        (self.interrupt)(self.phase, &mut self.random);
        if self.random.chance(0.2) {
            assert_eq!(self.phase.validate(), Ok(()));
            assert_eq!(listed(self.phase), self.pairs);
            self.check_queries();
        }
        let joints: std::collections::HashMap<_, _> =
            self.actors.iter().map(|actor| (actor.value, actor.joint)).collect();
        let veto = |[a, b]: [u32; 2]| self.has_vetoes && (joints[&a] + joints[&b]) % 5 == 0;
        let report = |event| {
            follow(&mut self.pairs, event);
            self.events.push(event);
        };
        if self.asks_veto {
            self.phase.update_with(veto, report).unwrap()
        } else {
            self.phase.update(report)
        }
        let mut expected = bvh_tests::oracle::pairs(&self.bodies());
        expected.retain(|&pair| !veto(pair));
        assert!(self.pairs == expected, "{:?}", self.pairs.symmetric_difference(&expected));
        assert_eq!((self.phase.validate(), self.phase.len()), (Ok(()), self.actors.len()));
        if self.random.chance(0.2) {
            self.check_queries();
        }
    }

    fn check_queries(&mut self) {
        let (probe, filter) = (self.random_box(), self.random_filter());
        let direction = point::<S>(self.random.point(-Vec3::ONE, Vec3::ONE));
        let (view, bodies) = (self.phase.view().filtered(filter), self.bodies());
        let mut expected = Vec::new();
        for (&Actor { handle, .. }, &body) in self.actors.iter().zip(&bodies) {
            assert_eq!(view.get(handle), Ok(body));
            expected.extend(body.filter.meets(filter).then_some(Found { handle, body }));
        }
        expected.sort_by_key(|found| found.handle);
        assert_eq!((view.len(), view.is_empty()), (bodies.len(), bodies.is_empty()));
        crate::queries::check(&view, &expected, &converted(probe), direction);
    }
}
