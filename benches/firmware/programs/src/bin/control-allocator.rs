//! Allocates, and so must fail to build: none of these programs has an allocator.
#![no_std]
#![no_main]

extern crate alloc;

programs::main!(|_| core::hint::black_box(alloc::vec![()]).pop());
