//! `cargo tilecheck test`: runs a project's own tests on the simulator.
//!
//! It is `cargo test`, with CubeCL's runtimes patched to stand-ins that this program carries as
//! source. A patch rewrites the lock file, so cargo works in a mirror of the project.

mod allow;
mod arguments;
mod cargo;
mod carried;
mod error;
mod folder;
mod mirror;
mod summary;
mod versions;

use std::io::{self, Write};
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;

use arguments::{Arguments, Request};
use cargo::{Cargo, Workspace};
use error::{At, Error};
use folder::Folder;
use mirror::Mirror;
use signal_hook::consts::SIGINT;
use summary::Summary;
use tilecheck_sim::SimDevice;
use tilecheck_sim::stand_in::{SETTINGS_FILE, Settings};
use versions::LockFile;

const HELP: &str = "\
Runs a project's own tests on tilecheck's simulator, and reports their kernels' hazards

Usage: cargo tilecheck test [CARGO'S OPTIONS] [FILTER] [-- LIBTEST'S OPTIONS]

It takes every argument of `cargo test`, and changes none of the project's files.

TILECHECK_PROFILE names the simulated device: hopper (the default), wave64, variable-plane or webgpu.
tilecheck-allow.toml, in the workspace's root, lists the hazards to accept:

    [[allow]]
    hazard = \"data-race\"
    at = \"src/histogram.rs:41\"   # or a whole file, or kernel = \"NAME\"
    reason = \"Any one writer may win.\"

Exit status: 0 if the tests pass, cargo's if they do not, 1 for a hazard that failed no test,
2 if the project cannot be run, and 3 if no kernel ran.
";

// These mean what they do for `tilecheck`.
const WRONG: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNCHECKED: u8 = 3;

fn main() -> ExitCode {
    let print = |text: &str| {
        drop(io::stdout().write_all(text.as_bytes()));
        ExitCode::SUCCESS
    };
    let outcome = Request::parse(std::env::args_os().skip(1)).and_then(|request| match request {
        Request::Help => Ok(print(HELP)),
        Request::Version => Ok(print(&format!("cargo-tilecheck {}\n", env!("CARGO_PKG_VERSION")))),
        Request::Test(arguments) => test(&arguments),
    });
    outcome.unwrap_or_else(|error| {
        say(&format!("error: {error}\n"));
        ExitCode::from(BAD_INPUT)
    })
}

/// Writes to the standard error, which may be a closed pipe.
fn say(text: &str) {
    drop(io::stderr().write_all(text.as_bytes()));
}

fn test(arguments: &Arguments) -> Result<ExitCode, Error> {
    let SimDevice(profile) = SimDevice::from_environment()?;
    let mut cargo = Cargo::new(arguments);
    let workspace = cargo.workspace()?;
    versions::check_requirements(&workspace)?;
    let allowances = allow::read(&workspace.root)?;

    let folder = Folder::claim(arguments.target_dir.as_ref().unwrap_or(&workspace.target))?;
    // An interrupt ends cargo. This program outlives it, to sum up and to remove the mirror.
    drop(signal_hook::flag::register(SIGINT, Arc::default()));
    carried::write(&folder.crates())?;
    let mirror = Mirror::new(&folder, &workspace.root)?;
    patch(&mut cargo, &workspace, &mirror, &folder)?;

    let run = folder.new_run()?;
    let settings = Settings { allowances, mirror: folder.mirror() };
    let settings_file = run.join(SETTINGS_FILE);
    let json = serde_json::to_vec(&settings).map_err(io::Error::from).at(&settings_file)?;
    std::fs::write(&settings_file, json).at(&settings_file)?;
    let status = cargo.test(&mirror.path_of(&workspace.manifest), &folder.build(), &run)?;

    let summary = Summary::read(&run)?;
    let has_nothing_to_add = arguments.runs_no_test || !status.success();
    if !(summary.is_empty() && has_nothing_to_add) {
        say(&summary.text(profile, &settings.allowances, status.success()));
    }
    Ok(exit_code(status, &summary, arguments))
}

/// Puts the stand-ins into the mirror's lock file, and checks that no real runtime is left there.
fn patch(
    cargo: &mut Cargo<'_>,
    workspace: &Workspace,
    mirror: &Mirror,
    folder: &Folder,
) -> Result<(), Error> {
    let manifest = mirror.path_of(&workspace.manifest);
    cargo.check_locked(&manifest)?;
    let remembered = folder.remembered_lock(&workspace.root)?;
    if remembered.exists() {
        std::fs::copy(&remembered, mirror.lock_file()).at(&remembered)?;
    }

    cargo.patch(&folder.crates(), carried::runtimes());
    cargo.resolve(&manifest)?;
    let lock = LockFile::read(&mirror.lock_file())?;
    lock.check()?;
    // Cargo warns of each patch that it has no use for.
    if !carried::runtimes().all(|runtime| lock.has(runtime)) {
        cargo.patch(&folder.crates(), carried::runtimes().filter(|runtime| lock.has(runtime)));
        cargo.resolve(&manifest)?;
    }
    std::fs::copy(mirror.lock_file(), &remembered).at(&remembered)?;
    Ok(())
}

fn exit_code(status: ExitStatus, summary: &Summary, arguments: &Arguments) -> ExitCode {
    if !status.success() {
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        return ExitCode::from(code.unwrap_or(WRONG));
    }
    if summary.has_hazards() {
        return ExitCode::from(WRONG);
    }
    if !summary.ran_a_kernel() && !arguments.runs_no_test {
        return ExitCode::from(UNCHECKED);
    }
    ExitCode::SUCCESS
}
