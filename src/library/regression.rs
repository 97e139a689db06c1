//! Where a check's regression files are, and what they are called.
//!
//! A file is `NAME.HASH.EXTENSION`. A check that the user did not name is called `TEST@BINARY`, so
//! that tests of one name in two binaries keep their files apart. It also replays the files that
//! are called `TEST` alone.

use std::panic::Location;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use crate::output::{self, WriteError};
use crate::saved;

/// In place of the hash, for the one file that holds a failure that comes and goes.
const FLAKY: &str = "flaky";

/// The files of one check.
pub(super) struct Regressions {
    /// The folder, unless no files are to be kept.
    folder: Option<PathBuf>,
    /// The name that new files get.
    name: String,
    /// The name without its binary, where it has one.
    bare_name: String,
    extension: &'static str,
}

/// A name as a part of a file's.
fn safe(name: &str) -> String {
    let safe_char = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    name.replace("::", "-").chars().map(safe_char).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// This binary's name, without cargo's hash. A package's library and program share theirs, so the
/// name of the source file that makes the check is added where it differs.
fn binary(site: &Location) -> String {
    let program = stem(&std::env::current_exe().unwrap_or_default());
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|c| c.is_ascii_hexdigit());
    let program = match program.rsplit_once('-') {
        Some((name, hash)) if is_hash(hash) => name,
        _ => &program,
    };
    let source = stem(site.file().as_ref());
    if source == program { source } else { format!("{program}-{source}") }
}

impl Regressions {
    /// The files of the check at `site`.
    pub fn new(
        settings: &Settings,
        default_name: &str,
        site: &Location,
        extension: &'static str,
    ) -> Self {
        let bare_name = safe(settings.name.as_deref().unwrap_or(default_name));
        let name = match settings.name {
            Some(_) => bare_name.clone(),
            None => format!("{bare_name}@{}", safe(&binary(site))),
        };
        let folder = settings.persists.then(|| settings.folder.clone());
        Self { folder, name, bare_name, extension }
    }

    /// The name that a file is filed under.
    fn owner(path: &Path) -> Option<&str> {
        Some(path.file_name()?.to_str()?.split_once('.')?.0)
    }

    /// The check's files, in order.
    pub fn list(&self) -> Vec<PathBuf> {
        let Some(folder) = &self.folder else { return Vec::new() };
        let is_ours = |path: &PathBuf| {
            let owner = Self::owner(path);
            let is_named = owner == Some(&self.name) || owner == Some(&self.bare_name);
            is_named && path.extension().is_some_and(|extension| extension == self.extension)
        };
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_ours).collect();
        paths.sort();
        paths
    }

    /// Whether a file names no binary, so that another test of this name may have saved it.
    pub fn is_shared(&self, path: &Path) -> bool {
        Self::owner(path) != Some(&self.name)
    }

    /// Whether a file holds a failure that comes and goes.
    pub fn is_flaky(path: &Path) -> bool {
        stem(path).rsplit('.').next() == Some(FLAKY)
    }

    fn path(&self, middle: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}.{middle}.{}", self.name, self.extension)))
    }

    /// Writes the file for a problem, which is told from others by `key`.
    pub fn write(&self, key: &str, text: &str) -> Result<Option<PathBuf>, WriteError> {
        let hash = saved::hash(key) as u32;
        let Some(path) = self.path(&format!("{hash:08x}")) else { return Ok(None) };
        output::write_text(&path, text)?;
        Ok(Some(path))
    }

    /// Writes the file for a failure that comes and goes, unless the check has one. Each run would
    /// otherwise add another.
    pub fn write_flaky(&self, text: &str) -> Result<Option<PathBuf>, WriteError> {
        let Some(path) = self.path(FLAKY).filter(|path| !path.exists()) else { return Ok(None) };
        output::write_text(&path, text)?;
        Ok(Some(path))
    }
}
