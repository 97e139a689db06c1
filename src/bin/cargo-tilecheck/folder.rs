//! `tilecheck` in the project's target folder, which holds all that this program writes.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::error::{At, Error};

/// The folder, which no other run can use while this value lives.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn claim(target: &Path) -> Result<Self, Error> {
        let path = target.join("tilecheck");
        fs::create_dir_all(&path).at(&path)?;
        let path = path.canonicalize().at(&path)?;
        let lock_path = path.join("in-use");
        let lock = File::create(&lock_path).at(&lock_path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            crate::say(
                "    Blocking waiting for another `cargo tilecheck` in this target folder\n",
            );
            lock.lock().at(&lock_path)?;
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Cargo's target folder.
    pub fn build(&self) -> PathBuf {
        self.path.join("build")
    }

    /// Where the carried crates go.
    pub fn crates(&self) -> PathBuf {
        self.path.join("crates")
    }

    /// What stands for the file system's root, in the mirror.
    pub fn mirror(&self) -> PathBuf {
        self.path.join("mirror")
    }

    /// An empty folder to share with the tests.
    pub fn new_run(&self) -> Result<PathBuf, Error> {
        let run = self.path.join("run");
        remove(&run)?;
        fs::create_dir(&run).at(&run)?;
        Ok(run)
    }

    /// Where the patched form of a workspace's present lock file is kept. Without it, each run
    /// would choose versions for the simulator's dependencies anew.
    pub fn remembered_lock(&self, workspace: &Path) -> Result<PathBuf, Error> {
        let mut hash = Xxh3::new();
        hash.update(workspace.as_os_str().as_encoded_bytes());
        hash.update(&fs::read(workspace.join("Cargo.lock")).unwrap_or_default());
        let locks = self.path.join("locks");
        fs::create_dir_all(&locks).at(&locks)?;
        Ok(locks.join(format!("{:016x}.lock", hash.digest())))
    }
}

/// Removes a folder if it is there. It follows no link.
pub fn remove(folder: &Path) -> Result<(), Error> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.at(folder),
    }
}
