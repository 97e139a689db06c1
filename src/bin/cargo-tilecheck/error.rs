//! Why a project cannot be run.

use std::io;
use std::path::{Path, PathBuf};

use crate::versions::CUBECL;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no command `{0}`; try `cargo tilecheck test`")]
    UnknownCommand(String),
    #[error("no command was given; try `cargo tilecheck test`")]
    NoCommand,
    #[error("`{0}` needs a value")]
    NoValue(&'static str),
    #[error("TILECHECK_PROFILE cannot be used: {0}")]
    Profile(#[from] tilecheck_sim::UnknownProfile),
    #[error("cannot use `{}`: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot read `{}`: {source}", path.display())]
    Toml { path: PathBuf, source: Box<toml::de::Error> },
    #[error("entry {number} of `{}` {flaw}", path.display())]
    Allowance { path: PathBuf, number: usize, flaw: crate::allow::Flaw },
    #[error("`cargo {command}` failed:\n{output}")]
    Cargo { command: &'static str, output: String },
    #[error("this project does not depend on cubecl, so it has no kernel to check")]
    NoCubecl,
    #[error(
        "this project uses {name} {version}, and this tilecheck simulates cubecl {CUBECL} alone\n\
        help: depend on version `={CUBECL}`, or install a tilecheck that is made for the project's"
    )]
    OtherVersion { name: String, version: String },
    #[error(
        "this project takes {name} from {origin}, where the simulator cannot stand in for it\n\
        help: depend on cubecl {CUBECL} from crates.io; a `[patch.crates-io]` may then change it"
    )]
    OtherSource { name: String, origin: String },
}

/// Names the file that an operation failed on.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::File { path: path.to_owned(), source })
    }
}

impl<T> At<T> for Result<T, toml::de::Error> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Toml { path: path.to_owned(), source: Box::new(source) })
    }
}
