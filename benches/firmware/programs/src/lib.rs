//! What the firmware programs share.
#![no_std]

pub mod jobs;
#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
pub mod machine;
#[cfg(target_os = "none")]
pub mod operations;

/// Makes a program of a function that takes a `&mut` [`machine::Machine`] and gives `None` if it fails.
#[macro_export]
macro_rules! main {
    ($program:expr) => {
        #[cfg_attr(target_arch = "arm", cortex_m_rt::entry)]
        #[cfg_attr(target_arch = "riscv32", riscv_rt::entry)]
        #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
        fn start() -> ! {
            let program: fn(&mut $crate::machine::Machine) -> Option<()> = $program;
            let outcome = program(&mut $crate::machine::Machine::start());
            $crate::machine::exit(outcome.is_none().into())
        }
    };
}
