//! Regression files: case files whose second line holds the user's own problem.

use std::path::{Path, PathBuf};

use tilecheck_interp::CaseFile;

use crate::judge::{Oracle, Subject};
use crate::output::{self, WriteError};
use crate::saved::{self, PROBLEM};

/// A regression file that cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReplayError {
    #[error("{}", anstream::adapter::strip_str(&crate::report::note::file_error(.0)))]
    Case(#[from] tilecheck_interp::FileError),
    #[error("`{}` has no `{PROBLEM}` line that holds this check's kind of problem", .0.display())]
    Problem(PathBuf),
}

/// The files of one check.
pub(super) struct Regressions {
    folder: PathBuf,
    prefix: String,
}

impl Regressions {
    pub fn new(folder: &Path, name: &str) -> Self {
        let safe: String = name
            .replace("::", "-")
            .chars()
            .map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' })
            .collect();
        Self { folder: folder.into(), prefix: safe + "." }
    }

    /// Each file, with its case and problem.
    pub fn read<P: super::Problem>(&self) -> Result<Vec<(PathBuf, Subject)>, ReplayError> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let own = |name: &str| name.starts_with(&self.prefix) && name.ends_with(".toml");
        let mut paths: Vec<_> = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(own))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        let open = |path: PathBuf| {
            let file = CaseFile::open(&path)?;
            file.plan()?;
            let problem = file.text().lines().find_map(|line| {
                serde_json::from_str::<serde_json::Value>(line.strip_prefix(PROBLEM)?).ok()
            });
            match problem.filter(|problem| P::deserialize(problem).is_ok()) {
                Some(problem) => {
                    let case = file.case().clone();
                    Ok((path, Subject { oracle: Oracle::for_users_kernel(&case), case, problem }))
                }
                None => Err(ReplayError::Problem(path)),
            }
        };
        paths.into_iter().map(open).collect()
    }

    /// Writes a subject, whose case file is `text`.
    pub fn write(&self, subject: &Subject, text: &str) -> Result<PathBuf, WriteError> {
        let path = self.folder.join(format!(
            "{}{:08x}.toml",
            self.prefix,
            saved::hash(subject.problem.to_string()) as u32
        ));
        let (comment, case) = text.split_once('\n').unwrap_or((text, ""));
        // JSON leaves one control character as it is, which a TOML comment may not hold.
        let problem = subject.problem.to_string().replace('\u{7f}', "\\u007f");
        output::write_text(&path, &format!("{comment}\n{PROBLEM}{problem}\n{case}")).and(Ok(path))
    }
}
