//! Brute-force oracles and inputs that the tests share.

mod levels;
mod model;

pub use levels::on_every_level;
pub use model::Model;
