//! What a ray should hit, found with no tree.

mod blurred;
pub mod exact;
mod pairs;
mod sieve;
mod unculled;

pub use blurred::{Sighting, distance_to_triangle};
pub use pairs::pairs;
pub use sieve::{Line, Sieve};
pub use unculled::Unculled;
