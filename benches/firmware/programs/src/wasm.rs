//! WebAssembly, with the clock and the output that `run-wasm.mjs` gives it.

use core::panic::PanicInfo;

use bvh_suite::board::Board;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn nanoseconds() -> u32;
    safe fn write(text: *const u8, len: usize);
    /// Ends the process.
    pub safe fn exit(code: i32) -> !;
}

/// The engine that this program runs in.
pub struct Machine(());

impl Machine {
    /// The clock is running already.
    pub fn start() -> Self {
        Self(())
    }
}

impl Board for Machine {
    fn unit(&self) -> &'static str {
        "nanoseconds"
    }

    fn counter(&self) -> fn() -> u32 {
        || nanoseconds()
    }

    fn write(&mut self, text: &str) {
        write(text.as_ptr(), text.len());
    }
}

#[panic_handler]
fn panic(_: &PanicInfo<'_>) -> ! {
    exit(1)
}
