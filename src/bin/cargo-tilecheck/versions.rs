//! Checks that a project's CubeCL is the one that the simulator is written for.

use std::path::Path;

use semver::{Version, VersionReq};
use serde::Deserialize;

use crate::cargo::Workspace;
use crate::carried;
use crate::error::{At, Error};

/// The version of CubeCL that the simulator is written for.
pub const CUBECL: &str = "0.12.0-pre.1";

/// A project that launches kernels has some of these, or a runtime. They share one version.
const CORE_CRATES: [&str; 3] = ["cubecl", "cubecl-core", "cubecl-runtime"];

fn is_cubecl(name: &str) -> bool {
    CORE_CRATES.contains(&name) || is_runtime(name)
}

fn is_runtime(name: &str) -> bool {
    carried::runtimes().any(|runtime| runtime == name)
}

/// Checks what the manifests ask for, which needs no registry.
pub fn check_requirements(workspace: &Workspace) -> Result<(), Error> {
    let ours = Version::parse(CUBECL).expect("the constant is a version");
    for dependency in workspace.dependencies.iter().filter(|it| is_cubecl(&it.name)) {
        // A dependency by path or git may ask for no version. The lock file tells which it got.
        let Ok(requirement) = VersionReq::parse(&dependency.requirement) else { continue };
        if requirement != VersionReq::STAR && !requirement.matches(&ours) {
            let version = dependency.requirement.trim_start_matches(['^', '=']).to_owned();
            return Err(Error::OtherVersion { name: dependency.name.clone(), version });
        }
    }
    Ok(())
}

/// The mirror's lock file, once it is patched.
#[derive(Deserialize)]
pub struct LockFile {
    #[serde(default, rename = "package")]
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

impl LockFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        toml::from_str(&std::fs::read_to_string(path).at(path)?).at(path)
    }

    pub fn has(&self, name: &str) -> bool {
        self.packages.iter().any(|package| package.name == name)
    }

    /// Fails unless all of CubeCL has our version, and every runtime is a stand-in.
    pub fn check(&self) -> Result<(), Error> {
        let cubecl: Vec<_> = self.packages.iter().filter(|it| is_cubecl(&it.name)).collect();
        if cubecl.is_empty() {
            return Err(Error::NoCubecl);
        }
        if let Some(other) = cubecl.iter().find(|package| package.version != CUBECL) {
            let Package { name, version, .. } = other;
            return Err(Error::OtherVersion { name: name.clone(), version: version.clone() });
        }
        let is_stand_in =
            |package: &Package| package.dependencies.iter().any(|it| it == carried::SIM);
        if let Some(real) = cubecl.iter().find(|it| is_runtime(&it.name) && !is_stand_in(it)) {
            let origin = real.source.clone().unwrap_or_else(|| "a local folder".to_owned());
            return Err(Error::OtherSource { name: real.name.clone(), origin });
        }
        Ok(())
    }
}
