//! The boards that QEMU emulates. Their clocks advance by a fixed step for each instruction.

use core::{arch::asm, panic::PanicInfo};

use bvh_suite::board::Board;
pub use semihosting::process::exit;
use semihosting::sys::arm_compat::sys_writec;

/// The most stack that can be measured.
const PAINTED_WORDS: usize = 2048;
const PAINT: u32 = 0xc0de_57ac;

/// The board that this program runs on.
pub struct Machine(());

impl Machine {
    /// Starts the counter.
    pub fn start() -> Self {
        for &(register, value) in clock::SETUP {
            // SAFETY: a timer register of the emulated board, which nothing else uses.
            unsafe { (register as *mut u32).write_volatile(value) }
        }
        Self(())
    }
}

impl Board for Machine {
    fn unit(&self) -> &'static str {
        "instructions"
    }

    fn counter(&self) -> fn() -> u32 {
        clock::instructions
    }

    fn write(&mut self, text: &str) {
        text.bytes().for_each(sys_writec);
    }

    /// Paints the free stack, and looks for the lowest word that `work` changed.
    #[inline(never)]
    fn stack_bytes(&mut self, work: &mut dyn FnMut()) -> Option<u32> {
        let top: *mut u32;
        // SAFETY: only reads the stack pointer.
        unsafe {
            #[cfg(target_arch = "arm")]
            asm!("mov {}, sp", out(reg) top);
            #[cfg(target_arch = "riscv32")]
            asm!("mv {}, sp", out(reg) top);
        }
        for depth in 1..=PAINTED_WORDS {
            // SAFETY: these words are RAM below the stack pointer, and there are no interrupts.
            unsafe { top.wrapping_sub(depth).write_volatile(PAINT) }
        }
        // Inlined, its frame would lie above the paint.
        core::hint::black_box(work)();
        let mut depth = PAINTED_WORDS;
        // SAFETY: as above.
        while depth > 0 && unsafe { top.wrapping_sub(depth).read_volatile() } == PAINT {
            depth -= 1;
        }
        Some(4 * depth as u32)
    }
}

/// Prints a name and a number on a line. Unlike `core::fmt`, it has no panic path.
#[inline(never)]
pub fn report(name: &str, number: u32) {
    let digit = |place: u32| char::from_digit(number >> (4 * place) & 0xf, 16).unwrap_or('?') as u8;
    name.bytes().chain(*b" 0x").chain((0..8).rev().map(digit)).chain(*b"\n").for_each(sys_writec);
}

#[panic_handler]
fn panic(panic: &PanicInfo<'_>) -> ! {
    panicked(panic)
}

/// The host looks for this symbol: the linker keeps it only if a panic can be reached.
#[inline(never)]
fn panicked(panic: &PanicInfo<'_>) -> ! {
    if let Some(place) = panic.location() {
        report(place.file(), place.line());
    }
    exit(1)
}

cfg_select! {
    target_arch = "riscv32" => {
        mod clock {
            pub const SETUP: &[(usize, u32)] = &[];

            pub fn instructions() -> u32 {
                let count;
                // SAFETY: only reads a counter.
                unsafe { core::arch::asm!("csrr {}, minstret", out(reg) count) };
                count
            }
        }
    }
    microbit => {
        /// The nRF51's first timer at 16 MHz, with an instruction every 64 ns.
        mod clock {
            const TIMER: usize = 0x4000_8000;
            /// 32 bits wide, no prescaler, start.
            pub const SETUP: &[(usize, u32)] = &[(TIMER + 0x508, 3), (TIMER + 0x510, 0), (TIMER, 1)];

            pub fn instructions() -> u32 {
                // SAFETY: the timer's capture task and the register that it fills.
                let ticks = unsafe {
                    ((TIMER + 0x40) as *mut u32).write_volatile(1);
                    ((TIMER + 0x540) as *const u32).read_volatile()
                };
                ticks - ticks / 128 * 3
            }
        }
    }
    _ => {
        /// The MPS2's first timer at 25 MHz, with an instruction every 64 ns.
        mod clock {
            const TIMER: usize = 0x4000_0000;
            /// Count down from the top.
            pub const SETUP: &[(usize, u32)] = &[(TIMER + 8, u32::MAX), (TIMER, 1)];

            pub fn instructions() -> u32 {
                // SAFETY: the timer's value.
                let ticks = !unsafe { ((TIMER + 4) as *const u32).read_volatile() };
                (u64::from(ticks) * 5 / 8) as u32
            }
        }
    }
}
