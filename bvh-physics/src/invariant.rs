//! What happens if the library's own state is ever wrong: a debug build stops, and a release build gives up the step.
//!
//! `validate` refuses any snapshot that could lead to this.

/// `None` only if an internal invariant is broken.
pub(crate) type Checked<T = ()> = Option<T>;

/// Passes the value on, after a debug assertion that there is one.
#[inline(always)]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn asserted<T>(checked: Checked<T>) -> Option<T> {
    debug_assert!(checked.is_some(), "an internal invariant is broken");
    checked
}

/// The same, for a step that gives nothing.
#[inline(always)]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn assert_done(checked: Checked) {
    _ = asserted(checked);
}
