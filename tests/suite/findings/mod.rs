//! The recorded findings: their folders, their replays, and the symptoms that they account for.

mod patches;
mod records;
mod replay;
mod signs;
mod writing;

use std::path::PathBuf;

use tilecheck::findings::{self, Class, Finding};

use crate::support::{project, read};

/// A folder under `findings/`, which is named after a finding or one of its aliases.
struct Folder {
    name: &'static str,
    finding: &'static Finding,
}

fn has_a_folder(finding: &Finding) -> bool {
    finding.class != Class::UpstreamTest
}

impl Folder {
    fn all() -> impl Iterator<Item = Self> {
        findings::all().filter(|finding| has_a_folder(finding)).flat_map(|finding| {
            let names = std::iter::once(finding.name).chain(finding.aliases.iter().copied());
            names.map(move |name| Self { name, finding })
        })
    }

    fn path(&self, file: &str) -> PathBuf {
        project("findings").join(self.name).join(file)
    }

    /// The value of a line of its case file's header, such as `Group`.
    fn header(&self, key: &str) -> String {
        let text = read(self.path("case.toml"));
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("# {key}: ")));
        value.unwrap_or_else(|| panic!("{} has no `{key}`", self.name)).into()
    }
}
