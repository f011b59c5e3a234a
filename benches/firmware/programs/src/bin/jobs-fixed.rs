//! The jobs whose code size is compared, on Q16.16.
#![no_std]
#![no_main]

programs::main!(|_| programs::jobs::run::<bvh_core::I16F16>());
