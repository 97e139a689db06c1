//! The file in which a project accepts some hazards.

use std::io;
use std::path::Path;

use serde::Deserialize;
use tilecheck_sim::stand_in::Allowance;

use crate::error::{At, Error};

/// Its name, in the workspace's root.
pub const FILE: &str = "tilecheck-allow.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AllowFile {
    #[serde(default)]
    allow: Vec<Allowance>,
}

/// What is wrong with an entry that parses.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("has an empty `reason`; say why the hazard does no harm")]
    NoReason,
    #[error("would allow its kind of hazard everywhere; give it an `at` or a `kernel`")]
    Everywhere,
}

/// The entries, of which there are none if there is no file.
pub fn read(workspace: &Path) -> Result<Vec<Allowance>, Error> {
    let path = workspace.join(FILE);
    let text = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.at(&path)?,
    };
    let AllowFile { allow } = toml::from_str(&text).at(&path)?;
    for (index, allowance) in allow.iter().enumerate() {
        if let Some(flaw) = flaw(allowance) {
            return Err(Error::Allowance { path, number: index + 1, flaw });
        }
    }
    Ok(allow)
}

fn flaw(allowance: &Allowance) -> Option<Flaw> {
    if allowance.reason.trim().is_empty() {
        return Some(Flaw::NoReason);
    }
    let mut conditions = allowance.at.iter().chain(&allowance.kernel);
    conditions.all(|text| text.is_empty() || text == "*").then_some(Flaw::Everywhere)
}
