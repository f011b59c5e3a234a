//! A collision broad phase that needs no allocator.
//!
//! ```
//! use bvh_core::Aabb;
//! use bvh_physics::{Body, Change, Kind, inline_broad_phase};
//!
//! let mut phase = <inline_broad_phase!(48, 256)>::new();
//! phase.insert(&Body::new(Aabb::new([-9.0, -1.0, -9.0], [9.0, 0.0, 9.0]), 0).with_kind(Kind::Static))?;
//! let ball = phase.insert(&Body::new(Aabb::new([0.0, 2.0, 0.0], [1.0, 3.0, 1.0]), 1))?;
//!
//! phase.set_bounds(ball, &Aabb::new([0.0; 3], [1.0; 3]))?;
//! let mut begun = 0;
//! phase.update(|event| begun += u32::from(event.change == Change::Begin));
//! assert_eq!(begun, 1);
//! # Ok::<(), bvh_core::Error>(())
//! ```
//!
//! # Features
//!
//! - `alloc`: a broad phase that owns memory on the heap, and can grow.
//! - `std`: also picks the best vector level at run time.
//! - `defmt`: `defmt::Format` for errors and events.
#![no_std]
#![warn(missing_debug_implementations, unused_results)]

#[cfg(feature = "alloc")]
extern crate alloc;

// Layers, lowest first: each uses only those above it in this list.
mod invariant;

mod index;

mod body;

mod record;

mod veto;

mod arena;

mod edit;

mod update;

mod events;

mod validate;

#[cfg(feature = "alloc")]
mod grow;

mod view;

mod once;

mod phase;

#[cfg(precompiled)]
#[doc(hidden)]
pub mod precompile;

pub use arena::{MAX_BODIES, MAX_PAIRS, bytes};
pub use body::{Body, Change, Event, Filter, Handle, Kind, Pairing};
#[doc(no_inline)]
pub use bvh_core::storage;
pub use events::Flow;
pub use once::{find_pairs, find_pairs_between, scratch_bytes};
pub use phase::BroadPhase;
pub use veto::TooManyVetoes;
pub use view::{Found, View};
