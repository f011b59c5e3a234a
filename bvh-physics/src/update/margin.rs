//! Choosing a body's guard from how it moves and how crowded its neighbourhood is.

use bvh_core::Number;
use bytemuck::must_cast;

use crate::{
    bounds::{Bounds, Xyz, scaled, sum},
    record::{Guard, Record, flag},
};

/// A body that has not moved for this many frames is parked when it is next looked at.
const IDLE_FRAMES: u16 = 16;
/// A guard reaches this many doublings of a step ahead at least.
const SHORTEST_LEAD: i32 = 2;
/// Among lively bodies a new one will move too, and may stray by its shortest side over two to this power.
const NEWCOMER: i32 = 2;
/// Every moving body may stray by its shortest side over two to this power.
const TREMBLE: i32 = 8;
/// A step below a body's shortest side over two to this power is taken for jitter.
const JITTER: i32 = 6;
/// A guard that is left within this many frames has failed, and one that lasts twice that has done well.
const SHORT_LIFE: u16 = 4;
/// A body's *caution* doubles its slack so many times. It is kept in these bits of its play.
const CAUTION_BITS: u32 = 7;
const MAX_CAUTION: i32 = 4;

const FRAME_BITS: u16 = u16::MAX >> flag::GUARDED_AT;

/// How much guards are worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// So few pairs are cached that a search costs far more than long guards do.
    Quiet,
    Lively,
    /// So many bodies are too fast for a guard that every update searches afresh.
    Hasty,
}

/// A body's latest move.
struct Motion<S> {
    now: Bounds<S>,
    before: Bounds<S>,
    /// The farthest that a face went.
    step: S,
    shortest_side: S,
}

impl<S: Number> Motion<S> {
    #[inline(always)]
    fn of(record: &Record) -> Self {
        let (now, before) = (record.now(), record.before());
        let step = now.min.distance(before.min).max(now.max.distance(before.max)).greatest();
        Self { now, before, step, shortest_side: now.size().least() }
    }

    /// The slack for a body that stays about where it is.
    #[inline(always)]
    fn snug_slack(&self) -> S {
        self.step.greater(scaled(self.shortest_side, -TREMBLE))
    }

    /// Where the body goes in two to the `lead` steps like this one.
    #[inline(always)]
    fn path(&self, lead: i32) -> Bounds<S> {
        let Self { now, before, .. } = self;
        let ahead = |now: Xyz<S>, before| now.plus(now.minus(before).scaled(lead));
        now.union(&Bounds { min: ahead(now.min, before.min), max: ahead(now.max, before.max) })
    }
}

impl Guard {
    /// Any `play` but zero is safe, so it can carry the `caution`. Only a damaged state makes it wrap.
    #[inline(always)]
    fn set<S: Number>(&mut self, outer: &Bounds<S>, play: S, caution: i32) {
        outer.store(&mut self.outer);
        self.play = (must_cast::<S, u32>(play.lesser(scaled(S::MAX, -1))) | CAUTION_BITS)
            .wrapping_add(1 + caution as u32);
    }
}

impl Record {
    #[inline(always)]
    pub(super) fn is_idle(&self, frame: u16) -> bool {
        frame.wrapping_sub(self.moved_at) >= IDLE_FRAMES
    }

    /// Whether the guard has far more play than the body now needs.
    #[inline(always)]
    pub(super) fn is_slack<S: Number>(&self, guard: &Guard, frame: u16) -> bool {
        let (needed, excess) =
            (Motion::<S>::of(self).snug_slack(), if self.has(flag::LEADING) { 7 } else { 6 });
        !self.has(flag::PARKED)
            && (self.is_idle(frame) || scaled(must_cast::<u32, S>(guard.play), -excess) > needed)
    }

    /// The caution for the next guard, by how long this one has lasted.
    #[inline(always)]
    fn caution(&self, guard: &Guard, frame: u16) -> i32 {
        let age = frame.wrapping_sub(self.flags >> flag::GUARDED_AT) & FRAME_BITS;
        let has_failed =
            (self.flags & (flag::ESCAPED | flag::PARKED) == flag::ESCAPED) & (1..=SHORT_LIFE).contains(&age);
        let change = 2 * i32::from(has_failed) - i32::from(age >= 2 * SHORT_LIFE);
        ((guard.play & CAUTION_BITS) as i32 + change).clamp(0, MAX_CAUTION)
    }

    /// Makes a guard that holds the body. `room` is about how far a guard may reach where the body is. Gives
    /// whether the body is too fast for any.
    #[inline(always)]
    pub(super) fn renew<S: Number>(&mut self, guard: &mut Guard, room: S, pace: Pace, frame: u16) -> bool {
        let (old, motion) = (*self, Motion::<S>::of(self));
        let Motion { now, before, step, shortest_side } = motion;
        self.flags &= !(FRAME_BITS << flag::GUARDED_AT | flag::ESCAPED | flag::PARKED | flag::STEADY);
        self.flags |= frame << flag::GUARDED_AT | flag::LEADING;
        if old.moved_at != frame || old.has(flag::NEW) || step == S::ZERO {
            let is_awake = old.flags & (flag::PRESENT | flag::STATIC | flag::ASLEEP) == flag::PRESENT;
            if old.has(flag::NEW) && is_awake && pace == Pace::Lively {
                let slack = scaled(shortest_side.lesser(S::MAX), -NEWCOMER);
                guard.set(&now.grown(slack), sum(slack, slack), 0);
            } else {
                (guard.outer, guard.play) = (self.now, 0);
                self.flags ^= flag::PARKED | flag::STEADY | flag::LEADING;
            }
            return false;
        }
        let (room, longest_lead) =
            if pace == Pace::Quiet { (sum(room, room), 5) } else { (scaled(room, -1), 3) };
        let is_hasty = step > scaled(room, -SHORTEST_LEAD);
        if pace == Pace::Hasty || is_hasty {
            guard.set(&now, step, 0);
            return is_hasty;
        }

        let caution = old.caution(guard, frame);
        let slack = |doublings: i32| {
            let most = scaled(room, -2).greater(step);
            scaled(motion.snug_slack().lesser(scaled(S::MAX, -MAX_CAUTION)), doublings).lesser(most)
        };
        let (outer, spare) = if step < scaled(shortest_side, -JITTER) {
            self.flags &= !flag::LEADING;
            (now.union(&before).grown(slack(caution)), slack(caution))
        } else {
            let fits = |lead: i32| i32::from((lead <= longest_lead) & (step <= scaled(room, -lead)));
            let lead = SHORTEST_LEAD + fits(3) + fits(4) + fits(5);
            (motion.path(lead).grown(slack(caution - 2)), sum(step, slack(caution - 2)))
        };
        let play = sum(now.min.minus(outer.min).max(outer.max.minus(now.max)).greatest(), spare);
        guard.set(&outer, play, caution);
        // Rounding may have put the inner box outside the body, and then nothing must rely on it.
        if play < scaled(shortest_side, -3) && guard.holds(&now) {
            self.flags |= flag::STEADY;
        }
        false
    }
}
