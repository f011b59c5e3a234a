//! The broad phase of a rollback game.
//!
//! The other player's input arrives some frames late. The game guesses it, and when a guess was wrong goes back to
//! that frame and plays on from there. Fixed point and plain-byte state make every machine reach the same result.

use bvh_core::{Aabb, Error, I16F16};
use bvh_physics::{Body, Change, Handle, Kind, inline_broad_phase};

const COINS: u32 = 30;
/// The frames by which the other player's input is late.
const LAG: usize = 6;
const FRAMES: usize = 200;

type Phase = inline_broad_phase!(COINS as usize + 2, 64, I16F16);

/// Everything that a frame changes. Inline storage makes `clone` a snapshot; `BroadPhase::snapshot` and `restore`
/// do the same through bytes, for any storage.
#[derive(Clone)]
struct Game {
    phase: Phase,
    handles: Vec<Handle>,
    /// Along a corridor. The players have the values 0 and 1.
    places: [I16F16; 2],
    scores: [u32; 2],
}

fn unit_box(x: I16F16) -> Aabb<I16F16> {
    Aabb::new([x, I16F16::ZERO, I16F16::ZERO], [x + I16F16::ONE, I16F16::ONE, I16F16::ONE])
}

impl Game {
    fn new() -> Result<Self, Error> {
        let places = [-3, 60].map(I16F16::from_num);
        let mut game = Self { phase: Phase::new(), handles: Vec::new(), places, scores: [0; 2] };
        let players = places.map(|place| (place, Kind::Dynamic));
        let coins = (0..COINS).map(|coin| (I16F16::from_num(2 * coin), Kind::Static));
        for (value, (place, kind)) in (0..).zip(players.into_iter().chain(coins)) {
            game.handles.push(game.phase.insert(&Body::new(unit_box(place), value).with_kind(kind))?);
        }
        Ok(game)
    }

    fn step(&mut self, inputs: [i8; 2]) -> Result<(), Error> {
        for (player, input) in inputs.into_iter().enumerate() {
            self.places[player] += I16F16::from_num(input) / 4;
            self.phase.set_bounds(self.handles[player], &unit_box(self.places[player]))?;
        }
        let mut met = Vec::new();
        self.phase.update(|event| met.extend((event.change == Change::Begin).then_some(event.values)));
        // If both reach a coin at once, the order of the events decides, and that is the same on every machine.
        for [a, b] in met {
            let (player, coin) = (a.min(b) as usize, a.max(b) as usize);
            if coin >= 2 && self.phase.remove(self.handles[coin]).is_ok() {
                self.scores[player] += 1;
            }
        }
        Ok(())
    }
}

fn main() -> Result<(), Error> {
    let (ours, theirs) = (|_: usize| 1, |frame: usize| [-1, -2, 0, 1, -1][frame / 17 % 5]);

    // `saved[frame]` is the game before that frame.
    let (mut saved, mut guess, mut rollbacks) = (vec![Game::new()?], 0, 0);
    for now in 0..FRAMES + LAG {
        if let Some(frame) = now.checked_sub(LAG).filter(|&frame| theirs(frame) != guess) {
            saved.truncate(frame + 1);
            (guess, rollbacks) = (theirs(frame), rollbacks + 1);
        }
        for frame in saved.len() - 1..FRAMES.min(now + 1) {
            let mut game = saved[frame].clone();
            game.step([ours(frame), guess])?;
            saved.push(game);
        }
    }

    let mut with_no_lag = Game::new()?;
    (0..FRAMES).try_for_each(|frame| with_no_lag.step([ours(frame), theirs(frame)]))?;
    assert!(saved[FRAMES].phase.snapshot() == with_no_lag.phase.snapshot(), "both games end alike");
    println!(
        "scores {:?} after {rollbacks} rollbacks, and {:?} with no lag",
        saved[FRAMES].scores, with_no_lag.scores
    );
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
