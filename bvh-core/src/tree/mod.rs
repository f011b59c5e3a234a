//! The editable tree of boxes.
