//! What the writers of the README, the headers and the patches' reports share.

use std::path::Path;

use tilecheck::findings::Finding;

use crate::support::read;

/// The width of a header's text, after its comment mark.
const HEADER_WIDTH: usize = 96;

#[track_caller]
pub fn assert_holds(path: &Path, text: &str) {
    if std::env::var_os("TILECHECK_BLESS").is_some() && read(path) != text {
        std::fs::write(path, text).unwrap();
    }
    assert!(read(path) == text, "{} is stale; set TILECHECK_BLESS=1 to write it", path.display());
}

pub fn sentence(finding: &Finding) -> String {
    let (first, rest) = finding.summary.split_at(1);
    let names_a_project =
        ["lavapipe", "naga", "pliron"].iter().any(|name| finding.summary.starts_with(name));
    format!("{}{rest}.", if names_a_project { first.into() } else { first.to_uppercase() })
}

pub fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < HEADER_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// The crate that a finding's source line is in, and that line.
pub fn crate_and_line(finding: &Finding) -> (&'static str, &'static str) {
    finding.source.split_once(' ').unwrap_or(("cubecl-tile", finding.source))
}
