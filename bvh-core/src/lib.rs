//! A bounding volume hierarchy that needs no allocator.
#![no_std]
