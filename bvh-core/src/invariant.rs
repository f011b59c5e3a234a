//! What happens if the library's own state is ever wrong.
//!
//! Nothing may panic, so code reaches into its arenas with `get` and `?`, and gives a [`Checked`]. Where that goes no further
//! it is asserted: a debug build stops, and a release build gives up the step. The `unused_results` lint sees to it that none
//! is dropped.

/// `None` only if an internal invariant is broken.
pub(crate) type Checked<T = ()> = Option<T>;

pub(crate) trait Invariant: Sized {
    /// Passes the value on, after a debug assertion that there is one.
    #[must_use]
    fn asserted(self) -> Self;

    /// The same, where the value is not needed.
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn assert(self) {
        _ = self.asserted();
    }
}

impl<T> Invariant for Checked<T> {
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn asserted(self) -> Self {
        debug_assert!(self.is_some(), "an internal invariant is broken");
        self
    }
}
