//! A scratch folder in which to run the program.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_karush");

pub struct Desk(TempDir);

impl Desk {
    /// With a copy of the samples.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for sample in
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples")).unwrap().map(Result::unwrap)
        {
            fs::copy(sample.path(), folder.path().join(sample.file_name())).unwrap();
        }
        Self(folder)
    }

    /// With these files too, by name and text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self::new();
        files.iter().for_each(|(name, text)| desk.put(name, text));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> (String, String) {
        streams(&mut self.command(arguments), status)
    }

    /// The same for a line of the shell, in which `karush` is the program.
    #[track_caller]
    pub fn shell(&self, line: &str, status: i32) -> (String, String) {
        let line = line.replace("karush ", "\"$0\" ");
        streams(Command::new("sh").current_dir(self.0.path()).args(["-c", &line, PROGRAM]), status)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), status).0).unwrap()
    }

    /// Standard output as JSON, which is `null` if it is none, and standard error.
    #[track_caller]
    pub fn report(&self, arguments: &str, status: i32) -> (Value, String) {
        let (output, message) = self.run(arguments, status);
        (serde_json::from_str(&output).unwrap_or_default(), message)
    }
}

#[track_caller]
fn streams(command: &mut Command, status: i32) -> (String, String) {
    let output = command.assert().code(status).get_output().clone();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}
