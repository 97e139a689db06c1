//! The calls of cargo. All are made from the user's folder, where its configuration is found.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tilecheck_sim::stand_in::FOLDER_VARIABLE;

use crate::arguments::Arguments;
use crate::carried;
use crate::error::{At, Error};

/// The profiles that every other inherits from.
const ROOT_PROFILES: [&str; 2] = ["dev", "release"];

/// An unoptimised simulator is many times slower.
const SIMULATOR_PROFILE: [&str; 4] =
    ["opt-level=3", "debug=false", "debug-assertions=false", "incremental=false"];

/// The project, as cargo sees it before it resolves any dependency.
pub struct Workspace {
    pub root: PathBuf,
    /// The manifest that the user's folder or arguments select, which may be a member's.
    pub manifest: PathBuf,
    pub target: PathBuf,
    /// What its members ask for.
    pub dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    #[serde(rename = "req")]
    pub requirement: String,
}

#[derive(Deserialize)]
struct Location {
    root: PathBuf,
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    packages: Vec<Member>,
}

#[derive(Deserialize)]
struct Member {
    dependencies: Vec<Dependency>,
}

pub struct Cargo<'a> {
    program: PathBuf,
    arguments: &'a Arguments,
    patches: Vec<String>,
}

impl<'a> Cargo<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        let program = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).into();
        Self { program, arguments, patches: Vec::new() }
    }

    /// Asks about the project itself. Neither call writes a lock file.
    pub fn workspace(&self) -> Result<Workspace, Error> {
        let Location { root: manifest } = self.ask("locate-project", &[])?;
        let metadata: Metadata = self.ask("metadata", &["--no-deps", "--format-version=1"])?;
        Ok(Workspace {
            root: metadata.workspace_root,
            manifest,
            target: metadata.target_directory,
            dependencies: metadata.packages.into_iter().flat_map(|it| it.dependencies).collect(),
        })
    }

    /// Does what `--locked` promises, before any patch changes the lock file.
    pub fn check_locked(&self, manifest: &Path) -> Result<(), Error> {
        if self.arguments.is_locked {
            self.output("update", Some(manifest), &["--workspace", "--locked"])?;
        }
        Ok(())
    }

    /// Makes later calls take these runtimes from the carried crates.
    pub fn patch(&mut self, crates: &Path, runtimes: impl Iterator<Item = &'static str>) {
        let patch = |name| format!("patch.crates-io.{name}.path={}", quoted(&crates.join(name)));
        self.patches = runtimes.map(patch).collect();
    }

    /// Brings a lock file up to date, and changes no version that it need not.
    pub fn resolve(&self, manifest: &Path) -> Result<(), Error> {
        self.output("update", Some(manifest), &["--workspace"]).map(drop)
    }

    pub fn test(&self, manifest: &Path, build: &Path, run: &Path) -> Result<ExitStatus, Error> {
        let mut settings = vec![format!("build.build-dir={}", quoted(build))];
        for profile in ROOT_PROFILES {
            let package = format!("profile.{profile}.package");
            // This one crate's setting gives every kernel its debug locations.
            settings.push(format!("{package}.cubecl-runtime.debug=\"line-tables-only\""));
            for name in [carried::INTERP, carried::SIM] {
                settings.extend(SIMULATOR_PROFILE.map(|it| format!("{package}.{name}.{it}")));
            }
        }
        self.command("test", Some(manifest), &settings)
            .arg("--target-dir")
            .arg(build)
            .args(&self.arguments.for_test)
            .env(FOLDER_VARIABLE, run)
            // It can only take the locations away.
            .env_remove("CUBECL_DEBUG_INFO")
            .status()
            .at(&self.program)
    }

    /// The user's own `--config` comes last, and so wins.
    fn command(&self, name: &str, manifest: Option<&Path>, settings: &[String]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(name);
        for setting in self.patches.iter().chain(settings) {
            command.args(["--config", setting]);
        }
        command.args(&self.arguments.for_every_call);
        if let Some(manifest) = manifest {
            command.arg("--manifest-path").arg(manifest);
        }
        command
    }

    fn output(
        &self,
        command: &'static str,
        manifest: Option<&Path>,
        options: &[&str],
    ) -> Result<Vec<u8>, Error> {
        let output =
            self.command(command, manifest, &[]).args(options).output().at(&self.program)?;
        if !output.status.success() {
            let output = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
            return Err(Error::Cargo { command, output });
        }
        Ok(output.stdout)
    }

    fn ask<T: DeserializeOwned>(
        &self,
        command: &'static str,
        options: &[&str],
    ) -> Result<T, Error> {
        let json = self.output(command, self.arguments.manifest_path.as_deref(), options)?;
        serde_json::from_slice(&json).map_err(io::Error::from).at(&self.program)
    }
}

/// A path as a TOML string.
fn quoted(path: &Path) -> String {
    toml::Value::from(&*path.to_string_lossy()).to_string()
}
