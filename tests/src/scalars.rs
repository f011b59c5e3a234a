//! Writing a check once for both scalars.

use bvh_core::{I16F16, Number};

/// Whether `S` is Q16.16.
pub fn is_fixed<S: Number>() -> bool {
    S::UNLIMITED == S::MAX
}

/// A scalar's value with no rounding.
pub fn exactly<S: Number>(value: S) -> f64 {
    if is_fixed::<S>() { bytemuck::cast::<S, I16F16>(value).to_num() } else { value.to_f32().into() }
}
