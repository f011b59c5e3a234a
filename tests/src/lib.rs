//! Brute-force oracles and inputs that the tests share.

pub mod differential;
mod hard_rays;
mod levels;
mod model;
pub mod oracle;
pub mod replay;
mod scalars;

pub use hard_rays::hard_rays;
pub use levels::on_every_level;
pub use model::Model;
pub use scalars::{exactly, is_fixed};
