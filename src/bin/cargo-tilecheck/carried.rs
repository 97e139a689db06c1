//! The crates that this program carries as source: the simulator, and a stand-in for each runtime.
//!
//! They must be built with the project's own CubeCL, and no registry has them.

use std::fs;
use std::path::Path;

use include_dir::{Dir, DirEntry};

use crate::error::{At, Error};
use crate::versions::CUBECL;

// These differ from the crates' real names, since the project may depend on those too.
pub const INTERP: &str = "tilecheck-carried-interp";
pub const SIM: &str = "tilecheck-carried-sim";

const WGPU: &str = "cubecl-wgpu";

/// The runtimes whose stand-ins differ only in names: the crate's, the runtime's and the device's.
const NATIVE: [(&str, &str, &str); 4] = [
    ("cubecl-cpu", "CpuRuntime", "CpuDevice"),
    ("cubecl-cuda", "CudaRuntime", "CudaDevice"),
    ("cubecl-hip", "HipRuntime", "AmdDevice"),
    ("cubecl-metal", "MetalRuntime", "MetalDevice"),
];

/// The crates that have a stand-in.
pub fn runtimes() -> impl Iterator<Item = &'static str> {
    NATIVE.into_iter().map(|(name, ..)| name).chain([WGPU])
}

/// Writes each crate into a folder of its name.
pub fn write(crates: &Path) -> Result<(), Error> {
    let version = env!("CARGO_PKG_VERSION");
    remove_strays(&crates.join(INTERP).join("src"), &tilecheck_interp::SOURCE)?;
    remove_strays(&crates.join(SIM).join("src"), &tilecheck_sim::stand_in::SOURCE)?;
    write_manifest(crates, INTERP, version, include_str!("crates/interp.toml"))?;
    write_tree(&crates.join(INTERP).join("src"), &tilecheck_interp::SOURCE)?;
    write_manifest(crates, SIM, version, include_str!("crates/sim.toml"))?;
    write_tree(&crates.join(SIM).join("src"), &tilecheck_sim::stand_in::SOURCE)?;

    write_stand_in(crates, WGPU, include_str!("crates/wgpu.rs.txt"))?;
    for (name, runtime, device) in NATIVE {
        let template = include_str!("crates/native.rs.txt");
        let source = template.replace("RUNTIME", runtime).replace("DEVICE", device);
        write_stand_in(crates, name, &source)?;
    }
    Ok(())
}

fn write_stand_in(crates: &Path, name: &str, source: &str) -> Result<(), Error> {
    write_manifest(crates, name, CUBECL, include_str!("crates/stand-in.toml"))?;
    write_file(&crates.join(name).join("src/lib.rs"), source.as_bytes())
}

/// Cargo shows the warnings of a crate that it has by path, and these are not the user's to mend.
fn write_manifest(crates: &Path, name: &str, version: &str, rest: &str) -> Result<(), Error> {
    let manifest = format!(
        "[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2024\"\n\n\
        [lints.rust]\nwarnings = \"allow\"\nunexpected_cfgs = \"allow\"\n\n{rest}"
    );
    write_file(&crates.join(name).join("Cargo.toml"), manifest.as_bytes())
}

/// Removes what another version of this program left in a folder of source, such as a `data.rs`
/// beside this version's `data/mod.rs`.
fn remove_strays(root: &Path, tree: &Dir<'_>) -> Result<(), Error> {
    let folder = root.join(tree.path());
    fs::create_dir_all(&folder).at(&folder)?;
    for entry in fs::read_dir(&folder).at(&folder)? {
        let path = entry.at(&folder)?.path();
        if tree.entries().iter().any(|carried| root.join(carried.path()) == path) {
            continue;
        }
        let removed =
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removed.at(&path)?;
    }
    tree.dirs().try_for_each(|branch| remove_strays(root, branch))
}

fn write_tree(root: &Path, tree: &Dir<'_>) -> Result<(), Error> {
    tree.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(branch) => write_tree(root, branch),
        DirEntry::File(file) => write_file(&root.join(file.path()), file.contents()),
    })
}

/// Leaves a file alone if it is right already, so that cargo does not build it again.
fn write_file(path: &Path, contents: &[u8]) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).at(folder)?;
    }
    fs::write(path, contents).at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_another_version_is_removed() {
        let crates = tempfile::tempdir().unwrap();
        write(crates.path()).unwrap();
        let source = crates.path().join(INTERP).join("src");
        let strays = [source.join("data.rs"), source.join("data/gone/mod.rs")];
        for stray in &strays {
            write_file(stray, b"").unwrap();
        }
        write(crates.path()).unwrap();
        assert!(strays.iter().all(|stray| !stray.exists()));
        assert!(source.join("data/mod.rs").exists());
    }
}
