//! What all moving shapes have in common.

use super::{
    algebra::{Float, Wide},
    number::power_of_two,
};
use crate::{config::out_of_line, math::contact::Contact};

/// Where a shape touches a triangle, the way out, and how far that is.
pub(crate) struct Touch {
    pub(super) point: Wide,
    pub(super) normal: Wide,
    pub(super) depth: f64,
}

/// One shape beside one triangle. Directions are not zero.
pub(crate) trait Motion {
    /// When the shape first touches the triangle, from zero to `limit`.
    fn time(&self, direction: Wide, limit: f64) -> Option<f64>;

    /// How it does at `t`, which [`Self::time`] gave.
    fn touch(&self, direction: Wide, t: f64) -> Touch;

    /// Whether it does where it stands.
    fn touches(&self) -> bool {
        self.time(Wide::AXES[0], 0.0).is_some()
    }

    /// The first contact whose rounded `t` is at most `tmax`.
    #[inline]
    fn contact(&self, direction: [f32; 3], tmax: f32) -> Option<Contact> {
        let direction = Wide::new(direction);
        let limit = f64::from(tmax.fast_min(f32::MAX)) * f64::from(1.0 + power_of_two(-23));
        let t = out_of_line(|| self.time(direction, limit)).filter(|&t| t as f32 <= tmax)?;
        let Touch { point, normal, depth } = out_of_line(|| self.touch(direction, t));
        Some(Contact {
            t: t as f32,
            triangle: 0,
            point: point.narrow().into(),
            normal: normal.narrow().into(),
            depth: if t == 0.0 { depth.fast_max(0.0) as f32 } else { 0.0 },
            starts_in_contact: t == 0.0,
        })
    }
}
