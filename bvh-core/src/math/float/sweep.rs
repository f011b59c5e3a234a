//! What the sweeps of all shapes against a triangle have in common.

use super::{
    algebra::{Float, Triple64},
    number::power_of_two,
};
use crate::{config::out_of_line, math::contact::Contact};

/// A point where a shape touches a triangle, the unit direction that leads it out, and how far it must go.
pub(crate) struct ContactPoint {
    pub(super) point: Triple64,
    pub(super) normal: Triple64,
    pub(super) penetration: f64,
}

/// One moving shape and one triangle. Directions are not zero.
pub(crate) trait SweepTest {
    /// When the shape first touches the triangle, from zero to `limit`.
    fn time_of_impact(&self, direction: Triple64, limit: f64) -> Option<f64>;

    /// The contact at `t`, which [`Self::time_of_impact`] gave.
    fn contact_at(&self, direction: Triple64, t: f64) -> ContactPoint;

    /// Whether they touch before the shape moves.
    fn touches(&self) -> bool {
        self.time_of_impact(Triple64::AXES[0], 0.0).is_some()
    }

    /// The first contact whose rounded `t` is at most `tmax`.
    #[inline]
    fn contact(&self, direction: [f32; 3], tmax: f32) -> Option<Contact> {
        let direction = Triple64::new(direction);
        let limit = f64::from(tmax.fast_min(f32::MAX)) * f64::from(1.0 + power_of_two(-23));
        let t = out_of_line(|| self.time_of_impact(direction, limit)).filter(|&t| t as f32 <= tmax)?;
        let ContactPoint { point, normal, penetration } = out_of_line(|| self.contact_at(direction, t));
        Some(Contact {
            t: t as f32,
            triangle: 0,
            point: point.narrow().into(),
            normal: normal.narrow().into(),
            depth: if t == 0.0 { penetration.fast_max(0.0) as f32 } else { 0.0 },
            starts_in_contact: t == 0.0,
        })
    }
}

/// Narrows an interval of `t` to where `t * speed` is from `min` to `max`. The result may be empty, with its ends in the wrong
/// order. It is `None` if there is no speed and zero is outside.
#[inline(always)]
pub(super) fn clip_to_slab([first, last]: [f64; 2], [min, max]: [f64; 2], speed: f64) -> Option<[f64; 2]> {
    if speed == 0.0 {
        return (min <= 0.0 && 0.0 <= max).then_some([first, last]);
    }
    let (a, b) = (min / speed, max / speed);
    Some([a.fast_min(b).fast_max(first), a.fast_max(b).fast_min(last)])
}
