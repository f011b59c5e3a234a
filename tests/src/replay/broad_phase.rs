//! Operations on a broad phase, beside a plain list of its bodies.

use std::{collections::BTreeSet, ops::ControlFlow};

use bvh_core::{Aabb, Error, Scalar, storage::Heap};
use bvh_physics::{Body, BroadPhase, Change, Filter, Handle, Kind, Pairing};

use super::{Choices, space::Space};

const KINDS: [Kind; 4] = [Kind::Dynamic, Kind::Dynamic, Kind::Static, Kind::Asleep];

/// What brute force knows.
#[derive(Clone)]
struct Model<S: Scalar> {
    bodies: Vec<(Handle, Body<S>)>,
    /// What the events so far add up to.
    pairs: BTreeSet<[u32; 2]>,
    /// Whether a margin or candidates have been asked for, so that stored boxes may be wider than given ones.
    is_wide: bool,
}

struct Trial<S: Scalar> {
    phase: BroadPhase<Heap, S>,
    /// Whether it grows by itself.
    grows: bool,
    model: Model<S>,
    saved: (Vec<u8>, Model<S>),
    space: Space,
    operations: u32,
}

/// Operates a broad phase as `choices` say, and returns the number of operations.
pub fn broad_phase_edits<S: Scalar>(choices: &mut Choices<'_>) -> u64 {
    edits_in::<S>(Space::UNIT, choices)
}

/// [`broad_phase_edits`] among small islands that lie far apart.
pub fn far_broad_phase_edits<S: Scalar>(choices: &mut Choices<'_>) -> u64 {
    edits_in::<S>(Space::FAR_APART, choices)
}

fn edits_in<S: Scalar>(space: Space, choices: &mut Choices<'_>) -> u64 {
    let mut trial = Trial::<S>::new(space, choices);
    while choices.remain() {
        trial.operate(choices);
    }
    trial.update();
    trial.operations.into()
}

/// Restores a snapshot with some words overwritten, and uses it. It must be refused with nothing changed,
/// or cause no panic or hang. Returns whether it was refused.
pub fn damaged_snapshot<S: Scalar>(choices: &mut Choices<'_>) -> bool {
    let mut trial = Trial::<S>::new(Space::UNIT, choices);
    (0..choices.byte()).for_each(|_| trial.operate(choices));
    let Trial { mut phase, model, space, .. } = trial;
    let mut snapshot = phase.snapshot().to_vec();
    // Words in use are few, and are the ones that matter.
    let words = snapshot.as_chunks_mut::<4>().0;
    let used: Vec<usize> = (0..words.len()).filter(|&at| at < 64 || words[at] != [0; 4]).collect();
    for _ in 0..=choices.below(12) {
        let (at, other) = (used[choices.below(used.len())], used[choices.below(used.len())]);
        let options = [choices.word(), choices.byte().into(), u32::MAX, u32::from_ne_bytes(words[other])];
        words[at] = options[choices.below(4)].to_ne_bytes();
    }
    let before = phase.snapshot().to_vec();
    let is_noticed = phase.restore(&snapshot).is_err();
    assert!(phase.validate().is_ok() && phase.snapshot() == if is_noticed { before } else { snapshot });
    for value in 0..60 {
        let (handle, body) =
            choices.among(&model.bodies).unwrap_or((Handle::default(), Body::new(Aabb::empty(), 0)));
        let (bounds, ray) = (space.moved(&body.bounds, choices), space.ray(choices));
        match choices.below(12) {
            0 | 1 => _ = phase.insert(&Body::new(bounds, value)),
            2 => _ = phase.remove(handle),
            3..6 => _ = phase.set_bounds(handle, &bounds),
            6 => _ = phase.set_kind(handle, KINDS[choices.below(4)]),
            7 if value % 4 == 0 && phase.capacity() < 500 => _ = phase.reserve(value as usize, 9),
            7 => phase.pairs(drop),
            8 => {
                let view = phase.view();
                view.overlapping(&bounds, |_| ControlFlow::<()>::Continue(()));
                _ = (
                    view.closest_hit(&ray),
                    view.sweep(&bounds, ray.direction, ray.tmax),
                    view.bodies().count(),
                    view.nearest(ray.origin, ray.tmax),
                    view.pairs(|_, _| ControlFlow::<()>::Continue(())),
                );
            }
            _ => _ = phase.update_with(|[a, b]| (a ^ b) % 4 == 0, drop),
        }
    }
    is_noticed
}

impl<S: Scalar> Trial<S> {
    fn new(space: Space, choices: &mut Choices<'_>) -> Self {
        let (bodies, pairs) = (1 + choices.below(160), 4 * choices.below(200));
        let grows = bodies % 8 == 0;
        let phase = if grows { BroadPhase::default() } else { BroadPhase::with_capacity(bodies, pairs) };
        let model = Model { bodies: Vec::new(), pairs: BTreeSet::new(), is_wide: false };
        let saved = (phase.snapshot().to_vec(), model.clone());
        Self { phase, grows, model, saved, space, operations: 0 }
    }

