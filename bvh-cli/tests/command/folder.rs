//! A folder to run the command in.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Two triangles over the same ground, at z = 0 and z = 2.
pub const SHEETS: &str = "v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 2\nv 4 0 2\nv 0 4 2\nf 1 2 3\nf 4 5 6\n";

/// An empty folder for one test, but for `sheets.obj`. Arguments are split at spaces.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new() -> Self {
        Self::named(&std::thread::current().name().unwrap().replace(':', "-"))
    }

    pub fn named(test: &str) -> Self {
        let folder = Self(Path::new(env!("CARGO_TARGET_TMPDIR")).join(test));
        let _absent = fs::remove_dir_all(&folder.0);
        fs::create_dir_all(&folder.0).unwrap();
        folder.write("sheets.obj", SHEETS);
        folder
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bvh"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    /// The results and the messages of a run that succeeds.
    #[track_caller]
    pub fn outputs(&self, arguments: &str) -> (String, String) {
        let output = self.command(arguments).output().unwrap();
        let [results, messages] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{arguments}: {messages}");
        (results, messages)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.outputs(arguments).0
    }

    /// The results of a run that has nothing to warn of.
    #[track_caller]
    pub fn run_quietly(&self, arguments: &str) -> String {
        let (results, messages) = self.outputs(arguments);
        assert_eq!(messages, "", "{arguments}");
        results
    }

    /// The red, green and blue of each pixel that `render` makes.
    #[track_caller]
    pub fn picture(&self, arguments: &str) -> Vec<u8> {
        self.run(&format!("render {arguments} -o out.png"));
        let mut reader = png::Decoder::new(std::io::Cursor::new(self.read("out.png"))).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut pixels).unwrap();
        pixels
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, arguments: &str, words: &[&str]) {
        assert_failed(&mut self.command(arguments), words);
    }
}

/// Checks that a run fails with one message that has all of `words`.
#[track_caller]
pub fn assert_failed(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{command:?}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message} lacks one of {words:?}");
}

/// The rows of a printed table, with −1 for an empty cell.
pub fn numbers(table: &str) -> Vec<Vec<f64>> {
    let number = |cell: &str| if cell.is_empty() { -1.0 } else { cell.parse().unwrap() };
    table.lines().skip(1).map(|row| row.split(',').map(number).collect()).collect()
}
