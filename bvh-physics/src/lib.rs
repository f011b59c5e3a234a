//! A collision broad phase that needs no allocator.
#![no_std]
