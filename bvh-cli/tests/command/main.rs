//! The command, run as a user runs it.

mod habits;
mod reports;
mod tables;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Two triangles over the same ground, at z = 0 and z = 2.
const SHEETS: &str = "v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 2\nv 4 0 2\nv 0 4 2\nf 1 2 3\nf 4 5 6\n";

/// An empty folder for one test, but for `sheets.obj`. Arguments are split at spaces.
struct Folder(PathBuf);

impl Folder {
    fn new() -> Self {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let folder = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(test));
        let _absent = fs::remove_dir_all(&folder.0);
        fs::create_dir_all(&folder.0).unwrap();
        folder.write("sheets.obj", SHEETS);
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bvh"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    /// The output of a run that succeeds.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// Checks that a run fails with one message that has all of `words`.
    #[track_caller]
    fn assert_refused(&self, arguments: &str, words: &[&str]) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{arguments}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{message} lacks one of {words:?}");
    }
}
