//! Choosing a body's guard from how it moves and how crowded its neighbourhood is.

use bvh_core::Number;
use bytemuck::must_cast;

use crate::{
    bounds::{Bounds, Xyz, scaled, sum},
    record::{Guard, Record, flag},
};

/// A body that has not moved for this many frames is parked when it is next looked at.
const IDLE_FRAMES: u16 = 16;
/// A guard reaches this many doublings of a step ahead, or one more.
const SHORTEST_LEAD: i32 = 2;
/// Every moving body may stray by its shortest side over two to this power.
const TREMBLE: i32 = 8;
/// A step below a body's shortest side over two to this power is taken for jitter.
const JITTER: i32 = 6;

const FRAME_BITS: u16 = u16::MAX >> flag::GUARDED_AT;

/// Whether guards are worth their cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Calm,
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
}

impl Record {
    #[inline(always)]
    pub(super) fn is_idle(&self, frame: u16) -> bool {
        frame.wrapping_sub(self.moved_at) >= IDLE_FRAMES
    }

    /// Whether the guard has far more play than the body now needs.
    #[inline(always)]
    pub(super) fn is_slack<S: Number>(&self, guard: &Guard, frame: u16) -> bool {
        let needed = Motion::<S>::of(self).snug_slack();
        !self.has(flag::PARKED)
            && (self.is_idle(frame) || scaled(must_cast::<u32, S>(guard.play), -4) > needed)
    }

    /// Makes a guard that holds the body. `room` is how far a guard may reach where the body is, and `pace` says
    /// whether that is worth it. Gives whether the body is too fast for any.
    #[inline(always)]
    pub(super) fn renew<S: Number>(&mut self, guard: &mut Guard, room: S, pace: Pace, frame: u16) -> bool {
        let age = frame.wrapping_sub(self.flags >> flag::GUARDED_AT) & FRAME_BITS;
        let old = self.flags;
        self.flags &= !(FRAME_BITS << flag::GUARDED_AT | flag::ESCAPED | flag::PARKED | flag::STEADY | flag::LEADING);
        self.flags |= frame << flag::GUARDED_AT;
        let motion = Motion::<S>::of(self);
        let Motion { now, before, step, shortest_side } = motion;
        if self.moved_at != frame || old & flag::NEW != 0 || step == S::ZERO {
            (guard.outer, guard.play) = (self.now, 0);
            self.flags |= flag::PARKED | flag::STEADY;
            return false;
        }
        let is_hasty = step > scaled(room, -SHORTEST_LEAD);
        if pace == Pace::Hasty || is_hasty {
            (guard.outer, guard.play) = (self.now, must_cast(step));
            self.flags |= flag::LEADING;
            return is_hasty;
        }

        // A guard that was left at once was of the wrong sort: the body turns, or does not after all.
        let has_failed = old & (flag::ESCAPED | flag::PARKED) == flag::ESCAPED;
        let wanders = has_failed && if old & flag::LEADING != 0 { age <= 2 } else { age > 4 };
        let (outer, spare) = if !has_failed && step < scaled(shortest_side, -JITTER) {
            (now.union(&before).grown(motion.snug_slack()), motion.snug_slack())
        } else if wanders && step <= scaled(room, -3) {
            let slack = sum(scaled(step, 1), motion.snug_slack());
            (now.grown(slack), slack)
        } else {
            self.flags |= flag::LEADING;
            let lead = SHORTEST_LEAD + i32::from(step <= scaled(room, -SHORTEST_LEAD - 1));
            let ahead = |now: Xyz<S>, before| now.plus(now.minus(before).scaled(lead));
            let reach = now.union(&Bounds { min: ahead(now.min, before.min), max: ahead(now.max, before.max) });
            let slack = scaled(motion.snug_slack(), -2);
            (reach.grown(slack), sum(step, slack))
        };
        let play = sum(now.min.minus(outer.min).max(outer.max.minus(now.max)).greatest(), spare);
        outer.store(&mut guard.outer);
        guard.play = must_cast(play);
        // Rounding may have put the inner box outside the body, and then nothing must rely on it.
        if play < scaled(shortest_side, -3) && guard.holds(&now) {
            self.flags |= flag::STEADY;
        }
        false
    }
}
