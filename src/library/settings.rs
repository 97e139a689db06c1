//! How a check is to be run: what its builder says, and what the environment overrides.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use cubecl::prelude::Client;
use serde_json::Value;
use tilecheck_kernels::Backend;
use tilecheck_sim::Profile;

use super::encoding::CodingError;
use super::error::CheckError;

/// Each field is described at the method of `Check` that sets it.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub cases: u64,
    pub seed: u64,
    pub backend: Option<Backend>,
    pub runtime: Option<fn() -> Client>,
    pub profile: Option<Profile>,
    pub simulated_steps: Option<u64>,
    pub timeout: Duration,
    pub shrink_time: Duration,
    /// The most simpler problems that are tried.
    pub shrink_tries: u64,
    pub folder: PathBuf,
    /// Whether regression files are read and written.
    pub persists: bool,
    pub name: Option<String>,
    /// The encoded problems that are checked before the drawn ones.
    pub examples: Vec<Result<Value, CodingError>>,
}

impl Default for Settings {
    fn default() -> Self {
        let package = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
        Self {
            cases: 256,
            seed: 0,
            backend: None,
            runtime: None,
            profile: None,
            simulated_steps: None,
            timeout: Duration::from_secs(120),
            shrink_time: Duration::from_secs(60),
            shrink_tries: u64::MAX,
            folder: package.join("tilecheck-regressions"),
            persists: true,
            name: None,
            examples: Vec::new(),
        }
    }
}

/// A seed as a variable gives it: a number, or `random`.
struct Seed(u64);

impl FromStr for Seed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "random" {
            return Ok(Self(RandomState::new().hash_one(0) >> 32));
        }
        text.parse().map(Self).or(Err("it is neither a number nor `random`"))
    }
}

/// The value of the first of some variables that is set and not blank.
fn variable<T: FromStr<Err: Display>>(names: &[&'static str]) -> Result<Option<T>, CheckError> {
    for &variable in names {
        let value = std::env::var_os(variable).unwrap_or_default();
        let value = value.to_string_lossy().trim().to_string();
        if value.is_empty() {
            continue;
        }
        return match value.parse::<T>() {
            Ok(parsed) => Ok(Some(parsed)),
            Err(cause) => Err(CheckError::Variable { variable, value, cause: cause.to_string() }),
        };
    }
    Ok(None)
}

impl Settings {
    /// The settings under this process's environment.
    pub fn in_environment(mut self) -> Result<Self, CheckError> {
        if let Some(cases) = variable(&["TILECHECK_CASES", "PROPTEST_CASES"])? {
            self.cases = cases;
        }
        if let Some(Seed(seed)) = variable(&["TILECHECK_SEED", "PROPTEST_RNG_SEED"])? {
            self.seed = seed;
        }
        if self.backend.is_none() {
            self.backend = variable(&["TILECHECK_BACKEND"])?;
        }
        if self.profile.is_none() {
            self.profile = variable(&["TILECHECK_PROFILE"])?;
        }
        match variable(&["PROPTEST_MAX_SHRINK_TIME"])? {
            // To proptest, 0 is no limit.
            Some(0) => self.shrink_time = Duration::MAX,
            Some(milliseconds) => self.shrink_time = Duration::from_millis(milliseconds),
            None => {}
        }
        if let Some(tries) = variable(&["PROPTEST_MAX_SHRINK_ITERS"])? {
            self.shrink_tries = tries;
        }
        self.persists = std::env::var_os("PROPTEST_DISABLE_FAILURE_PERSISTENCE").is_none();
        Ok(self)
    }

    /// The variables under which another run draws the same problems.
    pub fn as_variables(&self) -> String {
        let mut line = format!("TILECHECK_SEED={} TILECHECK_CASES={}", self.seed, self.cases);
        if let Some(backend) = self.backend
            && self.runtime.is_none()
        {
            line += &format!(" TILECHECK_BACKEND={backend}");
        }
        if let Some(profile) = self.profile {
            line += &format!(" TILECHECK_PROFILE={profile}");
        }
        line
    }
}
