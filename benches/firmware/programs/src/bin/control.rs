//! Breaks each guarantee that is checked on a linked program, to show that the checks can fail.
#![no_std]
#![no_main]

use core::{arch::asm, hint::black_box};

use bvh_suite::board::Board;
use programs::machine::{Machine, report};

/// Not all zeros, so it is not in `.bss`.
static mut ARENA: [u8; 64] = [1; 64];

#[inline(never)]
fn by_value<const BYTES: usize>() {
    black_box(&mut [0_u8; BYTES]);
}

/// Apart, since the compiler takes it for three instructions when it places a function's constants.
#[inline(never)]
fn idle() {
    // SAFETY: these do nothing.
    unsafe { asm!(".rept 400", "nop", ".endr") }
}

fn run(machine: &mut Machine) -> Option<()> {
    black_box(&raw mut ARENA);
    black_box([1, 2, 3][black_box(2)]);
    black_box(black_box(1.5_f32) * 3.0);
    report("query by value", machine.stack_bytes(&mut by_value::<2048>)?);
    report("heavy by value", machine.stack_bytes(&mut by_value::<4096>)?);
    report("scene by value", machine.stack_bytes(&mut by_value::<6144>)?);
    report("edit by value", machine.stack_bytes(&mut by_value::<4096>)?);
    report("small by value", machine.stack_bytes(&mut by_value::<64>)?);
    report("large by value", machine.stack_bytes(&mut by_value::<1024>)?);

    let count = machine.counter();
    let start = count();
    idle();
    report("count of 400", count() - start);
    Some(())
}

programs::main!(run);
