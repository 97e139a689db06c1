//! Writes files whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// A file that could not be written. Whatever was there before is untouched.
#[derive(Debug, thiserror::Error)]
#[error("cannot write `{}`: {source}", .path.display())]
pub struct WriteError {
    path: PathBuf,
    source: io::Error,
}

/// Writes a temporary file beside `path`, and then moves it into place.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    let replace = || {
        // A link is written through. A pipe or a device has no old contents to keep.
        let target = std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|old| !old.is_file()) {
            return contents(&mut std::fs::OpenOptions::new().write(true).open(&target)?);
        }
        let folder = target
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        let mut buffered = BufWriter::new(file.as_file_mut());
        contents(&mut buffered)?;
        buffered.into_inner()?.sync_all()?;
        existing
            .into_iter()
            .try_for_each(|old| file.as_file().set_permissions(old.permissions()))?;
        file.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    replace().map_err(|source| WriteError { path: path.into(), source })
}

/// As [`write`], for text.
pub fn write_text(path: &Path, text: &str) -> Result<(), WriteError> {
    write(path, |file| file.write_all(text.as_bytes()))
}

/// Text as comment lines that start with `marker`. Nothing in it can end the comment.
pub fn commented(marker: &str, text: &str) -> String {
    let shown = |c: char| {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    text.lines()
        .map(|line| {
            format!("{marker} {}", line.chars().map(shown).collect::<String>())
                .trim_end()
                .to_string()
                + "\n"
        })
        .collect()
}
