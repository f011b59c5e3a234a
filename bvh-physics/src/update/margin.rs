//! Choosing a body's guard from how it moves and how crowded its neighbourhood is.

use bvh_core::Number;
use bytemuck::must_cast;

use crate::{
    bounds::{Bounds, Xyz, scaled, sum},
    record::{Guard, Record, flag},
};

/// A body that has not moved for this many frames is parked when it is next looked at.
const IDLE_FRAMES: u16 = 16;
/// A guard reaches at most this many doublings of a step ahead.
const LONGEST_LEAD: i32 = 3;
/// Every moving body may stray by its shortest side over two to this power.
const TREMBLE: i32 = 8;
/// A step below a body's shortest side over two to this power is taken for jitter.
const JITTER: i32 = 6;

const FRAME_BITS: u16 = u16::MAX >> flag::GUARDED_AT;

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
        let (now, before) = (record.now.get(), record.before.get());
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

    /// Makes a guard that holds the body now and, unless it has changed, at the last update too. It reaches no
    /// farther ahead than `room`.
    #[inline(always)]
    pub(super) fn renew<S: Number>(&mut self, guard: &mut Guard, room: S, frame: u16) {
        let age = frame.wrapping_sub(self.flags >> flag::GUARDED_AT) & FRAME_BITS;
        let old = self.flags;
        self.flags &=
            !(FRAME_BITS << flag::GUARDED_AT | flag::ESCAPED | flag::PARKED | flag::STEADY | flag::LEADING);
        self.flags |= frame << flag::GUARDED_AT;
        let motion = Motion::<S>::of(self);
        let Motion { now, before, step, shortest_side } = motion;
        if self.moved_at != frame || old & flag::CHANGED != 0 || step == S::ZERO {
            (guard.outer, guard.play) = (self.now, 0);
            self.flags |= flag::PARKED | flag::STEADY;
            return;
        }

        // A guard that was left at once was of the wrong sort: the body turns, or does not after all.
        let has_failed = old & (flag::ESCAPED | flag::PARKED) == flag::ESCAPED;
        let wanders = has_failed && if old & flag::LEADING != 0 { age <= 2 } else { age > 4 };
        let mut reach = now.union(&before);
        let mut slack = S::ZERO;
        if !has_failed && step < scaled(shortest_side, -JITTER) {
            slack = motion.snug_slack();
        } else if wanders && step <= scaled(room, -3) {
            slack = sum(scaled(step, 1), motion.snug_slack());
        } else {
            self.flags |= flag::LEADING;
            if let Some(lead) = (1..=LONGEST_LEAD).rev().find(|&lead| step <= scaled(room, -lead)) {
                let ahead = |now: Xyz<S>, before| now.plus(now.minus(before).scaled(lead));
                reach =
                    reach.union(&Bounds { min: ahead(now.min, before.min), max: ahead(now.max, before.max) });
                slack = scaled(motion.snug_slack(), -1);
            }
        }
        let outer = reach.grown(slack);
        let lag = now.min.minus(outer.min).max(outer.max.minus(now.max)).greatest();
        let play = sum(lag, if self.has(flag::LEADING) { sum(step, slack) } else { slack });
        (guard.outer, guard.play) = (outer.pack(), must_cast(play));
        // Rounding may have put the inner box outside the body, and then nothing must rely on it.
        if play < scaled(shortest_side, -3) && guard.holds(&now) {
            self.flags |= flag::STEADY;
        }
    }
}
