//! Fitting a body's fat box to how it moves and how crowded its neighbourhood is.
//!
//! A fat box covers the body's predicted path, and some *slack* on every side. Sizes are powers of two, given by their exponents.

use bvh_core::{
    Number,
    simd_aabb::{SimdAabb, SimdVec3, scaled, sum},
};
use bytemuck::must_cast;

use crate::record::{FatBox, Record, flag};

/// A body that has not moved for this many frames gets a tight box when it is next looked at.
const IDLE_FRAMES: u16 = 16;
/// A predicted path is at least two to this power steps long.
const MIN_LOOKAHEAD: i32 = 2;
/// The slack of a new body that is expected to move, relative to its shortest side.
const NEW_SLACK: i32 = -2;
/// The least slack of a moving body, likewise.
const MIN_SLACK: i32 = -8;
/// A step below this, likewise, is taken for jitter and has no path predicted from it.
const JITTER: i32 = -6;
/// A fat box that is left within this many frames was too small, and one that lasts twice that was large enough.
const SHORT_LIFE: u16 = 4;
/// A body's *backoff* counts the doublings of its slack, after fat boxes that were too small. It is packed into these bits of
/// its fat margin.
const BACKOFF_BITS: u32 = 7;
const MAX_BACKOFF: i32 = 4;

const FRAME_BITS: u16 = u16::MAX >> flag::FITTED_AT;

/// How large this update makes fat boxes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fattening {
    /// So few pairs are cached that a search costs far more than large fat boxes do.
    Large,
    /// Many pairs are cached, and larger fat boxes would add to them.
    Small,
    /// So many bodies are too fast for a fat box that every update searches afresh anyway.
    Minimal,
}

/// A body's latest move.
struct Motion<S: Number> {
    now: SimdAabb<S>,
    before: SimdAabb<S>,
    /// The farthest that a face went.
    step: S,
    shortest_side: S,
}

impl<S: Number> Motion<S> {
    #[inline(always)]
    fn of(record: &Record) -> Self {
        let (now, before) = (record.now(), record.before());
        let step = now.min.abs_diff(before.min).max(now.max.abs_diff(before.max)).max_element();
        Self { now, before, step, shortest_side: now.size().min_element() }
    }

    /// The slack for a body that stays about where it is.
    #[inline(always)]
    fn base_slack(&self) -> S {
        self.step.greater(scaled(self.shortest_side, MIN_SLACK))
    }

    /// Where the body goes in two to the power of `lookahead` steps like this one.
    #[inline(always)]
    fn path(&self, lookahead: i32) -> SimdAabb<S> {
        let Self { now, before, .. } = self;
        let ahead = |now: SimdVec3<S>, before| now.plus(now.minus(before).scaled(lookahead));
        now.union(&SimdAabb { min: ahead(now.min, before.min), max: ahead(now.max, before.max) })
    }
}

impl FatBox {
    /// A larger fat margin only shrinks the inner box, so it is rounded up to leave its low bits for the `backoff`. That also
    /// keeps it from zero. `margin` is not negative, and is held to half the range, so the sum does not wrap.
    #[inline(always)]
    fn set<S: Number>(&mut self, outer: &SimdAabb<S>, margin: S, backoff: i32) {
        outer.store(&mut self.outer);
        self.margin = (must_cast::<S, u32>(margin.lesser(scaled(S::MAX, -1))) | BACKOFF_BITS)
            .wrapping_add(1 + backoff as u32);
    }
}

impl Record {
    #[inline(always)]
    pub(super) fn is_idle(&self, frame: u16) -> bool {
        frame.wrapping_sub(self.moved_at) >= IDLE_FRAMES
    }

    /// Whether the fat margin is far more than the body now needs.
    #[inline(always)]
    pub(super) fn is_too_fat<S: Number>(&self, fat_box: &FatBox, frame: u16) -> bool {
        let (needed, excess) =
            (Motion::<S>::of(self).base_slack(), if self.has(flag::PREDICTED) { 7 } else { 6 });
        !self.has(flag::TIGHT)
            && (self.is_idle(frame) || scaled(must_cast::<u32, S>(fat_box.margin), -excess) > needed)
    }

