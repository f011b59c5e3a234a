//! The public operations of both libraries, on Q16.16.
#![no_std]
#![no_main]

programs::operations!(bvh_core::I16F16);
