//! The builders, a file each. They order the items of a `BuildRecord` and write its splits.

mod binned;
mod hlbvh;
mod insertion;
mod lbvh;
mod median;
mod ploc;
mod reinsertion;
mod spatial;
mod sweep;

// What they share.
mod bin_mapping;
mod binary_tree;
mod radix_sort;
mod top_down;

// Which of them a set of options runs.
mod select;

pub(crate) use median::by_length;