    /// The backoff for the next fat box, by how long this one has lasted.
    #[inline(always)]
    fn backoff(&self, fat_box: &FatBox, frame: u16) -> i32 {
        let age = frame.wrapping_sub(self.flags >> flag::FITTED_AT) & FRAME_BITS;
        let was_too_small =
            (self.flags & (flag::ESCAPED | flag::TIGHT) == flag::ESCAPED) & (1..=SHORT_LIFE).contains(&age);
        let change = 2 * i32::from(was_too_small) - i32::from(age >= 2 * SHORT_LIFE);
        ((fat_box.margin & BACKOFF_BITS) as i32 + change).clamp(0, MAX_BACKOFF)
    }

    /// Makes a fat box that holds the body. `room` is about how far one may extend where the body is. Gives whether the body
    /// is too fast for any: even its shortest predicted path is longer than that.
    #[inline(always)]
    pub(super) fn refatten<S: Number>(
        &mut self,
        fat_box: &mut FatBox,
        room: S,
        fattening: Fattening,
        frame: u16,
    ) -> bool {
        let (old, motion) = (*self, Motion::<S>::of(self));
        let Motion { now, before, step, shortest_side } = motion;
        self.flags &= !(FRAME_BITS << flag::FITTED_AT | flag::ESCAPED | flag::TIGHT | flag::HAS_INNER);
        self.flags |= frame << flag::FITTED_AT | flag::PREDICTED;
        if old.moved_at != frame || old.has(flag::NEW) || step == S::ZERO {
            let is_awake = old.flags & (flag::PRESENT | flag::STATIC | flag::ASLEEP) == flag::PRESENT;
            // Where many pairs are cached, many bodies move, so a new one is expected to.
            if old.has(flag::NEW) && is_awake && fattening == Fattening::Small {
                let slack = scaled(shortest_side.lesser(S::MAX), NEW_SLACK);
                fat_box.set(&now.grown(slack), sum(slack, slack), 0);
            } else {
                (fat_box.outer, fat_box.margin) = (old.now, 0);
                self.flags = self.flags & !flag::PREDICTED | flag::TIGHT | flag::HAS_INNER;
            }
            return false;
        }
        let (room, max_lookahead) =
            if fattening == Fattening::Large { (sum(room, room), 5) } else { (scaled(room, -1), 3) };
        let is_too_fast = step > scaled(room, -MIN_LOOKAHEAD);
        if fattening == Fattening::Minimal || is_too_fast {
            fat_box.set(&now, step, 0);
            return is_too_fast;
        }

        let backoff = old.backoff(fat_box, frame);
        let slack = |doublings: i32| {
            let max = scaled(room, -2).greater(step);
            scaled(motion.base_slack().lesser(scaled(S::MAX, -MAX_BACKOFF)), doublings).lesser(max)
        };
        // `inward` is how far a face may go back into the body's present box.
        let (outer, inward) = if step < scaled(shortest_side, JITTER) {
            self.flags &= !flag::PREDICTED;
            (now.union(&before).grown(slack(backoff)), slack(backoff))
        } else {
            let fits =
                |lookahead: i32| i32::from((lookahead <= max_lookahead) & (step <= scaled(room, -lookahead)));
            let lookahead = MIN_LOOKAHEAD + fits(3) + fits(4) + fits(5);
            (motion.path(lookahead).grown(slack(backoff - 2)), sum(step, slack(backoff - 2)))
        };
        let margin = sum(now.min.minus(outer.min).max(outer.max.minus(now.max)).max_element(), inward);
        fat_box.set(&outer, margin, backoff);
        // Rounding may have put the inner box outside the body, and then nothing must rely on it.
        if margin < scaled(shortest_side, -3) && fat_box.holds(&now) {
            self.flags |= flag::HAS_INNER;
        }
        false
    }
}
