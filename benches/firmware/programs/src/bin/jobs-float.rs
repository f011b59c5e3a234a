//! The jobs whose code size is compared, on f32.
#![no_std]
#![no_main]

programs::main!(|_| programs::jobs::run::<f32>());
