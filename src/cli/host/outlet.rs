//! The file that a command is asked to write, which may be standard output itself.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::cli::{BadInput, Console, spare};
use crate::output;

pub struct Outlet<'a> {
    console: &'a Console,
    path: Option<PathBuf>,
    is_standard_output: bool,
}

impl<'a> Outlet<'a> {
    /// Checks, before any work, that writing `path` loses none of `inputs` and spoils no JSON.
    pub fn new<'i>(
        console: &'a Console,
        path: Option<PathBuf>,
        inputs: impl IntoIterator<Item = &'i Path>,
    ) -> Result<Self, BadInput> {
        spare(path.as_ref(), inputs)?;
        let is_standard_output = path.as_deref().is_some_and(output::is_standard_output);
        if is_standard_output && console.json {
            return Err(BadInput::OutputTaken);
        }
        Ok(Self { console, path, is_standard_output })
    }

    pub fn is_wanted(&self) -> bool {
        self.path.is_some()
    }

    /// Writes the file, if one is wanted.
    pub fn write(
        &self,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), BadInput> {
        if let Some(path) = &self.path {
            output::write(path, contents)?;
        }
        Ok(())
    }

    /// Prints the command's own text: to standard error, if the file has standard output.
    pub fn text(&self, text: impl FnOnce() -> String) {
        if self.is_standard_output { self.console.warn(&text()) } else { self.console.text(text) }
    }
}
