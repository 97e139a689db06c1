//! A view of the project in which the lock file is a copy.
//!
//! The mirror has a real folder for the workspace's root and for each folder above it. All else in
//! those is a link to the original, so a path such as `../common` leads where it does in the
//! project, and nothing large is copied.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::error::{At, Error};
use crate::folder::{self, Folder};

const LOCK_FILE: &str = "Cargo.lock";

/// It lasts for one run, so that no tool that walks the target folder meets its links.
pub struct Mirror {
    root: PathBuf,
    workspace: PathBuf,
}

impl Mirror {
    pub fn new(folder: &Folder, workspace: &Path) -> Result<Self, Error> {
        let mirror = Self { root: folder.mirror(), workspace: workspace.to_owned() };
        folder::remove(&mirror.root)?;
        let copy = mirror.path_of(workspace);
        fs::create_dir_all(&copy).at(&copy)?;

        for entry in fs::read_dir(workspace).at(workspace)? {
            let original = entry.at(workspace)?.path();
            let is_target_folder = folder.path().parent() == Some(&original);
            if original.ends_with(LOCK_FILE) {
                // Not `fs::copy`, which would keep a read-only file so.
                let lock = fs::read(&original).at(&original)?;
                fs::write(mirror.lock_file(), lock).at(&mirror.lock_file())?;
            } else if !is_target_folder {
                mirror.link(&original).at(&original)?;
            }
        }
        // What lies above the workspace may be unreadable, and is seldom needed.
        let above = workspace.ancestors().skip(1).flat_map(fs::read_dir).flatten().flatten();
        for entry in above.filter(|entry| !workspace.starts_with(entry.path())) {
            drop(mirror.link(&entry.path()));
        }
        Ok(mirror)
    }

    /// Where the mirror has an absolute path.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        let names = original.components().filter(|part| matches!(part, Component::Normal(_)));
        self.root.join(names.collect::<PathBuf>())
    }

    pub fn lock_file(&self) -> PathBuf {
        self.path_of(&self.workspace).join(LOCK_FILE)
    }

    fn link(&self, original: &Path) -> io::Result<()> {
        // Git would take the mirror for its working tree.
        if original.ends_with(".git") {
            return Ok(());
        }
        symlink(original, &self.path_of(original))
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // If this fails, the next run tries again.
        drop(folder::remove(&self.root));
    }
}

#[cfg(unix)]
fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(windows)]
fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if original.is_dir() { symlink_dir(original, link) } else { symlink_file(original, link) }
}
