//! Finds out before a long run whether its files can be written, and leaves nothing behind.

use std::io;
use std::path::{Path, PathBuf};

use crate::output;

/// A place that a flag names, and nothing can be written to.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to `{}`, which `{flag}` names: {source}", output::printable(.path))]
pub struct Unwritable {
    flag: &'static str,
    path: PathBuf,
    source: io::Error,
}

/// Checks that files can be made in a folder, which need not exist yet.
pub fn folder(flag: &'static str, path: &Path) -> Result<(), Unwritable> {
    try_folder(path).map_err(|source| Unwritable { flag, path: path.into(), source })
}

/// Checks that a file can be made or replaced.
pub fn file(flag: &'static str, path: &Path) -> Result<(), Unwritable> {
    try_file(path).map_err(|source| Unwritable { flag, path: path.into(), source })
}

fn try_folder(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(Path::new(".").join(path))?;
    let nearest = path.ancestors().find(|folder| folder.symlink_metadata().is_ok());
    match nearest {
        Some(entry) if entry.exists() => tempfile::tempfile_in(entry).map(drop),
        // A link to nothing may yet be written through.
        Some(_) | None => Ok(()),
    }
}

fn try_file(path: &Path) -> io::Result<()> {
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    match path.symlink_metadata() {
        // Only writing to a link, a pipe or a device tells.
        Ok(entry) if !entry.is_file() => Ok(()),
        Ok(_) | Err(_) => try_folder(path.parent().unwrap_or(path)),
    }
}
