//! The public operations of both libraries, on f32.
#![no_std]
#![no_main]

programs::operations!(f32, programs::operations::floats);
