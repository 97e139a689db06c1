//! Runs the program as a user does, in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tilecheck::Backend;

/// The backend of the tests for which any would do. It needs no device, and compiles fastest.
pub const BACKEND: Backend = Backend::Sim;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tilecheck");

/// A right schedule: a strided, dilated and padded convolution with a ragged last tile.
pub const CONV: &str = r#"format = 1
op = "sum-prod"
space = "oh=7, co=4, rh=3, ci=2"
levels = "leaf(oh=4, co=2).cubes(oh, co)"

[lhs]
dims = ["2*oh + 3*rh - 1", "ci"]
shape = [16, 2]
boundary = "zero"

[rhs]
dims = ["rh", "ci", "co"]

[out]
dims = ["oh", "co"]
"#;

/// A matrix product. `rest` is appended to its `[out]` table.
pub fn matmul(space: &str, levels: &str, rest: &str) -> String {
    format!(
        "format = 1\nop = \"sum-prod\"\nspace = \"{space}\"\nlevels = \"{levels}\"\n\
         [lhs]\ndims = [\"m\", \"k\"]\n[rhs]\ndims = [\"k\", \"n\"]\n[out]\ndims = [\"m\", \"n\"]\n{rest}\n"
    )
}

/// A path in the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The entries of a folder, sorted; none if it does not exist.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A temporary working folder.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// A folder that holds `case.toml`.
    pub fn with_case(text: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.write("case.toml", text);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// A shell in the folder, in which `tilecheck` is the program and `$BACKEND` names [`BACKEND`].
    pub fn shell(&self, line: &str) -> Command {
        let folder = Path::new(PROGRAM).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args(["-c", line]).current_dir(self.0.path());
        shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        shell.env("BACKEND", BACKEND.name()).env("NO_COLOR", "1");
        shell
    }

    pub fn sh(&self, line: &str) -> Ran {
        self.shell(line).output().unwrap().into()
    }

    /// Runs `tilecheck` with these arguments.
    pub fn run(&self, arguments: &str) -> Ran {
        self.sh(&format!("tilecheck {arguments}"))
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that one of its two outputs holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "`{text}` is not in:\n{all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
