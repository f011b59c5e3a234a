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

/// The manual's examples, compiled and run as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/library.md")]
    struct Library;
    #[doc = include_str!("../../docs/building.md")]
    struct Building;
    #[doc = include_str!("../../docs/broad-phase.md")]
    struct BroadPhase;
    #[doc = include_str!("../../docs/firmware.md")]
    struct Firmware;
}