    fn operate(&mut self, choices: &mut Choices<'_>) {
        self.operations += 1;
        let (kind, at) = (choices.byte(), choices.below(self.model.bodies.len()));
        let Some((handle, body)) = self.model.bodies.get_mut(at).filter(|_| kind >= 50) else {
            return self.insert(choices);
        };
        match kind {
            ..75 => {
                assert_eq!(self.phase.remove(*handle), Ok(body.value));
                assert_eq!(self.phase.remove(self.model.bodies.swap_remove(at).0), Err(Error::StaleHandle));
            }
            75..190 => {
                let bounds = self.space.moved(&body.bounds, choices);
                let outcome = self.phase.set_bounds(*handle, &bounds);
                if bounds.is_valid() {
                    assert_eq!(outcome, Ok(()));
                    body.bounds = bounds;
                } else {
                    assert_eq!(outcome, Err(Error::InvalidBox { item: body.value }));
                }
            }
            190..200 => {
                body.kind = KINDS[choices.below(4)];
                assert_eq!(self.phase.set_kind(*handle, body.kind), Ok(()));
            }
            200..210 => {
                body.filter = Filter { layers: choices.below(4) as u32, mask: choices.below(8) as u32 };
                assert_eq!(self.phase.set_filter(*handle, body.filter), Ok(()));
            }
            210..230 => {
                let bounds = self.space.moved(&body.bounds, choices);
                self.query(&bounds);
            }
            230..255 => self.update(),
            255 => self.change_everything(choices),
        }
    }

    fn insert(&mut self, choices: &mut Choices<'_>) {
        let body = Body::new(self.space.bounds(choices), self.operations).with_kind(KINDS[choices.below(4)]);
        // Brute force is too slow for more.
        if self.model.bodies.len() > 300 {
            return;
        }
        let has_room = self.grows || self.model.bodies.len() < self.phase.capacity();
        match self.phase.insert(&body) {
            Ok(handle) if has_room && body.bounds.is_valid() => self.model.bodies.push((handle, body)),
            Err(Error::InvalidBox { item }) if !body.bounds.is_valid() => assert_eq!(item, body.value),
            Err(Error::Full { .. }) if !has_room => {}
            outcome => panic!("inserting {body:?} gave {outcome:?}"),
        }
    }

    fn change_everything(&mut self, choices: &mut Choices<'_>) {
        match choices.below(32) {
            ..8 => self.saved = (self.phase.snapshot().to_vec(), self.model.clone()),
            8..12 => {
                assert_eq!(self.phase.restore(&self.saved.0), Ok(()));
                self.model = self.saved.1.clone();
            }
            12..16 => self.phase.set_upkeep_budget(choices.byte().into()),
            16 => {
                self.model.is_wide = true;
                self.phase.set_pairing([Pairing::Exact, Pairing::Candidates][choices.below(2)]);
            }
            17 => {
                self.model.is_wide |=
                    self.phase.set_margin(self.space.bounds(choices).corners()[0][0]).is_ok()
            }
            18..24 => self.shift_origin(self.space.bounds(choices).corners()[0]),
            _ => self.space = self.space.choose::<S>(choices),
        }
    }

    fn shift_origin(&mut self, origin: [S; 3]) {
        if self.phase.shift_origin(origin).is_ok() {
            for (_, body) in &mut self.model.bodies {
                let shifted =
                    |corner: [S; 3]| [0, 1, 2].map(|axis| corner[axis].saturating_sub(origin[axis]));
                let [min, max] = body.bounds.corners().map(shifted);
                body.bounds = Aabb::new(min, max);
            }
        }
    }

    /// The bodies with their stored boxes, which must be the given ones or hold them.
    fn stored(&self) -> Vec<Body<S>> {
        let view = self.phase.view();
        let stored = |&(handle, given): &(Handle, Body<S>)| {
            let bounds = view.get(handle).expect("the body is there").bounds;
            let fits =
                if self.model.is_wide { bounds.contains(&given.bounds) } else { bounds == given.bounds };
            assert!(fits, "{bounds:?} for {given:?}");
            Body { bounds, ..given }
        };
        self.model.bodies.iter().map(stored).collect()
    }

    fn query(&self, bounds: &Aabb<S>) {
        let (mut found, mut expected) = (BTreeSet::new(), self.stored());
        self.phase.view().overlapping(bounds, |hit| {
            assert!(found.insert(hit.body.value));
            ControlFlow::<()>::Continue(())
        });
        expected.retain(|body| body.bounds.overlaps(bounds));
        assert!(
            !bounds.is_valid() || found == expected.iter().map(|body| body.value).collect(),
            "{bounds:?}"
        );
    }

    fn update(&mut self) {
        let pairs = &mut self.model.pairs;
        self.phase.update(|event| {
            let ([a, b], begins) = (event.values, event.change == Change::Begin);
            let pair = [a.min(b), a.max(b)];
            assert!(if begins { pairs.insert(pair) } else { pairs.remove(&pair) }, "{event:?}");
        });
        assert_eq!(self.model.pairs, crate::oracle::pairs(&self.stored()));
        assert_eq!(self.phase.validate(), Ok(()));
    }
}
