//! The targets, and how a program is built for one and run on it.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const QEMU_OPTIONS: &str = "-display none -monitor none -serial none -chardev stdio,id=out \
    -semihosting-config enable=on,target=native,chardev=out -kernel";

/// A target and its emulator.
#[derive(Clone, Copy, PartialEq)]
pub struct Chip {
    /// Its name on the command line.
    pub key: &'static str,
    pub name: &'static str,
    target: &'static str,
    /// `-icount` makes the board's clock count instructions, at the rate that `machine.rs` expects.
    emulator: &'static str,
}

impl Chip {
    /// The micro:bit, with its memory enlarged so that the suite's input is the same as on the others.
    pub const M0: Self = Self {
        key: "m0",
        name: "Cortex-M0",
        target: "thumbv6m-none-eabi",
        emulator: "qemu-system-arm -M microbit -icount shift=6 \
            -global nrf51-soc.sram-size=2097152 -global nrf51-soc.flash-size=1048576",
    };
    pub const MICROBIT: Self = Self { emulator: "qemu-system-arm -M microbit", ..Self::M0 };
    pub const M3: Self = Self {
        key: "m3",
        name: "Cortex-M3",
        target: "thumbv7m-none-eabi",
        emulator: "qemu-system-arm -M mps2-an385 -icount shift=6",
    };
    pub const M4F: Self = Self {
        key: "m4f",
        name: "Cortex-M4F",
        target: "thumbv7em-none-eabihf",
        emulator: "qemu-system-arm -M mps2-an386 -icount shift=6",
    };
    pub const RV32: Self = Self {
        key: "rv32",
        name: "RV32IMAC",
        target: "riscv32imac-unknown-none-elf",
        emulator: "qemu-system-riscv32 -M virt -bios none -icount shift=0",
    };
    pub const WASM: Self =
        Self { key: "wasm", name: "wasm32", target: "wasm32-unknown-unknown", emulator: "node run-wasm.mjs" };
    pub const ALL: [Self; 5] = [Self::M0, Self::M3, Self::M4F, Self::RV32, Self::WASM];

    /// Cargo, set to build `programs` of `package`. Without the target installed, it builds `core` from source.
    pub fn cargo(self, package: &str, programs: &[&str]) -> Result<Command> {
        let rustc =
            Command::new("rustc").args(["--print", "target-libdir", "--target", self.target]).output()?;
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(FOLDER).args(["build", "--release", "--target-dir", "target"]);
        cargo.args(["--target", self.target, "--package", package]);
        cargo.args(programs.iter().flat_map(|program| ["--bin", program]));
        if !Path::new(String::from_utf8(rustc.stdout)?.trim()).exists() {
            cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std=core,alloc");
        }
        Ok(cargo)
    }

    pub fn build(self, package: &str, programs: &[&str]) -> Result<()> {
        let built = self.cargo(package, programs)?.arg("--quiet").status()?.success();
        ensure!(
            built,
            "{package} did not build. If the target is missing: rustup target add {}",
            self.target
        );
        Ok(())
    }

    /// Where `program` is once it is built.
    pub fn file(self, program: &str) -> PathBuf {
        let extension = if self == Self::WASM { ".wasm" } else { "" };
        format!("{FOLDER}/target/{}/release/{program}{extension}", self.target).into()
    }

    /// Runs a built program, and gives what it printed.
    pub fn run(self, program: &str) -> Result<String> {
        let options = if self == Self::WASM { "" } else { QEMU_OPTIONS };
        let mut words = self.emulator.split_whitespace().chain(options.split_whitespace());
        let emulator = words.next().unwrap_or_default();
        let mut command = Command::new(emulator);
        command.current_dir(FOLDER).args(words).arg(self.file(program));
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot start {emulator}"))?;
        let printed = String::from_utf8(output.stdout)?;
        ensure!(output.status.success(), "{program} failed on {}:\n{printed}", self.name);
        Ok(printed)
    }
}
